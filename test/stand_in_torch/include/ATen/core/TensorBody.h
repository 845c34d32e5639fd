// A tensor whose methods are operators that take and return one tensor.
#pragma once
#include <stdint.h>
#include <stdlib.h>

#define C10_EXPORT __attribute__((visibility("default")))
#define TORCH_API C10_EXPORT

#define STAND_IN_OPERATORS(X)                                                           \
  X(ceil) X(cos) X(digamma) X(erf) X(erfc) X(erfinv) X(exp) X(floor) X(log) X(neg) X(relu) \
  X(sin) X(sqrt) X(tan) X(to_dense)

namespace c10 {
struct TensorImpl {
  bool is_sparse() const { return sparse; }
  bool sparse;
  int64_t rank;
};
}  // namespace c10

namespace at {
class Tensor;

namespace _ops {
#define STAND_IN_ENTRY_POINT(op)                      \
  struct TORCH_API op {                               \
    static constexpr const char* name = "aten::" #op; \
    static constexpr const char* overload_name = "";  \
    static Tensor call(const Tensor&);                \
  };
STAND_IN_OPERATORS(STAND_IN_ENTRY_POINT)
}  // namespace _ops

class Tensor {
 public:
  bool defined() const { return impl_; }
  int64_t dim() const { return impl_->rank; }
  bool is_sparse() const { return impl_->is_sparse(); }

#define STAND_IN_METHOD(op) \
  Tensor op() const { return _ops::op::call(*this); }
  STAND_IN_OPERATORS(STAND_IN_METHOD)

 private:
  c10::TensorImpl* impl_ = nullptr;
};
}  // namespace at
