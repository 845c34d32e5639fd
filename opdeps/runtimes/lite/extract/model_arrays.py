"""Finds a model that the sources hold as an array of bytes, as `xxd -i` writes one."""

import codecs
import re

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.kinds import T

_MODEL_START = re.compile(rb"PK\x03\x04|(?s:.{4})PTMF")
# How clang prints the value of a variable, whatever the source looked like.
_STRING = re.compile(r'[^"{]*"(.*)"[^"]*', re.DOTALL)
_BYTE = re.compile(r"(-?\d+)[a-zA-Z0-9]*|'((?:\\.|[^'\\])+)'")
_CAST = re.compile(r"\([a-z][\w: ]*\)|static_cast<[\w: ]+>|std::byte")
_PUNCTUATION = re.compile(r"[\s,{}()]*")


def content(variable: Cursor) -> bytes:
    """The bytes of the model that a variable is initialised with, or none."""
    type_ = clang.type_of(variable)
    if type_.kind in T.ARRAYS:
        held = [clang.element_type(type_)]
    else:
        held = (
            clang.template_arguments(type_)[:1]
            if type_.kind == T.RECORD
            else [clang.pointee(type_)]
        )
    if not any(map(_is_byte, held)):
        return b""
    data = _bytes_of(clang.pretty_printed(variable, None).partition(" = ")[2] or _braced(variable))
    return data if _MODEL_START.match(data) else b""


def _is_byte(type_: clang.Type) -> bool:
    return type_.kind in T.BYTES or clang.type_spelling(type_).endswith("std::byte")


def _braced(variable: Cursor) -> str:
    """The value in `name{1, 2}`."""
    return "".join(clang.pretty_printed(variable, None).partition("{")[1:])


def _bytes_of(value: str) -> bytes:
    if string := _STRING.fullmatch(value):
        return _unescaped(string[1].replace('""', "") if "\\x" in string[1] else string[1])
    value = _CAST.sub("", value.partition(" __attribute__")[0])
    if not _PUNCTUATION.fullmatch(_BYTE.sub("", value)):
        return b""
    items = _BYTE.findall(value)
    return bytes(int(number) % 256 if number else _unescaped(char)[0] for number, char in items)


def _unescaped(text: str) -> bytes:
    return codecs.escape_decode(text.encode())[0]
