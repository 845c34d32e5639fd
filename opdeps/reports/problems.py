"""Describes what the analysis could not resolve, and what to do about it."""

import json
from collections import defaultdict

from opdeps.graph.model import DUPLICATE_KERNEL, DUPLICATE_SCHEMA, Chain, Graph, Problem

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


def describe(graph: Graph) -> list[str]:
    """One compiler-style line per problem, and under it who reaches it."""
    affected: dict[Problem, dict[str, Chain]] = defaultdict(dict)
    for name in sorted(graph.nodes):
        for problem, chain in graph.nodes[name].unresolved.items():
            affected[problem][name] = chain
    lines = []
    # A file that calls a C library such as LAPACK would otherwise fill the screen.
    foreign: dict[str, list[Problem]] = defaultdict(list)
    for problem in graph.problems:
        if problem.kind == "undefined" and not problem.blocking:
            foreign[problem.file].append(problem)
    folded = {file: found for file, found in foreign.items() if len(found) > _SHOWN_NAMES}
    for file, found in folded.items():
        shown = ", ".join(problem.function for problem in found[:_SHOWN_NAMES])
        lines.append(
            f"{file}: note: {shown} and {len(found) - _SHOWN_NAMES} more are not defined in the "
            "analysed sources; graph.json lists them"
        )
    for problem in sorted(graph.problems, key=lambda problem: problem.blocking):
        if problem.kind in (DUPLICATE_SCHEMA, DUPLICATE_KERNEL):  # Selecting reports these.
            continue
        if problem in folded.get(problem.file, ()):
            continue
        lines.append(
            f"{problem.location}: {'error' if problem.blocking else 'note'}: {problem.message}"
        )
        if problem.blocking and (reached := affected[problem]):
            names, rest = list(reached)[:_SHOWN_NAMES], len(reached) - _SHOWN_NAMES
            lines.append(
                f"  affects {', '.join(names)}" + (f" and {rest} more" if rest > 0 else "")
            )
            lines += [f"    via {s.function} at {s.file}:{s.line}" for s in reached[names[0]][:-1]]
    return lines


def remedies(graph: Graph) -> list[str]:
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
