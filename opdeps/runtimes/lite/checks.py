"""Mistakes that a build would accept, and that would only show on a phone."""

from collections.abc import Iterator

from opdeps.core import dtypes
from opdeps.core.diagnostics import Diagnostic, Severity
from opdeps.core.graph import model
from opdeps.core.graph.model import Kernel, Node
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, is_selection
from opdeps.core.selection import Selection
from opdeps.runtimes.lite import abilities, closure
from opdeps.runtimes.lite.conditions.predicates import UNKNOWN_TAG
from opdeps.runtimes.lite.models.model import TorchModel
from opdeps.support.errors import OpdepsError


def _mistake(location: str, message: str, *, is_error: bool) -> Diagnostic:
    return Diagnostic(Severity.ERROR if is_error else Severity.WARNING, message, location)


def find(graph: OperatorGraph, selection: Selection, inputs: list[Input]) -> list[Diagnostic]:
    found = [
        _mistake(problem.location, problem.message, is_error=problem.kind == model.DUPLICATE_SCHEMA)
        for problem in graph.top.problems
        if problem.kind in (model.DUPLICATE_SCHEMA, model.DUPLICATE_KERNEL)
    ]
    own = graph.own_nodes
    # A selection also lists what is only called on other backends.
    asked = {name for each in inputs if not is_selection(each) for name in each.names}
    for name in selection.operators:
        node = graph.nodes.get(name)
        if node and not has_kernel(node) and (name in asked or (name in own and inputs)):
            found.append(_no_kernel(name, node, is_error=name in asked and name in own))
        if name in own:
            found += _unmatchable(name, own[name])
    return found + list(_redefinitions(own, graph.runtime.nodes))


def require_tags(graph: OperatorGraph, selection: Selection, inputs: list[Input]) -> None:
    """A build has no dtype at all for a tag that its file lacks, so every tag has to be known."""
    if not selection.stated.dtypes:
        return
    if not graph.runtime.has_tags:
        raise OpdepsError(
            "this graph of PyTorch has no dtype tags; analyse the checkout again, or drop --dtypes"
        )
    if not graph.runtime.arguments and any(
        isinstance(each, TorchModel) and each.calls for each in inputs
    ):
        raise OpdepsError(
            "this graph of PyTorch does not say which arguments are dtypes, so a model's casts are "
            "not seen; analyse the checkout again, or drop --dtypes"
        )
    for tag in (tag for tag in selection.dtypes_by_tag if tag.startswith(UNKNOWN_TAG)):
        raise OpdepsError(
            f"{tag.removeprefix(UNKNOWN_TAG)}: the tag of this AT_DISPATCH is not a plain string "
            "constant; make it one, or drop --dtypes"
        )


def require_known_dtypes(graph: OperatorGraph, selection: Selection) -> None:
    """A dtype that the version lacks would only show as a compiler's error, deep in its build."""
    absent = abilities.of_graph(graph.runtime).absent_dtypes
    if names := [
        dtypes.written(name) for name in closure.details_of(selection).dtypes if name in absent
    ]:
        raise OpdepsError(
            f"PyTorch {graph.runtime_version} has no {', '.join(names)}; leave that out of "
            "--dtypes and of the models, or name another version with --runtime"
        )


def _redefinitions(own: dict[str, Node], pytorch: dict[str, Node]) -> Iterator[Diagnostic]:
    for name in sorted(own.keys() & pytorch.keys()):
        theirs = [_at(kernel) for kernel in pytorch[name].kernels if kernel.defines]
        for ours in (kernel for kernel in own[name].kernels if kernel.defines and theirs):
            message = f"{name} is also defined at {theirs[0]}, so loading the library will abort"
            yield _mistake(_at(ours), message, is_error=True)


def _at(kernel: Kernel) -> str:
    return f"{kernel.file}:{kernel.line}"


def has_kernel(node: Node) -> bool:
    return any(kernel.active and kernel.function for kernel in node.kernels)


def _no_kernel(name: str, node: Node, *, is_error: bool) -> Diagnostic:
    keys = sorted({kernel.key for kernel in node.kernels if kernel.key})
    only = f" (only for {', '.join(keys)})" if keys else ""
    remedy = "analyse the sources of its CPU kernel, or see `keys.keep` in the settings"
    message = f"{name} has no kernel for the target{only}, so it fails if it is called"
    message = f"{message}; {remedy}" if is_error else message
    return _mistake(_at(node.kernels[0]), message, is_error=is_error)


def _unmatchable(name: str, node: Node) -> Iterator[Diagnostic]:
    """The selective macros compare raw text, and drop what does not match without a word."""
    for kernel in node.kernels:
        if kernel.active and kernel.selective not in ("", name):
            message = (
                f"a selective build will drop {name}, because it is written {kernel.selective!r} "
                f"here; write {name!r}, with no space around it"
            )
            yield _mistake(_at(kernel), message, is_error=True)
