"""What one translation unit tells us, as plain data that can be cached and linked."""

import enum
import hashlib

import msgspec

from opdeps.cxx import ir

_LINE_BITS = 22


def digest(text: str, bits: int = 62) -> int:
    """A stable number for `text`."""
    raw = hashlib.blake2b(text.encode(errors="surrogateescape"), digest_size=8).digest()
    return int.from_bytes(raw) >> (64 - bits)


def field_key(name: str) -> int:
    """The key of the symbol for the field that the IR calls `name`."""
    return digest(f"field {name}")


# Note [Places]
# A large program has millions of references, so each keeps its location in one integer: a digest
# of the file's name above the line number. `UnitFacts.files` maps the digests back to names.
def file_id(name: str) -> int:
    return digest(name, 62 - _LINE_BITS)


def place(file: int, line: int) -> int:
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


class Flag:
    """The bits of `Symbol.flags`."""

    DEFINED = 1 << 0
    OPERATOR = 1 << 1  # Calling it dispatches to the operator that `Symbol.name` names.
    DATA = 1 << 2  # A variable or field, not a function.
    EXPORTED = 1 << 3
    LOAD_TIME = 1 << 4  # Runs when the library is loaded.
    CALLS_POINTER = 1 << 5
    LAMBDA = 1 << 6
    TORCH = 1 << 7  # Declared in PyTorch's headers.
    SYSTEM = 1 << 8  # Declared in the standard library or another system header.
    FOREIGN = 1 << 9  # Declared only, by what looks like a library that has no use for PyTorch.
    MUTABLE = 1 << 10  # Data that is not const.
    SHARED = 1 << 11  # Inline or instantiated, so many units may hold the same definition.
    CONSTRUCTOR = 1 << 12
    INTERNAL = 1 << 13  # No other unit can name it.
    HOLDS_CODE = 1 << 14  # A variable whose type can hold something callable.
    PURE = 1 << 15  # A pure virtual method.
    FIELD = 1 << 16
    PART = 1 << 17  # One field or element of the global that it refers to.
    VIRTUAL = 1 << 18
    INTERFACE = 1 << 19  # It refers to the methods that an export lets an app call.
    TAG = 1 << 20  # It stands for the AT_DISPATCH whose tag is `Symbol.name`.
    MAKER = 1 << 21  # It stands for code that turns on the condition `Symbol.name`.
    LINKABLE = 1 << 22  # Code outside the analysis can link to it, unless it is HIDDEN.
    HIDDEN = 1 << 23  # An attribute or the build's flags keep it inside its library.
    C_LINKAGE = 1 << 24
    HOLDS_NAMES = 1 << 25  # A variable whose type can hold a string or a dispatch key.
    RUN_BY_CONTAINERS = 1 << 26  # A default, copy or move constructor.
    UNEXPLAINED = 1 << 27  # The compiler says that it is used, and we found no reference to it.
    READS_FILE = 1 << 28  # A function that loads a model, and is given a file's name.
    FIXED = 1 << 29  # Const data, through which nothing can be written either.


class Symbol(msgspec.Struct, array_like=True, gc=False):
    """A function, variable or field. Equal keys mean the same entity, across units too.

    `guards` is keyed by the targets, and the places in the body, that are only reached under
    conditions. It lists each way to reach one, as a mask of those conditions and a place.
    `model_file` is the content of an array that starts as a model does. For `parameter_kinds`,
    see `model.arguments`.
    """

    key: int
    name: str
    place: int
    flags: int
    refs: list[tuple[int, int, int]] = []  # Target key, Use, place.
    overrides: list[int] = []
    body: ir.Body | None = None
    guards: dict[int, list[tuple[int, int]]] | None = None
    model_file: bytes = b""
    parameter_kinds: str = ""


UNPARSED_PLATFORM = "unparsed-platform"  # A kind of `Failure`.


class Failure(msgspec.Struct, frozen=True):
    """Why a unit, or part of it, could not be read."""

    kind: str
    file: str
    line: int
    message: str
    header: str = ""  # For a missing header, the name between the quotes or brackets.


class UnitFacts(msgspec.Struct):
    """All that was extracted from one translation unit. For `files`, see Note [Places].

    An extractor of a runtime's own puts its facts in `details`, in any form. `watched` names the
    project's files that were read, in the form of `Layout.portable`.
    """

    symbols: list[Symbol] = []
    files: dict[int, str] = {}
    failures: list[Failure] = []
    details: bytes = b""
    watched: list[bytes] = []
    hides_symbols: bool = False  # Its build has -fvisibility=hidden. This is not cached.
