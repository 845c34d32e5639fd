// Calls that have no cursor of their own in libclang.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace hidden {
namespace {
using at::Tensor;

struct Sine {
  Tensor value;
  operator Tensor() const { return value.sin(); }
};
struct Holder {
  Tensor held;
};
Tensor conversion_in_braces(const Tensor& x) { return Holder{Sine{x}}.held; }

struct Cosine {
  Cosine(const Tensor& x) : value(x.cos()) {}
  Cosine(const Tensor& x, int) : value(x.acos()) {}
  Tensor value;
};
Tensor constructor_in_braces(const Tensor& x) {
  std::vector<Cosine> all = {x, x};
  return all[0].value;
}
Tensor nested_braces(const Tensor& x) {
  Cosine all[] = {{x, 1}};
  return all[0].value;
}

struct Defaults {
  Tensor first;
  Tensor second = first.tan();
};
Tensor omitted_member(const Tensor& x) { return Defaults{x}.second; }
Tensor given_member(const Tensor& x) { return Defaults{x, x}.second; }

thread_local Tensor current;
struct Part {
  Part() { current.exp(); }
  Part(const Part&) { current.log(); }
};
struct Whole {
  Part part;
};
struct Derived : Whole {
  Derived() {}
};
Tensor implicit_member_constructor(const Tensor& x) {
  current = x;
  Derived derived;
  return x;
}
Tensor implicit_copy(const Tensor& x) {
  current = x;
  Whole whole;
  Whole copy = whole;
  return x;
}
Tensor array_filler(const Tensor& x) {
  current = x;
  std::array<Part, 2> parts{};
  return x;
}

template <class T>
struct Base {
  explicit Base(const T& x) : value(x.erf()) {}
  ~Base() { value.erfc(); }
  T value;
};
template <class T>
struct Heir : Base<T> {
  using Base<T>::Base;
};
Tensor inherited_constructor(const Tensor& x) {
  Heir<Tensor> heir(x);
  return x;
}

struct Job {
  virtual ~Job() = default;
};
struct Floors : Job {
  explicit Floors(Tensor x) : value(x) {}
  ~Floors() override { value.floor(); }
  Tensor value;
};
struct Ceils : Job {
  explicit Ceils(Tensor x) : value(x) {}
  ~Ceils() override { value.ceil(); }
  Tensor value;
};
Tensor virtual_destructor(const Tensor& x) {
  std::unique_ptr<Job> job = std::make_unique<Floors>(x);
  return x;
}
Tensor shared_destructor(const Tensor& x) {
  std::shared_ptr<Job> job = std::make_shared<Ceils>(x);
  return x;
}

struct Deleter {
  void operator()(Tensor* x) const {
    x->trunc();
    delete x;
  }
};
Tensor custom_deleter(const Tensor& x) {
  std::unique_ptr<Tensor, Deleter> owner(new Tensor(x));
  return x;
}

struct Steps {
  struct Iterator {
    Tensor value;
    int left;
    void operator++() { value.sinh(), --left; }
    int operator*() const { return left; }
  };
  friend bool operator!=(const Iterator& a, const Iterator& b) {
    return a.value.cosh(), a.left != b.left;
  }
  Iterator begin() const { return {value.atan(), 1}; }
  Iterator end() const { return {value.asin(), 0}; }
  Tensor value;
};
Tensor range_for(const Tensor& x) {
  for (Tensor y = x.tanh(); [[maybe_unused]] int step : Steps{y}) {
  }
  return x;
}

Tensor statement_headers(const Tensor& x) {
  if (Tensor y = x.sigmoid(); y.defined()) {
    switch (Tensor z = y.neg(); z.dim()) {
      default:
        return [w = z.sqrt()] { return w; }();
    }
  }
  return x;
}

struct Rsqrt {
  Tensor operator()(const Tensor& x) const { return x.rsqrt(); }
};
struct Expm1 {
  Tensor operator()(const Tensor& x) const { return x.expm1(); }
};
Tensor call(const std::function<Tensor(const Tensor&)>& f, const Tensor& x) { return f(x); }
Tensor first_functor(const Tensor& x) { return call(Rsqrt{}, x); }
Tensor second_functor(const Tensor& x) { return call(Expm1{}, x); }
Tensor generic_in_function(const Tensor& x) {
  return call([](const auto& t) { return t.log1p(); }, x);
}

struct Cell {
  virtual ~Cell() = default;
  virtual Tensor operator()(const Tensor& x) const = 0;
};
template <class T>
struct Log2Cell : Cell {
  Tensor operator()(const T& x) const override { return x.log2(); }
};
Tensor step(const Cell& cell, const Tensor& x) { return cell(x); }
Tensor virtual_of_template(const Tensor& x) { return step(Log2Cell<Tensor>(), x); }

struct Shape {
  virtual ~Shape() = default;
  virtual Tensor area(const Tensor& x) const { return x.log10(); }
};
struct Square : Shape {
  Tensor area(const Tensor& x) const override { return x.frac(); }
  Tensor inherited(const Tensor& x) const { return Shape::area(x); }
};
Tensor qualified_call(const Tensor& x) { return Square().inherited(x); }
Tensor exact_type(const Tensor& x) {
  Shape shape;
  return shape.area(x);
}

Tensor never_runs(const Tensor& x) {
  using Result = decltype(x.lgamma());
  static_assert(sizeof(x.digamma()) > 0);
  decltype(x.i0()) unused;
  auto unused_lambda = [&] { return x.sign(); };
  if (false) {
    x.round();
  }
  if constexpr (sizeof(Result) == 1) {
    x.reciprocal();
  }
  return x.exp2();
}

TORCH_LIBRARY(hidden, m) {
#define DEFINE(name) m.def(#name, &name)
  DEFINE(conversion_in_braces);
  DEFINE(constructor_in_braces);
  DEFINE(nested_braces);
  DEFINE(omitted_member);
  DEFINE(given_member);
  DEFINE(implicit_member_constructor);
  DEFINE(implicit_copy);
  DEFINE(array_filler);
  DEFINE(inherited_constructor);
  DEFINE(virtual_destructor);
  DEFINE(shared_destructor);
  DEFINE(custom_deleter);
  DEFINE(range_for);
  DEFINE(statement_headers);
  DEFINE(first_functor);
  DEFINE(second_functor);
  DEFINE(generic_in_function);
  DEFINE(virtual_of_template);
  DEFINE(qualified_call);
  DEFINE(exact_type);
  DEFINE(never_runs);
}

}  // namespace
}  // namespace hidden
