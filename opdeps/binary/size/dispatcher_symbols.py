"""The mangled names by which a binary registers operators with PyTorch's dispatcher."""

import re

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
