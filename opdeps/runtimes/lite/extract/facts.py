"""What the lite interpreter's extractor finds in one unit: symbols, and their references."""

import msgspec

from opdeps.cxx.facts import Origin
from opdeps.runtimes.lite.extract import ir

# The module that makes these facts. Only workers import it, since it loads libclang.
EXTRACTOR = "opdeps.runtimes.lite.extract.unit"


class Flag:
    """The bits of `Symbol.flags`."""

    DEFINED = 1 << 0
    OPERATOR = 1 << 1  # Calling it dispatches to the operator that `Symbol.name` names.
    DATA = 1 << 2  # A variable or field, not a function.
    EXPORTED = 1 << 3
    LOAD_TIME = 1 << 4  # Runs when the library is loaded.
    CALLS_POINTER = 1 << 5
    LAMBDA = 1 << 6
    TORCH = Origin.TORCH  # Declared in PyTorch's headers.
    SYSTEM = Origin.SYSTEM  # Declared in the standard library or another system header.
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
    ASSEMBLY_WORD = 1 << 30  # Assembly has its name, which need not be any symbol's.


class Symbol(msgspec.Struct, array_like=True, gc=False):
    """A function, variable or field. Equal keys mean the same entity, across units too.

    `guards` is keyed by the targets, and the places in the body, that are only reached under
    conditions. It lists each way to reach one, as a mask of those conditions and a place.
    `model_file` is the content of an array that starts as a model does. For `parameter_kinds`,
    see `conditions.arguments`.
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


class CallFacts(msgspec.Struct):
    """The symbols of one unit. For `files`, see Note [Places]."""

    symbols: list[Symbol] = []
    files: dict[int, str] = {}
    hides_symbols: bool = False  # Its build has -fvisibility=hidden. This is not cached.
