"""Marks the calls of PyTorch's functions whose bodies the runtime's graph does not have.

That graph has a node for each function that was analysed, even if it calls nothing. Any other
function of PyTorch's may call any operator, so a call of it is unresolved, unless `rules` or the
settings say what it calls. The marks depend on the runtime, so they are made anew whenever the
user's graph is laid over one.
"""

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec.structs import replace

from opdeps.core.graph import model
from opdeps.core.graph.model import Chain, Graph, Node, Problem
from opdeps.runtimes.lite import rules
from opdeps.support.text import some_of

_SHOWN = 5
_Place = tuple[str, int]


def marked(user: Graph, runtime: Graph) -> Graph:
    """The user's graph, with a problem at each of their lines that leads to such a function."""
    stated = {each.function for each in user.problems if each.kind == model.STATED_CALLS}
    unknown = {
        name
        for name in user.callees()
        if _has_unknown_calls(name, runtime) and model.function_of(name) not in stated
    }
    if not unknown and _without_marks(user.problems) == user.problems:
        return user
    calls = [
        (caller, callee, way.chain)
        for caller, node in user.nodes.items()
        for callee in sorted(unknown.intersection(node.edges))
        for way in node.ways(callee)
    ]
    functions: dict[_Place, set[str]] = defaultdict(set)
    for _, callee, chain in calls:
        functions[_calling_line(chain)].add(model.function_of(callee))
    problems = {place: _problem(place, sorted(names)) for place, names in functions.items()}
    nodes = {name: _unmarked(node) for name, node in user.nodes.items()}
    for caller, _, chain in calls:
        nodes[caller].unresolved.setdefault(problems[_calling_line(chain)], _to_last_own(chain))
    everything = sorted([*_without_marks(user.problems), *problems.values()])
    return replace(user, nodes=nodes, problems=everything)


def _has_unknown_calls(name: str, runtime: Graph) -> bool:
    function = model.function_of(name)
    if model.kind_of(name) != model.SYMBOL:
        return False
    if name in runtime.nodes:
        return function in rules.HAVE_UNANALYSED_OVERLOADS
    if name.startswith(model.VIRTUAL_PREFIX):  # It has no overrides, unless none were analysed.
        return rules.is_in_absent_namespace(function)
    return not any(fnmatchcase(function, pattern) for pattern in rules.NEED_NO_BODY)


def _to_last_own(chain: Chain) -> Chain:
    """The chain up to the last of the user's lines, or all of it if it has none."""
    ends = [end for end, step in enumerate(chain, 1) if step.is_users]
    return chain[: max(ends, default=None)]


def _calling_line(chain: Chain) -> _Place:
    return next(((step.file, step.line) for step in _to_last_own(chain)[-1:]), ("", 0))


def _problem(place: _Place, functions: list[str]) -> Problem:
    message = f"no graph has the code of {some_of(functions, _SHOWN)}, which may call any operator"
    if any(map(rules.is_in_full_jit, functions)):
        message += "; the lite runtime has no full JIT, and loads models with _load_for_mobile"
    return Problem(*place, model.UNKNOWN_BODY, message, functions[0])


def _without_marks(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.kind != model.UNKNOWN_BODY]


def _unmarked(node: Node) -> Node:
    others = _without_marks(node.unresolved)
    return replace(node, unresolved={problem: node.unresolved[problem] for problem in others})
