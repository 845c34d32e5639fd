"""The errors that name a file which cannot be measured, and say what to do instead."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

from opdeps.binary.image import OnlyDebugData, Unreadable
from opdeps.support.errors import OpdepsError

EXPECTED = (
    "an ELF or Mach-O library or executable, a static archive, an APK, AAR, AAB or .apks, or "
    "an .ipa, .app, .framework or .xcframework"
)
LINK_IT = "measure the library or app that is linked from it"


def only_debug_data(name: object) -> OpdepsError:
    return OpdepsError(
        f"{name} has only the symbols and debug data of a binary; measure the binary or package "
        "that ships, and give this with --symbols"
    )


def bitcode(name: object) -> OpdepsError:
    return OpdepsError(f"{name} is LLVM bitcode, which has no size yet; {LINK_IT}")


def not_a_binary(name: object, head: bytes, expected: str = EXPECTED) -> OpdepsError:
    """The error for a file of no known format, whose first eight bytes are `head`."""
    if head == b"version ":
        return OpdepsError(f"{name} is a Git LFS pointer, not the file itself; run `git lfs pull`")
    return OpdepsError(f"{name} is {'not a binary' if head else 'empty'}; expected {expected}")


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Report a damaged binary as an OpdepsError that names it.

    A damaged table shows as an index or a length that makes no sense.
    """
    try:
        yield
    except OnlyDebugData as error:
        raise only_debug_data(name) from error
    except (Unreadable, ValueError, IndexError, OverflowError, struct.error) as error:
        reason = error if isinstance(error, Unreadable) else "its tables contradict each other"
        raise OpdepsError(
            f"{name} is not an intact binary: {reason}; copy or build it again"
        ) from error
