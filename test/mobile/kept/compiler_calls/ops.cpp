#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
#include <compare>
#include <coroutine>
#include <memory>
#include <new>
#include <typeinfo>
using at::Tensor;
namespace {
thread_local const Tensor* input;
struct Defaults {
  std::suspend_never initial_suspend() { return {}; }
  std::suspend_never final_suspend() noexcept { return {}; }
  void return_void() {}
  void unhandled_exception() {}
};
template <class Parts> struct Task {
  struct promise_type : Parts { Task get_return_object() { return {}; } };
};

struct FrameNew : Defaults { static void* operator new(size_t n) { input->sinh(); return ::operator new(n); } };
Task<FrameNew> allocates() { co_return; }
Tensor op_frame_new(const Tensor& x) {
  input = &x;
  allocates();
  return x;
}

struct FrameDelete : Defaults { static void operator delete(void* p, size_t) { input->cosh(); ::operator delete(p); } };
Task<FrameDelete> frees() { co_return; }
Tensor op_frame_delete(const Tensor& x) {
  input = &x;
  frees();
  return x;
}

struct Fallible {
  struct promise_type : Defaults {
    static void* operator new(size_t) noexcept { return nullptr; }
    static Fallible get_return_object_on_allocation_failure() { input->tan(); return {}; }
    Fallible get_return_object() { return {}; }
  };
};
Fallible fails() { co_return; }
Tensor op_frame_failure(const Tensor& x) {
  input = &x;
  fails();
  return x;
}

struct Catches : Defaults { void unhandled_exception() { input->tanh(); } };
Task<Catches> throws() { throw 1; co_return; }
Tensor op_unhandled(const Tensor& x) {
  input = &x;
  throws();
  return x;
}

struct Transforms : Defaults { std::suspend_never await_transform(int) { input->asin(); return {}; } };
Task<Transforms> transforms() { co_await 1; }
Tensor op_await_transform(const Tensor& x) {
  input = &x;
  transforms();
  return x;
}

struct Resumes : std::suspend_never { void await_resume() { input->acos(); } };
struct Delay {};
Resumes operator co_await(Delay) { return {}; }
Tensor op_await_resume(const Tensor& x) {
  input = &x;
  []() -> Task<Defaults> { co_await Delay{}; }();
  return x;
}

struct Final : std::suspend_always { bool await_suspend(std::coroutine_handle<>) noexcept { input->atan(); return false; } };
struct Finishes : Defaults { Final final_suspend() noexcept { return {}; } };
Task<Finishes> finishes() { co_return; }
Tensor op_final_awaiter(const Tensor& x) {
  input = &x;
  finishes();
  return x;
}

struct Yielded : std::suspend_never { bool await_ready() { input->asinh(); return true; } };
struct Yields : Defaults { Yielded yield_value(int) { return {}; } };
template <class T> Task<Yields> yields(T value) { co_yield value; }
Tensor op_yield_awaiter(const Tensor& x) {
  input = &x;
  yields(1);
  return x;
}

struct Returns : Defaults { void return_void() { input->acosh(); } };
Task<Returns> falls() { co_await std::suspend_never{}; }
Tensor op_fall_off_end(const Tensor& x) {
  input = &x;
  falls();
  return x;
}

struct Proxy { operator int() const { input->atanh(); return 0; } };
struct Eager { struct promise_type : Defaults { Proxy get_return_object() { return {}; } }; Eager(Proxy p) : n(p) {} int n; };
Eager eager() { co_return; }
Tensor op_return_proxy(const Tensor& x) {
  input = &x;
  eager();
  return x;
}

struct Caught { Caught() = default; Caught(const Caught&) { input->erf(); } };
Tensor op_catch_by_value(const Tensor& x) {
  input = &x;
  try { throw Caught(); } catch (Caught c) {}
  return x;
}

struct Sliced { Sliced() = default; Sliced(const Sliced&) { input->erfc(); } };
struct Specific : Sliced {};
Tensor op_catch_unnamed_slice(const Tensor& x) {
  input = &x;
  try { throw Specific(); } catch (Sliced) {}
  return x;
}

struct Reversed { bool operator==(int) const { input->erfinv(); return true; } };
Tensor op_reversed_equality(const Tensor& x) {
  input = &x;
  (void)(1 != Reversed{});
  return x;
}

struct Ordered { bool operator==(const Ordered&) const { return true; } bool operator<(const Ordered&) const { return false; } };
struct Tie { bool operator==(const Tie&) const { return false; } bool operator<(const Tie&) const { input->lgamma(); return true; } };
struct Row { Ordered a; Tie b[2]; std::weak_ordering operator<=>(const Row&) const = default; };
Tensor op_defaulted_ordering(const Tensor& x) {
  input = &x;
  (void)(Row{} < Row{});
  return x;
}

struct Part { bool operator==(const Part&) const { input->digamma(); return true; } };
template <class T> struct Whole : T { friend bool operator==(const Whole&, const Whole&) = default; };
Tensor op_defaulted_friend(const Tensor& x) {
  input = &x;
  (void)(Whole<Part>{} == Whole<Part>{});
  return x;
}

struct Captured { Captured() = default; Captured(const Captured&) { input->i0(); } };
Tensor op_array_capture(const Tensor& x) {
  input = &x;
  Captured items[2]; [items] {}();
  return x;
}

struct Bound { Bound() = default; Bound(const Bound&) { input->sinc(); } };
Tensor op_array_binding(const Tensor& x) {
  input = &x;
  Bound items[2]; auto [a, b] = items;
  return x;
}

struct Assigned { Assigned& operator=(const Assigned&) { input->log2(); return *this; } };
struct Grid { Assigned cells[2][2]; };
Tensor op_array_assignment(const Tensor& x) {
  input = &x;
  Grid a, b; a = b;
  return x;
}

struct Arena { alignas(16) char bytes[64]; };
}  // namespace
static void* operator_storage(Arena& a) { input->log10(); return a.bytes; }
inline void* operator new(size_t, Arena& a) { return operator_storage(a); }
namespace {
struct OwnNew { int n; static void* operator new(size_t n) { return ::operator new(n); } };
Tensor op_global_placement(const Tensor& x) {
  input = &x;
  Arena arena; ::new (arena) OwnNew;
  return x;
}

struct FromPool { static void* operator new(size_t n, int) { input->log1p(); return ::operator new(n); } };
struct Mixed : FromPool { using FromPool::operator new; static void* operator new(size_t n) { return ::operator new(n); } };
Tensor op_using_new(const Tensor& x) {
  input = &x;
  ::operator delete(new (1) Mixed);
  return x;
}

int pool_number() { input->exp2(); return 0; }
struct Numbered { static void* operator new(size_t n, int = pool_number()) { return ::operator new(n); } };
Tensor op_new_default_argument(const Tensor& x) {
  input = &x;
  ::operator delete(new Numbered);
  return x;
}

struct Freed { static void operator delete(void* p) { input->expm1(); ::operator delete(p); } };
struct Handle { Freed* p; operator Freed*() const { return p; } };
Tensor op_delete_converted(const Tensor& x) {
  input = &x;
  void* raw = ::operator new(1); Handle h{static_cast<Freed*>(raw)}; delete h;
  return x;
}

int counted() { input->frac(); return 1; }
struct Cell { int id; int n = counted(); };
struct Sheet { Cell cells[4]; };
Tensor op_filler_default_member(const Tensor& x) {
  input = &x;
  Sheet sheet{.cells = {{1, 2}}};
  return x;
}

int chosen() { input->trunc(); return 1; }
struct Tagged { union { int n = chosen(); float f; }; Tagged() {} };
Tensor op_union_default_member(const Tensor& x) {
  input = &x;
  Tagged t;
  return x;
}

int first_choice() { input->ceil(); return 1; }
union Choice { int n = first_choice(); float f; };
Tensor op_union_braces(const Tensor& x) {
  input = &x;
  Choice c{};
  return x;
}

int late() { input->floor(); return 1; }
struct Later { void run(int); };
void Later::run(int = late()) {}
Tensor op_later_default_argument(const Tensor& x) {
  input = &x;
  Later().run();
  return x;
}

struct Generic { template <class T> Generic(T) { input->round(); } };
struct Heir : Generic { using Generic::Generic; };
Tensor op_inherited_template_constructor(const Tensor& x) {
  input = &x;
  Heir h(1);
  return x;
}

struct Variadic { template <class... T> Variadic(T...) { input->rsqrt(); } };
struct HasVariadic { Variadic member; HasVariadic() {} };
Tensor op_variadic_default_constructor(const Tensor& x) {
  input = &x;
  HasVariadic h;
  return x;
}

struct Greedy { Greedy() = default; Greedy(const Greedy&) = default; template <class T> Greedy(T&&) { input->reciprocal(); } };
struct HasGreedy { Greedy member; };
Tensor op_forwarding_copy(const Tensor& x) {
  input = &x;
  HasGreedy a; HasGreedy b(std::move(a));
  return x;
}

template <class T> void release(T*) { input->sigmoid(); }
Tensor op_cleanup_template(const Tensor& x) {
  input = &x;
  __attribute__((cleanup(release<int>))) int n = 0;
  return x;
}

}  // namespace
static void hook_body() asm("cc_hook_v2");
static void hook_body() { input->sign(); }
void hook_by_label() asm("cc_hook_v2");
namespace {
Tensor op_assembler_name(const Tensor& x) {
  input = &x;
  hook_by_label();
  return x;
}

void fast_path() { input->signbit(); }
__attribute__((target("default"))) int tuned() { return 0; }
__attribute__((target("sse4.2"))) int tuned() { fast_path(); return 1; }
Tensor op_multiversion(const Tensor& x) {
  input = &x;
  tuned();
  return x;
}

constexpr int either_time() { if (std::is_constant_evaluated()) { return 0; } else { input->deg2rad(); return 1; } }
Tensor op_constant_evaluated(const Tensor& x) {
  input = &x;
  int n = 0; n += either_time();
  return x;
}

struct Shape { virtual ~Shape() = default; };
Shape& shape() { static Shape s; input->rad2deg(); return s; }
Tensor op_evaluated_typeid(const Tensor& x) {
  input = &x;
  (void)typeid(shape()).name();
  return x;
}

int length() { input->sin(); return 2; }
Tensor op_array_typedef_length(const Tensor& x) {
  input = &x;
  using Line = float[length()]; Line line; line[0] = 0;
  return x;
}

int warm() { if (input) input->cos(); return 1; }
template <class T> struct PerThread { static thread_local int ready; };
template <class T> thread_local int PerThread<T>::ready = warm();
Tensor op_thread_local_member(const Tensor& x) {
  input = &x;
  PerThread<int> p; volatile int n = p.ready;
  return x;
}

int seeded() { input->isposinf(); return 1; }
template <class T> struct Seeded { T n{seeded()}; T m = T(); };
Tensor op_template_default_member(const Tensor& x) {
  input = &x;
  auto s = Seeded<int>{.m = 1};
  return x;
}

// Names the same functions outright, so that none of their uses is left unexplained.
Tensor op_written_out(const Tensor& x) {
  input = &x;
  ::operator delete(FrameNew::operator new(1));
  FrameDelete::operator delete(nullptr, 0);
  Fallible::promise_type::get_return_object_on_allocation_failure();
  Catches().unhandled_exception();
  Transforms().await_transform(1);
  Resumes().await_resume();
  Final().await_suspend({});
  Yielded().await_ready();
  Returns().return_void();
  Eager(Proxy{});
  Caught c1; Caught c2(c1);
  Sliced s1; Sliced s2(s1);
  Reversed{}.operator==(1);
  (void)(Tie{} < Tie{});
  (void)(Part{} == Part{});
  Captured p1; Captured p2(p1);
  Bound b1; Bound b2(b1);
  Assigned a1; a1 = a1;
  Arena ar; new (ar) int;
  ::operator delete(FromPool::operator new(1, 1));
  pool_number();
  Freed::operator delete(nullptr);
  counted();
  chosen();
  first_choice();
  late();
  Generic g(1);
  Variadic v;
  Greedy g1; Greedy g2(std::move(g1));
  release<int>(nullptr);
  hook_body();
  fast_path();
  shape();
  length();
  seeded();
  return x;
}
}  // namespace

TORCH_LIBRARY(cc, m) {
  m.def("frame_new", op_frame_new);
  m.def("frame_delete", op_frame_delete);
  m.def("frame_failure", op_frame_failure);
  m.def("unhandled", op_unhandled);
  m.def("await_transform", op_await_transform);
  m.def("await_resume", op_await_resume);
  m.def("final_awaiter", op_final_awaiter);
  m.def("yield_awaiter", op_yield_awaiter);
  m.def("fall_off_end", op_fall_off_end);
  m.def("return_proxy", op_return_proxy);
  m.def("catch_by_value", op_catch_by_value);
  m.def("catch_unnamed_slice", op_catch_unnamed_slice);
  m.def("reversed_equality", op_reversed_equality);
  m.def("defaulted_ordering", op_defaulted_ordering);
  m.def("defaulted_friend", op_defaulted_friend);
  m.def("array_capture", op_array_capture);
  m.def("array_binding", op_array_binding);
  m.def("array_assignment", op_array_assignment);
  m.def("global_placement", op_global_placement);
  m.def("using_new", op_using_new);
  m.def("new_default_argument", op_new_default_argument);
  m.def("delete_converted", op_delete_converted);
  m.def("filler_default_member", op_filler_default_member);
  m.def("union_default_member", op_union_default_member);
  m.def("union_braces", op_union_braces);
  m.def("later_default_argument", op_later_default_argument);
  m.def("inherited_template_constructor", op_inherited_template_constructor);
  m.def("variadic_default_constructor", op_variadic_default_constructor);
  m.def("forwarding_copy", op_forwarding_copy);
  m.def("cleanup_template", op_cleanup_template);
  m.def("assembler_name", op_assembler_name);
  m.def("multiversion", op_multiversion);
  m.def("constant_evaluated", op_constant_evaluated);
  m.def("evaluated_typeid", op_evaluated_typeid);
  m.def("array_typedef_length", op_array_typedef_length);
  m.def("thread_local_member", op_thread_local_member);
  m.def("template_default_member", op_template_default_member);
  m.def("written_out", op_written_out);
}
