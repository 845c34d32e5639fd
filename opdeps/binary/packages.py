"""Finds the binaries in a package: Android's native libraries, or the code in Apple's bundles.

In a bundle, every file that starts as Mach-O or an archive does is code, wherever it lies: the
executable, embedded frameworks, extensions. An .ipa is a zip file with a bundle in it.
"""

import os
import plistlib
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple, TypeVar

import msgspec

from opdeps.binary import magic, refusals, trees
from opdeps.binary.trees import Tree
from opdeps.support.errors import OpdepsError

MAX_LIBRARIES = 2000
MAX_PLIST_BYTES = 1 << 20
# A bundle has a folder for each module, and a set of APKs one for each APK. Assets may have a `lib`
# folder too, so anywhere but at the top only the name of a real ABI counts.
_ABI = r"arm64-v8a|armeabi(?:-v7a)?|x86(?:_64)?|riscv64|mips(?:64)?"
_ANDROID_LIBRARY = re.compile(
    rf"(?:(?:lib|jni)/([\w-]+)|(?:.+\.apk/)?(?:\w+/)?(?:lib|jni)/({_ABI}))/([^/]+\.so)"
)
_PREFAB_LIBRARY = re.compile(r"prefab/modules/[^/]+/libs/android\.([\w-]+)/([^/]+\.(?:so|a))")
_TABLE_OF_APKS = "toc.pb"
_BUNDLE_END = re.compile(r"\.(app|appex|framework|xcframework)/")
_DEBUG_FILE = re.compile(r"\.dSYM/|\.(?:dbg|debug|sym)$")
_VERSION = re.compile(r"(?<=\.framework/)Versions/(?!Current/)[^/]+/")
# Where a bundle has its Info.plist, and where its executable is then: on iOS, and on macOS.
_LAYOUTS = {"Info.plist": "", "Contents/Info.plist": "Contents/MacOS/", "Resources/Info.plist": ""}
_SCRIPT = b"#!"
_DEEPEST_NESTING = 4  # Of frameworks in frameworks.
_Info = TypeVar("_Info")


class Member(NamedTuple):
    """A binary in a package. Its ABI is `abi`, or else its architecture and its platform.

    An app `is_final`. A framework or a prefab module is not: the app's build strips it.
    """

    name: str
    is_final: bool
    abi: str = ""
    platform: str = ""
    variant: str = ""

    def abi_for(self, arch: str) -> str:
        return self.abi or "-".join(filter(None, (self.platform, arch, self.variant)))


class _BundleInfo(msgspec.Struct):
    """What is needed from the Info.plist of an app or a framework."""

    executable: str = msgspec.field(default="", name="CFBundleExecutable")


class _Slice(msgspec.Struct, rename="pascal"):
    """One platform's library in an .xcframework, as its Info.plist lists it."""

    library_identifier: str
    library_path: str
    supported_platform: str
    supported_platform_variant: str = ""


class _XcframeworkInfo(msgspec.Struct, rename="pascal"):
    """What is needed from the Info.plist of an .xcframework."""

    available_libraries: list[_Slice]


def with_inner_apks(tree: Tree) -> Tree:
    """A set of APKs, as bundletool writes it, with the libraries of each. Others are unchanged."""
    apks = [name for name in tree.files if name.endswith(".apk") and _TABLE_OF_APKS in tree.files]
    tree.require_room_for(apks)
    inner = {
        f"{apk}/{name}": file
        for apk in apks
        for name, file in trees.zipped_in(tree.files[apk]).items()
        if name.endswith(".so")
    }
    return tree._replace(files=tree.files | inner)


def _android_members(tree: Tree) -> list[Member]:
    """A phone gets one copy of a library, though a set of APKs or a prefab AAR has several."""
    found, seen = [], set()
    for match in filter(None, map(_ANDROID_LIBRARY.fullmatch, tree.files)):
        abi, name = match[1] or match[2], match[3]
        if ".apk/" not in match[0] or (abi, name) not in seen:
            found.append(Member(match[0], True, abi))
        seen.add((abi, name))
    prefab = filter(None, map(_PREFAB_LIBRARY.fullmatch, tree.files))
    return found + [Member(each[0], False, each[1]) for each in prefab if each.groups() not in seen]


def members(tree: Tree) -> list[Member]:
    """The binaries in a package, by name. There is at least one, and room to read them all."""
    bundles = _Bundles(tree)
    found = [] if bundles.is_one else _android_members(tree)
    if not (found := found or sorted(bundles.members())):
        if any(_DEBUG_FILE.search(f"{tree.path.name}/{name}") for name in tree.files):
            raise refusals.only_debug_data(tree.path)
        raise OpdepsError(
            f"{tree.path} has no native library under lib/ABI or jni/ABI, and no app or framework "
            f"with code in it; expected {refusals.EXPECTED}"
        )
    _require_few(tree, len(found), "libraries")
    tree.require_room_for(member.name for member in found)
    return found


def _require_few(tree: Tree, count: int, what: str) -> None:
    if count > MAX_LIBRARIES:
        raise OpdepsError(
            f"{tree.path} has {count:,} {what}, and the limit is {MAX_LIBRARIES:,}; unpack it, and "
            "measure them one by one"
        )


class _Bundles:
    """The bundles in a tree. Paths here start with the tree's own name, if it `is_one` itself."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        top = os.path.basename(os.path.abspath(tree.path)).removesuffix(".zip") + "/"
        # A zip file may have a bundle's contents, or more often the bundle as a folder.
        has_contents = any(name in _LAYOUTS or name.startswith("Versions/") for name in tree.files)
        self.is_one = bool(_BUNDLE_END.search(top)) and (tree.zip_bytes is None or has_contents)
        self._top = top if self.is_one else ""
        paths = [self._top + name for name in tree.files if ".dSYM/" not in name]
        # A framework's links to its version may be there as copies, or as a zip file's members.
        copies = {
            path[: version.start()] + link + path[version.end() :]
            for path in paths
            for version in islice(_VERSION.finditer(path), _DEEPEST_NESTING)
            for link in ("", "Versions/Current/")
        }
        self._paths = [path for path in paths if path not in copies]

    def _name(self, path: str) -> str:
        return path.removeprefix(self._top)

    def members(self) -> Iterator[Member]:
        outermost: dict[str, list[str]] = {}
        for path in self._paths:
            if end := _BUNDLE_END.search(path):
                outermost.setdefault(path[: end.end()], []).append(path)
        _require_few(self._tree, len(set(map(_innermost_bundle, self._paths)) - {""}), "bundles")
        for bundle, paths in outermost.items():
            if bundle.endswith(".xcframework/"):
                yield from self._slices(bundle, paths)
            else:
                is_final = not bundle.endswith(".framework/")
                yield from (Member(name, is_final) for name in self._code(bundle, paths))

    def _slices(self, bundle: str, paths: list[str]) -> Iterator[Member]:
        info = self._plist(f"{bundle}Info.plist", _XcframeworkInfo)
        _require_few(self._tree, len(info.available_libraries), "slices")
        folders: dict[str, list[str]] = {}
        for path in paths:
            folders.setdefault(path[len(bundle) :].partition("/")[0], []).append(path)
        for each in info.available_libraries:
            library = f"{bundle}{each.library_identifier}/{each.library_path}/"
            files = folders.pop(each.library_identifier, [])
            platform = each.supported_platform, each.supported_platform_variant
            for name in self._code(library, [p for p in files if f"{p}/".startswith(library)]):
                yield Member(name, False, "", *platform)

    def _code(self, bundle: str, paths: list[str]) -> list[str]:
        """The binaries among a bundle's `paths`.

        What should be one counts whatever it starts with, so that a damaged one is not passed over.
        """
        executables = self._executables(paths) | {bundle.removesuffix("/")}
        names = []
        for path in paths:
            head = self._tree.files[self._name(path)].head()
            is_code = head[:4] in magic.MACHO or head == magic.ARCHIVE or magic.is_universal(head)
            if is_code or (path in executables and not head.startswith(_SCRIPT)):
                names.append(self._name(path))
        own = [path for path in paths if not _BUNDLE_END.search(path, len(bundle))]
        if executables.isdisjoint(own) and set(names).isdisjoint(map(self._name, own)):
            name = self._name(bundle).removesuffix("/")
            raise OpdepsError(
                f"{self._tree.describe(name) if name else self._tree.path} lacks its binary; build "
                "or copy it again, with its symbolic links"
            )
        return names

    def _executables(self, paths: list[str]) -> set[str]:
        """The path of each bundle's executable, by its Info.plist or else by its name."""
        executables, present = set(), set(paths)
        for folder in set(map(_innermost_bundle, paths)) - {""}:
            stem = PurePosixPath(_VERSION.sub("", folder)).stem
            executables.add(folder + stem)
            for plist, place in _LAYOUTS.items():
                if folder + plist in present:
                    info = self._plist(folder + plist, _BundleInfo)
                    executables.add(folder + place + (info.executable or stem))
        return executables

    def _plist(self, path: str, shape: type[_Info]) -> _Info:
        file, name = self._tree.files.get(self._name(path)), self._tree.describe(self._name(path))
        if not file:
            raise OpdepsError(f"there is no {name}; build or copy it again")
        if file.size > MAX_PLIST_BYTES:
            raise OpdepsError(
                f"{name} has {file.size:,} bytes, and the limit is {MAX_PLIST_BYTES:,}; measure "
                "the binary beside it by itself"
            )
        data = file.read()[:]
        try:
            return msgspec.convert(plistlib.loads(data), shape)
        except Exception as error:  # plistlib lets errors of nearly every type through.
            raise OpdepsError(
                f"{name} is not an intact property list ({error!s:.200}); build or copy it again"
            ) from error


def _innermost_bundle(path: str) -> str:
    """The folder of the bundle that a file is in, or of its version if it has versions."""
    end = max((match.end() for match in _BUNDLE_END.finditer(path)), default=0)
    return path[: version.end() if (version := _VERSION.match(path, end)) else end]
