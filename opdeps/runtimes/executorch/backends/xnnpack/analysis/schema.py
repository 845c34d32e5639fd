"""Reads the delegate's schema, and writes a header that declares what flatc would generate."""

import re
from pathlib import Path
from typing import NamedTuple

from opdeps.runtimes.executorch.backends.xnnpack.analysis.conditionals import code_of

_SCALARS = {"uint": "uint32_t", "int": "int32_t", "uint64": "uint64_t", "ubyte": "uint8_t"}
_SCALARS |= {"ushort": "uint16_t", "float": "float", "bool": "bool", "ulong": "uint64_t"}
_PRELUDE = """\
#pragma once
#include <cassert>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
namespace flatbuffers {
template <typename T, typename Size = uint32_t> class Vector {
 public:
  Size size() const; T Get(Size) const; T operator[](Size) const;
  const T* data() const; const T* begin() const; const T* end() const;
};
struct String { std::string str() const; const char* c_str() const; };
struct Verifier {
  Verifier(const uint8_t*, size_t);
  template <typename T> bool VerifyBuffer(const char*);
};
bool IsFieldPresent(const void*, int);
const char* GetBufferIdentifier(const void*);
}
namespace fb_xnnpack {
"""


class Schema(NamedTuple):
    """An enum has its names in order, a union its tags' tables, and a table its fields' types."""

    enums: dict[str, list[str]]
    unions: dict[str, dict[str, str]]
    tables: dict[str, dict[str, str]]


def read(file: Path) -> Schema:
    schema = Schema({}, {}, {})
    pattern = r"\b(enum|union|table)\s+(\w+)[^{]*\{([^}]*)\}"
    for kind, name, body in re.findall(pattern, code_of(file)):
        if kind == "enum":
            schema.enums[name] = re.findall(r"[A-Za-z_]\w*", body)
        elif kind == "union":
            members = re.findall(r"(\w+)(?:\s*:\s*(\w+))?", body)
            schema.unions[name] = {tag: table or tag for tag, table in members}
        else:
            schema.tables[name] = dict(re.findall(r"(\w+)\s*:\s*(\[?\w+\]?)[^;]*;", body))
    return schema


def header(schema: Schema) -> str:
    enums = schema.enums | {name: ["NONE", *tags] for name, tags in schema.unions.items()}
    lines = [_PRELUDE, *(f"struct {name};" for name in schema.tables)]
    for name, members in enums.items():
        lines += [f"enum class {name} {{ {', '.join(members)} }};"]
        lines += [f"const char* EnumName{name}({name});"]
    for name, fields in schema.tables.items():
        lines += [f"struct {name} {{ enum {{ {', '.join(f'VT_{f.upper()}' for f in fields)} }};"]
        for field, type_ in fields.items():
            if type_ not in schema.unions:
                lines += [f"{_cxx_type(type_, schema)} {field}() const;"]
                continue
            lines += [f"{type_} {field}_type() const;"]
            lines += [
                f"const {t}* {field}_as_{tag}() const;" for tag, t in schema.unions[type_].items()
            ]
        lines += ["};", f"const {name}* Get{name}(const void*);"]
    return "\n".join([*lines, "}", ""])


def _cxx_type(type_: str, schema: Schema) -> str:
    if type_.startswith("["):
        return f"const flatbuffers::Vector<{_cxx_type(type_[1:-1], schema)}>*"
    if type_ == "string":
        return "const flatbuffers::String*"
    return f"const {type_}*" if type_ in schema.tables else _SCALARS.get(type_, type_)
