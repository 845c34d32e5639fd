"""Says whether a model will run on a lite runtime that was built from a selection."""

from collections.abc import Iterator

from opdeps.graph.network import Network
from opdeps.graph.workspace import Workspace
from opdeps.inputs import torchscript
from opdeps.inputs.records import Input, Kind
from opdeps.live import client
from opdeps.live.client import Profile
from opdeps.model.conditions import EVERY_BRANCH
from opdeps.reports import verdict
from opdeps.reports.verdict import Verdict
from opdeps.runtimes.lite import abilities, backends, coverage, formats, mismatches, remarks
from opdeps.runtimes.lite.coverage import BuiltRuntime
from opdeps.runtimes.runtime import TrialRun
from opdeps.select import roots, selection

# How torch opens each kind of model. See `opdeps.live.child`.
_LOADERS = {
    Kind.LITE_ZIP: "lite",
    Kind.FLATBUFFER: "lite",
    Kind.TORCHSCRIPT: "script",
    Kind.EXPORTED: "export",
}


def verdicts(
    workspace: Workspace,
    built_from: Input,
    models: list[Input],
    options: list[str],
    trial: TrialRun | None,
) -> Iterator[Verdict]:
    """One for each model and then, with a `trial`, one for each run."""
    workspace.require_graph_of_sources()
    network = workspace.load_network()
    torchscript.narrow(models, network, workspace.reporter)
    runtime = BuiltRuntime(network, built_from)
    yield from (static(network, runtime, model, options) for model in models)
    if trial:
        for model in models:
            loader = _LOADERS[model.kind]
            profile = client.profile(model.path, loader, [*trial.libraries], [*trial.arguments])
            yield observed(network, runtime, model, profile)


def static(network: Network, runtime: BuiltRuntime, source: Input, options: list[str]) -> Verdict:
    """Judge by the graph. `options` are repeated in any command that the verdict suggests."""
    wanted = roots.resolve(network, [source], allow_unknown=True)
    # With every-branch the runtime has more than is needed, and a model need not be held to that.
    premises = runtime.built_from.premises
    premises = premises._replace(added=tuple(w for w in premises.added if w != EVERY_BRANCH))
    chosen = selection.close(network, wanted, premises, [source])
    gaps = coverage.gaps(runtime, source, wanted, chosen)
    doubts = remarks.graph_warnings(network, chosen, [source]) + remarks.assumption_warnings(chosen)
    doubts += mismatches.doubts(network, [source])
    doubts += remarks.dtype_warnings(network, chosen, [source])
    warnings = [": ".join(filter(None, (each.location, each.text))) for each in doubts]
    if not (runtime.built_from.keeps_all_else or premises.dtypes):
        warnings.append(f"{runtime.built_from.path} also prunes dtypes, which is not checked")
    if runtime.built_from.kind == Kind.LIST:
        warnings += [each.text for each in formats.static_dispatch_warnings([source])]
    if obstacles := mismatches.obstacles(network, source):
        heading = f"{source.path} will not load, whatever is selected:"
        lines = [
            f"PyTorch {abilities.version_of(network)} cannot load it: {o.cause}" for o in obstacles
        ]
        remedies = dict.fromkeys(f"Fix: {each.remedy}." for each in obstacles)
        return Verdict(False, [heading, *verdict.indented(lines), *remedies], warnings)
    unknown = [name for name in chosen.lacking if name in chosen.operators]
    absences = backends.absences(network, source)
    if certain := [each.text for each in absences if each.is_certain]:
        heading = f"{source.path} cannot run on a mobile build, whatever is selected:"
        return Verdict(False, [heading, *verdict.indented(certain)], warnings)
    if gaps:
        outcome = "will not load" if gaps[0].at_load else "will load, but may fail on some inputs"
        lines = [f"{gap.name} {gap.absent} ({gap.needed})" for gap in gaps]
        fixable = not any(gap.name in chosen.lacking for gap in gaps)
        remedy = [verdict.remedy(runtime.built_from, source, options)] if fixable else []
        return Verdict(
            False, [f"{source.path} {outcome}:", *verdict.indented(lines), *remedy], warnings
        )
    if chosen.problems or unknown:
        reasons = [f"{problem.location}: {problem.message}" for problem in chosen.problems]
        reasons += [
            f"{name} is in no graph; run `opdeps analyze` on its sources" for name in unknown
        ]
        heading = f"{source.path} cannot be verified, as some calls are unknown:"
        return Verdict(False, [heading, *verdict.indented(reasons)], warnings)
    line = (
        f"{source.path} will run: the runtime has the {len(chosen.operators)} operators it needs."
    )
    if absences:
        line = f"{source.path} has its operators, but fails on a branch where {absences[0].text}."
    if premises.assumed or premises.dtypes:
        line += f" That rests on `{' '.join(premises._replace(added=()).words())}`."
    if source.kind in (Kind.TORCHSCRIPT, Kind.EXPORTED):
        line = f"{source.path} has every operator that it needs, but has to be converted first."
    return Verdict(True, [line], warnings)


def observed(network: Network, runtime: BuiltRuntime, source: Input, profile: Profile) -> Verdict:
    """Judge by the operators that one run of the model called."""
    absent = [
        f"{name} {why}" + (f" (called by {caller})" if caller else "")
        for name, caller in sorted(profile.callers.items())
        if (why := runtime.why_absent(name))
    ]
    heading = f"{source.path} ran {len(profile.callers)} operators on torch {profile.torch_version}"
    if not absent:
        return Verdict(True, [f"{heading}, and the runtime has them all."], [])
    warnings = []
    if profile.torch_version != network.runtime_version:
        warnings.append(
            f"the installed torch is not {network.runtime_version}, and its kernels may call "
            "other operators than the runtime's; install that version to be sure"
        )
    lines = [f"{heading}, and the runtime lacks {len(absent)}:", *verdict.indented(absent)]
    return Verdict(False, lines, warnings)
