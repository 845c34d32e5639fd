"""Which operators turn each condition on, and which of PyTorch's code exists only for one."""

import re
from fnmatch import fnmatchcase, translate
from functools import cache

from opdeps.core.opname import base_of

# Operators that turn a condition on by being selected. They set a bit or choose a dtype, which no
# constructor in `predicates.MAKERS` shows.
OPERATORS = {
    "conjugate": ("aten::_conj", "aten::_neg_view"),
    "zero": ("aten::_efficientzerotensor",),
    "complex": (
        *("aten::complex", "aten::polar", "aten::view_as_complex*", "aten::chalf"),
        *("aten::*fft_*", "aten::stft", "aten::istft"),
        *("aten::*linalg_eig", "aten::*linalg_eigvals"),
    ),
    "named": ("aten::rename", "aten::rename_", "aten::refine_names", "aten::align_to"),
}
# Operators that a model or a user's kernel has no use for unless the condition is on. In a plain
# list of names they are the only sign of it. Also, the backends of some are not in the build that
# the graph comes from, but may be in the user's.
IMPLYING_OPERATORS = {
    "quantized": ("aten::dequantize", "quantized::*"),
    "complex": ("aten::view_as_real*", "aten::Complex"),
    "named": ("aten::*.names",),
    "sparse": ("aten::*to_sparse*", "aten::*sparse_*_tensor*"),
    "mkldnn": ("aten::to_mkldnn",),
    "nested": ("aten::_nested_tensor_from_*", "aten::_nested_view_from_*", "aten::_nested_from_*"),
}

# A virtual method of one of these classes runs only on an object of it.
CLASSES = {
    **dict.fromkeys(
        (
            "at::QTensorImpl",
            "at::PerTensorAffineQuantizer",
            "at::PerChannelAffineQuantizer",
            "at::PerChannelAffineFloatQParamsQuantizer",
        ),
        "quantized",
    ),
    **dict.fromkeys(("at::SparseTensorImpl", "at::SparseCsrTensorImpl"), "sparse"),
    "at::native::NestedTensorImpl": "nested",
    **dict.fromkeys(("at::FunctionalTensorWrapper", "at::BatchedTensorImpl"), "subclass"),
}

# Calls in the model loader that run only if the model's file holds such a tensor, by caller and
# callee. The empty name stands for any callee.
ONLY_FOR = {
    "torch::jit::Unpickler::rebuildSparseTensor::(lambda)": {"": "sparse"},
    "torch::jit::Unpickler::readInstruction": {"at::_empty_affine_quantized": "quantized"},
}

FACTORY_KEY = "BackendSelect"
# torchgen gives a structured operator this kernel, for the backends that have only its out= form.
STAND_IN_KEY = "CompositeExplicitAutogradNonFunctional"
OTHER_BACKENDS = "quantized sparse mkldnn nested subclass device"
_KEYS = {
    "*NestedTensor*": "nested",
    "Quantized*": "quantized",
    "Sparse*": "sparse",
    "Mkldnn*": "mkldnn",
    "Conjugate": "conjugate",
    "Negative": "conjugate",
    "ZeroTensor": "zero",
    "Named": "named",
    "Autograd*": "autograd",
}


@cache
def of_key(key: str) -> str | None:
    """The condition without which no kernel under a dispatch key runs."""
    return next((name for pattern, name in _KEYS.items() if fnmatchcase(key, pattern)), None)


def _patterns(table: dict[str, tuple[str, ...]]) -> re.Pattern[str]:
    groups = (f"(?P<{name}>{'|'.join(map(translate, each))})" for name, each in table.items())
    return re.compile("|".join(groups))


_OPERATORS, _IMPLYING_OPERATORS = _patterns(OPERATORS), _patterns(IMPLYING_OPERATORS)


def made_by(operator: str) -> str | None:
    """The condition that selecting this operator turns on, if any."""
    match = _OPERATORS.match(base_of(operator))
    return match and match.lastgroup


def told_by(operator: str) -> str | None:
    """The condition that a use of this operator is a sign of, if any. See IMPLYING_OPERATORS."""
    match = _IMPLYING_OPERATORS.match(base_of(operator)) or _IMPLYING_OPERATORS.match(operator)
    return match and match.lastgroup
