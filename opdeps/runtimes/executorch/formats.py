"""A selection as ExecuTorch's build reads it."""

import shlex
from pathlib import Path

from opdeps.errors import OpdepsError
from opdeps.runtimes.executorch import cmake, header, needs, programs, selections
from opdeps.runtimes.executorch.needs import Needs
from opdeps.select.formats import Companions, Format
from opdeps.select.selection import Selection


def _needs(selection: Selection) -> Needs:
    if not isinstance(selection.details, Needs):
        raise OpdepsError("this selection is not for ExecuTorch, so it has no dtype header")
    return selection.details


def _operator_list(selection: Selection, _comments: list[str]) -> list[str]:
    names = (name for name in selection.operators if not name.startswith(programs.PRIMITIVES))
    return [",".join(names)]


def _dtype_header(selection: Selection, _comments: list[str]) -> list[str]:
    needed = _needs(selection)
    return [*header.lines(needed), "", *needs.record(needed.without_paths(), "//")]


def _companion_paths(operator_list: Path) -> list[Path]:
    cmake_file = operator_list.with_suffix(selections.CMAKE_SUFFIX)
    return [cmake_file, operator_list.with_name(header.FILE_NAME)]


def _header_and_cmake_file(selection: Selection, operator_list: Path) -> Companions:
    cmake_file, header_file = _companion_paths(operator_list)
    files = {
        cmake_file: cmake.lines(_needs(selection), cmake_file.resolve().parent),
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
    if _needs(selection).own_slots:
        advice.append(
            "To select the dtypes of your own kernels, call opdeps_select_dtypes(TARGET)."
        )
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
        header.FILE_NAME,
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
