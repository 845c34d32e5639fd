// A std::function to be read, and never run. It takes the place of libc++'s.
//
// libc++'s instantiates dozens of classes for each callable that it wraps, and PyTorch wraps one for
// every dtype of every parallel loop; in a kernel's file, that is most of the parse. This one has the
// same interface and size, and names the same code of the callable's: its copy constructor and
// destructor, its call, and the conversions of its arguments and result.
#ifndef OPDEPS_STD_FUNCTION_H
#define OPDEPS_STD_FUNCTION_H
#pragma GCC system_header

#include <__config>
#include <__exception/exception.h>
#include <__functional/binary_function.h>
#include <__functional/invoke.h>
#include <__functional/unary_function.h>
#include <__memory/allocator.h>
#include <__memory/unique_ptr.h>
#include <__type_traits/strip_signature.h>
#include <new>
#include <tuple>
#include <typeinfo>

_LIBCPP_BEGIN_NAMESPACE_STD

class bad_function_call : public exception {};

// The member types that C++20 removed.
template <class _Result, class... _Args>
struct __function_types {};
#if _LIBCPP_STD_VER <= 17 || defined(_LIBCPP_ENABLE_CXX20_REMOVED_BINDER_TYPEDEFS)
template <class _Result, class _Only>
struct __function_types<_Result, _Only> : __unary_function<_Only, _Result> {};
template <class _Result, class _First, class _Second>
struct __function_types<_Result, _First, _Second> : __binary_function<_First, _Second, _Result> {};
#endif

template <class>
class function;

template <class _Result, class... _Args>
class function<_Result(_Args...)> : public __function_types<_Result, _Args...> {
  _ALIGNAS(max_align_t) void* __held_[4];
  _Result (*__call_)(void*, _Args&&...);

  template <class _Callable>
  using __if_wrappable = __enable_if_t<_And<
      _IsNotSame<_Callable, function>,
      __invokable_r<_Result, _Callable&, _Args...> >::value>;

  template <class _Callable>
  static _Result __call(void* __held, _Args&&... __args) {
    _Callable __copy(*static_cast<const _Callable*>(__held));
    return __invoke_void_return_wrapper<_Result>::__call(__copy, static_cast<_Args&&>(__args)...);
  }

 public:
  using result_type = _Result;

  function() noexcept {}
  function(nullptr_t) noexcept {}
  function(const function&) {}
  function(function&&) noexcept {}
  template <class _Callable, class = __if_wrappable<_Callable> >
  function(_Callable __callable) : __call_(&__call<_Callable>) {
    _Callable __kept(static_cast<_Callable&&>(__callable));
  }
  ~function() {}

  function& operator=(const function&) { return *this; }
  function& operator=(function&&) noexcept { return *this; }
  function& operator=(nullptr_t) noexcept { return *this; }
  template <class _Callable, class = __if_wrappable<__decay_t<_Callable> > >
  function& operator=(_Callable&& __callable) {
    return *this = function(static_cast<_Callable&&>(__callable));
  }
  void swap(function&) noexcept {}

  explicit operator bool() const noexcept { return __call_; }
  _Result operator()(_Args... __args) const {
    return __call_(*__held_, static_cast<_Args&&>(__args)...);
  }

#ifndef _LIBCPP_HAS_NO_RTTI
  const type_info& target_type() const noexcept { return *static_cast<type_info*>(*__held_); }
  template <class _Callable>
  _Callable* target() noexcept {
    return (_Callable*)*__held_;
  }
  template <class _Callable>
  const _Callable* target() const noexcept {
    return (const _Callable*)*__held_;
  }
#endif
};

#if _LIBCPP_STD_VER >= 17
template <class _Result, class... _Args>
function(_Result (*)(_Args...)) -> function<_Result(_Args...)>;
template <class _Callable, class _Signature = __strip_signature<decltype(&_Callable::operator())> >
function(_Callable) -> function<typename _Signature::type>;
#endif

template <class _Signature>
void swap(function<_Signature>&, function<_Signature>&) noexcept {}

template <class _Signature>
bool operator==(const function<_Signature>& __function, nullptr_t) noexcept {
  return !__function;
}
#if _LIBCPP_STD_VER <= 17
template <class _Signature>
bool operator==(nullptr_t, const function<_Signature>& __function) noexcept {
  return !__function;
}
template <class _Signature>
bool operator!=(const function<_Signature>& __function, nullptr_t) noexcept {
  return static_cast<bool>(__function);
}
template <class _Signature>
bool operator!=(nullptr_t, const function<_Signature>& __function) noexcept {
  return static_cast<bool>(__function);
}
#endif

_LIBCPP_END_NAMESPACE_STD

#endif
