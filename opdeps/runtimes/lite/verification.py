"""Says whether a model will run on a lite runtime that was built from a selection."""

from collections.abc import Iterator

from opdeps.core import parts, verdict
from opdeps.core.diagnostics import Reporter, Severity
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Kind
from opdeps.core.verdict import Consequence, Finding, Verdict
from opdeps.runtimes.lite import (
    abilities,
    backends,
    checks,
    closure,
    coverage,
    formats,
    mismatches,
    remarks,
    roots,
)
from opdeps.runtimes.lite.closure import Selection
from opdeps.runtimes.lite.conditions import EVERY_BRANCH
from opdeps.runtimes.lite.coverage import BuiltRuntime
from opdeps.runtimes.lite.live import client
from opdeps.runtimes.lite.models import reading, torchscript
from opdeps.runtimes.runtime import TrialRun

# How torch opens each kind of model. See `opdeps.runtimes.lite.live.child`.
_LOADERS = {
    Kind.LITE_ZIP: "lite",
    Kind.FLATBUFFER: "lite",
    Kind.TORCHSCRIPT: "script",
    Kind.EXPORTED: "export",
}


def by_graph(graph: OperatorGraph, built_from: Input, model: Input, reporter: Reporter) -> Verdict:
    """Judge by all that the model can reach, on any branch."""
    torchscript.narrow([model], graph, reporter)
    wanted = roots.resolve(graph, [model], allow_unknown=True)
    # With every-branch the runtime has more than is needed, and a model need not be held to that.
    premises = built_from.premises
    premises = premises._replace(added=tuple(w for w in premises.added if w != EVERY_BRANCH))
    chosen = closure.close(graph, wanted, premises, [model])
    about_graph = remarks.graph_diagnostics(graph, chosen, [model])
    reporter.report(*(each for each in about_graph if each.severity < Severity.ERROR))
    reporter.report(*remarks.assumption_warnings(chosen))
    findings = mismatches.obstacles(graph, model) or [
        *backends.findings(graph, model),
        *coverage.gaps(BuiltRuntime(graph, built_from), model, wanted, chosen),
        *_of_build(built_from, model, chosen),
        *_of_graph(graph, built_from, model, chosen),
        *reading.unconverted(model),
    ]
    promises = " ".join(premises._replace(added=()).words())
    return Verdict(
        model.path,
        built_from.path,
        verdict.in_order(findings),
        f"will run: the runtime has the {len(chosen.operators)} operators it needs",
        (f"That rests on `{promises}`.",) if promises else (),
    )


def _of_build(built_from: Input, model: Input, chosen: Selection) -> Iterator[Finding]:
    """What the way in which the runtime was built rules out, or leaves open."""
    if built_from.kind == Kind.LIST and formats.is_quantized(model):
        remedy = "build from the default format of `opdeps select`"
        yield Finding(Consequence.MAY_FAIL, f"it {formats.STATIC_DISPATCH}", remedy)
    if not (built_from.keeps_all_else or built_from.premises.dtypes):
        yield verdict.unknown(
            f"{built_from.path} also prunes dtypes, and does not say which the app uses",
            "verify against a selection that `opdeps select` wrote, or run the model on the build",
        )
    if computed := remarks.computed_dtype(chosen):
        yield verdict.unknown(computed, "run the model on the build, or build without --dtypes")


def _of_graph(
    graph: OperatorGraph, built_from: Input, model: Input, chosen: Selection
) -> Iterator[Finding]:
    """What the graphs do not say."""
    runtime, own = BuiltRuntime(graph, built_from), graph.top.nodes if graph.beneath else {}
    for name in chosen.operators:
        if name in chosen.lacking and not runtime.why_absent(name):
            yield verdict.unknown(f"{name} is in no graph", "run `opdeps analyze` on its sources")
        elif name in own and not checks.has_kernel(graph.nodes[name]):
            remedy = "analyse the sources of its CPU kernel"
            yield verdict.unknown(f"{name} can be called, and has no kernel for the CPU", remedy)
    if model.argument_counts and abilities.of_graph(graph.runtime).argument_counts is None:
        yield verdict.unknown(
            "this graph of PyTorch does not say how many arguments each operator takes",
            "analyse the checkout again",
        )


def by_running(graph: OperatorGraph, built_from: Input, model: Input, trial: TrialRun) -> Verdict:
    """Judge by the operators that one run of the model calls."""
    loader, runtime = _LOADERS[model.kind], BuiltRuntime(graph, built_from)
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
    return Verdict(model.path, built_from.path, tuple(findings), checked)
