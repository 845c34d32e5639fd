"""PyTorch's API names, by what each does. The code that walks the tree asks these tables.

Names are fully qualified, without template arguments or inline namespaces.
"""

import enum
from typing import NamedTuple


class Role(enum.IntEnum):
    """What a call of a registration or look-up function means. A linker gives it its effect."""

    IGNORE = 0  # No bearing on operators; the body is not followed.
    SAME = 1  # Returns its receiver, or else its arguments, in another wrapping.
    OPERATOR_NAME = 2  # (name, overload)
    LOOKUP = 3  # (name[, overload]) or (OperatorName)
    LOOKUP_OVERLOADS = 4  # Every overload of a name.
    LIBRARY = 5  # (namespace[, key])
    LIBRARY_BLOCK = 6  # (function, namespace[, key]): calls the function with a new library.
    DEF = 7  # (schema[, kernel])
    IMPL = 8  # (name[, key], kernel)
    FALLBACK = 9  # ([key,] kernel)
    KERNEL = 10  # ([key,] kernel): wraps a kernel.
    OPTIONS_SCHEMA = 11
    OPTIONS_KERNEL = 12
    LEGACY_OP = 13  # ([schema][, kernel][, options])
    PRIM_OP = 14  # (schema, kernel) or (name, overload, kernel)
    CLASS = 15  # ([namespace,] name)
    CLASS_METHOD = 16
    C_LIBRARY = 17  # (namespace[, key], file, line, &library)
    C_DEF = 18  # (library, schema)
    C_IMPL = 19  # (library, name, kernel)
    EDGE_KERNEL = 20  # ExecuTorch's (name, kernel), which is in no dispatcher.


class Api(NamedTuple):
    """How to read a call of one of PyTorch's functions.

    `texts` is how many leading string arguments matter; the rest are file names and the like.

    With `embeds`, the kernel is a template argument, so the instantiation itself stands for it.
    """

    role: Role
    texts: int = 1
    embeds: bool = False


def _each(scope: str, names: str, api: Api) -> dict[str, Api]:
    return {f"{scope}::{name}" if scope else name: api for name in names.split()}


_SAME = Api(Role.SAME)
_EMBEDDED = Api(Role.KERNEL, embeds=True)

FUNCTIONS: dict[str, Api] = {
    # TORCH_LIBRARY and its kin.
    "torch::detail::TorchLibraryInit::TorchLibraryInit": Api(Role.LIBRARY_BLOCK),
    "torch::Library::Library": Api(Role.LIBRARY),
    "torch::Library::def": Api(Role.DEF),
    **_each("torch::Library", "impl impl_UNBOXED", Api(Role.IMPL)),
    "torch::Library::fallback": Api(Role.FALLBACK),
    "torch::dispatch": Api(Role.KERNEL),
    **_each("torch::CppFunction", "CppFunction makeFromBoxedKernel", Api(Role.KERNEL)),
    **_each("torch::CppFunction", "makeFallthrough makeNamedNotSupported", Api(Role.KERNEL)),
    **_each(
        "torch::CppFunction",
        "makeFromBoxedFunction makeFromBoxedFunctor makeFromUnboxedFunctor",
        _EMBEDDED,
    ),
    "torch::CppFunction::makeFromUnboxedFunction": Api(Role.KERNEL),
    **_each("c10::BoxedKernel", "makeFromFunction makeFromFunctor", _EMBEDDED),
    **_each("c10::BoxedKernel", "BoxedKernel makeFallthrough", Api(Role.KERNEL)),
    **_each(
        "c10::KernelFunction",
        "makeFromBoxedFunction makeFromBoxedFunctor makeFromUnboxedFunctor",
        _EMBEDDED,
    ),
    **_each(
        "c10::KernelFunction",
        "KernelFunction makeFromBoxedKernel makeFromUnboxedFunction makeFromUnboxedLambda "
        "makeFromUnboxedRuntimeFunction makeFallthrough",
        Api(Role.KERNEL),
    ),
    # Names and schemas.
    **_each("torch", "schema", _SAME),
    **_each("torch::jit", "parseSchema parseSchemaOrName parseName", _SAME),
    **_each("c10::Symbol", "fromQualString toQualString", _SAME),
    "c10::OperatorName::OperatorName": Api(Role.OPERATOR_NAME, texts=2),
    "c10::FunctionSchema::FunctionSchema": Api(Role.OPERATOR_NAME, texts=2),
    # c10::RegisterOperators, also known as torch::RegisterOperators.
    **_each("c10::RegisterOperators", "RegisterOperators op", Api(Role.LEGACY_OP)),
    "c10::RegisterOperators::Options::schema": Api(Role.OPTIONS_SCHEMA),
    **_each(
        "c10::RegisterOperators::Options",
        "kernel catchAllKernel",
        Api(Role.OPTIONS_KERNEL, texts=0, embeds=True),
    ),
    # The JIT's own registry. Whoever builds an Operator is taken to register it.
    "torch::jit::Operator::Operator": Api(Role.PRIM_OP, texts=2),
    "torch::jit::OperatorGenerator": Api(Role.PRIM_OP),
    "torch::jit::OperatorGeneratorArgs::OperatorGeneratorArgs": Api(Role.PRIM_OP),
    "torch::jit::mobile::prim_op_fn_register::prim_op_fn_register": Api(Role.PRIM_OP),
    "torch::jit::mobile::registerPrimOpsFunction": Api(Role.PRIM_OP),
    "torch::jit::registerOperator": Api(Role.IGNORE),
    "c10::Operation::Operation": Api(Role.KERNEL),
    "torch::jit::Operation::Operation": Api(Role.KERNEL),
    # Custom classes.
    **_each("torch", "class_::class_ selective_class_ Library::class_", Api(Role.CLASS, texts=2)),
    **_each(
        "torch::class_",
        "def def_static def_pickle def_property def_readwrite def_readonly _def_unboxed",
        Api(Role.CLASS_METHOD, texts=0, embeds=True),
    ),
    # The dispatcher's raw interface.
    "c10::Dispatcher::registerDef": Api(Role.DEF),
    "c10::Dispatcher::registerImpl": Api(Role.IMPL),
    "c10::Dispatcher::registerFallback": Api(Role.FALLBACK, texts=0),
    **_each("c10::Dispatcher", "findSchemaOrThrow", Api(Role.LOOKUP, texts=2)),
    **_each("c10::Dispatcher", "findSchema findOp", Api(Role.LOOKUP)),
    **_each("torch::jit", "findOperatorFor getOperatorForLiteral", Api(Role.LOOKUP)),
    "torch::jit::mobile::getPrimOpsFn": Api(Role.LOOKUP),
    **_each(
        "torch::jit",
        "getAllOperatorsFor getAllSortedOperatorsFor getAllOperators",
        Api(Role.LOOKUP_OVERLOADS),
    ),
    "c10::OperatorHandle::typed": _SAME,
    # The stable ABI.
    "torch::stable::detail::StableTorchLibraryInit::StableTorchLibraryInit": Api(
        Role.LIBRARY_BLOCK, texts=2
    ),
    "torch::stable::detail::StableLibrary::StableLibrary": Api(Role.LIBRARY, texts=2),
    "torch::stable::detail::StableLibrary::def": Api(Role.DEF),
    "torch::stable::detail::StableLibrary::impl": Api(Role.IMPL),
    **_each("", "aoti_torch_call_dispatcher torch_call_dispatcher", Api(Role.LOOKUP, texts=2)),
    **_each("", "aoti_torch_library_init_def", Api(Role.C_LIBRARY)),
    **_each("", "aoti_torch_library_init_fragment", Api(Role.C_LIBRARY)),
    **_each("", "aoti_torch_library_init_impl", Api(Role.C_LIBRARY, texts=2)),
    **_each("", "aoti_torch_library_def torch_library_def_with_tags", Api(Role.C_DEF)),
    **_each("", "aoti_torch_library_impl torch_library_impl", Api(Role.C_IMPL)),
    # ExecuTorch: EXECUTORCH_LIBRARY expands to this.
    "executorch::extension::make_boxed_kernel": Api(Role.EDGE_KERNEL, embeds=True),
    # Error reporting takes strings everywhere, and never treats them as names.
    **_each(
        "c10::detail",
        "torchCheckFail torchInternalAssertFail torchCheckMsgImpl",
        Api(Role.IGNORE),
    ),
    **_each("c10", "warn", Api(Role.IGNORE)),
}

# The role of any other method of these classes. Their bodies are the dispatcher's plumbing.
CLASSES: dict[str, Api] = {
    "c10::Dispatcher": Api(Role.IGNORE),
    "c10::OperatorHandle": Api(Role.IGNORE),
    "c10::TypedOperatorHandle": Api(Role.IGNORE),
    "c10::RegistrationHandleRAII": Api(Role.IGNORE),
    "c10::Error": Api(Role.IGNORE),
    "c10::Warning": Api(Role.IGNORE),
    "c10::MessageLogger": Api(Role.IGNORE),
    "torch::jit::RegisterOperators": Api(Role.IGNORE),
    "c10::RegisterOperators": _SAME,
    "c10::RegisterOperators::Options": _SAME,
    "torch::Library": _SAME,
    "torch::CppFunction": _SAME,
    "torch::class_": _SAME,
    "torch::detail::SelectiveStr": _SAME,
    "torch::stable::detail::StableLibrary": _SAME,
}

# TORCH_FN(f) is an empty object of this class, whose one static method returns f.
FUNCTION_AS_TYPE = "c10::CompileTimeFunctionPointer"
FUNCTION_AS_TYPE_GETTER = "func_ptr"

# `at::_ops::add_Tensor::call` dispatches to the operator that the struct's constants name.
OPERATOR_NAMESPACE = "at::_ops::"
OPERATOR_ENTRY_POINTS = frozenset({"call", "redispatch"})
OPERATOR_NAME_CONSTANTS = ("name", "overload_name")
OPERATOR_NAME_FIELDS = ("c10::OperatorName::name", "c10::OperatorName::overload_name")

# C shims of the stable ABI, which have no body in the headers.
SHIM_PREFIX = "aoti_torch_aten_"
SHIMS = {
    "aoti_torch_aten_amax": "aten::amax",
    "aoti_torch_aten_fill__Scalar": "aten::fill_.Scalar",
    "aoti_torch_aten_full": "aten::full",
    "aoti_torch_aten_narrow": "aten::narrow",
    "aoti_torch_aten_new_empty": "aten::new_empty",
    "aoti_torch_aten_new_zeros": "aten::new_zeros",
    "aoti_torch_aten_pad": "aten::pad",
    "aoti_torch_aten_subtract_Tensor": "aten::subtract.Tensor",
    "aoti_torch_as_strided": "aten::as_strided",
    "aoti_torch_copy_": "aten::copy_",
    "aoti_torch_tensor_copy_": "aten::copy_",
    "aoti_torch_clone": "aten::clone",
    "aoti_torch_zero_": "aten::zero_",
    "aoti_torch_create_tensor_from_blob": "aten::empty_strided",
    "aoti_torch_create_tensor_from_blob_v2": "aten::empty_strided",
    "torch_from_blob": "aten::empty_strided",
}

NAMESPACES = frozenset({"at", "c10", "caffe2", "torch"})

# Types, by the kind of value that they hold.
SELECTIVE_TYPE = "torch::detail::SelectiveStr"
TEXT_TYPES = frozenset({"c10::basic_string_view", "c10::Symbol", SELECTIVE_TYPE})
NAME_TYPES = frozenset({"c10::OperatorName", "c10::FunctionSchema"})
KEY_TYPES = frozenset({"c10::DispatchKey", "c10::DeviceType"})
CODE_TYPES = frozenset(
    {
        "c10::BoxedKernel",
        "c10::KernelFunction",
        "c10::Operation",
        "torch::CppFunction",
        "torch::jit::Operation",
    }
)
# These never outlive the call that they are made for, whose caller is charged with the callable.
BORROWING_TYPES = frozenset({"c10::function_ref"})
HANDLE_TYPES = frozenset({"c10::OperatorHandle", "c10::TypedOperatorHandle"})
OBJECT_TYPES = (
    NAME_TYPES
    | HANDLE_TYPES
    | {
        "TorchLibraryOpaque",
        "c10::RegisterOperators::Options",
        "torch::Library",
        "torch::class_",
        "torch::stable::detail::StableLibrary",
    }
)
# Containers and smart pointers that behave as the standard library's do.
STANDARD_LIKE_TYPES = frozenset(
    {
        "c10::ArrayRef",
        "c10::HeaderOnlyArrayRef",
        "c10::SmallVector",
        "c10::SmallVectorImpl",
        "c10::SmallVectorTemplateBase",
        "c10::SmallVectorTemplateCommon",
        "c10::basic_string_view",
        "c10::function_ref",
        "c10::intrusive_ptr",
        "c10::optional",
        "ska::flat_hash_map",
    }
)
STANDARD_LIKE_FUNCTIONS = {"c10::make_intrusive": "make_shared", "c10::str": "operator+"}

# An AT_DISPATCH macro calls this for each dtype, to ask whether the build wants that case.
DTYPE_SWITCH = "at::should_include_kernel_dtype"

# These refer to the callable that they are given, but only keep it for later.
WRAPS_CALLABLE = frozenset({"std::function::function", "std::function::operator="})

LOADS_CODE = frozenset({"dlsym", "dlvsym"})
LOADS_MODEL = frozenset(
    f"torch::jit::{name}"
    for name in (
        *("_load_for_mobile", "load_mobile_module_from_file", "parse_and_initialize_mobile_module"),
        *("parse_and_initialize_mobile_module_for_jit", "parse_flatbuffer_no_object"),
        *("load_mobile_module_from_stream_with_copy", "load", "import_ir_module"),
        *("load_jit_module_from_file", "load_jit_module_from_stream"),
        "parse_and_initialize_jit_module",
    )
)
# These run operators that no C++ code names. Each has what it does, for a message.
RUNS_UNSEEN_OPERATORS = {
    **dict.fromkeys(
        (
            *("torch::jit::compile", "torch::jit::CompilationUnit::define"),
            *("torch::jit::Object::define", "torch::jit::parseIR"),
        ),
        "compiles TorchScript",
    ),
    **dict.fromkeys(
        (
            *("at::Tensor::backward", "at::Tensor::_backward"),
            *("torch::autograd::backward", "torch::autograd::grad"),
        ),
        "runs autograd's backward formulas",
    ),
}

# Virtual, but part of destruction, so charged to whoever creates the object.
LIFETIME_METHODS = frozenset({"c10::intrusive_ptr_target::release_resources"})

# Kernels under these keys cannot run in a CPU-only mobile build.
ABSENT_KEYS = (
    "*CUDA",
    "*HIP",
    "*HPU",
    "*IPU",
    "*Lazy",
    "*MAIA",
    "*MPS",
    "*MTIA",
    "*Meta",
    "*PrivateUse[123]",
    "*VE",
    "*XLA",
    "*XPU",
    "FPGA",
    "Metal",
    "ORT",
    "Vulkan",
)
