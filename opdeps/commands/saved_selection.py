"""Finds out whether a selection that was saved earlier still suits the project."""

from collections.abc import Iterator

from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.files.config import Config
from opdeps.runtimes import catalogue, input_freshness
from opdeps.runtimes.lite.conditions import EVERY_BRANCH
from opdeps.runtimes.runtime import Runtime
from opdeps.support import versions


def why_outdated(
    saved: Input,
    runtime: Runtime,
    graph: OperatorGraph,
    config: Config,
    models: list[Input] | None,
    *,
    is_named: bool,
) -> Iterator[str]:
    """A clause for each cause. `models` are those that the settings name, if they name any.

    A selection that the user `is_named` may be kept apart from its models, so those may be gone.
    """
    is_for_any = saved.runtime == f"{runtime.family}-{versions.ANY}" and runtime.is_known
    if "-" in saved.runtime and saved.runtime != graph.runtime_name and not is_for_any:
        yield f"it is for {saved.runtime}, and the project for {graph.runtime_name}"
    elif runtime.is_known and runtime.is_for_other_kernels(graph, saved):
        yield "it was made for other kernels"
    elif models:
        yield from (
            gap.text for gap in runtime.gaps(graph, saved, models, config.premises_with())[:1]
        )
    else:
        for path, how in input_freshness.changes(saved.fingerprint, catalogue.input_reader()):
            if not (is_named and how == input_freshness.GONE):
                yield f"{path} {how}"
        if saved.conditions is not None and EVERY_BRANCH not in saved.premises.added:
            added = (w for w in config.premises_with().added if w not in saved.premises.added)
            yield from (f"it was not made with --with {word}" for word in added)
