"""`opdeps verify` and `opdeps explain`: the commands about a runtime that is already built."""

from pathlib import Path
from typing import BinaryIO

import click

from opdeps.cli import console, options
from opdeps.errors import OpdepsError
from opdeps.graph import workspace

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True, type=options.EXISTING)
@click.option(
    "--selection", required=True, type=_FILE, help="The file that the runtime was built from."
)
@click.option("--run", is_flag=True, help="Also run the models under torch's profiler.")
@click.option(
    "--input",
    "arguments",
    metavar="VALUE",
    multiple=True,
    help="For --run, one argument of forward: 1x3x224x224, [5]:int64, 0.5 or true.  "
    "[default: the model's bundled inputs]",
)
@options.graph
@options.torch_graph
@options.libraries
@click.pass_context
def verify(
    ctx: click.Context,
    paths: tuple[Path, ...],
    selection: Path,
    run: bool,
    arguments: tuple[str, ...],
    graph: Path | None,
    torch_graph: Path | None,
    libraries: tuple[Path, ...],
) -> None:
    """Say whether models will run on the runtime that was built from a selection.

    Exits 1 if one may not.
    """
    from opdeps import config
    from opdeps.cli import selecting
    from opdeps.inputs.records import Kind
    from opdeps.live import client
    from opdeps.reports import verdict
    from opdeps.runtimes.lite import coverage

    if arguments and not run:
        raise click.UsageError("--input is only for --run")
    loaders = {Kind.LITE_ZIP: "lite", Kind.FLATBUFFER: "lite"}
    loaders |= {Kind.TORCHSCRIPT: "script", Kind.EXPORTED: "export"}
    built_from, inputs = (
        selecting.read_selection(selection),
        selecting.read_inputs(paths, libraries),
    )
    if run and (other := next((each for each in inputs if each.kind not in loaders), None)):
        raise OpdepsError(f"torch cannot run the {other.kind.value} {other.path}; drop --run")
    told: set[str] = set()

    def tell(answer: verdict.Verdict) -> bool:
        console.tell(f"warning: {warning}" for warning in answer.warnings if warning not in told)
        told.update(answer.warnings)
        console.result(answer.lines)
        return answer.passed

    if selecting.is_for_executorch(inputs):
        passed = [tell(verdict.executorch(built_from, each)) for each in inputs]
    else:
        found = config.find(Path.cwd())
        workspace.require_sources(found, graph)
        network = options.load_network(found, graph, torch_graph)
        runtime = coverage.Runtime(network, built_from)
        same = options.repeated(graph, torch_graph, libraries)
        passed = [tell(verdict.static(network, runtime, each, same)) for each in inputs]
        for each in inputs if run else ():
            profile = client.profile(each.path, loaders[each.kind], [*libraries], [*arguments])
            passed.append(tell(verdict.observed(network, runtime, each, profile)))
    if not all(passed):
        ctx.exit(console.FINDING)


@click.command()
@click.argument("log", default="-", type=click.File("rb"))
@options.models
@click.option("--selection", type=_FILE, help="The file that the runtime was built from.")
@options.graph
@options.torch_graph
@options.libraries
@click.pass_context
def explain(
    ctx: click.Context,
    log: BinaryIO,
    models: tuple[Path, ...],
    selection: Path | None,
    graph: Path | None,
    torch_graph: Path | None,
    libraries: tuple[Path, ...],
) -> None:
    """Name the cause of a crash in a selective build, the calls behind it, and the fix.

    LOG is a file with the error message, or else is read from stdin. With --model and --selection
    the answer is exact. Exits 1 if the log has no message that a selective build causes.
    """
    from opdeps import config
    from opdeps.cli import selecting
    from opdeps.runtimes.lite import coverage, crash, symptoms

    if log.isatty():
        console.tell(["Paste the log, then press Ctrl-D."])
    found = symptoms.find(log.read())
    if not found:
        console.result(["The log has no message that a selective build is known to cause."])
        ctx.exit(console.FINDING)
    network = options.load_network(config.find(Path.cwd()), graph, torch_graph)
    runtime = coverage.Runtime(network, selecting.read_selection(selection)) if selection else None
    inputs = selecting.read_inputs(models, libraries)
    same = options.repeated(graph, torch_graph, libraries)
    console.result(crash.explain(network, found, inputs, runtime, same))
