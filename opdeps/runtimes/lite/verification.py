"""Says whether a model will run on a lite runtime that was built from a selection."""

from collections.abc import Iterator

from opdeps.core import parts, verdict
from opdeps.core.diagnostics import Reporter, Severity
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, SelectionFile
from opdeps.core.selection import Selection
from opdeps.core.selection_options import EVERY_BRANCH
from opdeps.core.verdict import Consequence, Finding, Verdict
from opdeps.runtimes.lite import (
    argument_counts,
    checks,
    closure,
    formats,
    mismatches,
    remarks,
    roots,
    rules,
    unsupported,
)
from opdeps.runtimes.lite.coverage import BuiltRuntime
from opdeps.runtimes.lite.live import client
from opdeps.runtimes.lite.models.model import UNCONVERTED, TorchModel
from opdeps.runtimes.runtime import TrialRun
from opdeps.support.errors import OpdepsError


def by_graph(graph: OperatorGraph, build: Selection, source: Input, reporter: Reporter) -> Verdict:
    """Judge by all that a model, or a list, can reach on any branch."""
    named = roots.resolve(graph, [source], allow_unknown=True)
    # With every-branch the runtime has more than is needed, and a model need not be held to that.
    options = build.stated._replace(added=tuple(w for w in build.stated.added if w != EVERY_BRANCH))
    needed, runtime = closure.close(graph, named, options, [source]), BuiltRuntime(graph, build)
    about_graph = remarks.graph_diagnostics(graph, needed, [source])
    reporter.report(*(each for each in about_graph if each.severity < Severity.ERROR))
    reporter.report(*remarks.assumption_warnings(needed))
    model = source if isinstance(source, TorchModel) else TorchModel(source.path)
    # An upgrader's operators are only looked up on first use.
    upgraders = model.implied.keys() - {*rules.QUANTIZED_LOADERS, *source.names}
    findings = mismatches.obstacles(graph, model) or [
        *unsupported.findings(graph, model),
        *runtime.gaps(needed, at_load=named.keys() - upgraders),
        *_of_build(build, source, needed),
        *_of_graph(graph, runtime, model, needed),
    ]
    promises = " ".join(options._replace(added=()).words())
    return Verdict(
        source.path,
        build.path,
        verdict.in_order(findings),
        f"will run: the runtime has the {len(needed.operators)} operators it needs",
        (f"That rests on `{promises}`.",) if promises else (),
    )


def _of_build(build: Selection, source: Input, needed: Selection) -> Iterator[Finding]:
    """What the way in which the runtime was built rules out, or leaves open."""
    is_flat_list = isinstance(build.details, SelectionFile) and build.details.is_list
    if is_flat_list and formats.is_quantized(source):
        remedy = "build from the default format of `opdeps select`"
        yield Finding(Consequence.MAY_FAIL, f"it {formats.STATIC_DISPATCH}", remedy)
    if not (build.keeps_whole(parts.DTYPE_CASE) or build.stated.dtypes):
        yield verdict.unknown(
            f"{build.path} also prunes dtypes, and does not say which the app uses",
            "verify against a selection that `opdeps select` wrote, or run the model on the build",
        )
    if computed := remarks.computed_dtype(needed):
        yield verdict.unknown(computed, "run the model on the build, or build without --dtypes")


def _of_graph(
    graph: OperatorGraph, runtime: BuiltRuntime, model: TorchModel, needed: Selection
) -> Iterator[Finding]:
    """What the graphs, or the model's file, do not say."""
    lacking = closure.details_of(needed).lacking
    for name in needed.operators:
        if name in lacking and not runtime.why_absent(name):
            yield verdict.unknown(f"{name} is in no graph", "run `opdeps analyze` on its sources")
        elif name in graph.own_nodes and not checks.has_kernel(graph.nodes[name]):
            remedy = "analyse the sources of its CPU kernel"
            yield verdict.unknown(f"{name} can be called, and has no kernel for the CPU", remedy)
    yield from argument_counts.unchecked(graph, model)
    if model.container in UNCONVERTED:  # The file that a phone would be given does not exist yet.
        message, remedy = UNCONVERTED[model.container]
        yield verdict.unknown(f"it has to be converted first: {message}", remedy)


def by_running(graph: OperatorGraph, build: Selection, model: Input, trial: TrialRun) -> Verdict:
    """Judge by the operators that one run of the model calls."""
    if not isinstance(model, TorchModel):
        raise OpdepsError(f"torch cannot run the operator list {model.path}; drop --run")
    loader, runtime = model.container.value, BuiltRuntime(graph, build)
    profile = client.profile(model.path, loader, [*trial.libraries], [*trial.arguments])
    on_torch = f"on torch {profile.torch_version}"
    # Another version's kernels may call other operators than the runtime's.
    is_same = profile.torch_version == graph.runtime_version
    findings = [
        Finding(
            Consequence.MAY_FAIL if is_same else Consequence.UNKNOWN,
            f"{name} {why} (called{f' by {caller}' if caller else ''} in a run {on_torch})",
            "" if is_same else "install the runtime's version of torch, and run it again",
            parts.operator(name),
        )
        for name, caller in sorted(profile.callers.items())
        if (why := runtime.why_absent(name))
    ]
    checked = f"ran {len(profile.callers)} operators {on_torch}, and the runtime has them all"
    return Verdict(model.path, build.path, tuple(findings), checked)
