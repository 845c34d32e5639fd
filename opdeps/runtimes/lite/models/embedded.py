"""Reads a model that C++ sources hold as an array, for the linker."""

import io
from functools import cache
from pathlib import Path

from opdeps.core import dtypes
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.files import graph_store
from opdeps.runtimes.lite import releases
from opdeps.runtimes.lite.conditions import evidence
from opdeps.runtimes.lite.link.link_rules import ModelNeeds
from opdeps.runtimes.lite.models import bytecode
from opdeps.runtimes.lite.models.archive import Archive
from opdeps.runtimes.lite.models.model import (
    TorchModel,
)
from opdeps.support.errors import Malformed, OpdepsError
from opdeps.support.flatbuffer import Buffer

_NAME = Path("the model")


def needs(graph_file: Path, data: bytes) -> ModelNeeds | None:
    """None unless it is a whole lite model. `graph_file` is the runtime's graph."""
    try:
        model = _read(data)
    except (Malformed, OpdepsError):
        return None
    if not model:
        return None
    names = {*model.names, *model.implied, *model.classes}
    made = {*evidence.shown_by(_graph(graph_file), [model])}.union(
        *map(dtypes.making, model.dtypes)
    )
    return ModelNeeds(tuple(sorted(names)), tuple(sorted(made)))


def _read(data: bytes) -> TorchModel | None:
    if data[4:8] == releases.FLATBUFFER_MAGIC:
        return bytecode.read_flatbuffer(_NAME, Buffer(data))
    archive = Archive(io.BytesIO(data))
    return bytecode.read_zip(_NAME, archive) if "bytecode.pkl" in archive else None


@cache
def _graph(graph_file: Path) -> OperatorGraph:
    return OperatorGraph(graph_store.read(graph_file, symbols=()))
