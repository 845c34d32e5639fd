"""Describes what the analysis could not resolve, and what to do about it."""

import json
from collections import defaultdict
from itertools import takewhile

from opdeps.core.diagnostics import Diagnostic, Severity
from opdeps.core.graph import model
from opdeps.core.graph.model import DUPLICATE_KERNEL, DUPLICATE_SCHEMA, Chain, Graph, Problem
from opdeps.files.file_names import SOURCE_SUFFIXES
from opdeps.support.text import some_of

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
    model.UNKNOWN_BODY: (
        "The runtime lacks some of PyTorch's functions that are called. If the app does not build "
        "those files, --exclude them. If the headers are another version's, run `opdeps headers` "
        "for the app's, and name that with --runtime."
    ),
    model.DRIFT: (
        "This checkout differs from the versions that opdeps knows, so the graph may lack calls. "
        "If what is named was removed, and not renamed, --allow-incomplete is safe."
    ),
    model.UNMATCHED_SETTING: "Correct the pattern that matches nothing, or remove it.",
    model.UNSEEN_MODEL: "`opdeps ops MODEL` lists the operators of a model.",
}
_NOTE_REMEDIES = {
    model.ENTRY_POINT: "if the app does not call it, set exports.exclude = [{name}]",
}
# What is said of many functions in one group that all have a note of this kind.
_SUMMARIES = {
    "undefined": "are not defined in the analysed sources",
    model.STATED_CALLS: "are taken to call what the settings say",
    model.ENTRY_POINT: "are each taken for an entry point, since nothing analysed calls it",
}


def diagnostics(graph: Graph) -> list[Diagnostic]:
    """A note or an error for each problem. An error also says which operators reach it."""
    affected: dict[Problem, dict[str, Chain]] = defaultdict(dict)
    for name in sorted(graph.nodes):
        for problem, chain in graph.nodes[name].unresolved.items():
            affected[problem][name] = chain
    # Calling a library such as LAPACK, or offering one, would otherwise fill the screen.
    alike: dict[tuple[str, str, bool], list[Problem]] = defaultdict(list)
    for problem in graph.problems:
        if problem.kind in _SUMMARIES:
            alike[_group_of(problem)].append(problem)
    folded = {group: found for group, found in alike.items() if len(found) > _SHOWN_NAMES}
    return list(map(_summarised, folded.values())) + [
        as_diagnostic(problem, affected[problem])
        for problem in sorted(graph.problems, key=lambda problem: problem.blocking)
        if problem.kind not in (DUPLICATE_SCHEMA, DUPLICATE_KERNEL)  # Selecting reports these.
        and problem not in folded.get(_group_of(problem), ())
    ]


def _group_of(problem: Problem) -> tuple[str, str, bool]:
    """Notes of undefined functions go together by namespace, and all else by file."""
    namespace, has_scope, _ = problem.function.partition("::")
    is_librarys = problem.kind == "undefined" and has_scope and not problem.blocking
    return namespace if is_librarys else problem.file, problem.kind, problem.blocking


def _summarised(problems: list[Problem]) -> Diagnostic:
    first, names = problems[0], [problem.function for problem in problems]
    message = f"{some_of(names, _SHOWN_NAMES)} {_SUMMARIES[first.kind]}"
    remedy = _NOTE_REMEDIES.get(first.kind, "graph.json lists them").format(name='"NAME"')
    return Diagnostic(
        Severity.ERROR if first.blocking else Severity.NOTE, message, first.file, remedy
    )


def as_diagnostic(problem: Problem, reached_by: dict[str, Chain] | None = None) -> Diagnostic:
    """`reached_by` has the operators that reach the problem, each with its chain."""
    details = []
    if problem.blocking and reached_by:
        names = list(reached_by)
        details.append(f"  affects {some_of(names, _SHOWN_NAMES)}")
        details += [f"    via {s.function} at {s.file}:{s.line}" for s in reached_by[names[0]][:-1]]
    severity = Severity.ERROR if problem.blocking else Severity.NOTE
    remedy = _NOTE_REMEDIES.get(problem.kind, "").format(name=_toml(problem.function))
    return Diagnostic(severity, problem.message, problem.location, remedy, tuple(details))


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def remedies(graph: Graph) -> list[str]:
    """What to do about the graph's errors, once for each kind."""
    blocking = [problem for problem in graph.problems if problem.blocking]
    kinds = {problem.kind for problem in blocking}
    lines = [remedy for kind, remedy in _REMEDIES.items() if kind in kinds]
    patterns = _libraries([each.function for each in blocking if each.kind == "undefined"])
    if libraries := [pattern for pattern in patterns if not _covers_sources(pattern, graph)]:
        lines.append("For a prebuilt library that calls no operator, add this to opdeps.toml:")
        for pattern in libraries[:_SHOWN_NAMES]:
            lines += ["    [[resolve]]", f"    function = {_toml(pattern)}", "    calls = []"]
    elif site := next((problem for problem in blocking if problem.function), None):
        lines += [
            "To say what an unresolved site calls, add this to opdeps.toml:",
            "    [[resolve]]",
            *(f"    {key} = {_toml(value)}" for key, value in _naming(site, graph).items()),
            '    calls = ["namespace::operator.overload"]',
        ]
    return lines


def _libraries(undefined: list[str]) -> list[str]:
    """A pattern for each namespace with several of the functions, the one with most first."""
    scopes = defaultdict(list)
    for *scope, _ in (name.split("::") for name in set(undefined) if "::" in name):
        scopes[scope[0]].append(scope)
    groups = sorted((each for each in scopes.values() if each[1:]), key=lambda g: (-len(g), min(g)))
    shared = (
        takewhile(lambda same: len(same) == 1, map(set, zip(*g, strict=False))) for g in groups
    )
    return ["".join(f"{name}::" for (name,) in scope) + "*" for scope in shared]


def _covers_sources(pattern: str, graph: Graph) -> bool:
    """Whether it names code of the user's own too, in which it would hide later problems."""
    chains = (chain for node in graph.nodes.values() for chain in node.unresolved.values())
    callers = (s for chain in chains for s in chain[:-1] if s.file.endswith(SOURCE_SUFFIXES))
    return any(step.function.startswith(pattern.removesuffix("*")) for step in callers)


def _naming(site: Problem, graph: Graph) -> dict[str, str | list[str]]:
    """The settings that name a site as it is used today, so that a later use is reported again."""
    if site.kind in ("undefined", model.UNKNOWN_BODY):
        return {"function": site.function}
    operators = [name for name, node in sorted(graph.nodes.items()) if site in node.unresolved]
    keys: dict[str, str | list[str]] = {"at": site.location, "from": list(site.origins)}
    return {key: value for key, value in (keys | {"operators": operators}).items() if value}
