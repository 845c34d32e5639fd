"""Counts the operations in a delegate, for the backends whose graphs can be read."""

from typing import NamedTuple

from opdeps.runtimes.executorch.programs.payloads import Payload


class _Layout(NamedTuple):
    """The magic of a payload's header, its graph's identifiers, and the field with its nodes."""

    header: bytes
    identifiers: tuple[bytes, ...]
    nodes: int


_LAYOUTS = (_Layout(b"XH00", (b"XN00", b"XN01"), 1), _Layout(b"VH00", (b"VK00",), 1))


def in_payload(payload: Payload) -> int | None:
    """None for any format but XNNPACK's and Vulkan's."""
    for layout in _LAYOUTS:
        if graph := payload.flatbuffer(layout.header, *layout.identifiers):
            return len(graph.root().items(layout.nodes))
    return None
