"""`opdeps.cli.planning`."""

from pathlib import Path
from typing import NamedTuple

from opdeps._compat.console import printing_reporter
from opdeps.cli.console import usage_errors
from opdeps.commands import planning
from opdeps.config import Config
from opdeps.project.plan import Plan
from opdeps.runtimes import catalogue


class Project(NamedTuple):
    paths: tuple[Path, ...]
    root: Path
    config: Config
    is_pytorch: bool

    @classmethod
    def at(cls, paths: tuple[Path, ...], config_file: Path | None = None) -> "Project":
        with usage_errors():
            project = planning.Project.at(paths, config_file)
        return cls(project.paths, project.root, project.config, bool(project.checkout_of))

    def plan(
        self,
        cache: Path,
        flags: tuple[str, ...],
        build_dir: Path | None = None,
        torch: Path | None = None,
        targets: tuple[str, ...] = (),
        exclude: tuple[str, ...] = (),
    ) -> Plan:
        checkout_of = catalogue.DEFAULT if self.is_pytorch else None
        project = planning.Project(self.paths, self.root, self.config, checkout_of)
        options = planning.ParseOptions(flags, build_dir, torch, targets, exclude)
        return project.plan(catalogue.DEFAULT, cache, options, printing_reporter())
