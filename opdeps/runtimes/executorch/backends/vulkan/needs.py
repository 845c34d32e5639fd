"""The operators and shaders that some delegates need, or the reason why they cannot load."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from opdeps.core import parts
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.parts import NO_REASON, Part, Reason
from opdeps.runtimes.executorch.backends.backend import AVOID_OPERATOR, Needs
from opdeps.runtimes.executorch.backends.vulkan import delegate, loading, table
from opdeps.runtimes.executorch.backends.vulkan.delegate import Argument, Contents
from opdeps.runtimes.executorch.backends.vulkan.loading import Outcome
from opdeps.runtimes.executorch.backends.vulkan.names import NAME, OPERATOR
from opdeps.runtimes.executorch.backends.vulkan.table import Table
from opdeps.support import recursion, versions
from opdeps.support.text import some_of

_GET_OPERATOR = (
    "export it with the version of ExecuTorch that the app has or, if the operator is your own, "
    "run `opdeps analyze` on its sources"
)
_BACKEND = parts.backend(NAME)
_Arguments = tuple[Argument, ...]


class _Step(NamedTuple):
    """One step of loading: the part that takes it, what a message calls it, and how to run it."""

    part: Part
    title: str
    run: Callable[[Sequence[Argument], loading.Run], None]


def needed_by(delegates: Collection[Contents], graph: OperatorGraph) -> Needs:
    """What they need in each of the graph's versions that can load them."""
    stored, is_one = table.tables_of(graph), graph.runtime.torch_version != versions.ANY
    if not stored.tables:
        return Needs(doubt=stored.obstacle)
    by_version = [
        _together(
            [
                _of_delegate(each, d, graph.runtime_version if is_one else each.version)
                for d in delegates
            ]
        )
        for each in stored.tables
    ]
    loadable = [each for each in by_version if not each.obstacle]
    if not loadable:
        return Needs(doubt=by_version[0].obstacle) if graph.runtime.is_stand_in else by_version[0]
    return _together(loadable)._replace(risks=loadable[0].risks)


def _together(several: list[Needs]) -> Needs:
    if whole := [each for each in several if each.is_whole]:
        return max(whole, key=lambda each: bool(each.obstacle))
    return Needs(
        {part: why for each in reversed(several) for part, why in each.parts.items()},
        sources=frozenset[str]().union(*(each.sources or () for each in several)),
        risks=tuple(dict.fromkeys(risk for each in several for risk in each.risks)),
    )


@lru_cache(maxsize=4096)  # Each command asks several times, and --advice once for each input.
@recursion.up_to(20_000)
def _of_delegate(version: Table, contents: Contents, number: str) -> Needs:
    title = f"the Vulkan backend of ExecuTorch {number}"
    operators = dict.fromkeys(each.operator for each in contents.calls)
    if lacking := [name for name in operators if name not in version.operators]:
        return Needs(obstacle=f"{title} has no operator {some_of(lacking)}", remedy=_GET_OPERATOR)
    steps, writes = list(_steps(version, contents)), _writes(version, operators)
    while True:  # If an operator calls another that writes to more fields, all is done again.
        found = _of_steps(loading.Backend(version, contents, writes), steps, title)
        more = _writes(version, (part.name for part in found.parts if part.kind == OPERATOR))
        if more <= writes:
            break
        writes |= more
    named = {Part(OPERATOR, name): NO_REASON for name in operators}
    return found._replace(parts={**found.parts, **named}, sources=frozenset({version.identity}))


def _writes(version: Table, operators: Iterable[str]) -> set[str]:
    return {*version.always.writes, *(w for n in operators for w in version.operators[n].writes)}


def _steps(version: Table, contents: Contents) -> Iterator[tuple[_Step, list[_Arguments]]]:
    """Each with all the arguments that it is taken for."""
    calls = defaultdict(list)
    for name, arguments in contents.calls:
        calls[name].append(arguments)
    for name, given in calls.items():
        yield _Step(Part(OPERATOR, name), name, partial(loading.call, name)), given
    if loader := version.loader:
        for word, staged in (("input", contents.inputs), ("output", contents.outputs)):
            step = _Step(_BACKEND, f"an {word}", partial(loading.stage, loader, word == "input"))
            yield step, [(each,) for each in staged]
    yield _Step(_BACKEND, "any program", loading.start_up), [()]


def _of_steps(
    backend: loading.Backend, steps: list[tuple[_Step, list[_Arguments]]], title: str
) -> Needs:
    found, risks = dict[Part, Reason](), dict[str, None]()
    for step, given in steps:
        by_form = defaultdict(list)
        for arguments in given:
            by_form[tuple(map(delegate.of_any_size, arguments))].append(arguments)
        for form, as_loaded in by_form.items():
            outcomes = backend.on_every_gpu(partial(step.run, form))
            for each in outcomes:
                if each.doubt:
                    return Needs(doubt=each.doubt)
                found = {p: Reason(step.part, chain=c) for p, c in each.found.items()} | found
            may_fail = any(each.absent or each.thrown_at for each in outcomes)
            for arguments in as_loaded if may_fail else ():
                trials = backend.on_every_gpu(partial(step.run, arguments), is_trial=True)
                failures = [each for each in trials if each.thrown_at]
                if len(failures) == len(trials):
                    return Needs(
                        obstacle=f"{title} {_failure(failures[0], step)}", remedy=AVOID_OPERATOR
                    )
                risks |= {_risk(each, step, title): None for each in failures[:1]}
    return Needs(found, risks=tuple(risks))


def _failure(trial: Outcome, step: _Step) -> str:
    """The end of a clause about the backend."""
    if not trial.absent:
        return f"refuses {step.title}, at {trial.thrown_at}"
    return (
        f"has no shader {some_of(list(dict.fromkeys(trial.absent)), 2)}, which {step.title} needs"
    )


def _risk(trial: Outcome, step: _Step, title: str) -> str:
    answers = (f"{name}() is {str(is_so).lower()}" for name, is_so in trial.answers.items())
    return f"on a GPU where {' and '.join(answers)}, {title} {_failure(trial, step)}"
