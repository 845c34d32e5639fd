"""`opdeps report`."""

from pathlib import Path

import click

from opdeps.cli import console, options
from opdeps.errors import OpdepsError

_FILE_NAME = "report.html"
_SUFFIXES = (".html", ".htm")


@click.command()
@click.option(
    "-o",
    "--output",
    type=options.NewFile(),
    help=f"Where to write.  [default: {options.DEFAULT_OUTPUT}/{_FILE_NAME}]",
)
@options.binaries
@options.no_binaries
@options.selection
@options.baseline
@options.graph
@options.torch_graph
@click.pass_context
def report(
    ctx: click.Context,
    output: Path | None,
    binaries: tuple[Path, ...],
    no_binaries: bool,
    selection: Path | None,
    baseline: Path | None,
    graph: Path | None,
    torch_graph: Path | None,
) -> None:
    """Write one HTML page: a map of the size, the operators, their chains, and what has changed.

    It shows what `opdeps check` would look at. Without a selection, it shows the whole graph.
    """
    from opdeps import config
    from opdeps.cli import build
    from opdeps.gate import baseline as baselines
    from opdeps.gate import changes
    from opdeps.reports import document, gate, page
    from opdeps.support import atomic

    found = config.find(Path.cwd())
    path = baseline or options.default_baseline(found)
    has_baseline = bool(baseline) or path.exists()
    old = baselines.read(path) if has_baseline else baselines.Baseline.empty()
    request = build.Request(binaries, no_binaries, selection, graph, torch_graph)
    now = build.gather(ctx, found, request, path, old)
    verdict = now.compared(path, old)
    whole = Path("your graph" if now.network.pytorch else "PyTorch's graph")
    listing = now.listing or changes.Side.of_graph(whole, now.network).listing
    doubts = ["".join(document.filled(each.message, each.names)) for each in now.failures]
    console.tell([*(f"warning: {doubt}" for doubt in doubts), *now.remarks])
    text = page.render(
        now.network,
        listing,
        now.measured,
        set(verdict.changes.added.operators if verdict.changes else ()),
        gate.comparison(verdict) if has_baseline else (),
        doubts + [remark.partition(": ")[2] for remark in now.remarks],
    )
    output = output or options.output_folder(found) / _FILE_NAME
    if output.is_file() and output.stat().st_size and output.suffix.lower() not in _SUFFIXES:
        raise OpdepsError(f"{output} exists and is not a page; give -o a name that ends in .html")
    atomic.write(output, text.encode())
    hint = "" if now.measured else " With --binary, it shows bytes too."
    console.result([f"Wrote {output}.{hint}"])
