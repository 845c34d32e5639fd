"""Finds out whether a program has weights that lie outside it, in a .ptd file."""

from collections.abc import Iterable, Iterator

from opdeps.runtimes.executorch.programs import calls
from opdeps.support.flatbuffer import Buffer, Table

# Field numbers and values of program.fbs.
_DELEGATE_DATA, _SEGMENTS, _NAMED_DATA = 3, 4, 7
_EXTRA_TENSOR_INFO, _LOCATION, _EXTERNAL = 9, 2, 1
_SEGMENTS_START = 24  # In the extended header.
# For each format of XNNPACK's and Vulkan's graphs: the field that lists the constants.
_CONSTANTS = {b"XN00": 8, b"XN01": 8, b"VK00": 5}
_CONSTANTS_KEY = 2
_PAYLOAD_HEADERS = (b"XH00", b"VH00")
_GRAPH_OFFSET, _GRAPH_SIZE = 10, 14  # In such a header.


def are_external(buffer: Buffer, plan: Table) -> bool:
    """Whether a method has an external tensor, or a delegate asks for data that the file lacks."""
    tensors = (each.table(1) for each in plan.tables(calls.VALUES) if each.tag(0) == calls.TENSOR)
    infos = (tensor.table(_EXTRA_TENSOR_INFO) for tensor in tensors if tensor)
    if any(info and info.number(_LOCATION, "b") == _EXTERNAL for info in infos):
        return True
    asked = set(_keys_of_delegates(buffer, plan))
    return bool(asked and asked - {each.text(0) for each in buffer.root().tables(_NAMED_DATA)})


def _keys_of_delegates(buffer: Buffer, plan: Table) -> Iterator[str]:
    places = _payload_places(buffer)
    for delegate in plan.tables(calls.DELEGATES):
        reference = delegate.table(1)
        place = reference and places.get((reference.number(0, "b"), reference.number(1, "I")))
        constants = _constants_in(buffer, place) if place else ()
        yield from filter(None, (each.text(_CONSTANTS_KEY) for each in constants))


def _payload_places(buffer: Buffer) -> dict[tuple[int, int], range]:
    """Where the bytes are for each location and index that a delegate's reference can have."""
    program = buffer.root()
    inline = enumerate(program.tables(_DELEGATE_DATA))
    places = {(0, index): block.items(0, item_size=1) for index, block in inline}
    if buffer.data[8:12] == b"eh00":
        for index, segment in enumerate(program.tables(_SEGMENTS)):
            start = buffer.number("Q", _SEGMENTS_START) + segment.number(0, "Q")
            places[1, index] = range(start, start + segment.number(1, "Q"))
    return places


def _constants_in(buffer: Buffer, payload: range) -> Iterable[Table]:
    """There are none for a format that opdeps does not know."""
    start, stop = payload.start, payload.stop
    if buffer.data[start + 4 : start + 8] in _PAYLOAD_HEADERS:
        size = buffer.number("I", start + _GRAPH_SIZE)
        start += buffer.number("I", start + _GRAPH_OFFSET)
        stop = min(stop, start + size)
    field = _CONSTANTS.get(bytes(buffer.data[start + 4 : start + 8]))
    return Buffer(buffer.data[start:stop]).root().tables(field) if field else ()
