"""Reads a delegate's schema, and writes a header that declares what flatc would generate."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opdeps.cxx.conditionals import code_of
from opdeps.support import atomic

_SCALARS = {"byte": "int8_t", "ubyte": "uint8_t", "short": "int16_t", "ushort": "uint16_t"}
_SCALARS |= {"int": "int32_t", "uint": "uint32_t", "long": "int64_t", "ulong": "uint64_t"}
_SCALARS |= {"uint64": "uint64_t"}
_PRELUDE = """\
#pragma once
#include <cassert>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
namespace flatbuffers {
template <typename T> struct Offset;
template <typename T> struct Item { using Type = T; };
template <typename T> struct Item<Offset<T>> { using Type = const T*; };
template <typename T, typename Size = uint32_t> class Vector {
  using Read = typename Item<T>::Type;
 public:
  Size size() const; Read Get(Size) const; Read operator[](Size) const;
  const Read* data() const; const Read* begin() const; const Read* end() const;
  const Read* cbegin() const; const Read* cend() const;
};
struct String : Vector<char> { std::string str() const; const char* c_str() const; };
struct Verifier {
  Verifier(const uint8_t*, size_t);
  template <typename T> bool VerifyBuffer(const char*);
};
bool IsFieldPresent(const void*, int);
const char* GetBufferIdentifier(const void*);
}
"""


class Schema(NamedTuple):
    """An enum has its members' numbers or nothing, a union its tags' tables, and a table its
    fields' types.
    """

    namespace: str
    enums: dict[str, dict[str, str]]
    unions: dict[str, dict[str, str]]
    tables: dict[str, dict[str, str]]


def read(file: Path) -> Schema:
    code = code_of(file)
    schema = Schema("".join(re.findall(r"\bnamespace\s+(\w+)", code)[:1]), {}, {}, {})
    for kind, name, body in re.findall(r"\b(enum|union|table)\s+(\w+)[^{]*\{([^}]*)\}", code):
        if kind == "enum":
            schema.enums[name] = dict(re.findall(r"([A-Za-z_]\w*)(?:\s*=\s*(-?\w+))?", body))
        elif kind == "union":
            members = re.findall(r"(\w+)(?:\s*:\s*(\w+))?", body)
            schema.unions[name] = {tag: table or tag for tag, table in members}
        else:
            schema.tables[name] = dict(re.findall(r"(\w+)\s*:\s*(\[?\w+\]?)[^;]*;", body))
    return schema


def folder_with_header(file: Path, included_as: str, cache_folder: Path) -> Path:
    """An include folder in the cache, with the header for a schema."""
    text = "\n".join(_header_lines(read(file))).encode()
    folder = cache_folder / "generated" / f"schema-{hashlib.sha256(text).hexdigest()[:16]}"
    if not (folder / included_as).is_file():
        atomic.write(folder / included_as, text)
    return folder


def _header_lines(schema: Schema) -> Iterator[str]:
    tags = {name: dict.fromkeys(["NONE", *each], "") for name, each in schema.unions.items()}
    yield from (_PRELUDE, f"namespace {schema.namespace} {{")
    yield from (f"struct {name};" for name in schema.tables)
    for name, members in (schema.enums | tags).items():
        listed = (
            f"{member} = {number}" if number else member for member, number in members.items()
        )
        yield f"enum class {name} {{ {', '.join(listed)} }};"
        yield f"const char* EnumName{name}({name});"
    for name, fields in schema.tables.items():
        yield f"struct {name} {{ enum {{ {', '.join(f'VT_{f.upper()}' for f in fields)} }};"
        for field, type_ in fields.items():
            if type_ in schema.unions:
                yield f"{type_} {field}_type() const;"
                members = schema.unions[type_]
                yield from (f"const {t}* {field}_as_{tag}() const;" for tag, t in members.items())
            else:
                yield f"{_cxx_type(type_, schema)} {field}() const;"
        yield f"}}; const {name}* Get{name}(const void*); const char* {name}Identifier();"
        yield f"bool {name}BufferHasIdentifier(const void*);"
        yield f"bool Verify{name}Buffer(flatbuffers::Verifier&);"
    yield "}\n"


def _cxx_type(type_: str, schema: Schema) -> str:
    if type_.startswith("["):
        item = type_[1:-1]
        stored = (
            f"flatbuffers::Offset<{item}>" if item in schema.tables else _cxx_type(item, schema)
        )
        return f"const flatbuffers::Vector<{stored}>*"
    if type_ == "string":
        return "const flatbuffers::String*"
    return f"const {type_}*" if type_ in schema.tables else _SCALARS.get(type_, type_)
