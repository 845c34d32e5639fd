"""From `analyze`'s arguments and the settings to the units that are to be parsed."""

import glob
import os
from pathlib import Path
from typing import NamedTuple

import click

from opdeps import config
from opdeps.cli import console
from opdeps.errors import OpdepsError
from opdeps.project import plan, sources, torch_install
from opdeps.runtimes.lite import checkout


class Project(NamedTuple):
    paths: tuple[Path, ...]
    root: Path
    config: config.Config
    is_pytorch: bool

    @classmethod
    def at(cls, paths: tuple[Path, ...], config_file: Path | None = None) -> "Project":
        """With no paths, it has those in the settings."""
        found = config.load(config_file) if config_file else None
        if not paths:
            found = found or config.find(Path.cwd())
            if not (paths := found.paths(found.settings.sources)):
                raise click.UsageError("name at least one PATH, or set `sources` in opdeps.toml")
            if missing := [path for path in paths if not path.exists()]:
                raise OpdepsError(f"{found.file}: sources: there is no {missing[0]}")
        paths = tuple(path.resolve() for path in paths)
        is_pytorch = len(paths) == 1 and torch_install.is_checkout(paths[0])
        root = paths[0] if is_pytorch else sources.project_root(list(paths))
        found = found or config.find(root)
        if found.file and all(path.is_relative_to(found.file.parent) for path in paths):
            root = found.file.parent
        return cls(paths, root, found, is_pytorch)

    def plan(
        self,
        cache: Path,
        flags: tuple[str, ...],
        build_dir: Path | None = None,
        torch: Path | None = None,
        targets: tuple[str, ...] = (),
        exclude: tuple[str, ...] = (),
    ) -> plan.Plan:
        found, settings = self.config, self.config.settings
        readings, used = {given: self._readings(given) for given in exclude}, set[str]()
        request = plan.Request(
            self.paths,
            self.root,
            cache,
            lambda note: console.tell([f"note: {note}"]),
            build_dir or found.path(settings.build_dir),
            torch or found.path(settings.torch),
            targets or settings.targets,
            ((settings.flags, found.path(".") or self.root), (flags, Path.cwd())),
            (*settings.exclude, *(pattern for each in readings.values() for pattern in each)),
            console.warn_of_sources,
            used.add,
        )
        planned = checkout.make(request) if self.is_pytorch else plan.make(request)
        for given in (given for given in exclude if used.isdisjoint(readings[given])):
            console.warn(f"--exclude {given} matches nothing; '*/NAME' matches at any depth")
        for pattern in (each for each in settings.exclude if each not in used):
            if not glob.glob(pattern, root_dir=self.root):
                request.say(f"exclude: nothing matches {pattern}, counted from {self.root}")
        return planned

    def _readings(self, pattern: str) -> list[str]:
        """One from the command line may start here, at a PATH or at the root. Ours, at the root."""
        found = []
        for start in (self.root, Path.cwd(), *filter(Path.is_dir, self.paths)):
            if start.is_relative_to(self.root) and not os.path.isabs(pattern):
                found.append(os.path.join(glob.escape(os.path.relpath(start, self.root)), pattern))
            else:
                found.append(os.path.relpath(os.path.realpath(start / pattern), self.root))
        return found
