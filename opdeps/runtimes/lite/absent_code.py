"""Says why the lite runtime lacks something that a selection needs, and which line calls it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from opdeps.core.diagnostics import Diagnostic, Severity
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.runtimes.lite import rules
from opdeps.support import versions
from opdeps.support.text import some_of

_SHOWN = 5
_EXCLUDE = "if the app does not build this file, --exclude it"


class _Cause(NamedTuple):
    """Its texts have the fields `names`, `name`, `version` and `headers` (their version)."""

    message: str
    remedy: str


_FULL_JIT = _Cause(
    "this needs the full JIT ({names}), which the lite runtime does not have",
    f"load models with torch::jit::_load_for_mobile or, {_EXCLUDE}",
)
_AUTOGRAD = _Cause(
    "this needs autograd ({names}), which a lite runtime for inference does not have", _EXCLUDE
)
_NEWER = _Cause(
    "if the sources are built with the headers of {headers}, the lite runtime of PyTorch "
    "{version} cannot load them, since it lacks: {names}.",
    "To check them against its own headers, run `opdeps headers {name}`, and pass "
    "`--runtime {name}`.",
)
_DESKTOP = _Cause(
    "PyTorch {version} declares {names}, but only its desktop build has the code, so this will "
    "not link with the lite runtime",
    _EXCLUDE,
)
_UNDEFINED = (
    "neither the sources nor the lite runtime of PyTorch {version} define these, so what they "
    "call is not in the selection: {names}."
)
_PYTORCHS_OPERATOR = _Cause(_UNDEFINED, "If the app ships another version, name it with --runtime.")
_USERS = _Cause(_UNDEFINED, "If they are yours, run `opdeps analyze` on their sources.")


def diagnostics(graph: OperatorGraph, lacking: list[str]) -> Iterator[Diagnostic]:
    """One for each cause, at the first line of the user's that calls any of its names."""
    defined = {model.SYMBOL_PREFIX + name for name in rules.OUT_OF_LINE_ON_PHONES}
    lacking = [name for name in lacking if name not in defined]
    version, headers = graph.runtime_version, graph.top.torch_version
    has_other_headers = headers not in (None, version)
    lines = _calling_lines(graph, set(lacking)) if lacking else {}
    by_cause = defaultdict(list)
    for name in lacking:
        is_newer = has_other_headers and name in lines
        by_cause[_cause_of(name, graph.runtime_namespaces, is_newer=is_newer)].append(name)
    for cause, names in by_cause.items():
        names.sort(key=lambda name: (name not in lines, lines.get(name), name))
        shown = some_of(list(dict.fromkeys(map(model.function_of, names))), _SHOWN)
        facts = {"names": shown, "version": version, "headers": headers}
        facts["name"] = graph.runtime_name.replace(versions.ANY, "VERSION")
        message, remedy = (text.format(**facts) for text in cause)
        file, line = lines.get(names[0], ("", 0))
        # A missing function stops the link. An operator is only looked up on the phone.
        severity = Severity.ERROR if cause is _USERS and line else Severity.WARNING
        yield Diagnostic(severity, message, file and f"{file}:{line}", remedy)


def _cause_of(name: str, namespaces: set[str], *, is_newer: bool) -> _Cause:
    function = model.function_of(name)
    if function == name:
        if name.partition("::")[0] not in namespaces:
            return _USERS
        return _NEWER if is_newer else _PYTORCHS_OPERATOR
    if rules.is_in_full_jit(function):
        return _FULL_JIT
    if rules.is_in_absent_namespace(function):
        return _DESKTOP
    if function.startswith(("torch::autograd::", "torch::dynamo::autograd::")):
        return _AUTOGRAD
    return _NEWER if is_newer else _DESKTOP


def _calling_lines(graph: OperatorGraph, wanted: set[str]) -> dict[str, tuple[str, int]]:
    """For each name, the first place where the user's own code leads to it."""
    places = defaultdict(list)
    for node in graph.own_nodes.values():
        for name in wanted.intersection(node.edges):
            if own := [step for step in node.edges[name] if step.is_users]:
                places[name].append((own[-1].file, own[-1].line))
    return {name: min(each) for name, each in places.items()}
