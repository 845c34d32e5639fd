// Nothing calls these kernels by name: static initialisers store them for ops.cpp to find.
#include "hooks.h"

namespace stored {
namespace {

#define KERNEL(op) \
  Tensor op##_kernel(const Tensor& x) { return x.op(); }
KERNEL(sin) KERNEL(cos) KERNEL(tan) KERNEL(ceil) KERNEL(floor) KERNEL(sinh) KERNEL(cosh)
KERNEL(asin) KERNEL(acos)

__attribute__((constructor)) void install_hooks() {
  first_hook = sin_kernel;
  second_hook = cos_kernel;
}

const bool kCallback = (set_callback([](const Tensor& x) { return x.exp(); }), true);

struct Eraser {
  Eraser(Erased& target, Kernel kernel) { target.address = reinterpret_cast<void*>(kernel); }
} eraser(erased, tan_kernel);

struct Logarithm : Backend {
  Logarithm() { backend() = this; }
  Tensor run(const Tensor& x) const override { return x.log(); }
} logarithm;

const bool kUp = Registry<Up>::get().add("default", sinh_kernel);
const bool kDown = Registry<Down>::get().add("default", cosh_kernel);

}  // namespace

template <>
Kernel Stub<Up>::kernel = ceil_kernel;
template <>
Kernel Stub<Down>::kernel = floor_kernel;

const Table kTable = {asin_kernel, acos_kernel};

}  // namespace stored
