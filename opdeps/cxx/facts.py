"""What every extractor's facts are made of: keys, places, kinds of reference, and failures."""

import enum
import hashlib

import msgspec

MANGLED_PREFIXES = ("_Z", "__Z")  # Of the symbol of a C++ name. The second is Apple's.
_LINE_BITS = 22


def digest(text: str, bits: int = 62) -> int:
    """A number for `text` that is the same in every process, unlike `hash`."""
    raw = hashlib.blake2b(text.encode(errors="surrogateescape"), digest_size=8).digest()
    return int.from_bytes(raw) >> (64 - bits)


def field_key(name: str) -> int:
    """The key of the symbol for the field that the IR calls `name`."""
    return digest(f"field {name}")


# Note [Places]
# A large program has millions of references, so each keeps its location in one integer: a digest
# of the file's name above the line number. `Declarations.files` maps the digests back to names.
def file_id(name: str) -> int:
    return digest(name, 62 - _LINE_BITS)


def place(file: int, line: int) -> int:
    """Pack a `file_id` and a line into one integer. See Note [Places]."""
    return file << _LINE_BITS | min(line, (1 << _LINE_BITS) - 1)


def split_place(packed: int) -> tuple[int, int]:
    """Return the file id and the line."""
    return packed >> _LINE_BITS, packed & ((1 << _LINE_BITS) - 1)


class Use(enum.IntEnum):
    """How one symbol refers to another."""

    CALL = 0
    VIRTUAL = 1
    ADDRESS = 2  # The target may be called later, by anyone, with any arguments.
    READ = 3  # Of a global variable or a field.
    VIRTUAL_ADDRESS = 4  # A pointer to a virtual method, through which any override may be called.
    OFFER = 5  # Of an INTERFACE, which counts only if the referrer turns out to be an entry point.


class Origin:
    """Whose headers a declaration is in. The project's own code has the origin 0."""

    TORCH = 1 << 7
    SYSTEM = 1 << 8  # The standard library, or another system header.


UNPARSED_PLATFORM = "unparsed-platform"  # A kind of `Failure`.


class Failure(msgspec.Struct, frozen=True):
    """Why a unit, or part of it, could not be read."""

    kind: str
    file: str
    line: int
    message: str
    header: str = ""  # For a missing header, the name between the quotes or brackets.


class UnitFacts(msgspec.Struct):
    """The result of parsing one translation unit, as it is cached.

    `details` is what the runtime's extractor returned, in MessagePack. `watched` names the
    project's files that were read, in the form of `Layout.portable`.
    """

    details: bytes = b""
    failures: list[Failure] = []
    watched: list[bytes] = []
