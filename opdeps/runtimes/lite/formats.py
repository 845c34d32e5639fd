"""A selection as each of PyTorch's builds reads it, and the settings that apply it."""

import json
import os
import re
import shlex
import textwrap
from functools import partial
from pathlib import Path

from opdeps.core import parts
from opdeps.core.diagnostics import Diagnostic, error
from opdeps.core.graph import model
from opdeps.core.inputs import Input
from opdeps.core.selection import Selection
from opdeps.files import selection_comments
from opdeps.files.file_names import SELECTION_FILE, WHITELIST_HEADER
from opdeps.runtimes.formats import PARTS, PARTS_NAME, Format, Placement, Provenance
from opdeps.support import format_versions

# Note [Every operator is a root]
# Only roots reach TORCH_OPERATOR_WHITELIST, so an operator registered through TORCH_SELECTIVE_*
# is compiled out if it is listed as a mere dependency. torchgen ignores the flag for ATen's
# kernels, so setting it everywhere costs nothing. All three flags are spelt out because torchgen
# reads a missing one as true, and `include_all_overloads: true` stops the build.
_FLAGS = "is_root_operator: true, is_used_for_training: false, include_all_overloads: false"
STATIC_DISPATCH = "is quantized, and fails under the static dispatch that a flat list forces"
_TRACING_BASED = (
    "The scripts need TRACING_BASED=1 exactly: ON would drop operators. Leave "
    "STATIC_DISPATCH_BACKEND and USE_LIGHTWEIGHT_DISPATCH unset."
)
_NOT_TRACING_BASED = (
    "That build keeps all of ATen's registrations and dispatches statically, which breaks "
    "quantized models. The default format has neither fault."
)
# op_allowlist.h calls the first, and the others cannot be the names of macros.
_LEFT_ALONE = re.compile(r"assert|defined|compl|(bit)?(and|or)|not|xor|(and|not|or|xor)_eq")
_PROLOGUE = """\
#ifndef OPDEPS_WHITELIST_H
#define OPDEPS_WHITELIST_H
#if defined(__cplusplus) && !defined(TORCH_STABLE_ONLY) && !defined(TORCH_TARGET_VERSION)
#ifdef TORCH_LIBRARY
#error "this header must come before PyTorch's; pass it with -include"
#endif
"""
_GUARDED_INCLUDE = """\
// PyTorch expands macros in the list, which would turn an operator called `linux` into `1`. So its
// header is read here, after all that it includes, while no word of the list is a macro.
#include <c10/core/DispatchKey.h>
#include <c10/macros/Macros.h>
#include <c10/util/string_view.h>
#include <limits>
"""


def _plain(text: str) -> str:
    """File names may hold anything, and must not end a comment."""
    return "".join(c if c.isprintable() and c != "\\" else "?" for c in text)


def _comments(selection: Selection, provenance: Provenance, mark: str) -> list[str]:
    wrap = textwrap.TextWrapper(96, break_long_words=False, break_on_hyphens=False).wrap
    sentences = [
        format_versions.stamp(format_versions.SELECTION),
        *selection_comments.first_sentences(selection, provenance.inputs),
        *(f"Warning: {text}" for text in provenance.warnings),
    ]
    return [f"{mark} {line}" for sentence in sentences for line in wrap(_plain(sentence))]


def _non_operators(selection: Selection) -> list[str]:
    if selection.keeps_whole(parts.DTYPE_CASE):  # Or every dtype and custom class is compiled out.
        return ["include_all_non_op_selectives: true"]
    by_tag = selection.dtypes_by_tag
    return [
        "include_all_non_op_selectives: false",
        "build_features: []",
        f"custom_classes: {json.dumps(selection.class_names)}",
        "kernel_metadata:" if by_tag else "kernel_metadata: {}",
        *(f"  {json.dumps(tag)}: [{', '.join(names)}]" for tag, names in by_tag.items()),
    ]


def _selective_builder(selection: Selection, provenance: Provenance) -> list[str]:
    operators = selection.operators
    return [
        *_comments(selection, provenance, "#"),
        *_non_operators(selection),
        "operators:" if operators else "operators: {}",
        *(f"  {name}: {{{_FLAGS}}}  # {_plain(str(why))}" for name, why in operators.items()),
    ]


def _flat_list(selection: Selection, provenance: Provenance) -> list[str]:
    names = [f"- {name}" for name in selection.operators]
    return _comments(selection, provenance, "#") + (names or ["[]"])


def _header(selection: Selection, provenance: Provenance) -> list[str]:
    """The list is turned into a string as it stands, so it may have no quotes and no spaces."""
    listed = "".join(f"{name};" for name in selection.operators)
    words = sorted({w for w in re.findall(r"\b[^\W\d]\w*", listed) if not _LEFT_ALONE.fullmatch(w)})
    return [
        *_comments(selection, provenance, "//"),
        _PROLOGUE,
        f"#define TORCH_OPERATOR_WHITELIST {listed}\n",
        _GUARDED_INCLUDE,
        *(f'#pragma push_macro("{word}")\n#undef {word}' for word in words),
        "#include <ATen/core/op_registration/op_allowlist.h>",
        *(f'#pragma pop_macro("{word}")' for word in words),
        "#endif\n#endif",
    ]


def is_quantized(source: Input) -> bool:
    """If so, a build from a flat list cannot run it."""
    implied = filter(model.is_operator, source.other_needs())
    return any("quantize" in name for name in (*source.names, *implied))


def _static_dispatch_errors(inputs: list[Input]) -> list[Diagnostic]:
    return [
        error(f"{each.path} {STATIC_DISPATCH}", "build from the default format")
        for each in filter(is_quantized, inputs)
    ]


def _for_pytorchs_build(selection: Selection, file: Path, *, is_tracing_based: bool) -> Placement:
    """The scripts read the environment, and the one for Android discards any -D argument."""
    digit, word = ("1", "ON") if is_tracing_based else ("0", "OFF")
    path = shlex.quote(os.path.realpath(file))
    environment = f"BUILD_LITE_INTERPRETER=1 TRACING_BASED={digit} SELECTED_OP_LIST={path}"
    instructions = [
        "In PyTorch's checkout, build for Android or for iOS, or configure CMake yourself:",
        f"    {environment} scripts/build_pytorch_android.sh arm64-v8a",
        f"    {environment} IOS_ARCH=arm64 scripts/build_ios.sh",
        f"    -DBUILD_LITE_INTERPRETER=ON -DTRACING_BASED={word} -DSELECTED_OP_LIST={path}",
        _TRACING_BASED if is_tracing_based else _NOT_TRACING_BASED,
        "Start from an empty build folder: PyTorch's build misses some edits to this file.",
    ]
    if re.search(r"[\s*?\[]", os.path.realpath(file)):  # The scripts do not quote the path.
        instructions.append("For the scripts, copy the file to a path with no space or wildcard.")
    return Placement(instructions, selection_comments.last_lines(selection.inputs, file))


def _for_own_operators(_selection: Selection, file: Path) -> Placement:
    path = shlex.quote(os.path.realpath(file))
    instructions = [
        "Compile and link your operators with these (on Apple's linker, -Wl,-dead_strip):",
        f"    -include {path} -O2 -ffunction-sections -fdata-sections -Wl,--gc-sections",
        "Only names in TORCH_SELECTIVE_SCHEMA and TORCH_SELECTIVE_NAME are pruned.",
    ]
    return Placement(instructions)


FORMATS = {
    "selective-builder": Format(
        SELECTION_FILE,
        _selective_builder,
        partial(_for_pytorchs_build, is_tracing_based=True),
        may_replace_selection=True,
    ),
    "list": Format(
        "selected_ops_list.yaml",
        _flat_list,
        partial(_for_pytorchs_build, is_tracing_based=False),
        accepts_dtypes=False,
        may_replace_selection=True,
        obstacles=_static_dispatch_errors,
    ),
    "header": Format(WHITELIST_HEADER, _header, _for_own_operators),
    PARTS_NAME: PARTS,
}
