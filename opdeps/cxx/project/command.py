"""How one source file is to be parsed."""

from collections.abc import Iterable

import msgspec

SEARCH_ORDER = ("-iquote", "-I", "-isystem", "-idirafter")


def is_c_source(source: str, options: Iterable[str]) -> bool:
    return source.endswith((".c", ".m")) and not {"-xc++", "-xobjective-c++"}.intersection(options)


class Command(msgspec.Struct, frozen=True):
    """The flags for one parse of one file, with every path absolute.

    `folders` pairs a flag from SEARCH_ORDER with a folder. `toolchain` holds the standard library's
    folders, and is empty when a sysroot supplies them. `extractor` is the module whose `extract`
    function turns a `ParsedUnit` into facts.
    """

    source: str
    target: str
    extractor: str
    options: tuple[str, ...] = ()
    folders: tuple[tuple[str, str], ...] = ()
    forced: tuple[str, ...] = ()
    toolchain: tuple[str, ...] = ()
    is_built: bool = False  # The flags are a build's own, so they are enough for its compiler.
    hides_symbols: bool = False  # The build has -fvisibility=hidden.
    platform: str = ""  # As in `platforms`. Only the units of one target and platform are linked.

    @property
    def is_c(self) -> bool:
        return is_c_source(self.source, self.options)

    def search_path(self) -> list[tuple[str, str]]:
        """The folders in the order in which clang searches them."""
        folders = [*self.folders, *(("-isystem", folder) for folder in self.toolchain)]
        return sorted(folders, key=lambda entry: SEARCH_ORDER.index(entry[0]))

    def arguments(self) -> list[str]:
        """The command line for libclang, without the source."""
        folders = [part for entry in self.search_path() for part in entry]
        # Clang's driver would take the build's own HEADER.pch instead, which libclang cannot read.
        forced = [w for header in self.forced for w in ("-Xclang", "-include", "-Xclang", header)]
        return [*self.options, *folders, *forced]

    def with_folder(self, folder: str) -> "Command":
        """Add a folder behind all others, so that it can supply a header but hide none."""
        return msgspec.structs.replace(self, folders=(*self.folders, ("-idirafter", folder)))
