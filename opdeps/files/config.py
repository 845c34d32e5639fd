"""Settings from the nearest opdeps.toml, or from [tool.opdeps] in pyproject.toml."""

import os
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from opdeps.core import selection_options
from opdeps.core.diagnostics import Diagnostic, warning
from opdeps.core.opname import OpName, respelt
from opdeps.files.file_names import BASELINE_FILE, DEFAULT_OUTPUT
from opdeps.support.amount import Amount
from opdeps.support.error_lists import SHOWN, first_few
from opdeps.support.errors import OpdepsError, UsageError, did_you_mean
from opdeps.support.text import from_bytes, quoted

FILE_NAME = "opdeps.toml"
_PROJECT_FILE = "pyproject.toml"
_Positive = Annotated[int, msgspec.Meta(gt=0)]
_Word = Annotated[str, msgspec.Meta(min_length=1)]


class Keys(msgspec.Struct, frozen=True):
    """Patterns for dispatch keys. `keep` wins over `skip`, and both over the defaults."""

    keep: tuple[_Word, ...] = ()
    skip: tuple[_Word, ...] = ()


class Exports(msgspec.Struct, frozen=True):
    """Patterns for qualified names. `also` makes roots of functions that are not exported."""

    include: tuple[_Word, ...] = ("*",)
    exclude: tuple[_Word, ...] = ()
    also: tuple[_Word, ...] = ()


class Resolution(msgspec.Struct, frozen=True):
    """What a site that the analysis cannot resolve calls. The site is `at` or in `function`.

    It may hold only for values that come from `origins`, and only when `operators` reach the site.
    """

    calls: tuple[str, ...]
    at: _Word | None = None
    function: _Word | None = None
    # These are unset and not empty, so that settings without them keep their digests.
    origins: tuple[_Word, ...] | msgspec.UnsetType = msgspec.field(
        default=msgspec.UNSET, name="from"
    )
    operators: tuple[_Word, ...] | msgspec.UnsetType = msgspec.UNSET

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "calls", tuple(map(respelt, self.calls)))


class Check(msgspec.Struct, frozen=True, rename="kebab"):
    """What `opdeps check` looks at, and its limits."""

    binaries: tuple[_Word, ...] = ()
    selection: _Word | None = None
    baseline: _Word | None = None
    max_growth: int | str | None = None
    max_size: int | str | None = None
    max_new_operators: Annotated[int, msgspec.Meta(ge=0)] | None = None
    forbid: tuple[_Word, ...] = ()
    max_estimated_growth: int | str | None = None
    symbols: tuple[_Word, ...] = ()


class Settings(msgspec.Struct, frozen=True, rename="kebab"):
    """All that a settings file can hold. docs/reference.md describes each."""

    torch: _Word | None = None
    torch_graph: _Word | None = None
    build_dir: _Word | None = None
    output: _Word | None = None
    cache_dir: _Word | None = None
    targets: tuple[_Word, ...] = ()
    flags: tuple[str, ...] = ()
    exclude: tuple[_Word, ...] = ()
    jobs: _Positive | None = None
    unit_timeout: _Positive = 600
    keys: Keys = Keys()
    exports: Exports = Exports()
    resolve: tuple[Resolution, ...] = ()
    sources: tuple[_Word, ...] = ()
    models: tuple[_Word, ...] = ()
    roots: tuple[_Word, ...] = ()
    check: Check = Check()
    cache_max_size: int | str | None = None
    assume: tuple[str, ...] = ()
    added: tuple[str, ...] = msgspec.field(default=(), name="with")
    dtypes: tuple[str, ...] = ()
    runtime: _Word | None = None
    runtime_flags: tuple[str, ...] = ()
    costs: _Word | None = None

    def stated(self) -> dict[str, tuple[str, ...]]:
        return {
            selection_options.ASSUME: self.assume,
            selection_options.WITH: self.added,
            selection_options.DTYPES: self.dtypes,
        }


class Config(msgspec.Struct, frozen=True):
    """The settings, and the file that they came from, if there is one.

    `ignored` is a pyproject.toml beside that file, whose settings are not in force.
    """

    settings: Settings = Settings()
    file: Path | None = None
    ignored: Path | None = None

    def warnings(self) -> list[Diagnostic]:
        """What a command has to say once it has read the settings."""
        if not self.ignored:
            return []
        message = f"[tool.opdeps] in {self.ignored} is ignored, because {FILE_NAME} lies beside it"
        return [warning(message, "move the settings into one of the two files")]

    def path(self, value: str | None) -> Path | None:
        """A path from the settings, which is relative to their file."""
        return self.file.parent / os.path.expanduser(value) if value and self.file else None

    def paths(self, values: tuple[str, ...]) -> tuple[Path, ...]:
        """Paths from the settings. Any under the current folder is made relative to that."""
        found, here = filter(None, map(self.path, values)), Path.cwd()
        return tuple(p.relative_to(here) if p.is_relative_to(here) else p for p in found)

    def torch_graph(self) -> Path | None:
        return self._path_or_name(self.settings.torch_graph)

    def runtime(self) -> Path | None:
        return self._path_or_name(self.settings.runtime)

    def _path_or_name(self, name: str | None) -> Path | None:
        """The setting is a path or, if there is no such file, the name of a bundled graph."""
        path = self.path(name)
        return path if not name or (path and path.exists()) else Path(name)

    def output_folder(self) -> Path:
        return self.path(self.settings.output) or Path(DEFAULT_OUTPUT)

    def default_baseline(self) -> Path:
        """The gate's baseline, which lies beside the settings file if there is one."""
        name = self.settings.check.baseline or BASELINE_FILE
        return next(iter(self.paths((name,))), Path(name))

    def premises_with(
        self, flags: selection_options.SelectionOptions = selection_options.NONE
    ) -> selection_options.SelectionOptions:
        """What the settings state about the app, joined with the unparsed words of the flags."""
        try:
            return selection_options.stated(self.settings.stated(), *flags)
        except selection_options.Unknown as error:
            raise UsageError(str(error), f"--{error.kind}") from error


def amount(flag: str, given: object, setting: object) -> Amount | None:
    """Parse the size that a flag gives or, failing that, its setting."""
    value = setting if given is None else given
    try:
        return None if value is None else Amount.parse(value, allow_percent=flag.endswith("growth"))
    except ValueError as error:
        raise UsageError(str(error), flag) from error


def find(start: Path) -> Config:
    """The settings in `start`, or in the nearest folder above it that has any."""
    for folder in (start, *start.parents):
        if (folder / FILE_NAME).is_file():
            return load(folder / FILE_NAME)
        if _has_settings(folder / _PROJECT_FILE):
            return load(folder / _PROJECT_FILE)
    return Config()


def _has_settings(project: Path) -> bool:
    return project.is_file() and "opdeps" in _read(project) and _table(project) is not None


def _ignored_beside(file: Path) -> Path | None:
    project = file.with_name(_PROJECT_FILE)
    try:
        is_ignored = file.name == FILE_NAME and _has_settings(project)
    except OpdepsError:
        return None  # Nothing is read from that file, so its mistakes must not stop a command.
    return project if is_ignored and not project.samefile(file) else None


def load(file: Path) -> Config:
    """Read a settings file, and report all of its mistakes at once."""
    table = _table(file) or {}
    mistakes = _mistakes(table, Settings, "")
    if not mistakes:
        settings = msgspec.convert(table, Settings)
        mistakes = _resolution_mistakes(settings.resolve) + _amount_mistakes(settings)
        mistakes += _premise_mistakes(settings)
        if not mistakes:
            return Config(settings, file.resolve(), _ignored_beside(file))
    raise OpdepsError("\n".join(f"{file}: {mistake}" for mistake in first_few(mistakes)))


def _read(file: Path) -> str:
    try:
        return from_bytes(file.read_bytes())
    except OSError as error:
        raise OpdepsError(f"cannot read {file}: {error.strerror}") from error


def _toml_hint(text: str, error: tomllib.TOMLDecodeError) -> str:
    match = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(match[1]) - 1 if match else -1].strip()
    if "\\" in line:
        advice = "write paths with /"
    elif not line.isascii():
        advice = "use plain quotes and spaces"
    else:
        advice = 'write each setting once, as name = "text" or name = ["a", "b"]'
    return f"; {advice}" + (f": {quoted(line)}" if line else "")


def _table(file: Path) -> Any:
    text = _read(file)
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise OpdepsError(f"{file} is not valid TOML: {error}{_toml_hint(text, error)}") from error
    except (RecursionError, ValueError) as error:
        raise OpdepsError(f"{file} has a value too deep or too long to read; remove it") from error
    tools = document.get("tool")
    # The table from a pyproject.toml may have been copied into a file of its own.
    if file.name != _PROJECT_FILE and not (
        isinstance(tools, dict) and "opdeps" in tools and len(document) == 1
    ):
        return document
    return tools.get("opdeps") if isinstance(tools, dict) else None


@cache
def _fields(shape: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(shape)}


def _mistakes(table: Any, shape: type[msgspec.Struct], prefix: str) -> list[str]:
    if not isinstance(table, dict):
        return [f"{prefix.rstrip('.') or 'tool.opdeps'}: expected a table"]
    fields = _fields(shape)
    found = [
        f"{prefix}{name}: missing"
        for name, field in fields.items()
        if field.required and name not in table
    ]
    for name, value in table.items():
        if name not in fields:
            hint = did_you_mean(name, fields) if len(found) < SHOWN else ""
            hint = hint or f"; the settings here are {', '.join(fields)}"
            if name in Check.__struct_encode_fields__:
                hint = "; it belongs under [check]"
            elif name in Settings.__struct_encode_fields__:
                hint = "; it belongs above the first [table]"
            found.append(f"{prefix}{name}: unknown setting{hint}")
        elif fields[name].type in (Keys, Exports, Check):
            found += _mistakes(value, fields[name].type, f"{name}.")
        elif name == "resolve" and isinstance(value, list):
            for index, entry in enumerate(value):
                found += _mistakes(entry, Resolution, f"resolve[{index}].")
        elif "\\x00" in repr(value).replace("\\\\", ""):
            found.append(f"{prefix}{name}: has a NUL character; remove it")
        else:
            try:
                msgspec.convert(value, fields[name].type)
            except msgspec.ValidationError as error:
                is_lone = isinstance(value, str) and "`array`" in str(error)
                hint = f"; write a list, as in [{quoted(value)}]" if is_lone else ""
                found.append(f"{prefix}{name}: {error}{hint}")
    return found


def _amount_mistakes(settings: Settings) -> list[str]:
    found = []
    for name, value in (
        ("check.max-growth", settings.check.max_growth),
        ("check.max-estimated-growth", settings.check.max_estimated_growth),
        ("check.max-size", settings.check.max_size),
        ("cache-max-size", settings.cache_max_size),
    ):
        try:
            Amount.parse(0 if value is None else value, allow_percent=name.endswith("growth"))
        except ValueError as error:
            found.append(f"{name}: {error}")
    return found


def _premise_mistakes(settings: Settings) -> list[str]:
    found = []
    for name, words in settings.stated().items():
        try:
            selection_options.parse(name, words)
        except ValueError as error:
            found.append(f"{name}: {error}")
    return found


def _resolution_mistakes(resolutions: tuple[Resolution, ...]) -> list[str]:
    found = []
    for index, resolution in enumerate(resolutions):
        if not (resolution.at or resolution.function):
            found.append(f'resolve[{index}]: say where, with at = "file:line" or function = "name"')
        for name in resolution.calls:
            try:
                OpName.parse(name)
            except ValueError as error:
                found.append(f"resolve[{index}].calls: {error}")
    return found
