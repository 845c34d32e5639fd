"""From `analyze`'s arguments and the settings to the units that are to be parsed."""

from pathlib import Path
from typing import NamedTuple

import click

from opdeps import config
from opdeps.cli import console
from opdeps.errors import OpdepsError
from opdeps.project import checkout, plan, sources, torch_install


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
    ) -> plan.Plan:
        found, settings = self.config, self.config.settings
        request = plan.Request(
            self.paths,
            self.root,
            cache,
            lambda note: console.tell([f"note: {note}"]),
            build_dir or found.path(settings.build_dir),
            torch or found.path(settings.torch),
            targets or settings.targets,
            ((settings.flags, found.path(".") or self.root), (flags, Path.cwd())),
            settings.exclude,
        )
        return checkout.make(request) if self.is_pytorch else plan.make(request)
