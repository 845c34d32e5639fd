"""A selection as ExecuTorch's build reads it.

Every command loads this table, so the code that writes the files is imported only when it runs.
"""

import shlex
from pathlib import Path

from opdeps.runtimes.formats import Companions, Format
from opdeps.runtimes.lite.closure import Selection

HEADER_NAME, CMAKE_SUFFIX = "selected_op_variants.h", ".cmake"


def _operator_list(selection: Selection, _comments: list[str]) -> list[str]:
    return [",".join(selection.operators)]


def _dtype_header(selection: Selection, _comments: list[str]) -> list[str]:
    from opdeps.runtimes.executorch import header, needs, record

    needed = needs.of(selection)
    return record.appended([*header.lines(needed), ""], needed.without_paths(), "//")


def _companion_paths(operator_list: Path) -> list[Path]:
    return [operator_list.with_suffix(CMAKE_SUFFIX), operator_list.with_name(HEADER_NAME)]


def _header_and_cmake_file(selection: Selection, operator_list: Path) -> Companions:
    from opdeps.runtimes.executorch import cmake, needs

    needed, (cmake_file, header_file) = needs.of(selection), _companion_paths(operator_list)
    files = {
        cmake_file: cmake.lines(needed, cmake_file.resolve().parent),
        header_file: _dtype_header(selection, []),
    }
    setting = shlex.quote(f"-DCMAKE_PROJECT_executorch_INCLUDE={cmake_file.resolve()}")
    advice = [
        "Configure ExecuTorch, or an app that has it as a subdirectory, with:",
        f"    {setting}",
        "It selects the operators and their dtypes, and replaces EXECUTORCH_SELECT_OPS_LIST.",
        "For the Android AAR or the Apple frameworks, add it to the `cmake` command in",
        "scripts/build_android_library.sh or scripts/build_apple_frameworks.sh.",
    ]
    if needed.own_slots:
        advice.append("For the dtypes of your own kernels, call opdeps_select_dtypes(TARGET).")
    return Companions({path: "\n".join([*lines, ""]) for path, lines in files.items()}, advice)


LIST, DTYPES = "executorch", "executorch-dtypes"
FORMATS = {
    LIST: Format(
        "selected_ops.txt",
        _operator_list,
        (),
        accepts_dtypes=False,
        may_replace_selection=True,
        companions=_header_and_cmake_file,
        companion_paths=_companion_paths,
    ),
    DTYPES: Format(
        HEADER_NAME,
        _dtype_header,
        (
            "Compile every kernel with:",
            "    -include {path}",
            "In ExecuTorch's own tree, the default format's CMake file does that for you.",
        ),
        accepts_dtypes=False,
        may_replace_selection=True,
    ),
}
