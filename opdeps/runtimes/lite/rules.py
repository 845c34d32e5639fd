"""What linking needs to know about PyTorch's lite runtime, when that is what it links."""

import re
from typing import NamedTuple

# An app calls these to load and run any model, so all that they reach is in __BASE__.
ENTRY_POINTS = (
    "torch::jit::_load_for_mobile",
    "torch::jit::load_mobile_module_from_file",
    "torch::jit::parse_and_initialize_mobile_module",
    "torch::jit::mobile::Method::operator()",
    "torch::jit::mobile::Method::run",
    "torch::jit::mobile::Module::forward",
)

# Modes that only Python, the tracer or a function transform can switch on.
UNUSED_KEYS = (
    "Autocast*",
    "Batched",
    "BatchedNestedTensor",
    "FuncTorch*",
    "Functionalize",
    "PreDispatch",
    "Python*",
    "Tracer",
    "VmapMode",
)


class DynamicSite(NamedTuple):
    """A problem of this kind, in a function and file that match, is expected. It adds no edge."""

    kind: str
    function: str
    file: str
    reason: str


DYNAMIC_BY_DESIGN = (
    DynamicSite(
        "dynamic-name",
        "torch::jit::mobile::makeOperatorFunction",
        "*/mobile/function.cpp",
        "The interpreter looks up the operators in a model's table, which are the roots.",
    ),
    DynamicSite(
        "dynamic-name",
        "torch::jit::_get_runtime_ops_and_info",
        "*/runtime_compatibility.cpp",
        "It lists the operators that are registered, and calls none.",
    ),
    DynamicSite(
        "dynamic-registration",
        "torch::jit::createOperators",
        "*/register_prim_ops.cpp",
        "It registers the rows of a table, and each row is recorded where it is written.",
    ),
    DynamicSite(
        "dynamic-registration",
        "torch::jit::(lambda)",
        "*/register_prim_ops.cpp",
        "prim::tolist is named by a number. No build prunes it, and its calls are in __BASE__.",
    ),
    DynamicSite(
        "dynamic-call",
        "c10::monitor::*",
        "*/WaitCounter.cpp",
        "It loads an optional sink for timings, which is given no tensor.",
    ),
    DynamicSite(
        "undefined",
        "torch::autograd::generated::*",
        "*/generated/Functions.h",
        "These are backward formulas, and a lite runtime has no kernel that records a graph.",
    ),
    DynamicSite(
        "undefined",
        "at::native::xnnp_utils::convert_conv_weights_to_channel_last_tensor",
        "*/XnnpackUtils.h",
        "PyTorch defines it for two dimensions only, so no build that links calls it for three.",
    ),
)

# PyTorch looks for operators in these namespaces, which only its Python side registers.
PYTHON_NAMESPACES = ("inductor::", "triton::")

# What both loaders make a quantized tensor with: per tensor, and per channel.
QUANTIZED_LOADERS = ("aten::_empty_affine_quantized", "aten::_empty_per_channel_affine_quantized")

# In a model whose operator version is at most this, the runtime replaces the operator with bytecode
# that also calls these (mobile/upgrader_mobile.cpp). Its other upgraders add no operator that a
# build can leave out.
UPGRADERS = {
    name: (3, ("aten::is_floating_point", f"{name}_mode"))
    for name in (
        "aten::div.Scalar",
        "aten::div.Tensor",
        "aten::div.out",
        "aten::div_.Scalar",
        "aten::div_.Tensor",
    )
}

# The files that torchgen writes from a selection. It is what prunes the operators in them.
GENERATED_REGISTRATIONS = re.compile(r"(^|/)aten/src/ATen/Register\w+\.cpp$")

# Prefixes of the operators that every ExecuTorch runtime has.
EXECUTORCH_PRIMITIVES = (
    "executorch_prim::",
    "aten::_local_scalar_dense",
    "aten::sym_numel",
    "aten::sym_size",
)

# Parts of the mangled names of the functions that every registration in a binary ends in: those of
# an operator, and those of a fallback or a custom class.
REGISTERS_OPERATOR = (
    b"5torch7Library4_def",
    b"5torch7Library5_impl",
    b"3c1017RegisterOperators25checkSchemaAndRegisterOp_",
    b"_torch_library_def",
    b"_torch_library_impl",
)
REGISTERS_OTHER = (b"5torch7Library9_fallback", b"5torch25registerCustomClassMethod")

# The mangled name of a TORCH_LIBRARY block's function, with its namespace.
LIBRARY_BLOCK = re.compile(
    r"TORCH_LIBRARY_(?:init_(\w+?)|FRAGMENT_init_(\w+?)_\d+|IMPL_init_(\w+?)_[^\W_]+_\d+)E?RN"
)

# The mangled names of what a registration calls on its way: c10's, torch's, std's, and plain C.
REGISTRATION_HELPER = re.compile(r"(?!_?_Z)|_?_Z(?:N[KRO]*)?(?:3c10|5torch|S[tsa]|n[wa]|d[la])")
