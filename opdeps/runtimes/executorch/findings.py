"""What `verify` says alike of ExecuTorch's kernel libraries and of its backends."""

from opdeps.core.parts import Part
from opdeps.core.verdict import Consequence, Finding

NAME_THE_BINARY = "name the built library with --binary"
NAME_THE_RECORD = "name the selected_ops.cmake that the build was given with --selection"
NAME_THE_RECORD_OR_RUN = f"{NAME_THE_RECORD}, or run the program on the build"


def not_turned_on(part: Part, name: str) -> Finding:
    """The build's own options, such as a preset's, may still turn it on."""
    text = f"{name} is not turned on by the selection, so the build may lack it"
    return Finding(Consequence.UNKNOWN, text, part=part)
