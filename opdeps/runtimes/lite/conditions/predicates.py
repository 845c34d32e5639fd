"""What PyTorch's names say about conditions. A guard that is not built from these is always true.

A wrapper, such as `Tensor::is_sparse` or `use_cudnn`, needs no entry if its body is in sight.
"""

from typing import NamedTuple


class Test(NamedTuple):
    """A predicate of PyTorch's that gives `answer` only if one of `conditions` is on.

    The conditions are separated by spaces. `reason` says why that holds.
    """

    conditions: str
    reason: str
    answer: bool = True


def _methods(names: str, test: Test, classes: str = "c10::TensorImpl") -> dict[str, Test]:
    return {f"{owner}::{name}": test for owner in classes.split() for name in names.split()}


_ASKS_TENSOR = "It asks a tensor what kind it is."
_DEVICES = (
    "is_cuda is_hip is_hpu is_ipu is_lazy is_maia is_meta is_metal is_mps is_mtia is_privateuseone "
    "is_ve is_vulkan is_xla is_xpu"
)
_NO_BACKEND = "Without that backend, nothing can compute with such a tensor, whoever asks for it."

FUNCTIONS: dict[str, Test] = {
    **_methods("is_quantized", Test("quantized", _ASKS_TENSOR)),
    **_methods(
        "is_sparse is_sparse_csr is_sparse_compressed",
        Test("sparse", _NO_BACKEND),
        "c10::TensorImpl c10::TensorOptions",
    ),
    **_methods("is_mkldnn", Test("mkldnn", _ASKS_TENSOR)),
    **_methods("is_nested", Test("nested", _ASKS_TENSOR)),
    **_methods("is_conj is_neg", Test("conjugate", _ASKS_TENSOR)),
    **_methods("_is_zerotensor", Test("zero", _ASKS_TENSOR)),
    **_methods("is_python_dispatch", Test("subclass", _ASKS_TENSOR)),
    **_methods(_DEVICES, Test("device", _NO_BACKEND), "c10::TensorImpl c10::Device"),
    # A tensor's own is_cpu() will not do: it is false for an undefined one.
    "c10::Device::is_cpu": Test("device", _NO_BACKEND, answer=False),
    "at::cudnn_is_acceptable": Test("device", "It accepts only CUDA tensors."),
    **dict.fromkeys(
        ("at::isTensorSubclassLike", "at::areAnyTensorSubclassLike"),
        Test("subclass sparse device", "It looks for wrappers, and for sparse and meta tensors."),
    ),
    **_methods(
        "isFunctionalTensor",
        Test("subclass", "Only the functionalize transform wraps a tensor so."),
        "at::functionalization::impl",
    ),
    "at::TensorBase::is_complex": Test("complex", _ASKS_TENSOR),
    "c10::isComplexType": Test("complex", "A complex dtype is a tensor's, or is wanted for one."),
    "c10::Scalar::isComplex": Test("complex", "A complex number makes a complex result."),
    **_methods("has_names", Test("named", _ASKS_TENSOR), "at::TensorBase at::impl at"),
    **_methods("has_named_tensor_meta", Test("named", _ASKS_TENSOR)),
    "c10::GradMode::is_enabled": Test("autograd", "InferenceMode turns it off."),
    "torch::jit::mobile::serialization::TensorMetadata::quantized_schema": Test(
        "quantized", "The model stores a quantized tensor, which opdeps sees when it reads it."
    ),
}

# The condition that each enumerator needs, by the first pattern that matches it. PyTorch's own code
# uses a layout or a device only to handle such a tensor, so there any value of these types counts.
ENUMS: dict[str, dict[str, str]] = {
    "c10::Layout": {"Sparse*": "sparse", "Mkldnn": "mkldnn", "Jagged": "nested"},
    "c10::DeviceType": {"CPU": "", "*": "device"},
}
# Anywhere else, and for a dtype, the value has to come from one of these functions.
ACCESSORS = {
    "c10::TensorImpl::layout": ENUMS["c10::Layout"],
    "c10::TensorOptions::layout": ENUMS["c10::Layout"],
    "c10::Device::type": ENUMS["c10::DeviceType"],
    "at::TensorBase::scalar_type": {"Complex*": "complex"},
}
# A user's code may make a value of these classes for any purpose. There, a test of one counts only
# if the value comes from a tensor, through one of TENSOR_PROPERTY_GETTERS.
TENSOR_PROPERTY_TYPES = frozenset({"c10::Device", "c10::TensorOptions"})
TENSOR_PROPERTY_GETTERS = frozenset({"at::TensorBase::device", "at::TensorBase::options"})
COUNT_ENUMERATOR = "NumOptions"  # This enumerator only counts the others.

# Boolean parameters that act as tests, by their function's name and their own.
VARIABLES: dict[tuple[str, str], Test] = {
    ("torch::jit::Unpickler::rebuildTensor::(lambda)", "quantized"): FUNCTIONS[
        "torch::jit::mobile::serialization::TensorMetadata::quantized_schema"
    ],
    ("at::native::_dropout_impl", "train"): Test("dropout", "It is the switch."),
    ("at::native::dropout", "train"): Test("dropout", "It is the switch."),
}

# A tensor of each kind starts in one of these. A quantized one needs a quantizer with a scale:
# `empty(dtype=qint8)` has none, and no operator can read what it returns.
MAKERS = {
    "at::PerTensorAffineQuantizer::PerTensorAffineQuantizer": "quantized",
    "at::PerChannelAffineQuantizer::PerChannelAffineQuantizer": "quantized",
    "at::SparseTensorImpl::SparseTensorImpl": "sparse",
    "at::SparseCsrTensorImpl::SparseCsrTensorImpl": "sparse",
    "at::native::NestedTensorImpl::NestedTensorImpl": "nested",
    "at::FunctionalTensorWrapper::FunctionalTensorWrapper": "subclass",
    "at::BatchedTensorImpl::BatchedTensorImpl": "subclass",
}

# A user's code is taken to make such a tensor if it calls one of these, or if it names one of these
# enumerators other than to compare with it.
SETTERS = {
    **{
        f"{owner}::_set_{bit}": name
        for owner in ("at::TensorBase", "c10::TensorImpl")
        for bit, name in (("conj", "conjugate"), ("neg", "conjugate"), ("zero", "zero"))
    },
    "c10::AutoGradMode::AutoGradMode": "autograd",
    "c10::GradMode::set_enabled": "autograd",
    "c10::InferenceMode::InferenceMode": "autograd",
    "at::internal_set_names_inplace": "named",
}
DTYPE = "c10::ScalarType"
REQUESTS = ENUMS | {DTYPE: {"Complex*": "complex", "Q*": "quantized"}}
# The classes that hold a value of some of those enums.
HOLDERS = {
    "c10::Device": ("c10::DeviceType",),
    "caffe2::TypeMeta": (DTYPE,),
    "c10::TensorOptions": tuple(REQUESTS),
}
TENSORS = frozenset({"at::Tensor", "at::TensorBase"})
NUMBERS = frozenset({"c10::Scalar", "c10::IValue"})
# A library's function that returns a dtype, a layout or a device may return any, unless it has one
# of these names. They return a plain one, or one that a tensor or an argument already has.
PASS_THROUGH_FUNCTIONS = frozenset(
    name
    for names in (
        "dtype scalar_type type layout device options dtype_opt layout_opt device_opt device_type",
        "Make device_index memory_format merge_in",
        "merge_memory_format requires_grad pinned_memory device_of device_or_default",
        "dtype_or_default layout_or_default typeMetaToScalarType scalarTypeToTypeMeta",
        "optTypeMetaToScalarType fromScalarType promoteTypes promote_types result_type",
        "toRealValueType toOpMathType toAccumulateType toUnderlying get_default_dtype",
        "get_default_dtype_as_scalartype input_dtype common_dtype original_device current_device",
    )
    for name in names.split()
)
# A library's function that returns a tensor is taken to make a special one if its qualified name
# has such a word, as in `x.meta()` and `at::native::dense_to_sparse`.
NAME_HINTS = {
    "device": "meta cuda hip xla xpu mps ve vulkan metal",
    "sparse": "sparse",
    "mkldnn": "mkldnn",
    "nested": "nested",
    "quantized": "quantized quantize",
}
KERNEL_NAMESPACES = ("at::native::", "at::cpu::", "at::composite")  # They bypass the dispatcher.
ADD_KEYS = ("c10::DispatchKeySet::DispatchKeySet", "c10::DispatchKeySet::add")
# These return a dtype of one kind.
RETURN_DTYPES = {
    **dict.fromkeys(("c10::toComplexType", "c10::get_default_complex_dtype"), "complex"),
    "c10::toQIntType": "quantized",
}

NEVER_RETURNS = "c10::detail::torchCheckFail"
# Only in PyTorch, which is read with NDEBUG. A user's assertion may be gone from the release build.
FAILED_ASSERTION = "c10::detail::torchInternalAssertFail"
SAME_AS_ARGUMENT = frozenset({"__builtin_expect"})

# An AT_DISPATCH tag that is no plain constant is named by this, then its file and line.
UNKNOWN_TAG = "?"
