"""`opdeps cache`."""

from pathlib import Path

import click

from opdeps.cli import console, options


@click.command(cls=console.Command)
@click.argument("action", type=click.Choice(["show", "dir", "trim", "clear"]), default="show")
@options.cache_dir
@options.cache_max_size
def cache(action: str, cache_dir: Path | None, cache_max_size: str | None) -> None:
    """Show what the cache holds, print its folder, trim it to its bound, or clear it."""
    from opdeps.commands import cache as command
    from opdeps.extract.cache_eviction import KINDS
    from opdeps.reports import document

    choice = command.CacheChoice(cache_dir, cache_max_size)
    folder, limit, entries = command.cache(action, choice).result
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
