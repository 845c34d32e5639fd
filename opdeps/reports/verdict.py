"""Says whether a model will run on a runtime."""

from typing import NamedTuple

from opdeps.graph.network import Network
from opdeps.inputs.records import Input, Kind
from opdeps.live.client import Profile
from opdeps.model.conditions import EVERY_BRANCH
from opdeps.runtimes.lite import coverage, remarks
from opdeps.runtimes.lite.coverage import Runtime
from opdeps.select import roots, selection

_SHOWN = 20


class Verdict(NamedTuple):
    passed: bool
    lines: list[str]
    warnings: list[str]

    def __bool__(self) -> bool:
        return self.passed


def _listing(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
    return [f"  {line}" for line in lines[:_SHOWN] + more]


def _remedy(built_from: Input, source: Input, options: list[str]) -> str:
    command = remarks.select_command([built_from, source], options + built_from.premises.words())
    return f"A runtime built from `{command}` would run it."


def static(network: Network, runtime: Runtime, source: Input, options: list[str]) -> Verdict:
    wanted = roots.resolve(network, [source], allow_unknown=True)
    # With every-branch the runtime has more than is needed, and a model need not be held to that.
    premises = runtime.built_from.premises
    premises = premises._replace(added=tuple(w for w in premises.added if w != EVERY_BRANCH))
    chosen = selection.close(network, wanted, premises, [source])
    gaps = coverage.gaps(runtime, source, wanted, chosen)
    warnings = remarks.warnings(network, chosen, [source]) + remarks.broken_assumptions(chosen)
    if not (runtime.built_from.keeps_all_else or premises.dtypes):
        warnings.append(f"{runtime.built_from.path} also prunes dtypes, which is not checked")
    if runtime.built_from.kind == Kind.LIST:
        warnings += remarks.static_dispatch([source])
    unknown = [name for name in chosen.lacking if name in chosen.operators]
    if gaps:
        outcome = "will not load" if gaps[0].at_load else "will load, but may fail on some inputs"
        lines = [f"{gap.name} {gap.absent} ({gap.needed})" for gap in gaps]
        fixable = not any(gap.name in chosen.lacking for gap in gaps)
        remedy = [_remedy(runtime.built_from, source, options)] if fixable else []
        return Verdict(False, [f"{source.path} {outcome}:", *_listing(lines), *remedy], warnings)
    if chosen.problems or unknown:
        doubts = [f"{problem.location}: {problem.message}" for problem in chosen.problems]
        doubts += [
            f"{name} is in no graph; run `opdeps analyze` on its sources" for name in unknown
        ]
        heading = f"{source.path} cannot be verified, as some calls are unknown:"
        return Verdict(False, [heading, *_listing(doubts)], warnings)
    line = (
        f"{source.path} will run: the runtime has the {len(chosen.operators)} operators it needs."
    )
    if premises.assumed or premises.dtypes:
        line += f" That rests on `{' '.join(premises._replace(added=()).words())}`."
    if source.kind in (Kind.TORCHSCRIPT, Kind.EXPORTED):
        line = f"{source.path} has every operator that it needs, but has to be converted first."
    return Verdict(True, [line], warnings)


def observed(network: Network, runtime: Runtime, source: Input, profile: Profile) -> Verdict:
    absent = [
        f"{name} {why}" + (f" (called by {caller})" if caller else "")
        for name, caller in sorted(profile.callers.items())
        if (why := runtime.why_absent(name))
    ]
    heading = f"{source.path} ran {len(profile.callers)} operators on torch {profile.torch_version}"
    if not absent:
        return Verdict(True, [f"{heading}, and the runtime has them all."], [])
    warnings = []
    if profile.torch_version != remarks.version(network):
        warnings.append(
            f"the installed torch is not {remarks.version(network)}, and its kernels may call "
            "other operators than the runtime's; install that version to be sure"
        )
    lines = [f"{heading}, and the runtime lacks {len(absent)}:", *_listing(absent)]
    return Verdict(False, lines, warnings)


def executorch(built_from: Input, source: Input) -> Verdict:
    listed = {str(root.name) for root in built_from.operators if root.flagged}
    needed = coverage.executorch_operators(source)
    absent = [] if built_from.keeps_all_operators else [n for n in needed if n not in listed]
    warnings = [
        f"{source.path} also needs the backend {name}, which a selection does not record"
        for name in sorted(source.delegates)
    ]
    if not absent:
        return Verdict(True, [f"{source.path} has every operator that it needs."], warnings)
    lines = _listing([f"{name} is not selected" for name in absent])
    lines = [f"{source.path} will not load:", *lines, _remedy(built_from, source, [])]
    return Verdict(False, lines, warnings)
