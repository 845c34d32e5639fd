"""Recognises the C++ and Objective-C++ sources that only a GPU backend's build compiles."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from opdeps.project import includes

# By dispatch key, the headers that only a PyTorch with that backend can compile or link.
_PYTORCHS_HEADERS = {
    "MPS": ("ATen/mps/", "ATen/native/mps/", "torch/mps.h"),
    "Metal": ("ATen/native/metal/",),
    "CUDA": ("ATen/cuda/", "ATen/cudnn/", "ATen/native/cuda/", "c10/cuda/"),
    "HIP": ("ATen/hip/", "c10/hip/"),
    "XPU": ("ATen/xpu/", "c10/xpu/"),
}
# An app may also draw with these, so they only count in a file with the backend's kernels.
_VENDORS_HEADERS = {
    **dict.fromkeys(("MPS", "Metal"), ("Metal/", "MetalPerformanceShaders")),
    "CUDA": ("cuda.h", "cuda_runtime"),
}
_KERNEL_BLOCK = re.compile(r"TORCH_LIBRARY_IMPL\s*\(\s*\w+\s*,\s*(\w+)")
# A name, its parameters and a brace, on a line that is no statement inside a function.
_DEFINITION = re.compile(
    r"^(?:\w[\w:<>,*& \t]*[:*& \t])?(\w+)\s*\([^;{}]*\)[\s\w]*\{", re.MULTILINE
)


def functions_defined_in(sources: Iterable[str]) -> tuple[str, ...]:
    """Their names without scopes, going by the text. It is for files that cannot be parsed."""
    names = {name for file in sources for name in _DEFINITION.findall(includes.code_of(file))}
    return tuple(sorted(names))


def is_only_for_absent_backend(source: str, kept_keys: tuple[str, ...]) -> bool:
    """Whether it is sure to include a backend's headers, and has kernels for no other key."""
    headers = set(_sure_includes(source, set()))
    keys = set(_KERNEL_BLOCK.findall(includes.code_of(source))) if headers else set()
    for backend, prefixes in _PYTORCHS_HEADERS.items():
        signs = prefixes + (_VENDORS_HEADERS.get(backend, ()) if keys else ())
        is_kept = any(
            fnmatchcase(key, pattern) for key in (backend, *keys) for pattern in kept_keys
        )
        if not is_kept and all(key.endswith(backend) for key in keys):
            if any(header.startswith(signs) for header in headers):
                return True
    return False


def _sure_includes(file: str, seen: set[str]) -> Iterator[str]:
    """Also through the project's headers that lie beside their includer."""
    seen.add(os.path.realpath(file))
    for name in includes.sure_includes(file):
        beside = os.path.join(os.path.dirname(file), name)
        if not os.path.isfile(beside):
            yield name
        elif os.path.realpath(beside) not in seen:
            yield from _sure_includes(beside, seen)
