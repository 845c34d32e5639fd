/* Replaces musl's header. Under NDEBUG, c10/macros/Macros.h declares __assert_fail as glibc does,
   and musl's declaration, which lacks `noexcept`, would clash with that. */
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __builtin_trap())
#endif

#ifdef __cplusplus
extern "C" void __assert_fail(const char*, const char*, unsigned int, const char*) noexcept
    __attribute__((__noreturn__));
#elif !defined(static_assert)
#define static_assert _Static_assert
#endif
