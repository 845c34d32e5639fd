"""Dtypes, as users write them and as PyTorch's build does."""

from collections.abc import Container

from opdeps.support.errors import did_you_mean

# ScalarType's names in the order of its values, each with its names in Python.
_NAMES = {
    "Byte": "uint8",
    "Char": "int8",
    "Short": "int16 short",
    "Int": "int32 int",
    "Long": "int64 long",
    "Half": "float16 half",
    "Float": "float32 float",
    "Double": "float64 double",
    "ComplexHalf": "complex32 chalf",
    "ComplexFloat": "complex64 cfloat",
    "ComplexDouble": "complex128 cdouble",
    "Bool": "bool",
    "QInt8": "qint8",
    "QUInt8": "quint8",
    "QInt32": "qint32",
    "BFloat16": "bfloat16",
    "QUInt4x2": "quint4x2",
    "QUInt2x4": "quint2x4",
    **{name: name.lower() for name in ("Bits1x8", "Bits2x4", "Bits4x2", "Bits8", "Bits16")},
    **{f"Float8_{form}": f"float8_{form}" for form in ("e5m2", "e4m3fn", "e5m2fnuz", "e4m3fnuz")},
    **{f"UInt{bits}": f"uint{bits}" for bits in (16, 32, 64)},
}
ALL = tuple(_NAMES)
ANY_TAG = "*"  # Stands for every tag, where a dtype switch has none that is a constant.
_BY_WORD = {word: name for name, words in _NAMES.items() for word in (*words.split(), name.lower())}

# Whatever the model's dtypes, kernels make these for themselves: a Python number is wrapped as a
# Double or a Long, indices are Long or Int, and masks are Bool.
INTERNAL = ("Int", "Long", "Double", "Bool")
# And these, once a condition is on.
FOR_CONDITION = {
    "quantized": ("Byte", "Char", "Float", "QInt8", "QUInt8", "QInt32", "QUInt4x2", "QUInt2x4"),
    "complex": ("Float", "ComplexFloat", "ComplexDouble"),
}


def parse(word: str) -> str:
    """ScalarType's name for `float32`, `torch.float` or `Float`."""
    if name := _BY_WORD.get(word.strip().lower().removeprefix("torch.")):
        return name
    hint = did_you_mean(word, map(written, ALL)) or "; write them as in float32,uint8"
    raise ValueError(f"{word!r} is not a dtype{hint}")


def in_order(names: Container[str]) -> tuple[str, ...]:
    """Those of the names that are ScalarType's, in the order of its values."""
    return tuple(name for name in ALL if name in names)


def written(name: str) -> str:
    """Python's name for a ScalarType, such as `float32` for `Float`."""
    return _NAMES[name].split()[0] if name in _NAMES else f"dtype {name}"


def name_of(number: int) -> str:
    """ScalarType's name for one of its values."""
    return ALL[number] if 0 <= number < len(ALL) else str(number)


def condition_of(name: str) -> str | None:
    return "complex" if name.startswith("Complex") else "quantized" if name[0] == "Q" else None


# Note [Made dtypes]
# Code that makes a tensor of some dtype is recorded as code that turns a condition on is, under a
# name such as "dtype Half". UNKNOWN stands for a dtype that is only known at run time.
_MADE = "dtype "
UNKNOWN = "?"


def making(name: str) -> list[str]:
    """What it turns on to make a tensor of this dtype. See Note [Made dtypes]."""
    turned_on = ["complex", "quantized"] if name == UNKNOWN else [condition_of(name)]
    return [_MADE + name, *filter(None, turned_on)]


def made(turned_on: str) -> str | None:
    """The dtype that a name from `making` stands for, if it is no condition."""
    return turned_on.removeprefix(_MADE) if turned_on.startswith(_MADE) else None


OF_CXX_TYPE = {
    "unsigned char": "Byte",
    "signed char": "Char",
    "short": "Short",
    "unsigned short": "UInt16",
    "float": "Float",
    "c10::complex<c10::Half>": "ComplexHalf",
    "c10::complex<float>": "ComplexFloat",
    "c10::complex<double>": "ComplexDouble",
    **{f"c10::{name.lower()}": name for name in ALL if name.startswith(("Q", "Bits"))},
    **{f"c10::{name}": name for name in ALL if name.startswith(("Half", "BFloat16", "Float8"))},
}
