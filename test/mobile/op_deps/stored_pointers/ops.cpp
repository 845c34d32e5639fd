#include "hooks.h"

#include <torch/library.h>

namespace stored {

Kernel first_hook;
Kernel second_hook;
Erased erased;

static std::function<Tensor(const Tensor&)>& callback() {
  static std::function<Tensor(const Tensor&)> stored;
  return stored;
}
void set_callback(std::function<Tensor(const Tensor&)> given) { callback() = std::move(given); }
Tensor run_callback(const Tensor& x) { return callback()(x); }

Backend*& backend() {
  static Backend* chosen;
  return chosen;
}

TORCH_LIBRARY(stored, m) {
  m.def("first_hook", [](const Tensor& x) { return first_hook(x); });
  m.def("second_hook", [](const Tensor& x) { return second_hook(x); });
  m.def("callback", &run_callback);
  m.def("erased", [](const Tensor& x) { return erased(x); });
  m.def("stub_up", [](const Tensor& x) { return Stub<Up>::kernel(x); });
  m.def("stub_down", [](const Tensor& x) { return Stub<Down>::kernel(x); });
  m.def("backend", [](const Tensor& x) { return backend()->run(x); });
  m.def("registry_up", [](const Tensor& x) { return Registry<Up>::get().find("default")(x); });
  m.def("registry_down", [](const Tensor& x) { return Registry<Down>::get().find("default")(x); });
  m.def("table_forward", [](const Tensor& x) { return kTable.forward(x); });
  m.def("table_backward", [](const Tensor& x) { return kTable.backward(x); });
}

}  // namespace stored
