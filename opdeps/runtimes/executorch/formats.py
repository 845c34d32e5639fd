"""A selection as ExecuTorch's build reads it.

Every command loads this table, so the code that writes the files is imported only when it runs.
"""

import os
import re
import shlex
from pathlib import Path

from opdeps.core.selection import Selection
from opdeps.files import overwriting
from opdeps.runtimes.executorch import build
from opdeps.runtimes.executorch.build import CMAKE_SUFFIX, HEADER_NAME
from opdeps.runtimes.formats import PARTS, PARTS_NAME, Format, Placement, Provenance

_LIST_NAME = "selected_ops.txt"


def _operator_list(selection: Selection, _provenance: Provenance) -> list[str]:
    return [",".join(build.listed_operators(selection))]


def _is_our_list(path: Path, head: str) -> bool:
    """A list has no comment. It is known by its form, and by its name or the file beside it."""
    is_named = path.name == _LIST_NAME or overwriting.is_our_selection(
        path.with_suffix(CMAKE_SUFFIX)
    )
    return is_named and re.fullmatch(r"[\w:.,]*", head) is not None


def _dtype_header(selection: Selection, _provenance: Provenance) -> list[str]:
    from opdeps.runtimes.executorch import record
    from opdeps.runtimes.executorch.kernels import header

    return record.appended([*header.lines(selection), ""], record.without_paths(selection), "//")


def _companion_paths(operator_list: Path) -> list[Path]:
    cmake_file, wrapper = map(operator_list.with_suffix, (CMAKE_SUFFIX, ".sh"))
    return [cmake_file, operator_list.with_name(HEADER_NAME), wrapper]


def _with_companions(selection: Selection, operator_list: Path) -> Placement:
    from opdeps.runtimes.executorch import cmake, stock_scripts

    cmake_file, header_file, wrapper = _companion_paths(operator_list)
    setting = shlex.quote(f"-DCMAKE_PROJECT_executorch_INCLUDE={cmake_file.resolve()}")
    instructions = [
        "Configure ExecuTorch, or an app that has it as a subdirectory, with:",
        f"    {setting}",
        "It replaces EXECUTORCH_SELECT_OPS_LIST, and leaves out what no program needs.",
        "For the Android AAR or the Apple frameworks, run one of these in ExecuTorch's folder:",
        *(
            f"    bash {shlex.quote(str(wrapper.resolve()))} {each}"
            for each in stock_scripts.SCRIPTS
        ),
    ]
    if build.details_of(selection).own_slots:
        instructions.append(
            "For the dtypes of your own kernels, call opdeps_select_dtypes(TARGET)."
        )
    companions = [
        (cmake_file, "\n".join([*cmake.lines(selection, cmake_file.resolve().parent), ""])),
        (header_file, _HEADER.text(selection, Provenance())),
        (wrapper, stock_scripts.wrapper(selection, cmake_file.name)),
    ]
    return Placement(instructions, companions=companions)


def _header_alone(_selection: Selection, file: Path) -> Placement:
    instructions = [
        "Compile every kernel with:",
        f"    -include {shlex.quote(os.path.realpath(file))}",
        "In ExecuTorch's own tree, the default format's CMake file does that for you.",
    ]
    return Placement(instructions)


_HEADER = Format(HEADER_NAME, _dtype_header, _header_alone, may_replace_selection=True)
FORMATS = {
    "executorch": Format(
        _LIST_NAME,
        _operator_list,
        _with_companions,
        _companion_paths,
        may_replace_selection=True,
        is_earlier_output=_is_our_list,
    ),
    "executorch-dtypes": _HEADER,
    PARTS_NAME: PARTS,
}
