"""Compiling against the headers of the installed executorch wheel."""

import subprocess

from harness import TESTS

from opdeps.runtimes.executorch import installation

HEADERS = installation.installed()
PACKAGE = HEADERS.root.parent.parent
PROGRAMS = TESTS / "runtimes/executorch/programs"
COMPILER = [
    "g++",
    "-std=c++17",
    "-DC10_USING_CUSTOM_GENERATED_MACROS",
    *(f"-isystem{folder}" for folder in HEADERS.folders),
]
DTYPES = ("Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double", "Bool", "BFloat16")


def allowed_by(headers, tags, folder):
    """Compile each header, and ask it about every tag and dtype. Return a set of pairs for each."""
    source = "#include <cstdio>\n#include <executorch/runtime/core/exec_aten/exec_aten.h>\n"
    source += "#include <executorch/runtime/platform/assert.h>\n"
    asks = ""
    for number, header in enumerate(headers):
        text = header.read_text().replace("#pragma once", "")
        source += f"namespace header{number} {{\n{text}\n}}\n"
        asks += (
            f"if (header{number}::should_include_kernel_dtype(tag, types[i])) "
            f'printf("{number} %s %s\\n", tag, names[i]);\n'
        )
    types = ", ".join(f"executorch::aten::ScalarType::{name}" for name in DTYPES)
    names, all_tags = (", ".join(f'"{word}"' for word in words) for words in (DTYPES, tags))
    source += f"""
    int main() {{
      executorch::aten::ScalarType types[] = {{{types}}};
      const char* names[] = {{{names}}};
      for (const char* tag : {{{all_tags}}})
        for (int i = 0; i < {len(DTYPES)}; ++i) {{ {asks} }}
    }}"""
    (folder / "ask.cpp").write_text(source)
    subprocess.run([*COMPILER, "-Wall", "-Werror", "ask.cpp", "-o", "ask"], cwd=folder, check=True)
    allowed = [set() for _ in headers]
    for line in subprocess.check_output([folder / "ask"], text=True).splitlines():
        number, tag, dtype = line.split()
        allowed[int(number)].add((tag, dtype))
    return allowed
