"""The names in ExecuTorch's API, and in the standard library, that have a rule of their own."""

import re

CHECK = "should_include_kernel_dtype"
PROMOTE = "executorch::runtime::promoteTypes"
CONTEXT_TYPE = "KernelRuntimeContext"
# ET_KERNEL_CHECK and a switch with no matching case call the first, and ET_CHECK the second.
FAILING = frozenset(
    {"executorch::runtime::KernelRuntimeContext::fail", "executorch::runtime::runtime_abort"}
)

# EXECUTORCH_LIBRARY calls the first, with its function wrapped in a class that has this method.
MAKE_BOXED_KERNEL, WRAPPED_FUNCTION_GETTER = "executorch::extension::make_boxed_kernel", "func_ptr"
KERNEL_CONSTRUCTOR = "executorch::runtime::Kernel::Kernel"
REGISTERING = frozenset({MAKE_BOXED_KERNEL, KERNEL_CONSTRUCTOR})

# What these declare and do not define is never compiled with a dtype header.
LIBRARY_PREFIXES = ("executorch::runtime::", "c10::", "at::", "et_pal_", "__builtin")

TUPLES, PAIR_FIELDS = ("std::pair", "std::tuple"), {"first": 0, "second": 1}
TUPLE_MAKERS = ("std::make_pair", "std::make_tuple")
OPTIONAL_CONSTRUCTOR, EMPTY_OPTIONAL = "std::optional::optional", "nullopt"
RETURNING_TWICE = ("setjmp", "getcontext")  # The ends of their names.
FOLLOWED_CLASSES = re.compile(r"\b(Tensor|Scalar|EValue|ArrayRef|optional|pair|tuple)\b")

# Methods go by their own names alone. Only a tensor, scalar, optional, list or EValue from a
# program has a known value, so on an object of any other class these give UNKNOWN.
DTYPE_METHODS = frozenset({"scalar_type", "dtype"})
ELEMENT_COUNT_METHOD = "numel"
PRESENCE_METHODS = frozenset({"has_value", "operator bool"})
VALUE_METHODS = frozenset(
    {"value", "operator*", "operator->", "toTensor", "toScalar", "toScalarType", "toTensorList"}
)
ELEMENT_METHODS = frozenset({"operator[]", "at", "front", "back"})
