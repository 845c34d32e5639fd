"""`opdeps check`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from opdeps.cli import completion, console, options
from opdeps.errors import OpdepsError
from opdeps.model.opname import respelt

if TYPE_CHECKING:
    from opdeps.cli.build import Build
    from opdeps.gate.baseline import Baseline


@click.command()
@options.binaries
@options.no_binaries
@options.selection
@options.baseline
@click.option("--max-growth", metavar="SIZE", help="For each binary, such as 16KiB or 1%.")
@click.option("--max-size", metavar="SIZE", help="A ceiling for each binary, such as 4MiB.")
@click.option("--max-new-operators", type=click.IntRange(0), metavar="N")
@click.option(
    "--forbid",
    metavar="OP",
    multiple=True,
    shell_complete=completion.operators,
    help="One more operator, or a pattern.",
)
@click.option("--update", is_flag=True, help="Record this build as the baseline.")
@click.option("--reason", metavar="TEXT", help="With --update, why the change is accepted.")
@options.graph
@options.torch_graph
@options.output_format
@options.summary
@click.pass_context
def check(
    ctx: click.Context,
    binaries: tuple[Path, ...],
    no_binaries: bool,
    selection: Path | None,
    baseline: Path | None,
    max_growth: str | None,
    max_size: str | None,
    max_new_operators: int | None,
    forbid: tuple[str, ...],
    update: bool,
    reason: str | None,
    graph: Path | None,
    torch_graph: Path | None,
    output_format: str,
    summary: Path | None,
) -> None:
    """Compare binaries and the selection with a committed baseline. Exits 1 beyond a limit.

    Limits also come from [check] in opdeps.toml. With none, nothing may grow. If the settings name
    `sources` or `models`, it selects afresh, by the settings alone, and writes no selection.
    """
    from opdeps import config
    from opdeps.cli import build, output
    from opdeps.gate import baseline as baselines
    from opdeps.gate import check as gate
    from opdeps.reports import gate as report

    if reason is not None and not update:
        raise click.UsageError("--reason is only for --update")
    found = config.find(Path.cwd())
    settings = found.settings.check
    limits = gate.Limits(
        options.amount("--max-growth", max_growth, settings.max_growth),
        options.amount("--max-size", max_size, settings.max_size),
        settings.max_new_operators if max_new_operators is None else max_new_operators,
        tuple(map(respelt, (*settings.forbid, *forbid))),
    )
    path = baseline or options.default_baseline(found)
    old = baselines.Baseline.empty() if update and not path.exists() else baselines.read(path)
    request = build.Request(binaries, no_binaries, selection, graph, torch_graph)
    now = build.gather(ctx, found, request, path, old)
    if not now.weights and not now.listing and not now.failures:
        raise OpdepsError(
            f"there is nothing to check: no --binary, and no {now.selection}; run `opdeps analyze` "
            "or `opdeps select` first"
        )
    if not now.weights and (max_growth or max_size):
        raise click.UsageError("--max-growth and --max-size need a binary; name it with --binary")
    if not (now.weights or no_binaries) and (limits.max_growth or limits.max_size):
        raise OpdepsError(
            f"{found.file} limits sizes, but there is no binary to measure; set `binaries` under "
            "[check], or pass --binary or --no-binaries"
        )
    is_asked = limits.max_new_operators is not None
    is_asked |= old.operators is not None and (bool(limits.forbid) or not binaries)
    if not update and not now.failures:
        _require_comparison(now, old, path, is_asked=is_asked)
    verdict = now.compared(path, old)
    verdict.limits = limits.in_force(binaries=bool(now.weights), operators=bool(now.listing))
    idle = [f"warning: {each}" for each in gate.idle_patterns(limits.forbid, now.network)]
    verdict.failures = now.failures + gate.broken(verdict, now.network, now.listing, now.held())
    if update:
        verdict.failures = [each for each in verdict.failures if each.kind not in gate.WAIVABLE]
    is_recorded = update and not verdict.failures
    output.append(summary, [])  # If it cannot be written, nothing is.
    if is_recorded:
        is_whole = bool(settings.binaries) and not binaries and not no_binaries
        baselines.write(path, _updated(old, now, reason, drop_others=is_whole))
        verdict.unchecked = []
    output.emit(
        output_format,
        report.blocks(verdict, str(path) if is_recorded else None),
        lambda: report.data(verdict) | {"recorded": is_recorded},
        now.network,
        remarks=idle + now.remarks + [f"note: {path} is left as it was"] * (update > is_recorded),
        summary=summary,
    )
    if verdict.failures:
        ctx.exit(console.FINDING)


def _require_comparison(now: "Build", old: "Baseline", path: Path, *, is_asked: bool) -> None:
    """Operators can be left aside only by naming binaries, and setting no limit on them."""
    if now.weights and not is_asked:
        return
    if not now.listing:
        raise OpdepsError(
            f"the operators cannot be checked without {now.selection}; run `opdeps analyze` or "
            "`opdeps select` first"
        )
    if old.operators is None:
        raise OpdepsError(f"{path} records no selection; run `opdeps check --update` with one")


def _updated(old: "Baseline", now: "Build", reason: str | None, *, drop_others: bool) -> "Baseline":
    """What this run did not look at stays. So does the reason, unless something has changed."""
    import msgspec

    from opdeps.gate import check as gate
    from opdeps.support.text import printable

    replaced = gate.counterparts(old.binaries, now.weights).values()
    kept = {n: w for n, w in old.binaries.items() if n not in replaced and not drop_others}
    new = msgspec.structs.replace(
        old,
        binaries=dict(sorted((kept | now.weights).items())),
        operators=now.listing.reasons if now.listing else old.operators,
    )
    if reason is None and new == old:
        return new
    return msgspec.structs.replace(new, reason=printable(reason or ""))
