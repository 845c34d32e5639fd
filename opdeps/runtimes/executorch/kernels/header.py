"""selected_op_variants.h, which tells each dtype switch which cases to keep."""

from opdeps.core.dtypes import ANY_TAG
from opdeps.core.selection import Selection
from opdeps.files.selection_comments import INCOMPLETE, WRITTEN_BY
from opdeps.runtimes.executorch import build
from opdeps.runtimes.executorch.kernels import libraries

_OPENING = """\
#pragma once

#include <executorch/runtime/core/exec_aten/exec_aten.h>

// A case is compiled out only if the optimiser folds this call. It does, given these two builtins.
__attribute__((always_inline)) inline constexpr bool should_include_kernel_dtype(
    [[maybe_unused]] const char* tag,
    [[maybe_unused]] executorch::aten::ScalarType dtype) {
  using Type [[maybe_unused]] = executorch::aten::ScalarType;"""

_CLOSING = """\
}

// Most kernels do not include ExecuTorch's check, so this header has to come first, and bring it.
#ifndef EXECUTORCH_SELECTIVE_BUILD_DTYPE
#define EXECUTORCH_SELECTIVE_BUILD_DTYPE 1
#endif
#if __has_include(<executorch/kernels/portable/cpu/selective_build.h>)
#include <executorch/kernels/portable/cpu/selective_build.h>
#else // The wheel lacks that file.
#include <executorch/runtime/platform/assert.h>
#define ET_INTERNAL_CHECK_SELECTIVE_BUILD(dtype)           \\
  ET_CHECK_MSG(                                            \\
      should_include_kernel_dtype(et_switch_name, dtype),  \\
      "dtype '%d' not selected for operator %s",           \\
      static_cast<int>(dtype),                             \\
      et_switch_name)
#endif"""
_PLAIN = {byte: chr(byte) for byte in range(0x20, 0x7F) if chr(byte) not in '"\\?'}
_SPELLED = {byte: f"\\{byte:03o}" for byte in range(256)} | _PLAIN


def heading(selection: Selection) -> str:
    marked = (
        f": {INCOMPLETE}: the analysis left something unresolved" if selection.is_incomplete else ""
    )
    return f"{WRITTEN_BY} for {selection.runtime}{marked}. Do not edit; run `opdeps select` again."


def lines(selection: Selection) -> list[str]:
    """The header, without its record."""
    body, details = [], build.details_of(selection)
    for library in details.unread:
        # Few builds have the optimized kernels, and the CMake file knows whether this one does.
        is_optional = library == libraries.OPTIMIZED.name
        body += ["#ifndef OPDEPS_WITHOUT_OPTIMIZED_KERNELS"] if is_optional else []
        body.append(f"  return true; // The {library} kernels could not be analysed.")
        body += ["#endif"] if is_optional else []
    tests = {
        tag: " || ".join(f"dtype == Type::{name}" for name in names) or "false"
        for tag, names in selection.dtypes_by_tag.items()
    }
    if is_kept := tests.pop(ANY_TAG, None):
        body += [f"  if ({is_kept}) // For a switch with no constant tag.", "    return true;"]
    for tag, is_kept in tests.items():
        body += [f"  if (__builtin_strcmp(tag, {_literal(tag)}) == 0)", f"    return {is_kept};"]
    unreached = [tag for tag in details.tags or () if tag not in tests]
    body += [
        f"  if (__builtin_strcmp(tag, {_literal(tag)}) == 0) return false;" for tag in unreached
    ]
    body.append("  return true; // opdeps has not seen this tag, so it cannot tell what is needed.")
    return [f"// {heading(selection)}", _OPENING, *body, _CLOSING]


def _literal(text: str) -> str:
    """A C++ string. An octal escape has at most three digits, so no digit after it can join it."""
    escaped = "".join(map(_SPELLED.__getitem__, text.encode(errors="replace")))
    return f'"{escaped}"'
