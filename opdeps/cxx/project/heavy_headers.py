"""Which of PyTorch's headers are slow enough to parse that precompiling them pays."""

# Each comes after those that it includes, with the tenths of a second that it adds to a parse.
HEAVY_HEADERS = {
    "c10/util/Exception.h": 9,
    "c10/core/ScalarType.h": 6,
    "c10/core/TensorImpl.h": 5,
    "ATen/core/TensorBase.h": 1,
    "ATen/core/Tensor.h": 6,
    "ATen/core/ivalue.h": 16,
    "ATen/core/function_schema.h": 4,
    "ATen/Context.h": 2,
    "ATen/TensorUtils.h": 1,
    "ATen/ExpandUtils.h": 1,
    "ATen/TensorIndexing.h": 1,
    "ATen/native/Resize.h": 2,
    "ATen/TensorIterator.h": 3,
    "ATen/cpu/vec/vec.h": 6,
    "ATen/core/dispatch/Dispatcher.h": 4,
    "torch/library.h": 5,
    "torch/custom_class.h": 2,
    "torch/csrc/autograd/variable.h": 2,
    "torch/csrc/autograd/function.h": 8,
    "torch/csrc/jit/ir/ir.h": 6,
    "ATen/Functions.h": 24,
    "ATen/NativeFunctions.h": 10,
    "ATen/ATen.h": 2,
    "torch/types.h": 8,
    "torch/script.h": 12,
    "torch/all.h": 40,
    "torch/torch.h": 1,
    "torch/extension.h": 20,
}
# PyTorch's headers are sure to test macros with such names.
TESTED_MACRO_PREFIXES = ("TORCH_ASSERT_",)
