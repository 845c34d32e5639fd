"""`opdeps cache`."""

from pathlib import Path

import click

from opdeps.cli import console, options
from opdeps.errors import OpdepsError


@click.command()
@click.argument("action", type=click.Choice(["show", "dir", "trim", "clear"]), default="show")
@options.cache_dir
@options.cache_max_size
def cache(action: str, cache_dir: Path | None, cache_max_size: str | None) -> None:
    """Show what the cache holds, print its folder, trim it to its bound, or clear it."""
    from opdeps import config
    from opdeps.extract import cache_eviction
    from opdeps.reports import document

    found = config.find(Path.cwd())
    folder, limit = (
        options.cache_folder(found, cache_dir),
        options.cache_limit(found, cache_max_size),
    )
    if action == "dir":
        console.result([str(folder)])
    elif action == "show":
        entries = cache_eviction.entries(folder)
        groups = {
            name: [e for e in entries if e.kind == k] for k, name in cache_eviction.KINDS.items()
        }
        rows = [
            [f"{len(group):,}", f"{sum(entry.bytes for entry in group):,}", name]
            for name, group in (groups | {f"in all, of at most {limit:,}": entries}).items()
        ]
        console.result(
            [str(folder), *document.text([document.Table(["Entries", "Bytes", ""], rows)])]
        )
    else:
        removed = (
            cache_eviction.trim(folder, limit)
            if action == "trim"
            else cache_eviction.entries(folder)
        )
        try:
            for entry in removed if action == "clear" else ():
                cache_eviction.remove(entry)
        except OSError as error:
            raise OpdepsError(f"cannot remove {error.filename}: {error.strerror}") from error
        console.result([f"Removed {sum(entry.bytes for entry in removed):,} bytes from {folder}."])
