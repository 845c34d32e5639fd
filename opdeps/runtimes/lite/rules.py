"""How the lite interpreter loads and runs a model, where its sources alone do not show that."""

from opdeps.core.graph.model import Arity
from opdeps.runtimes.lite.link.link_rules import DynamicSite, LinkRules

# An app calls these to load and run any model, so all that they reach is in __BASE__.
FLATBUFFER_ENTRY_POINTS = (
    "torch::jit::load_mobile_module_from_file",
    "torch::jit::parse_and_initialize_mobile_module",
)
ENTRY_POINTS = (
    "torch::jit::_load_for_mobile",
    *FLATBUFFER_ENTRY_POINTS,
    "torch::jit::mobile::Method::operator()",
    "torch::jit::mobile::Method::run",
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


LINK_RULES = LinkRules(ENTRY_POINTS, UNUSED_KEYS, DYNAMIC_BY_DESIGN)

# What both loaders make a quantized tensor with: per tensor, and per channel.
QUANTIZED_LOADERS = ("aten::_empty_affine_quantized", "aten::_empty_per_channel_affine_quantized")

# In a model whose operator version is at most this, the runtime replaces the operator with bytecode
# that also calls these (mobile/upgrader_mobile.cpp). Its other upgraders add no operator that a
# build can leave out. `drift` compares this with each checkout.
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

# Bytecode before version 8 calls these as operators. Every build has them, and no graph does.
WITHOUT_SCHEMA = {"prim::tolist": Arity(arguments=3, results=1)}

# How to give a model older bytecode, in Python.
BACKPORT = "torch.jit.mobile._backport_for_mobile(OLD, NEW, {version})"

# The bundled graphs were parsed for no platform, where these are inline. For Android and iOS,
# PyTorch's headers only declare them. None calls an operator.
OUT_OF_LINE_ON_PHONES = frozenset({"c10::impl::tls_local_dispatch_key_set"})

# How the names start of the stable ABI's constants, and of its functions that only keep handles.
_PLAIN_STABLE_ABI = (
    *("abi", "device", "dtype", "layout", "memory_format", "tag", "delete", "get", "is", "new"),
    *("exception", "generator", "library", "list", "parse", "stream", "string"),
)
# Patterns for functions whose bodies are not needed, since they call no operator beyond those in
# __BASE__. The inline code in one version's headers calls many of them that another version lacks.
# A test holds them against a compiled PyTorch.
NEED_NO_BODY = (
    "c10::*",
    *(f"at::{scope}::*" for scope in ("Context", "RecordFunction", "TensorIteratorConfig")),
    *("at::caching::*", "at::detail::get*Hooks", "at::impl::*", "torch::detail::class_base::*"),
    *("at::TensorBase::*_data_ptr", "at::accelerator::*", "at::infer_size*", "torch::cuda::*"),
    # All else that torch::nn::functional needs is inline. A Transformer's options make its layers.
    "torch::nn::[!T]*Options::*Options",
    # What a custom autograd function is made of.
    *("at::SavedTensorDefaultHooks::*", "torch::autograd::Node::*", "torch::dynamo::autograd::*"),
    "torch::autograd::AutogradContext::AutogradContext",
    "torch::autograd::InputMetadata::shape_as_dim_vector",
    *(f"{prefix}_{word}_*" for prefix in ("aoti_torch", "torch") for word in _PLAIN_STABLE_ABI),
    *("aoti_torch_create_device_guard", "torch_parallel_for", "torch_set_requires_grad"),
)

# All overloads of a function share one node. These also have some that the lite runtime lacks, and
# that call other operators. docs/performance.md says how they were found.
HAVE_UNANALYSED_OVERLOADS = frozenset({"torch::jit::operator<<"})

# The namespaces inside `torch` that the lite runtime has at least a part of. It has none of the
# others, such as `nn`, `optim` and `serialize`, in any version.
PARTLY_BUILT_NAMESPACES = frozenset(
    {"autograd", "detail", "dynamo", "headeronly", "impl", "jit", "profiler", "stable"}
)


def is_in_absent_namespace(function: str) -> bool:
    """Whether it is in a part of PyTorch that no lite runtime has."""
    outer, *scopes = function.split("::")[:-1] or [""]
    inner = "".join(scopes[:1])
    is_namespace = inner.isalnum() and inner.islower()  # Unlike `Library` and `class_`.
    return outer == "torch" and is_namespace and inner not in PARTLY_BUILT_NAMESPACES


def is_in_full_jit(function: str) -> bool:
    """Going by its name. Ask this only of a function that the runtime's graph lacks."""
    return function.startswith("torch::jit::") and "mobile" not in function.lower()
