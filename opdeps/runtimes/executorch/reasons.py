"""`opdeps why` for ExecuTorch: why an operator, a tag or a dtype is kept."""

from collections import defaultdict
from collections.abc import Iterable

from opdeps.core import dtypes
from opdeps.core.inputs import Input
from opdeps.core.opname import base_of, respelt
from opdeps.runtimes.executorch import selections
from opdeps.runtimes.executorch.kernels import selecting
from opdeps.runtimes.executorch.kernels.libraries import kernel_in
from opdeps.runtimes.executorch.kernels.lookup import Kernels
from opdeps.runtimes.executorch.needs import Case
from opdeps.runtimes.executorch.programs.calls import KernelCall
from opdeps.runtimes.runtime import Question, Reason
from opdeps.support.errors import OpdepsError, did_you_mean


def why(kernels: Kernels, selection: Input | None, question: Question) -> Reason:
    """The subject is an operator, a tag or a dtype. Without our record, any call is assumed.

    A `source` narrows a tag or a dtype down to one operator.
    """
    subject, dtype_word = question.subject, question.dtype
    recorded = selections.recorded_needs(selection)
    if not dtype_word and _is_dtype(subject):
        subject, dtype_word = "", subject
    dtype = _parse_dtype(dtype_word) if dtype_word else None
    reasons = {str(root.name): root.reason for root in selection.operators} if selection else {}
    named = _operators_named(subject, {*kernels.operators, *reasons})
    if recorded:
        cases = recorded.cases
    else:
        any_calls = (KernelCall(name, ()) for name in named or reasons or kernels.operators)
        cases = [c for call in any_calls for c in selecting.cases_of(kernels, call, "")]
    cases = [c for c in cases if not subject or c.operator in named or c.tag == subject]
    if question.source:
        sources = _operators_named(question.source, {*kernels.operators, *reasons})
        named = [name for name in named if name in sources]
        if not (cases := [case for case in cases if case.operator in sources]) and not named:
            return Reason([f"{question.source} does not need {question.subject}"], False)
    if subject and not (named or cases):
        hint = did_you_mean(subject, kernels.operators)
        raise OpdepsError(f"{subject} is no operator, dtype or kept tag of ExecuTorch{hint}")
    cases = [case for case in cases if dtype in (None, case.dtype)]
    lines = [_about_operator(kernels, name, selection, reasons) for name in named if not dtype]
    if dtype and not cases:
        where = f" for {subject}" if subject else ""
        lines.append(f"No case of {dtypes.written(dtype)} is kept{where}.")
    is_selected = not selection or bool(reasons.keys() & named)
    return Reason(lines + _about_cases(cases), bool(cases) or (is_selected and not dtype))


def _is_dtype(word: str) -> bool:
    try:
        return bool(dtypes.parse(word))
    except ValueError:
        return False


def _parse_dtype(word: str) -> str:
    try:
        return dtypes.parse(word)
    except ValueError as error:
        raise OpdepsError(f"--dtype: {error}") from error


def _operators_named(subject: str, known: set[str]) -> list[str]:
    """A name without an overload stands for all of them, and `aten::` may be left out."""
    names = {respelt(subject), f"aten::{subject}"}
    return sorted(names & known or {name for name in known if base_of(name) in names})


def _about_operator(
    kernels: Kernels, name: str, selection: Input | None, reasons: dict[str, str]
) -> str:
    places = [f"{kernel_in(kernel.library)}, at {kernel.place}" for kernel in kernels.of(name)]
    code = f"has {', and '.join(places) or 'no kernel'}"
    if not selection:
        return f"{name} {code}."
    if name not in reasons:
        return f"{name} is not in {selection.path}. It {code}."
    return f"{name} is {reasons[name] or f'in {selection.path}'}. It {code}."


def _about_cases(cases: Iterable[Case]) -> list[str]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.tag, case.operator, case.source, case.places, case.origin].append(case.dtype)
    lines = []
    for (tag, operator, source, places, origin), names in groups.items():
        written = ", ".join(dtypes.written(name) for name in dtypes.ALL if name in names)
        caller = f"{source} calls {operator}" if source else f"{operator} can ask for that"
        cause = caller if operator else "of code that is no kernel"
        lines.append(f"The tag {tag} keeps {written}, because {cause}:")
        lines += [f"    {place}  leads on to" for place in places[:-1]]
        lines.append(f"    {places[-1]}  switches on {origin}")
    return lines
