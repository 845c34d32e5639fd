"""The helpers of `opdeps.cli`, from when the commands' workflows lived there."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from opdeps import config
from opdeps._compat import graphs
from opdeps._compat.lines import as_diagnostic, severity
from opdeps.cli import console
from opdeps.commands import common
from opdeps.commands.cache import CacheChoice
from opdeps.config import Config
from opdeps.graph.network import Network
from opdeps.graph.workspace import GraphChoice
from opdeps.model.diagnostics import Diagnostic, Listener, Reporter
from opdeps.model.premises import Premises
from opdeps.reports.document import Block
from opdeps.reports.report import Report
from opdeps.support.amount import Amount

_UNTIL_EXIT = contextlib.ExitStack()


def tell(lines: Iterable[str]) -> None:
    context = click.get_current_context(silent=True)
    hidden = ("note", "warning")[: context.meta.get("quiet", 0) if context else 0]
    console.aside(line for line in lines if severity(line) not in hidden)


def warn(message: str) -> None:
    tell([f"warning: {message}"])


def warn_of_sources(message: str) -> None:
    held = click.get_current_context().meta.get("held")
    (tell if held is None else held.extend)([f"warning: {message}"])


def hold_warnings_of_sources(lines: list[str]) -> None:
    click.get_current_context().meta["held"] = lines


def printing_reporter() -> Reporter:
    def show(diagnostic: Diagnostic) -> None:
        if diagnostic.is_about_coverage:
            warn_of_sources(diagnostic.text)
        else:
            console.show(diagnostic)

    return Reporter(Listener(show))


def repeated(
    graph: Path | None, torch_graph: Path | None, libraries: tuple[Path, ...]
) -> list[str]:
    return common.options_to_repeat(GraphChoice(graph, torch_graph), libraries)


def amount(flag: str, given: str | None, setting: object) -> Amount | None:
    with console.usage_errors():
        return config.amount(flag, given, setting)


def stated(found: Config, *flags: tuple[str, ...]) -> Premises:
    with console.usage_errors():
        return found.premises_with(Premises(*flags))


def cache_folder(found: Config, given: Path | None) -> Path:
    return CacheChoice(given).locate(found)


def usable_cache(found: Config, given: Path | None) -> Path:
    usable = CacheChoice(given).usable(found, printing_reporter())
    context = click.get_current_context(silent=True)
    return (context.with_resource if context else _UNTIL_EXIT.enter_context)(usable)


def cache_limit(found: Config, given: str | None) -> int:
    with console.usage_errors():
        return CacheChoice(max_size=given).limit(found)


def default_selection(found: Config, own_graph: Path | None) -> Path:
    return graphs.workspace(found, own_graph).default_selection


def default_baseline(found: Config) -> Path:
    return found.default_baseline()


def load_network(found: Config, own: Path | None, pytorch: Path | None) -> Network:
    network = graphs.open_network(found, own, pytorch)
    console.show(*graphs.workspace(found, own).staleness(network))
    return network


def emit(
    form: str,
    blocks: Sequence[Block],
    data: Callable[[], dict[str, Any]],
    network: Network | None,
    *,
    remarks: Iterable[str] = (),
    summary: Path | None = None,
) -> None:
    context = click.get_current_context(silent=True)
    command = (context.info_name if context else None) or ""
    report = Report(command, blocks, data, network, list(map(as_diagnostic, remarks)))
    console.show_report(report, form)
    common.append_summary(summary, report)


def append(path: Path | None, lines: list[str]) -> None:
    common.append_lines(path, lines)
