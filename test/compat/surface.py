"""Describes what scripts can use of opdeps: its names, their signatures, and its flags.

To record a release, run this with that release installed, and save what it prints in released/.
"""

import ast
import enum
import importlib
import inspect
import json
from pathlib import Path

import click

import opdeps


def parameters(value):
    """Written as in a `def`, with `=` after one that has a default. None if it takes no call."""
    is_enum = isinstance(value, enum.EnumType)
    if not (inspect.isroutine(value) or inspect.isclass(value)) or is_enum:
        return None
    try:
        listed = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": "*,"}
    return " ".join(
        marks.get(each.kind.name, "") + each.name + ("" if each.default is each.empty else "=")
        for each in listed
    )


def flags(command):
    return sorted(flag for each in command.params for flag in each.opts)


def _names_in(file):
    """The public names that a module defines, and those that it imports from opdeps."""
    defined, imported = [], []
    for node in ast.parse(file.read_text()).body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("opdeps"):
            imported += [alias.asname or alias.name for alias in node.names]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            defined += [name.id for name in names if isinstance(name.ctx, ast.Store)]
    return defined, imported


def _describe(module, file):
    defined, imported = _names_in(file)
    described = dict.fromkeys(imported)
    for name in (name for name in defined if hasattr(module, name)):
        value = getattr(module, name)
        described[name] = flags(value) if isinstance(value, click.Command) else parameters(value)
        for member in vars(value) if inspect.isclass(value) else ():
            described[f"{name}.{member}"] = parameters(getattr(value, member, None))
    return {name: each for name, each in described.items() if "._" not in f".{name}"}


def describe_package():
    top, modules = Path(opdeps.__file__).parent.parent, {}
    for file in sorted(top.glob("opdeps/**/*.py")):
        name = ".".join(file.relative_to(top).with_suffix("").parts).removesuffix(".__init__")
        if "._" not in name:
            modules[name] = _describe(importlib.import_module(name), file)
    return modules


if __name__ == "__main__":
    rows = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in describe_package().items())
    print("{\n" + ",\n".join(rows) + "\n}")
