"""Settings from the nearest opdeps.toml, or from [tool.opdeps] in pyproject.toml."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from opdeps.core import selection_options
from opdeps.core.diagnostics import Diagnostic, warning
from opdeps.core.opname import OpName, respelt
from opdeps.core.selection_options import ASSUME, DTYPES, WITH, Vocabulary
from opdeps.files.file_names import BASELINE_FILE, DEFAULT_OUTPUT
from opdeps.support.amount import Amount
from opdeps.support.errors import OpdepsError, UsageError, did_you_mean
from opdeps.support.text import first_few, from_bytes, quoted

FILE_NAME = "opdeps.toml"
_PROJECT_FILE = "pyproject.toml"
_Positive = Annotated[int, msgspec.Meta(gt=0)]
_NO_NUL = r"^[^\x00]*$"  # No path or flag can have one.
_Text = Annotated[str, msgspec.Meta(pattern=_NO_NUL)]
_Word = Annotated[str, msgspec.Meta(min_length=1, pattern=_NO_NUL)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A table of settings. A ValueError in `__post_init__` is reported as a mistake in it."""


def _require_amounts(*values: object, allow_percent: bool = False) -> None:
    for value in (each for each in values if each is not None):
        Amount.parse(value, allow_percent=allow_percent)


class Keys(_Table, frozen=True):
    """Patterns for dispatch keys. `keep` wins over `skip`, and both over the defaults."""

    keep: tuple[_Word, ...] = ()
    skip: tuple[_Word, ...] = ()


class Exports(_Table, frozen=True):
    """Patterns for qualified names. `also` makes roots of functions that are not exported."""

    include: tuple[_Word, ...] = ("*",)
    exclude: tuple[_Word, ...] = ()
    also: tuple[_Word, ...] = ()


class Resolution(_Table, frozen=True):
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
        if not (self.at or self.function):
            raise ValueError('say where, with at = "file:line" or function = "name"')
        for name in self.calls:
            OpName.parse(name)


class Check(_Table, frozen=True):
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

    def __post_init__(self) -> None:
        _require_amounts(self.max_growth, self.max_estimated_growth, allow_percent=True)
        _require_amounts(self.max_size)


class Settings(_Table, frozen=True):
    """All that a settings file can hold. docs/reference/settings.md describes each."""

    torch: _Word | None = None
    torch_graph: _Word | None = None
    build_dir: _Word | None = None
    output: _Word | None = None
    cache_dir: _Word | None = None
    targets: tuple[_Word, ...] = ()
    flags: tuple[_Text, ...] = ()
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
    runtime_flags: tuple[_Text, ...] = ()
    costs: _Word | None = None

    def __post_init__(self) -> None:
        _require_amounts(self.cache_max_size)

    def option_words(self) -> dict[str, tuple[str, ...]]:
        """The settings for --assume, --with and --dtypes, not yet parsed."""
        return {ASSUME: self.assume, WITH: self.added, DTYPES: self.dtypes}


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

    def near_path(self, value: str | None) -> Path | None:
        """As `paths`, for one setting that may be unset."""
        return next(iter(self.paths((value or "",))), None)

    def path_or_name(self, value: str | None) -> Path | None:
        """For a setting that is a path or, if there is no such file, the name of a runtime."""
        path = self.path(value)
        return path if not value or (path and path.exists()) else Path(value)

    def output_folder(self) -> Path:
        return self.path(self.settings.output) or Path(DEFAULT_OUTPUT)

    def default_baseline(self) -> Path:
        """The gate's baseline, which lies beside the settings file if there is one."""
        name = self.settings.check.baseline or BASELINE_FILE
        return self.near_path(name) or Path(name)


def amount(flag: str, given: object, setting: object) -> Amount | None:
    """Parse the size that a flag gives or, failing that, its setting."""
    value = setting if given is None else given
    try:
        return None if value is None else Amount.parse(value, allow_percent=flag.endswith("growth"))
    except ValueError as error:
        raise UsageError(str(error), flag) from error


def find(start: Path, vocabulary: Vocabulary | None = None) -> Config:
    """The settings in `start`, or in the nearest folder above it that has any."""
    for folder in (start, *start.parents):
        if (folder / FILE_NAME).is_file():
            return load(folder / FILE_NAME, vocabulary)
        if _has_settings(folder / _PROJECT_FILE):
            return load(folder / _PROJECT_FILE, vocabulary)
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


def load(file: Path, vocabulary: Vocabulary | None = None) -> Config:
    """Read a settings file, and report all of its mistakes at once.

    The words of `assume`, `with` and `dtypes` are only checked if there is a `vocabulary`.
    """
    table = _table(file) or {}
    mistakes = [
        f"{name}: {mistake}"
        for name, value, alone in _each_setting(table)
        if (mistake := _mistake_in(name, value, alone, vocabulary))
    ]
    if mistakes:
        raise OpdepsError("\n".join(f"{file}: {mistake}" for mistake in first_few(mistakes)))
    return Config(msgspec.convert(table, Settings), file.resolve(), _ignored_beside(file))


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


_TABLES: dict[str, type[_Table]] = {"keys": Keys, "exports": Exports, "check": Check}


def _each_setting(table: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each setting's name and value, and a table that has nothing else.

    msgspec stops at a table's first mistake, so it is given one setting at a time.
    """
    if not isinstance(table, dict):
        yield "tool.opdeps", table, table
        return
    for name, value in table.items():
        if name in _TABLES and isinstance(value, dict):
            yield from ((f"{name}.{n}", v, {name: {n: v}}) for n, v in value.items())
        elif name == "resolve" and isinstance(value, list):
            yield from ((f"{name}[{n}]", v, {name: [v]}) for n, v in enumerate(value))
        else:
            yield name, value, {name: value}


def _mistake_in(name: str, value: Any, alone: Any, vocabulary: Vocabulary | None) -> str:
    """What is wrong with one setting, in the terms of a TOML file. Empty if nothing is."""
    try:
        settings = msgspec.convert(alone, Settings)
        if vocabulary:
            selection_options.parse(settings.option_words(), vocabulary)
        return ""
    except (msgspec.ValidationError, ValueError) as error:
        message = str(error).partition(" - at `$")[0]
    if "unknown field" in message:
        unknown = message.split("`")[1]
        named = "" if name.endswith(unknown) else f" {unknown}"
        return f"unknown setting{named}{_whereabouts(unknown, name)}"
    if "matching regex" in message:
        return "has a NUL character; remove it"
    if "`array`" in message and isinstance(value, str):
        return f"{message}; write a list, as in [{quoted(value)}]"
    return "expected a table" if message.startswith("Expected `object`") else message


def _whereabouts(unknown: str, name: str) -> str:
    """A hint for a setting that its table does not have. `name` starts with that table's."""
    shape = Resolution if "[" in name else _TABLES.get(name.rpartition(".")[0], Settings)
    if unknown in Check.__struct_encode_fields__:
        return "; it belongs under [check]"
    if unknown in Settings.__struct_encode_fields__:
        return "; it belongs above the first [table]"
    known = shape.__struct_encode_fields__
    return did_you_mean(unknown, known) or f"; the settings here are {', '.join(known)}"
