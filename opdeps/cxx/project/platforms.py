"""Android and iOS: how a target names them, and how sources test for them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from opdeps.cxx.project import toolchain
from opdeps.cxx.project.includes import content_of
from opdeps.support.errors import OpdepsError, did_you_mean

ANDROID, APPLE = "Android", "iOS"
OPTIONS = {ANDROID: "android", APPLE: "ios"}  # The --target for each.
ANDROID_TRIPLES = {
    "arm64-v8a": "aarch64-linux-android",
    "armeabi-v7a": "armv7a-linux-androideabi",
    "x86_64": "x86_64-linux-android",
    "x86": "i686-linux-android",
}
_TRIPLES = {
    **{abi: triple for abi, triple in ANDROID_TRIPLES.items() if abi not in toolchain.TARGETS},
    "android": ANDROID_TRIPLES["arm64-v8a"],
    **dict.fromkeys(("ios", "ios-arm64", "iphoneos"), "arm64-apple-ios"),
    **dict.fromkeys(
        ("ios-simulator", "ios-arm64-simulator", "iphonesimulator"), "arm64-apple-ios-simulator"
    ),
    "ios-x86_64-simulator": "x86_64-apple-ios-simulator",
}
_MACROS = {
    ANDROID: r"(?:__)?ANDROID(?:__|_API__|_MIN_SDK_VERSION__|_NDK__)?|__BIONIC__|C10_ANDROID",
    APPLE: r"__APPLE(?:_CC)?__|__MACH__|TARGET_OS_\w+|TARGET_IPHONE_SIMULATOR|__IPHONE_\w+|C10_IOS",
}
# An #if up to any comment, with its continued lines. A file may start with a byte-order mark.
_CONDITION = r"^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*(?:el)?if(?:\\\r?\n|[^\n/]|/(?![/*]))*?"
_TESTS = {
    platform: re.compile(rf"{_CONDITION}\b(?:{macros})\b".encode(), re.MULTILINE)
    for platform, macros in _MACROS.items()
}


class Target(NamedTuple):
    """What --target stands for. `triple` is None if it names no platform."""

    architecture: str
    triple: str | None = None


def parse_targets(names: Iterable[str]) -> list[Target]:
    """What the values of --target stand for.

    `x86` is both our name and Android's, and is taken for Android's if any of the others is.
    """
    targets = list(map(_parse_target, names))
    if any(of_triple(target.triple) == ANDROID for target in targets):
        android = Target("x86", ANDROID_TRIPLES["x86"])
        targets = [android if target == Target("x86") else target for target in targets]
    return targets


def _parse_target(name: str) -> Target:
    triple = _TRIPLES.get(name.lower(), name)
    if architecture := toolchain.find_target(triple):
        return Target(architecture, triple if of_triple(triple) else None)
    names = [*toolchain.TARGETS, *OPTIONS.values(), "ios-simulator"]
    raise OpdepsError(
        f"unknown target {name!r}: use one of {', '.join(names)}, or an Android ABI"
        f"{did_you_mean(name, [*names, *_TRIPLES])}"
    )


def of_triple(triple: str | None) -> str:
    """The platform of a target triple: ANDROID, APPLE, or "" for any other.

    macOS counts as iOS, whose headers and ABI it shares.
    """
    return ANDROID if "-android" in (triple or "") else APPLE if "-apple-" in (triple or "") else ""


def triple_for(platform: str, architecture: str) -> str:
    if platform == ANDROID:
        triples = ANDROID_TRIPLES.values()
        return next(each for each in triples if toolchain.find_target(each) == architecture)
    return _TRIPLES["ios-x86_64-simulator" if architecture.startswith("x86") else "ios"]


def is_stated_by(options: Iterable[str]) -> bool:
    """Whether some -D or -U flag sets one of the platforms' macros by hand."""
    macro = re.compile(rf"-[DU](?:{'|'.join(_MACROS.values())})\b")
    return any(map(macro.match, options))


def tests_in(files: Iterable[str]) -> dict[str, tuple[str, int]]:
    """For each platform that an #if in the files tests for, the first such file and line."""
    found: dict[str, tuple[str, int]] = {}
    for file in sorted(files):
        content = content_of(file)
        for platform, test in _TESTS.items():
            if platform not in found and (match := test.search(content)):
                found[platform] = file, content.count(b"\n", 0, match.start()) + 1
    return dict(sorted(found.items()))
