"""Writes a report in the form that --output-format asks for."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from opdeps.cli import console
from opdeps.commands import overwriting
from opdeps.errors import OpdepsError
from opdeps.graph import freshness
from opdeps.graph.network import Network
from opdeps.reports import document
from opdeps.reports.document import Annotation, Block, Paragraph

JSON_VERSION = 1


def emit(
    form: str,
    blocks: Sequence[Block],
    data: Callable[[], dict[str, Any]],
    network: Network | None,
    *,
    remarks: Iterable[str] = (),
    summary: Path | None = None,
) -> None:
    """`remarks` start with `warning: ` or `note: `. A page is read alone, so it has them too."""
    remarks = list(remarks)
    warnings = [each.removeprefix("warning: ") for each in remarks if each.startswith("warning: ")]
    page = [*blocks, *(Paragraph([["Warning: ", document.Code(each)]]) for each in warnings)]
    if form == "json":
        kind = f"opdeps-{click.get_current_context().info_name}"
        whole = {"format": kind, "version": JSON_VERSION, **data(), "warnings": warnings}
        click.echo(json.dumps(whole, indent=2))
    elif form == "github":
        placed = [_placed(b, network) if isinstance(b, Annotation) else b for b in blocks]
        placed += [Annotation("warning", "opdeps", each) for each in warnings]
        console.result(document.github(placed))
    else:
        console.result(document.markdown(page) if form == "markdown" else document.text(blocks))
    console.tell(remarks)
    if summary:
        append(summary, [*document.markdown(page), ""])


def append(path: Path | None, lines: list[str]) -> None:
    if path:
        overwriting.protect(path)
    try:
        with open(path or os.devnull, "a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
    except OSError as error:
        raise OpdepsError(f"cannot write {path}: {error.strerror}") from error


def _placed(note: Annotation, network: Network | None) -> Annotation:
    """A graph's paths start at the project's root, and GitHub's at the repository's."""
    if not note.file or note.file.startswith("<"):
        return note._replace(file="")
    here = Path.cwd()
    repositories = (folder for folder in (here, *here.parents) if (folder / ".git").exists())
    top = Path(os.environ.get("GITHUB_WORKSPACE") or next(repositories, here)).resolve()
    sources = freshness.sources(network.file) if network and network.file else {}
    same = [file for file in sources if Path(file).as_posix().endswith(f"/{note.file}")]
    file = Path(min(same, key=len, default=here / note.file))
    return note._replace(file=file.relative_to(top).as_posix() if file.is_relative_to(top) else "")
