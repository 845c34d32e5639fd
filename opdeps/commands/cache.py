"""`opdeps cache`, and where the commands that parse keep their cache."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opdeps.commands.workspace import find_config
from opdeps.core.diagnostics import Outcome, Reporter
from opdeps.cxx.parsing import cache_eviction
from opdeps.cxx.parsing.cache_eviction import Entry
from opdeps.files.config import Config, amount
from opdeps.support import atomic
from opdeps.support.errors import OpdepsError


class CacheChoice(NamedTuple):
    """--cache-dir and --cache-max-size. They win over the environment, and that over settings."""

    folder: Path | None = None
    max_size: str | None = None

    def named_folder(self, config: Config) -> Path | None:
        given = self.folder or os.environ.get("OPDEPS_CACHE_DIR")
        folder = given or config.path(config.settings.cache_dir)
        return Path(os.path.realpath(folder)) if folder else None

    def locate(self, config: Config) -> Path:
        if folder := self.named_folder(config):
            return folder
        import platformdirs

        return platformdirs.user_cache_path("opdeps").resolve()

    def limit(self, config: Config) -> int:
        """The most bytes that the cache may hold."""
        given = self.max_size
        if given is None:
            given = os.environ.get("OPDEPS_CACHE_MAX_SIZE") or None
        limit = amount("--cache-max-size", given, config.settings.cache_max_size)
        return limit.of(0) if limit else cache_eviction.DEFAULT_LIMIT

    @contextlib.contextmanager
    def usable(self, config: Config, reporter: Reporter) -> Iterator[Path]:
        """The cache's folder or, if the default one is read-only, a temporary one.

        A folder that the user names may be read-only on purpose, and is used as it is.
        """
        folder = self.locate(config)
        with contextlib.ExitStack() as cleanup:
            try:
                if not self.named_folder(config):
                    atomic.require_writable(folder)
            except OpdepsError:
                reporter.warn(f"cannot write {folder}, so nothing is cached", "see --cache-dir")
                folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory())).resolve()
            yield folder


DEFAULT_CACHE = CacheChoice()


class CacheState(NamedTuple):
    """The cache, and the entries that it holds or, for `trim` and `clear`, that were removed."""

    folder: Path
    limit: int
    entries: list[Entry]


def cache(action: str = "show", choice: CacheChoice = DEFAULT_CACHE) -> Outcome[CacheState]:
    """`action` is show, dir, trim or clear."""
    config = find_config(Path.cwd())
    folder, limit = choice.locate(config), choice.limit(config)
    if action == "trim":
        entries = cache_eviction.trim(folder, limit)
    else:
        entries = [] if action == "dir" else cache_eviction.entries(folder)
    try:
        for entry in entries if action == "clear" else ():
            cache_eviction.remove(entry)
    except OSError as error:
        raise OpdepsError(f"cannot remove {error.filename}: {error.strerror}") from error
    return Outcome(CacheState(folder, limit, entries), (*config.warnings(),))
