"""Reads a reason as selections and baselines store it, which is as `str(Reason)` writes it."""

from opdeps.core import parts
from opdeps.core.graph import model
from opdeps.core.parts import Reason


def parse(text: str) -> Reason:
    """Any text gives a reason that is written back unchanged."""
    word, _, name = text.partition(" ")
    if word == "in" and name:
        return Reason(source=name)
    is_node = model.kind_of(name) != model.SPECIAL or name in (model.BASE, model.ROOT)
    if word == "for" and is_node and " " not in name:
        return Reason(parts.of_node(name))
    return Reason(note=text)
