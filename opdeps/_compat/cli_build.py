"""`opdeps.cli.build`."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import click

from opdeps._compat import graphs
from opdeps._compat.console import printing_reporter
from opdeps._compat.lines import as_lines
from opdeps.cli.console import usage_errors
from opdeps.commands import gathering
from opdeps.config import Config
from opdeps.gate import build
from opdeps.gate.baseline import Baseline


class Request(NamedTuple):
    binaries: tuple[Path, ...]
    no_binaries: bool
    selection: Path | None
    graph: Path | None
    torch_graph: Path | None


@dataclass
class Build(build.Build):
    remarks: list[str] = field(default_factory=list)


def gather(ctx: click.Context, found: Config, request: Request, path: Path, old: Baseline) -> Build:
    workspace = graphs.workspace(found, request.graph, request.torch_graph)
    workspace = replace(workspace, reporter=printing_reporter())
    choice = gathering.BuildChoice(request.binaries, request.no_binaries, request.selection)
    with usage_errors(ctx):
        gathered, remarks = gathering.gather(workspace, choice, path, old)
    return Build(**vars(gathered), remarks=as_lines(remarks))
