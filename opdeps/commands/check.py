"""`opdeps check`: the size gate."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from opdeps.commands import common, gathering
from opdeps.commands.build import Build
from opdeps.core import gate
from opdeps.core.diagnostics import SILENT, Listener, Outcome, note, warning
from opdeps.core.opname import respelt
from opdeps.files import baseline
from opdeps.files.baseline import Baseline
from opdeps.files.config import Config, amount
from opdeps.reports import gate as gate_report
from opdeps.reports.report import Report
from opdeps.support import atomic
from opdeps.support.errors import OpdepsError, UsageError
from opdeps.support.text import printable


@dataclass(frozen=True)
class CheckRequest:
    """The arguments of `check`. A limit that is None falls back on its setting."""

    build: gathering.BuildChoice = gathering.DEFAULT_BUILD
    max_growth: int | str | None = None
    max_size: int | str | None = None
    max_new_operators: int | None = None
    forbid: tuple[str, ...] = ()
    update: bool = False
    reason: str | None = None
    summary: Path | None = None
    max_estimated_growth: int | str | None = None
    lists_all: bool = False


class Checked(NamedTuple):
    """The gate's result. `is_recorded` says that the baseline was written."""

    verdict: gate.Verdict
    is_recorded: bool
    report: Report

    @property
    def passed(self) -> bool:
        return not self.verdict.failures


def check(request: CheckRequest, listener: Listener = SILENT) -> Outcome[Checked]:
    """Compare a build with the baseline or, with `update`, record it as the new baseline."""
    if request.reason is not None and not request.update:
        raise UsageError("--reason is only for --update")
    workspace = common.open_workspace(listener, request.build.graphs)
    config, limits = workspace.config, _limits(request, workspace.config)
    path = request.build.baseline or config.default_baseline()
    old = Baseline.empty() if request.update and not path.exists() else baseline.read(path)
    build, remarks = gathering.gather(workspace, request.build, path, old)
    _require_something_to_check(request, config, limits, build)
    if not request.update and not build.failures:
        _require_operators_to_compare(request, limits, build, old, path)
    verdict = build.compared(path, old)
    verdict.limits = limits.in_force(binaries=bool(build.weights), operators=bool(build.listing))
    remarks[:0] = map(warning, gate.idle_patterns(limits.forbid, build.graph))
    broken = gate.broken(verdict, build.graph, build.listing, build.held())
    verdict.failures = build.failures + broken
    if request.update:
        verdict.failures = [each for each in verdict.failures if each.kind not in gate.WAIVABLE]
    is_recorded = request.update and not verdict.failures
    common.append_lines(request.summary, [])  # If it cannot be written, the baseline is not either.
    if is_recorded:
        names_binaries = request.build.binaries or request.build.no_binaries
        has_all_binaries = bool(config.settings.check.binaries) and not names_binaries
        with atomic.updating(path):  # Another run may have recorded its own binaries meanwhile.
            latest = baseline.read(path) if path.exists() else Baseline.empty()
            updated = _updated(
                latest, build, request.reason, drop_others=has_all_binaries, seen=old
            )
            baseline.write(path, updated)
        verdict.unchecked = []
    elif request.update:
        remarks.append(note(f"{path} is left as it was"))
    report = Report(
        "check",
        gate_report.blocks(verdict, str(path) if is_recorded else None),
        lambda: gate_report.data(verdict) | {"recorded": is_recorded},
        build.graph,
        remarks,
        is_brief=not request.lists_all,
    )
    common.append_summary(request.summary, report)
    return workspace.reporter.outcome(Checked(verdict, is_recorded, report), remarks)


def _limits(request: CheckRequest, config: Config) -> gate.Limits:
    settings, new_operators = config.settings.check, request.max_new_operators
    return gate.Limits(
        amount("--max-growth", request.max_growth, settings.max_growth),
        amount("--max-size", request.max_size, settings.max_size),
        settings.max_new_operators if new_operators is None else new_operators,
        tuple(map(respelt, (*settings.forbid, *request.forbid))),
        amount(
            "--max-estimated-growth", request.max_estimated_growth, settings.max_estimated_growth
        ),
    )


def _require_something_to_check(
    request: CheckRequest, config: Config, limits: gate.Limits, build: Build
) -> None:
    """A gate that looks at nothing must not pass."""
    if build.weights:
        return
    if not build.listing and not build.failures:
        raise OpdepsError(
            f"there is nothing to check: no --binary, and no {build.selection}; run "
            "`opdeps analyze` or `opdeps select` first"
        )
    if (request.max_growth, request.max_size) != (None, None):
        raise UsageError("--max-growth and --max-size need a binary; name it with --binary")
    if not request.build.no_binaries and (limits.max_growth or limits.max_size):
        raise OpdepsError(
            f"{config.file} limits sizes, but there is no binary to measure; set `binaries` under "
            "[check], or pass --binary or --no-binaries"
        )


def _require_operators_to_compare(
    request: CheckRequest, limits: gate.Limits, build: Build, old: Baseline, path: Path
) -> None:
    """Operators can be left aside only by naming binaries, and setting no limit on operators."""
    is_expected = old.operators is not None and (limits.forbid or not request.build.binaries)
    is_limited = (limits.max_new_operators, limits.max_estimated_growth) != (None, None)
    if build.weights and not is_limited and not is_expected:
        return
    if not build.listing:
        raise OpdepsError(
            f"the operators cannot be checked without {build.selection}; run `opdeps analyze` or "
            "`opdeps select` first"
        )
    if old.operators is None:
        raise OpdepsError(f"{path} records no selection; run `opdeps check --update` with one")


def _updated(
    latest: Baseline, build: Build, reason: str | None, *, drop_others: bool, seen: Baseline
) -> Baseline:
    """What this run did not look at stays. So does the reason, unless something has changed.

    Only a record in the baseline that this run has `seen` can be one of its binaries, renamed.
    """
    replaced = gate.counterparts(seen.binaries, build.weights).values()
    dropped = seen.binaries if drop_others else replaced
    kept = {name: weights for name, weights in latest.binaries.items() if name not in dropped}
    new = msgspec.structs.replace(latest, binaries=dict(sorted((kept | build.weights).items())))
    new = new.with_listing(build.listing) if build.listing else new
    if reason is None and new.has_same_build(latest):
        return new
    return msgspec.structs.replace(new, reason=printable(reason or ""))
