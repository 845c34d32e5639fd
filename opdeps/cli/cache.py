"""`opdeps cache` and `opdeps headers`: the commands that manage the cache."""

from typing import TYPE_CHECKING

import click

from opdeps.cli import console, options

if TYPE_CHECKING:
    from opdeps.commands.cache import CacheChoice


@click.command(cls=console.Command)
@click.argument("action", type=click.Choice(["show", "dir", "trim", "clear"]), default="show")
@options.bounded_cache
def cache(action: str, cache: "CacheChoice") -> None:
    """Show what the cache holds, print its folder, trim it to its bound, or clear it."""
    from opdeps.commands import cache as command
    from opdeps.cxx.parsing.cache_eviction import KINDS
    from opdeps.reports import document

    (folder, limit, entries), warnings = command.cache(action, cache)
    console.show(*warnings)
    if action == "dir":
        console.result([str(folder)])
    elif action == "show":
        groups = {name: [e for e in entries if e.kind == kind] for kind, name in KINDS.items()}
        rows = [
            [f"{len(group):,}", f"{sum(entry.bytes for entry in group):,}", name]
            for name, group in (groups | {f"in all, of at most {limit:,}": entries}).items()
        ]
        table = document.Table(["Entries", "Bytes", ""], rows)
        console.result([str(folder), *document.text([table])])
    else:
        console.result([f"Removed {sum(entry.bytes for entry in entries):,} bytes from {folder}."])


@click.command(cls=console.Command)
@click.argument("runtime", required=False)
@options.cache
@options.quiet
def headers(runtime: str | None, cache: "CacheChoice") -> None:
    """Download a version's headers into the cache, without installing torch.

    RUNTIME is a name such as torch-1.13.1; by default it is that of the settings, or torch-2.6.0.
    pip downloads the CPU-only wheel for arm64, of 60 to 100 MB, and only its headers are kept.
    `opdeps analyze` then uses them for that runtime. No other command uses the network.
    """
    from opdeps.commands import headers as command

    name, folder = command.headers(runtime, cache, console.LISTENER).result
    console.summary(
        [f"The headers of {name} are in {folder}.", f"Next: `opdeps analyze SRC --runtime {name}`."]
    )
