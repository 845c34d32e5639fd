"""`opdeps check`: the size gate."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import gathering, summary_file
from opdeps.commands.build import Build
from opdeps.commands.workspace import Workspace
from opdeps.core import gate
from opdeps.core.diagnostics import SILENT, Listener, Outcome, note, warning
from opdeps.core.opname import respelt
from opdeps.files import baseline
from opdeps.files.baseline import Baseline
from opdeps.files.config import Config, amount
from opdeps.reports import gate as gate_report
from opdeps.reports.report import Report
from opdeps.runtimes.catalogue import VOCABULARY
from opdeps.support import atomic
from opdeps.support.errors import OpdepsError, UsageError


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

    comparison: gate.Comparison
    is_recorded: bool
    report: Report

    @property
    def passed(self) -> bool:
        return not self.comparison.failures


def check(request: CheckRequest, listener: Listener = SILENT) -> Outcome[Checked]:
    """Compare a build with the baseline or, with `update`, record it as the new baseline."""
    if request.reason is not None and not request.update:
        raise UsageError("--reason is only for --update")
    workspace = Workspace.open(listener, request.build.graphs)
    config, limits = workspace.config, _limits(request, workspace.config)
    path = request.build.baseline or config.default_baseline()
    old = (
        baseline.EMPTY if request.update and not path.exists() else baseline.read(path, VOCABULARY)
    )
    build, remarks = gathering.gather(workspace, request.build, path, old)
    _require_something_to_check(request, config, limits, build)
    if not request.update and not build.failures:
        _require_operators_to_compare(request, limits, build, old, path)
    comparison = build.compared(old, config, request.build.costs)
    comparison.limits = limits.in_force(binaries=bool(build.sizes), operators=bool(build.selection))
    remarks[:0] = map(warning, gate.idle_patterns(limits.forbid, build.graph))
    broken = gate.broken(comparison, build.graph, build.selection, build.held())
    comparison.failures = build.failures + broken
    if comparison.by_model and not comparison.by_model.knows_old_models and not request.update:
        message = f"{path} records no models, so their sizes and delegates are not compared"
        remarks.append(note(message, "`opdeps check --update` records them"))
    if request.update:
        comparison.failures = [
            each for each in comparison.failures if each.kind not in gate.WAIVABLE
        ]
    is_recorded = request.update and not comparison.failures
    summary_file.append(
        request.summary, None
    )  # If it cannot be written, the baseline is not either.
    if is_recorded:
        names_binaries = request.build.binaries or request.build.no_binaries
        has_all_binaries = bool(config.settings.check.binaries) and not names_binaries
        _record(path, build, request.reason, seen=old, drop_others=has_all_binaries)
        comparison.unchecked = []
    elif request.update:
        remarks.append(note(f"{path} is left as it was"))
    report = Report(
        "check",
        gate_report.blocks(comparison, str(path) if is_recorded else None),
        lambda: gate_report.data(comparison) | {"recorded": is_recorded},
        build.graph,
        remarks,
        is_brief=not request.lists_all,
        subject=path,
    )
    summary_file.append(request.summary, report)
    return workspace.reporter.outcome(Checked(comparison, is_recorded, report), remarks)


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
    if build.sizes:
        return
    if not build.selection and not build.failures:
        raise OpdepsError(
            f"there is nothing to check: no --binary, and no {build.selection_file}; run "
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
    is_expected = old.selection is not None and (limits.forbid or not request.build.binaries)
    is_limited = (limits.max_new_operators, limits.max_estimated_growth) != (None, None)
    if build.sizes and not is_limited and not is_expected:
        return
    if not build.selection:
        raise OpdepsError(
            f"the operators cannot be checked without {build.selection_file}; run "
            "`opdeps analyze` or `opdeps select` first"
        )
    if old.selection is None:
        raise OpdepsError(f"{path} records no selection; run `opdeps check --update` with one")


def _record(
    path: Path, build: Build, reason: str | None, *, seen: Baseline, drop_others: bool
) -> None:
    """Write the baseline. What this run did not look at stays.

    Only a record in the baseline that this run has `seen` can be one of its binaries, renamed.
    """
    dropped = (
        seen.binaries if drop_others else gate.counterparts(seen.binaries, build.sizes).values()
    )
    models = build.models.records() if build.models else None
    with atomic.updating(path):  # Another run may have recorded its own binaries meanwhile.
        latest = baseline.read(path, VOCABULARY) if path.exists() else baseline.EMPTY
        kept = {name: sizes for name, sizes in latest.binaries.items() if name not in dropped}
        latest.write_update(
            path, dict(sorted((kept | build.sizes).items())), build.selection, models, reason
        )
