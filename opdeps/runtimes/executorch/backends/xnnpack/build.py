"""The lines of the CMake file that prune XNNPACK: a plan as data, and data/prune.cmake."""

from pathlib import Path

from opdeps.core.selection import Selection
from opdeps.runtimes.executorch.backends.xnnpack import pruning, sources
from opdeps.runtimes.executorch.backends.xnnpack.names import (
    LACKS,
    LIST_START,
    NAME,
    OPERATION,
    config_name,
    tag_of,
)
from opdeps.runtimes.executorch.backends.xnnpack.pruning import Arguments, Pruning
from opdeps.runtimes.executorch.backends.xnnpack.table import Function, NodeKind
from opdeps.runtimes.executorch.cmake_syntax import assignment

_DATA = Path(__file__).with_name("data")


def cmake_lines(selection: Selection) -> list[str]:
    tables, operations = selection.backend_details[NAME], list(selection.of_kind(OPERATION))
    assert isinstance(tables, list)
    plans = pruning.plans(tables, operations)
    lines = [
        assignment("XNNPACK_BACKEND_FILES", sources.BACKEND_FILES),
        assignment("XNNPACK_LIBRARY_FILES", sources.LIBRARY_FILES),
        assignment("XNNPACK_LACKS", [LACKS]),
        assignment("XNNPACK_OPERATIONS", [LIST_START, *operations]),
        assignment("XNNPACK_PLANS", range(len(plans))),
    ]
    for number, plan in enumerate(plans):
        variables = _variables(plan, set(map(tag_of, operations)))
        lines += [assignment(f"XNNPACK_{number}_{name}", each) for name, each in variables.items()]
    for name in ("compiler", "stubs"):
        text = (_DATA / f"{name}.cpp.in").read_text(encoding="utf-8")
        lines.append(assignment(f"XNNPACK_{name.upper()}_TEMPLATE", [text]))
    return [*lines, (_DATA / "prune.cmake").read_text(encoding="utf-8")]


def _variables(plan: Pruning, tags: set[str]) -> dict[str, list[str]]:
    files = plan.tables[0].files
    status = [each.name for each in plan.dropped if pruning.returns_status(each)]
    configs = [each.name for each in plan.dropped if config_name(each.name)]
    others = {each.name for each in plan.dropped}.difference(status, configs)
    return {
        "DIGESTS": [each.backend_digest + each.library_digest for each in plan.tables],
        "SOURCES": plan.files,
        "KEPT": [" ".join(each.name for each in plan.kept)],
        "DROPPED_WITH_STATUS": [" ".join(status)],
        "DROPPED_CONFIGS": [" ".join(map(config_name, configs))],
        "DROPPED_OTHERS": [" ".join(sorted(others))],
        "NARROWED": [f.name for f, _ in plan.narrowed],
        **{f"FILE_OF_{f.name}": [files[f.file]] for f, _ in plan.narrowed},
        **{f"CODE_OF_{f.name}": [_narrowed(f, calls)] for f, calls in plan.narrowed},
        "HANDLERS": [each.handler for each in plan.nodes],
        "HANDLER_CODE": [
            "\n".join(_handler(each, is_kept=each.tag in tags) for each in plan.nodes)
        ],
    }


def _handler(node: NodeKind, *, is_kept: bool) -> str:
    if not is_kept:
        return f"OPDEPS_DROPPED({node.handler}, {node.tag})"
    operands = ", ".join(f"fields->{name}()" for name, _ in node.operands)
    return f"OPDEPS_KEPT({node.handler}, {node.tag}, {operands})"


def _narrowed(function: Function, calls: list[Arguments]) -> str:
    """C that calls the whole function with constants, so that a compiler drops its other cases."""
    result, *types = function.types
    parameters = ", ".join(f"{type_} a{n}" for n, type_ in enumerate(types))
    lines = [f"{result} opdeps_{function.name}({parameters}) {{"]
    for call in calls:
        given = [f"a{n}" if v is None else f"({types[n]}){v}" for n, v in enumerate(call)]
        test = " && ".join(f"a{n} == {each}" for n, each in enumerate(given))
        lines.append(f"  if ({test}) return opdeps_whole_{function.name}({', '.join(given)});")
    return "\n".join(
        [
            *lines,
            f'  opdeps_xnnpack_lacks("config", "{config_name(function.name)}");',
            "  return 0;",
            "}",
        ]
    )
