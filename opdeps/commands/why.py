"""`opdeps why`: what keeps a part."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import current
from opdeps.commands.graph import warn_if_incomplete
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace
from opdeps.core import dtypes, parts
from opdeps.core import why as find
from opdeps.core.diagnostics import SILENT, Listener, Outcome
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import SelectionFile, parse_root
from opdeps.core.selection import Selection
from opdeps.reports import why as describe
from opdeps.runtimes import reader
from opdeps.runtimes.component import Request
from opdeps.runtimes.runtime import Runtime
from opdeps.support.errors import OpdepsError, UsageError, did_you_mean


@dataclass(frozen=True)
class WhyRequest:
    """The arguments of `why`. `subject` names any part, or a tag or a dtype. `source` is --from."""

    subject: str
    source: str | None = None
    dtype: str | None = None
    selection: Path | None = None
    graphs: GraphChoice = DEFAULT_GRAPHS


class Answer(NamedTuple):
    """`is_found` is false if what was asked about is not needed."""

    lines: list[str]
    is_found: bool


def why(request: WhyRequest, listener: Listener = SILENT) -> Outcome[Answer]:
    file = reader.read_selection(request.selection) if request.selection else None
    workspace = Workspace.open(listener, request.graphs).with_record_of(file)
    workspace, fresh = current.graph_and_selection(workspace, request.selection)
    chosen, file = current.runtime_and_selection(workspace, file)
    graph = chosen.open_graph_with_warnings()
    warn_if_incomplete(workspace, graph)
    selection = fresh.selection if fresh else chosen.selection_in(file, graph) if file else None
    if graph.top.has_dispatcher:
        answer = _by_calls(workspace, graph, selection, request)
    else:
        answer = _by_reasons(chosen.runtime, graph, selection, request)
    return workspace.reporter.outcome(answer)


def _by_calls(
    workspace: Workspace, graph: OperatorGraph, selection: Selection | None, request: WhyRequest
) -> Answer:
    """Where operators call each other, the graph has the answer."""
    if request.dtype:
        raise UsageError("the lite interpreter keeps one set of dtypes for all kernels", "--dtype")
    subject, source = request.subject, request.source
    found = find.called_operators(graph, selection, workspace.options(), subject, source)
    lines = (
        [line for each in found for line in describe.chain_with_conditions(each)]
        if source
        else [line for each in found for line in describe.called_operator(each, graph, selection)]
    )
    doubt = ", unless through an unresolved site" if graph.blocking_problems() else ""
    return Answer(lines or [f"{source} does not need {subject}{doubt}"], bool(lines))


def _by_reasons(
    runtime: Runtime, graph: OperatorGraph, selection: Selection | None, request: WhyRequest
) -> Answer:
    """Otherwise the selection has it. A `source` narrows a tag or a dtype down to one operator."""
    subject, dtype = request.subject, _parsed(request.dtype)
    if not dtype and (dtype := find.as_dtype(subject)):
        subject = ""
    known = {*graph.nodes, *(selection.operators if selection else ())}
    named = find.operators_named(subject, known)
    trails = find.trails(selection, subject) if selection and not (dtype or request.source) else []
    with_cases = _with_dtype_cases(runtime, graph, selection, named)
    cases = find.dtype_cases(with_cases, named if subject else None, tag=subject)
    if request.source:
        sources = find.operators_named(request.source, known)
        named = [name for name in named if name in sources]
        cases = [
            (case, reason) for case, reason in cases if reason.by and reason.by.name in sources
        ]
        if not (named or cases):
            return Answer([f"{request.source} does not need {request.subject}"], False)
    if subject and not (named or cases or trails):
        known_parts = (part for each in runtime.components for part in each.locate(graph).parts)
        if selection and (part := next((p for p in known_parts if p.name == subject), None)):
            return Answer([describe.unlisted(part, selection)], selection.keeps_whole(part.kind))
        hint = did_you_mean(subject, [*graph.nodes, *(p.name for p in with_cases.other_parts)])
        raise OpdepsError(f"{subject} is no operator, dtype or kept tag of {runtime.title}{hint}")
    lines = [line for trail in trails for line in describe.trail(trail)]
    if dtype:
        cases = [(case, reason) for case, reason in cases if parts.tag_and_dtype(case)[1] == dtype]
        where = f" for {subject}" if subject else ""
        lines += [] if cases else [f"No case of {dtypes.written(dtype)} is kept{where}."]
    else:
        lines += [describe.operator(n, runtime.kernel_places(graph, n), selection) for n in named]
    is_kept = not selection or not selection.operators.keys().isdisjoint(named)
    return Answer(
        lines + describe.dtype_cases(cases), bool(cases or trails) or (is_kept and not dtype)
    )


def _with_dtype_cases(
    runtime: Runtime, graph: OperatorGraph, selection: Selection | None, named: list[str]
) -> Selection:
    """Unless opdeps made the selection, each operator is taken to be called with any arguments."""
    if selection and selection.is_ours:
        return selection
    names = named or (selection and selection.operators) or graph.nodes
    roots = [parse_root(name, "", is_exact=True) for name in names]
    return runtime.needs(graph, Request([SelectionFile(Path(), roots, is_list=True)]))


def _parsed(dtype: str | None) -> str | None:
    try:
        return dtypes.parse(dtype) if dtype else None
    except ValueError as error:
        raise OpdepsError(f"--dtype: {error}") from error
