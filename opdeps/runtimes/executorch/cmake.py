"""The CMake file that applies a selection to ExecuTorch's own, unpatched build.

It has the selection as data, which each component emits its share of, followed by the code in
the CMake files of data/.
"""

from pathlib import Path

from opdeps.core.selection import Selection
from opdeps.runtimes.executorch import (
    build,
    built_record,
    components,
    digests,
    installation,
    record,
    stock_build,
)
from opdeps.runtimes.executorch.backends import catalogue
from opdeps.runtimes.executorch.cmake_syntax import assignment, path_assignment
from opdeps.runtimes.executorch.kernels import header

_CODE_FILES = ("freshness", "options", "kernels", "linking")


def lines(selection: Selection, folder: Path) -> list[str]:
    """The file, to be written into `folder`."""
    moved = record.relative_to(selection, folder)
    details, own_sources = build.details_of(moved), build.details_of(selection).own_sources
    fixed = [each for each in catalogue.BACKENDS if each.name in details.fixed_backends]
    whole = [
        each
        for each in catalogue.BACKENDS
        if each.word and (each in fixed or not each.kinds <= selection.pruned)
    ]
    code = [
        f"# {header.heading(selection)}",
        "# Configure ExecuTorch, or an app that has it as a subdirectory, with",
        "#   -DCMAKE_PROJECT_executorch_INCLUDE=<the absolute path of this file>",
        "",
        assignment("RUNTIME", [selection.runtime]),
        assignment("OPTIONS", []),
        assignment("UNNEEDED_OPTIONS", []),
        assignment("PREPARATIONS", []),
        assignment("RECORD_HEADER", [built_record.header(selection)]),
        assignment("BACKEND_TARGETS", filter(None, (each.target for each in catalogue.BACKENDS))),
        *stock_build.cmake_lines(selection),
        *(line for each in components.in_order() for line in each.emit(selection)),
        # What it takes to notice that the selection is out of date, and to make it again.
        assignment("ANALYSED_FILES", installation.ANALYSED_FILES),
        assignment("NOT_ANALYSED", [installation.NOT_ANALYSED]),
        assignment("SOURCES_DIGESTS", details.sources_digest.split()),
        path_assignment("PROGRAMS", moved.inputs.models),
        assignment("PROGRAM_DIGESTS", moved.inputs.models.values()),
        path_assignment("FOLDERS", moved.inputs.folders),
        assignment("ROOTS", details.roots),
        assignment("DTYPES", details.dtypes),
        assignment("FIXED_OPTIONS", [backend.option for backend in fixed]),
        assignment("WITH", [backend.word for backend in whole]),
        path_assignment("OWN_GRAPH", [details.own_graph]),
        path_assignment("OWN_SOURCES", details.own_sources),
        assignment("OWN_SOURCES_DIGEST", [digests.of_files(list(map(Path, own_sources)))]),
        "",
        *(
            (Path(__file__).with_name("data") / f"{name}.cmake").read_text(encoding="utf-8")
            for name in _CODE_FILES
        ),
    ]
    return record.appended(code, moved, "#")
