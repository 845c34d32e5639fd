"""Reads a model that C++ sources hold as an array, for the linker."""

import io
from functools import cache
from pathlib import Path

from opdeps.errors import OpdepsError
from opdeps.graph import store
from opdeps.graph.network import Network
from opdeps.inputs.archive import Archive
from opdeps.inputs.flatbuffer import Buffer
from opdeps.inputs.records import Input, Malformed
from opdeps.model import dtypes
from opdeps.model.link_rules import ModelNeeds
from opdeps.runtimes.lite import bytecode
from opdeps.select import solve

_NAME = Path("the model")


def needs(graph_file: Path, data: bytes) -> ModelNeeds | None:
    """None unless it is a whole lite model. `graph_file` is the runtime's graph."""
    try:
        model = _read(data)
    except (Malformed, OpdepsError):
        return None
    if not model:
        return None
    names = {*(str(root.name) for root in model.operators), *model.implied, *model.classes}
    made = {*solve.shown_by(_network(graph_file), [model])}.union(*map(dtypes.making, model.dtypes))
    return ModelNeeds(tuple(sorted(names)), tuple(sorted(made)))


def _read(data: bytes) -> Input | None:
    if data[4:8] == b"PTMF":
        return bytecode.read_flatbuffer(_NAME, Buffer(data))
    archive = Archive(io.BytesIO(data))
    return bytecode.read_zip(_NAME, archive) if "bytecode.pkl" in archive else None


@cache
def _network(graph_file: Path) -> Network:
    return Network(store.read(graph_file, symbols=()), None)
