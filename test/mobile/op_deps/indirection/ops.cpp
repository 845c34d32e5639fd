// Code that only a template, a capture or a copy leads to.
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <algorithm>
#include <functional>
#include <string>
#include <tuple>

namespace indirect {
using at::Tensor;
using Unary = Tensor (*)(const Tensor&);

struct Halves {
  Tensor whole;
};
template <size_t N>
Tensor get(const Halves& halves) {
  if constexpr (N == 0) return halves.whole.floor();
  else return halves.whole.frac();
}
}  // namespace indirect

template <>
struct std::tuple_size<indirect::Halves> : std::integral_constant<size_t, 2> {};
template <size_t N>
struct std::tuple_element<N, indirect::Halves> {
  using type = at::Tensor;
};

namespace indirect {
namespace {

Tensor call(const char* name, const Tensor& x) {
  return c10::Dispatcher::singleton()
      .findSchemaOrThrow(name, "")
      .typed<Tensor(const Tensor&)>()
      .call(x);
}

Tensor free_get(const Tensor& x) {
  auto [integral, fraction] = Halves{x};
  return fraction;
}

struct Sine {
  static Tensor apply(const Tensor& x) { return x.sin(); }
};
struct Cosine {
  static Tensor apply(const Tensor& x) { return x.cos(); }
};
template <class T>
constexpr Unary kApply = &T::apply;
Tensor first_variable_template(const Tensor& x) { return kApply<Sine>(x); }
Tensor second_variable_template(const Tensor& x) { return kApply<Cosine>(x); }

thread_local Tensor current;
struct Counted {
  Counted() = default;
  Counted(const Counted&) { current.log(); }
};
Tensor copy_capture(const Tensor& x) {
  current = x;
  Counted counted;
  auto keeps = [counted] {};
  return x;
}

struct Shared {
  Shared() { current.exp(); }
};
struct Left : virtual Shared {
  Left() {}
};
template <class T>
struct Over : T {
  Over() {}
};
Tensor virtual_base_of_dependent_base(const Tensor& x) {
  current = x;
  Over<Left> over;
  return x;
}

struct Pooled {
  static void* operator new(size_t size) { return current.erf(), ::operator new(size); }
  static void operator delete(void* memory) { current.erfc(), ::operator delete(memory); }
};
Tensor own_allocator(const Tensor& x) {
  current = x;
  delete new Pooled;
  return x;
}

// Each timer links itself into a list, so the values that hold its name form a cycle.
struct Timer {
  explicit Timer(const char* label) : name(label), outer(innermost) { innermost = this; }
  ~Timer() { innermost = outer; }
  std::string path() const {
    std::string all;
    for (const Timer* timer = this; timer; timer = timer->outer) all += timer->name;
    return all;
  }
  const char* name;
  Timer* outer;
  static inline Timer* innermost = nullptr;
};
Tensor linked_list(const Tensor& x) {
  Timer outer("outer");
  Timer inner("inner");
  return inner.path().empty() ? x : x.tanh();
}

Tensor optional_suffix(const Tensor& x, bool hyperbolic) {
  std::string name = "aten::asin";
  if (hyperbolic) name += "h";
  return call(name.c_str(), x);
}

Tensor copied_table(const Tensor& x) {
  static const char* const source[] = {"aten::sqrt", "aten::rsqrt"};
  const char* names[2];
  std::copy(source, source + 2, names);
  for (const char* name : names) call(name, x);
  return x;
}

Tensor ceiling(const Tensor& x) { return x.ceil(); }
Tensor truncated(const Tensor& x) { return x.trunc(); }
auto checked(Unary kernel) {
  return [kernel](const Tensor& x) { return kernel(x); };
}

}  // namespace

TORCH_LIBRARY(indirect, m) {
#define DEFINE(name) m.def(#name, &name)
  DEFINE(free_get);
  DEFINE(first_variable_template);
  DEFINE(second_variable_template);
  DEFINE(copy_capture);
  DEFINE(virtual_base_of_dependent_base);
  DEFINE(own_allocator);
  DEFINE(linked_list);
  DEFINE(optional_suffix);
  DEFINE(copied_table);
  m.def("first_wrapped", checked(ceiling));
  m.def("second_wrapped", checked(truncated));
}

// Nothing names `library`. The explicit instantiation alone brings it into being.
template <class Op>
struct Registered {
  static inline torch::Library library = [] {
    torch::Library m(torch::Library::FRAGMENT, "indirect", std::nullopt, __FILE__, __LINE__);
    m.def(Op::name, &Op::run);
    return m;
  }();
};
struct Negates {
  static constexpr const char* name = "self_registered";
  static Tensor run(const Tensor& x) { return x.neg(); }
};
template struct Registered<Negates>;

}  // namespace indirect
