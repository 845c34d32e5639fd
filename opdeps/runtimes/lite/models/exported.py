"""The archives that torch.export.save writes."""

import json
import re
from pathlib import Path
from typing import Any

from opdeps.runtimes.lite.models.archive import Archive
from opdeps.runtimes.lite.models.model import (
    Container,
    TorchModel,
)
from opdeps.runtimes.model_names import Operators
from opdeps.support.errors import Malformed

_PROGRAM = re.compile(r"models/[^/]+\.json|serialized_exported_program\.json")
_TARGET = re.compile(r"torch\.ops\.(\w+)\.(\w+)(?:\.(\w+))?")
_RELEASE = re.compile(r"\d{1,9}\.\d{1,9}\.\d{1,9}", re.ASCII)
_NEWEST_SCHEMA = 8
# A key or a value takes up to 100 bytes once it is parsed, and may take one in the file.
MAX_JSON_ITEMS = 10_000_000


def programs(archive: Archive) -> list[str]:
    return [name for name in archive.names() if _PROGRAM.fullmatch(name)]


def read(path: Path, archive: Archive) -> TorchModel:
    model = TorchModel(path, container=Container.EXPORTED)
    operators, items = Operators(model), 0
    archive.require_small(names := programs(archive))
    for name in names:
        text = archive.read(name)
        items += sum(map(text.count, b"[{,:"))
        if items > MAX_JSON_ITEMS:
            raise Malformed(f"its JSON has more items than the limit of {MAX_JSON_ITEMS:,}")
        try:
            program = json.loads(text)
            schema = program["schema_version"]
            schema = schema["major"] if isinstance(schema, dict) else schema
            if schema > _NEWEST_SCHEMA:
                raise Malformed(f"it has schema {schema}, and opdeps reads up to {_NEWEST_SCHEMA}")
            _add_graph(model, operators, program["graph_module"]["graph"])
            if release := _RELEASE.match(program.get("torch_version", "")):
                model.torch_version = release[0]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            cause = f"{type(error).__name__}: {error!s:.200}"
            raise Malformed(f"its {name:.200} is not an exported program ({cause})") from error
    return model


def _add_graph(model: TorchModel, operators: Operators, graph: Any) -> None:
    for node in graph["nodes"]:
        _add_target(operators, node["target"])
        for argument in (item["arg"] for item in node["inputs"]):
            if branch := argument.get("as_graph"):
                _add_graph(model, operators, branch["graph"])
            elif operator := argument.get("as_operator"):  # As auto_functionalized takes.
                _add_target(operators, operator)
            elif custom := argument.get("as_custom_obj"):
                model.add_classes(custom["class_fqn"])


def _add_target(operators: Operators, target: str) -> None:
    """Add a node's operator. Control flow and Python's arithmetic on sizes are not operators."""
    match = _TARGET.fullmatch(target)
    if not match and target.startswith("torch.ops."):
        raise Malformed(f"its operator {target!r:.200} is not of the form torch.ops.namespace.name")
    if match and match[1] != "higher_order":
        operators.add(f"{match[1]}::{match[2]}", "" if match[3] in (None, "default") else match[3])
