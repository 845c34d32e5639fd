// What every file of a random library includes. Its helpers are shared by unrelated callers.
#pragma once
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#define AT_PER_OPERATOR_HEADERS
#include <ATen/TensorOperators.h>
#include <ATen/core/op_registration/op_registration.h>
#include <ATen/ops/ones.h>

#include <algorithm>
#include <any>
#include <array>
#include <coroutine>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

namespace SPACE {
using at::Tensor;
using Unary = Tensor(const Tensor&);
using Pointer = void (*)(const Tensor&);
using Function = std::function<void(const Tensor&)>;

inline volatile int one = 1;

inline Tensor& current() {
  static Tensor tensor;
  return tensor;
}

// A process runs each helper once, which ends the cycles.
inline bool is_first_visit(int helper) {
  static bool visited[16];
  return !std::exchange(visited[helper], true);
}

// Only the outermost operator does anything.
inline bool enter(const Tensor& x) {
  current() = x;
  return is_first_visit(0);
}

inline void call_pointer(Pointer f, const Tensor& x) { f(x); }
inline void call_function(const Function& f, const Tensor& x) { f(x); }
inline void call_borrowed(c10::function_ref<void(const Tensor&)> f, const Tensor& x) { f(x); }

template <class F, class... Arguments>
void call_any(F&& f, Arguments&&... arguments) {
  std::forward<F>(f)(std::forward<Arguments>(arguments)...);
}

template <class F>
struct Finally {
  F f;
  Tensor x;
  ~Finally() { f(x); }
};
template <class F>
Finally(F, Tensor) -> Finally<F>;

template <class... Fs>
struct Overloaded : Fs... {
  using Fs::operator()...;
};
template <class... Fs>
Overloaded(Fs...) -> Overloaded<Fs...>;

struct Stage {
  virtual ~Stage() = default;
  virtual void run(const Tensor& x) const = 0;
};
inline void call_stage(const Stage& stage, const Tensor& x) { stage.run(x); }

struct Hook {
  void set(Function given) { f = std::move(given); }
  void fire(const Tensor& x) const { f(x); }
  Function f;
};

inline c10::OperatorHandle find(const char* name, const char* overload) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
}
inline void call_named(const std::string& name, const char* overload, const Tensor& x) {
  find(name.c_str(), overload).typed<Unary>().call(x);
}

struct Named {
  Named(std::string name, std::string overload) : name(name), overload(std::move(overload)) {}
  void operator()(const Tensor& x) const { call_named(name, overload.c_str(), x); }
  std::string name, overload;
};

// HELPERS
}  // namespace SPACE
