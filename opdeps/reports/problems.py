"""Describes what the analysis could not resolve, and what to do about it."""

import json
from collections import defaultdict

from opdeps.graph.model import DUPLICATE_KERNEL, DUPLICATE_SCHEMA, Chain, Graph, Problem
from opdeps.model.diagnostics import Diagnostic, Severity

_SHOWN_NAMES = 3
_REMEDIES = {
    "missing-header": "Name the header's folder after `--`, as in `opdeps analyze src -- -Ipath`.",
    "parse-error": (
        "If your compiler accepts this code, give opdeps the same flags: `-p BUILD_DIR`, or after "
        "`--`; `opdeps doctor FILE` shows those in use. If the app does not build it, --exclude it."
    ),
    "crash": "If the app does not build the file that crashed, --exclude it.",
    "timeout": "Raise --unit-timeout, or, if the app does not build the file, --exclude it.",
    "undefined": "Add the sources that define these functions to the command line.",
}


def diagnostics(graph: Graph) -> list[Diagnostic]:
    """A note or an error for each problem. An error also says which operators reach it."""
    affected: dict[Problem, dict[str, Chain]] = defaultdict(dict)
    for name in sorted(graph.nodes):
        for problem, chain in graph.nodes[name].unresolved.items():
            affected[problem][name] = chain
    # A file that calls a C library such as LAPACK would otherwise fill the screen.
    foreign: dict[str, list[Problem]] = defaultdict(list)
    for problem in graph.problems:
        if problem.kind == "undefined" and not problem.blocking:
            foreign[problem.file].append(problem)
    folded = {file: found for file, found in foreign.items() if len(found) > _SHOWN_NAMES}
    return [_summarised(file, problems) for file, problems in folded.items()] + [
        as_diagnostic(problem, affected[problem])
        for problem in sorted(graph.problems, key=lambda problem: problem.blocking)
        if problem.kind not in (DUPLICATE_SCHEMA, DUPLICATE_KERNEL)  # Selecting reports these.
        and problem not in folded.get(problem.file, ())
    ]


def _summarised(file: str, undefined: list[Problem]) -> Diagnostic:
    shown = ", ".join(problem.function for problem in undefined[:_SHOWN_NAMES])
    message = (
        f"{shown} and {len(undefined) - _SHOWN_NAMES} more are not defined in the analysed sources"
    )
    return Diagnostic(Severity.NOTE, message, file, "graph.json lists them")


def as_diagnostic(problem: Problem, reached_by: dict[str, Chain] | None = None) -> Diagnostic:
    """`reached_by` has the operators that reach the problem, each with its chain."""
    details = []
    if problem.blocking and reached_by:
        names, rest = list(reached_by)[:_SHOWN_NAMES], len(reached_by) - _SHOWN_NAMES
        details.append(f"  affects {', '.join(names)}" + (f" and {rest} more" if rest > 0 else ""))
        details += [f"    via {s.function} at {s.file}:{s.line}" for s in reached_by[names[0]][:-1]]
    severity = Severity.ERROR if problem.blocking else Severity.NOTE
    return Diagnostic(severity, problem.message, problem.location, details=tuple(details))


def remedies(graph: Graph) -> list[str]:
    """What to do about the graph's errors, once for each kind."""
    blocking = [problem for problem in graph.problems if problem.blocking]
    kinds = {problem.kind for problem in blocking}
    lines = [remedy for kind, remedy in _REMEDIES.items() if kind in kinds]
    if site := next((problem for problem in blocking if problem.function), None):
        where = ("function", site.function) if site.kind == "undefined" else ("at", site.location)
        lines += [
            "To say what an unresolved site calls, add this to opdeps.toml:",
            "    [[resolve]]",
            f"    {where[0]} = {json.dumps(where[1], ensure_ascii=False)}",
            '    calls = ["namespace::operator.overload"]',
        ]
    return lines
