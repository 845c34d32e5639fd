"""Recognises the C++ and Objective-C++ sources that only a GPU backend's build compiles."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from opdeps.cxx.project import includes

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
_STRING_OR_DIRECTIVE = re.compile(
    r'"(?:[^"\\\n]|\\.)*"|\'(?:[^\'\\\n]|\\.)*\'|^[ \t]*#(?:.*\\\n)*.*', re.M
)
_BEFORE_A_BRACE = re.compile(r"([^;{}]*)([;{}])")
_SCOPE = re.compile(r"\b(?:(inline )?namespace\b *([\w:]*)|(?:struct|class) (\w+)[^()]*|extern) *$")
_DEFINITION = re.compile(r"([\w:]+) ?\(.*\)[ \w]*$")
# No other source can call such a function.
_PRIVATE = re.compile(r"\b(static|__global__|__device__)\b")


def functions_defined_in(sources: Iterable[str]) -> tuple[str, ...]:
    """The qualified names of the functions in sources that cannot be parsed, going by the text."""
    return tuple(
        sorted({name for file in sources for name in _functions_in(includes.code_of(file))})
    )


def _functions_in(code: str) -> Iterator[str]:
    scopes: list[str | None] = []  # None for a body, or an anonymous namespace.
    for before, mark in _BEFORE_A_BRACE.findall(_STRING_OR_DIRECTIVE.sub(" ", code)):
        before = " ".join(before.split())
        if mark == "}":
            del scopes[-1:]
        elif mark == "{" and (scope := _SCOPE.search(before)):
            is_inline, namespace, class_name = scope.groups()
            scopes.append(
                None if namespace == "" else "" if is_inline else namespace or class_name or ""
            )
        elif mark == "{":
            function = _DEFINITION.search(before)
            if function and None not in scopes and not _PRIVATE.search(before):
                yield "::".join(filter(None, (*scopes, function[1].removeprefix("::"))))
            scopes.append(None)


def is_only_for_absent_backend(source: str, kept_keys: tuple[str, ...]) -> bool:
    """Whether only a GPU build compiles this source, so that it can be left out.

    It has to include a backend's headers under no #if, and have kernels for no other dispatch key.
    """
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
