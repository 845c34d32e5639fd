"""The archives that torch.export.save writes."""

import json
import re
from pathlib import Path
from typing import Any

from opdeps.roots.archive import Archive
from opdeps.roots.inputs import Input, Kind, Malformed

_PROGRAM = re.compile(r"models/[^/]+\.json|serialized_exported_program\.json")
_TARGET = re.compile(r"torch\.ops\.(\w+)\.(\w+)(?:\.(\w+))?")
_NEWEST_SCHEMA = 8


def programs(archive: Archive) -> list[str]:
    return [name for name in archive.names() if _PROGRAM.fullmatch(name)]


def read(path: Path, archive: Archive) -> Input:
    model = Input(path, Kind.EXPORTED)
    for name in programs(archive):
        try:
            program = json.loads(archive.read(name))
            schema = program["schema_version"]
            schema = schema["major"] if isinstance(schema, dict) else schema
            if schema > _NEWEST_SCHEMA:
                raise Malformed(f"it has schema {schema}, and opdeps reads up to {_NEWEST_SCHEMA}")
            _add_graph(model, program["graph_module"]["graph"])
            if release := re.match(r"\d+\.\d+\.\d+", program.get("torch_version", "")):
                model.torch_version = release[0]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise Malformed(f"its {name} is not an exported program ({error!r})") from error
    return model


def _add_graph(model: Input, graph: Any) -> None:
    for node in graph["nodes"]:
        _add_target(model, node["target"])
        for argument in (item["arg"] for item in node["inputs"]):
            if branch := argument.get("as_graph"):
                _add_graph(model, branch["graph"])
            elif operator := argument.get("as_operator"):  # As auto_functionalized takes.
                _add_target(model, operator)
            elif custom := argument.get("as_custom_obj"):
                model.add_classes(custom["class_fqn"])


def _add_target(model: Input, target: str) -> None:
    """Control flow and Python's arithmetic on sizes are no operators."""
    match = _TARGET.fullmatch(target)
    if match and match[1] != "higher_order":
        model.add(f"{match[1]}::{match[2]}", "" if match[3] in (None, "default") else match[3])
