"""Describes why a part is kept, or why it is not, and the failures that come of a missing one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from opdeps.core import dtypes, parts
from opdeps.core.diagnosis import Diagnosis
from opdeps.core.graph import model
from opdeps.core.graph.model import Chain
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.parts import Part, Reason
from opdeps.core.selection import Selection
from opdeps.core.why import CallChain, CalledOperator
from opdeps.reports.frames import without_lambdas

_MEANINGS = {
    model.ROOT: "an exported symbol",
    model.BASE: "code that runs whatever the model",
}


def _steps(chain: Chain) -> list[str]:
    return [f"    {step.file}:{step.line}  {step.function}" for step in without_lambdas(chain)]


def chain_lines(chain: CallChain) -> list[str]:
    first = chain.hops[0].caller
    lines = [f"{first} ({_MEANINGS[first]})" if first in _MEANINGS else first]
    needs: tuple[str, ...] = ()
    for hop in chain.hops:
        needs += chain.graph.conditions(hop.caller, hop.callee)
        lines += _steps(hop.chain) or ["    takes an object of this class"]
        if not hop.callee.startswith(model.SYMBOL_PREFIX):
            only = f"  (only if {' and '.join(dict.fromkeys(needs))})" if needs else ""
            lines.append(f"-> {hop.callee}{only}")
            needs = ()
    return lines


def chain_with_conditions(called: CalledOperator) -> list[str]:
    """Nothing, if there is no chain."""
    lines = chain_lines(called.chain) if called.chain else []
    for each in called.chain.conditions():
        if trigger := called.on.get(each.name):
            state = "is on" + (f": {trigger.reason}" if trigger.reason else "")
        else:
            state = f"is off, so the chain cannot run; to keep it, {each.remedy}"
        lines.append(f"The condition `{each.name}` ({each.meaning}) {state}.")
    return lines


def called_operator(
    called: CalledOperator, graph: OperatorGraph, selection: Selection | None
) -> list[str]:
    """The chain, how the operator stands in the selection, and where it is registered."""
    name, lines = called.name, chain_with_conditions(called)
    if selection and name not in selection.operators and model.is_operator(name):
        cause = "" if called.is_from_selection else ": nothing that is selected calls it"
        lines.append(f"{name} is left out of {selection.path}{cause}.")
    elif selection and (reason := selection.reason(parts.operator(name))).is_named_by_input:
        lines.append(f"{name} is a root of {selection.path}: it is {reason}.")
    if name in graph.nodes and not (called.chain and graph.user):
        lines += [f"{name} is registered at", *map(_registration, graph.nodes[name].kernels)]
        if name not in graph.top.nodes:
            lines.append("Your sources do not need it. To start elsewhere, use --from.")
    elif not called.chain:
        lines.append(f"{name} is not registered, and your sources do not need it.")
    return lines


def _registration(kernel: model.Kernel) -> str:
    key = f" for {kernel.key}" if kernel.key else ""
    what = f"{kernel.function}{key}".strip() or "schema"
    return (
        f"    {kernel.file}:{kernel.line}  {what}{'' if kernel.active else ' (not in this build)'}"
    )


def operator(name: str, kernel_places: list[str], selection: Selection | None) -> str:
    """A sentence or two on an operator that no other calls."""
    code = f"has {', and '.join(kernel_places) or 'no kernel'}"
    if not selection:
        return f"{name} {code}."
    if name not in selection.operators:
        return f"{name} is not in {selection.path}. It {code}."
    return f"{name} is {selection.operators[name] or f'in {selection.path}'}. It {code}."


def dtype_cases(cases: Iterable[tuple[Part, Reason]]) -> list[str]:
    groups = defaultdict(list)
    for case, reason in cases:
        tag, dtype = parts.tag_and_dtype(case)
        groups[tag, reason].append(dtype)
    lines = []
    for (tag, reason), names in groups.items():
        written = ", ".join(map(dtypes.written, dtypes.in_order(names)))
        if not reason.by:
            cause = "of code that is no kernel"
        elif reason.source:
            cause = f"{reason.source} calls {reason.by}"
        else:
            cause = f"{reason.by} can ask for that"
        lines.append(f"The tag {tag} keeps {written}, because {cause}:")
        lines += [f"    {step.place}  leads on to" for step in reason.chain[:-1]]
        lines.append(f"    {reason.chain[-1].place}  switches on {reason.switches_on}")
    return lines


def unlisted(part: Part, selection: Selection) -> str:
    """About a part that the runtime has, and that the selection does not name."""
    if selection.keeps_whole(part.kind):
        return f"The selection keeps {part}, as it does every {parts.kind_in_words(part.kind)}."
    if part.kind in selection.unrecorded:
        return f"{selection.path} does not say whether the build has {part}."
    return f"The selection does not keep {part}."


def trail(links: Sequence[tuple[Part, Reason]]) -> list[str]:
    """A part, what needs that, and so on, each with the lines of C++ that lead to it."""
    lines = []
    for part, reason in links:
        subject = (
            part.name
            if part.kind == parts.OPERATOR
            else f"The {parts.kind_in_words(part.kind)} {part.name}"
        )
        cause = str(reason._replace(chain=())) or "selected"
        lines += [f"{subject} is {cause}{':' if reason.chain else '.'}", *_steps(reason.chain)]
    return lines


def diagnoses(found: Iterable[Diagnosis]) -> list[str]:
    """A paragraph for each."""
    lines = []
    for each in found:
        chain = ["Chain:", *(f"  {line}" for line in chain_lines(each.chain))] if each.chain else []
        lines += ["", *each.cause, *chain, *each.fix]
    return lines[1:]
