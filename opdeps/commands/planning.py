"""From the arguments of `analyze` or `doctor`, and the settings, to the units that are parsed."""

import glob
import os
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import runtime_choice
from opdeps.commands.workspace import Workspace, find_config
from opdeps.core.diagnostics import Reporter
from opdeps.cxx.project import sources
from opdeps.cxx.project.plan import Plan
from opdeps.cxx.project.request import PlanRequest, is_wanted
from opdeps.files.config import Config
from opdeps.runtimes.runtime import Runtime
from opdeps.support.errors import OpdepsError, UsageError


class ParseOptions(NamedTuple):
    """The options that say how sources are parsed. Each falls back on, or adds to, its setting."""

    clang_flags: tuple[str, ...] = ()
    build_dir: Path | None = None
    torch: Path | None = None
    targets: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


DEFAULT_PARSING = ParseOptions()


class Project(NamedTuple):
    """The sources to analyse. If they are a runtime's own, `checkout_of` is that runtime."""

    paths: tuple[Path, ...]
    root: Path
    config: Config
    checkout_of: Runtime | None

    @classmethod
    def at(cls, paths: tuple[Path, ...], config_file: Path | None = None) -> "Project":
        """With no paths, it has those in the settings."""
        config = find_config(Path(), config_file) if config_file else None
        if not paths:
            config = config or find_config(Path.cwd())
            if not (paths := config.paths(config.settings.sources)):
                raise UsageError("name at least one PATH, or set `sources` in opdeps.toml")
            if missing := [path for path in paths if not path.exists()]:
                raise OpdepsError(f"{config.file}: sources: there is no {missing[0]}")
        elif missing := [path for path in paths if not os.path.exists(path)]:
            raise OpdepsError(f"there is no {missing[0]}; name a source, or a folder of them")
        paths = tuple(path.resolve() for path in paths)
        checkout_of = runtime_choice.by_checkout(paths[0]) if len(paths) == 1 else None
        root = paths[0] if checkout_of else sources.project_root(list(paths))
        config = config or find_config(root)
        if config.file and all(path.is_relative_to(config.file.parent) for path in paths):
            root = config.file.parent
        return cls(paths, root, config, checkout_of)

    def plan(
        self,
        workspace: Workspace,
        cache: Path,
        options: ParseOptions,
        family: Runtime | None = None,
    ) -> tuple[Runtime, Plan]:
        """`family` is the runtime that the models are for, if there are any."""
        if self.checkout_of and family not in (None, self.checkout_of):
            raise OpdepsError(f"the models are not for {self.checkout_of.title}; leave them out")
        find_files = partial(self._files, options)
        runtime = self.checkout_of or family or runtime_choice.for_sources(workspace, find_files)
        return runtime, self._plan_for(runtime, workspace, cache, options)

    def _files(self, options: ParseOptions) -> list[Path]:
        patterns = [*self.config.settings.exclude]
        patterns += (pattern for given in options.exclude for pattern in self._readings(given))
        request = PlanRequest(self.paths, self.root, Path(), Reporter(), exclude=tuple(patterns))
        folders = filter(Path.is_dir, self.paths)
        inside = (
            sources.files_under(f, partial(is_wanted, request), is_strict=False) for f in folders
        )
        return [*filter(Path.is_file, self.paths), *chain.from_iterable(inside)]

    def _plan_for(
        self, runtime: Runtime, workspace: Workspace, cache: Path, options: ParseOptions
    ) -> Plan:
        config, settings, reporter = self.config, self.config.settings, workspace.reporter
        named = runtime_choice.named_by_user(workspace, runtime)
        readings = {given: self._readings(given) for given in options.exclude}
        used_patterns: set[str] = set()
        request = PlanRequest(
            self.paths,
            self.root,
            cache,
            reporter,
            options.build_dir or config.path(settings.build_dir),
            options.torch or config.path(settings.torch),
            options.targets or settings.targets,
            ((settings.flags, config.path(".") or self.root), (options.clang_flags, Path.cwd())),
            (*settings.exclude, *(pattern for each in readings.values() for pattern in each)),
            used_patterns.add,
            named.checkout if named else None,
            runtime_choice.stated_version(workspace, runtime),
            settings.keys.keep,
        )
        plan = runtime.sources.plan(request, is_checkout=bool(self.checkout_of))
        for given in (given for given in readings if used_patterns.isdisjoint(readings[given])):
            if not any(glob.glob(pattern, root_dir=self.root) for pattern in readings[given]):
                reporter.warn(f"--exclude {given} matches nothing", "'*/NAME' matches at any depth")
        for pattern in (each for each in settings.exclude if each not in used_patterns):
            if not glob.glob(pattern, root_dir=self.root):
                reporter.note(f"exclude: nothing matches {pattern}, counted from {self.root}")
        return plan

    def _readings(self, pattern: str) -> list[str]:
        """What an --exclude may mean, as patterns that start at the project's root.

        The user may have counted from the root, from the current folder or from a PATH.
        """
        readings = []
        for start in (self.root, Path.cwd(), *filter(Path.is_dir, self.paths)):
            if start.is_relative_to(self.root) and not os.path.isabs(pattern):
                folder = glob.escape(os.path.relpath(start, self.root))
                readings.append(os.path.join(folder, pattern))
            else:
                readings.append(os.path.relpath(os.path.realpath(start / pattern), self.root))
        return readings
