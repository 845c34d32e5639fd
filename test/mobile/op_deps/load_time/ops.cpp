// Static initialisers that have library code call a pointer, and others that only store one.
#include <ATen/core/Tensor.h>
#include <ATen/ops/ones.h>
#include <pthread.h>
#include <torch/library.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <tuple>
#include <variant>
#include <vector>

namespace loading {
namespace {
using at::Tensor;
using Step = void (*)(const Tensor&);

Step by_algorithm = [](const Tensor& x) { x.sin(); };
Step by_apply = [](const Tensor& x) { x.cos(); };
Step by_once = [](const Tensor& x) { x.tan(); };
Step by_visitor = [](const Tensor& x) { x.sinh(); };
Step by_reference = [](const Tensor& x) { x.cosh(); };
void (*by_c_library)() = [] { at::ones({1}).tanh(); };
Step by_getter = [](const Tensor& x) { x.erf(); };
Step only_stored = [](const Tensor& x) { x.exp(); };

void logarithm(int, const Tensor& x) { x.log(); }
const auto bound = std::bind(logarithm, 0, std::placeholders::_1);

#define AT_LOAD(name, ...)          \
  const bool name = [] {            \
    const Tensor x = at::ones({1}); \
    __VA_ARGS__;                    \
    return true;                    \
  }()

AT_LOAD(first, std::for_each(&x, &x + 1, by_algorithm));
AT_LOAD(second, std::apply(by_apply, std::tuple(x)));
AT_LOAD(third, std::once_flag flag; std::call_once(flag, by_once, x));
AT_LOAD(fourth, std::visit(by_visitor, std::variant<Tensor>(x)));
AT_LOAD(fifth, c10::function_ref<void(const Tensor&)> borrowed(by_reference); borrowed(x));
AT_LOAD(sixth, bound(x));
Step getter() { return by_getter; }
AT_LOAD(seventh, getter()(x));
pthread_once_t once = PTHREAD_ONCE_INIT;
const int eighth = pthread_once(&once, by_c_library);

void square(int, const Tensor& x) { x.square(); }
const auto only_bound = std::bind(square, 0, std::placeholders::_1);
std::vector<Step> steps;
const bool stored = (steps.push_back(only_stored), true);

// An object with no call operator, which converts to a pointer when it is called.
void floor_of(const Tensor& x) { x.floor(); }
struct Surrogate {
  operator Step() const { return floor_of; }
};
std::function<void(const Tensor&)> erased;
const bool installed = (erased = Surrogate(), true);

TORCH_LIBRARY(loading, m) {
  m.def("stored", [](const Tensor& x) { steps.front()(x), only_bound(x); });
  m.def("surrogate", [](const Tensor& x) { erased(x); });
}

}  // namespace
}  // namespace loading
