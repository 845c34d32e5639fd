"""What each part costs in a full build, and the clues by which its bytes are found there."""

from collections.abc import Collection, Mapping
from typing import Annotated, NamedTuple

import msgspec

from opdeps.core import dtypes
from opdeps.core.parts import OPERATOR, Part

_Count = Annotated[int, msgspec.Meta(ge=0)]
EVERY_DTYPE = (1 << len(dtypes.ALL)) - 1


def class_tag(name: str) -> str:
    return f"class {name}"


class Case(msgspec.Struct, array_like=True, gc=False):
    """A case of a dtype switch. A build has it if one of the tags keeps one of the dtypes.

    `tags` is an index into the binary's `tag_sets`. In `dtypes`, bit N stands for ScalarType N.
    The registration of a custom class is a case too, with the `class_tag` and every dtype.
    """

    tags: _Count
    dtypes: _Count


class Costs(msgspec.Struct):
    """The bytes of one binary, as a graph of groups that a linker keeps or drops together.

    Group N has `sizes[N]` bytes, and keeps the groups in `keeps[N]`. Group 0 is in every build, and
    `operators` has the group of each. A group in `cases` stays only under that condition too.
    `has_dtypes` is false if the dtype switches could not be read, so that every case counts.
    `parts` has, by kind, the group of each other part, such as a backend. `inside` has the backend
    of each kind that is inside one.
    """

    sizes: Annotated[list[_Count], msgspec.Meta(min_length=1)]
    keeps: list[list[_Count]]
    operators: dict[str, _Count]
    cases: dict[int, Case]
    tag_sets: list[list[str]]
    has_dtypes: bool
    parts: dict[str, dict[str, _Count]] = {}
    inside: dict[str, str] = {}

    def group_of(self, part: Part) -> int | None:
        is_operator = part.kind == OPERATOR
        return (self.operators if is_operator else self.parts.get(part.kind, {})).get(part.name)


class CostTable(msgspec.Struct):
    """What each operator costs in a full build. `build` describes that, for a reader.

    `runtime` is a name such as torch-1.13.1. `has_runtime` is false if the binaries hold only the
    user's own operators.
    """

    runtime: str
    build: str
    has_runtime: bool
    binaries: list[Costs]


class PartClue(NamedTuple):
    """How to know a part that a build has whole or not at all.

    It has its `operators`, and each static initialiser that keeps a symbol with one of these texts.
    A part `inside` a backend has `functions` instead, which no build has but for such a part.
    Each may be an array too, and may start with its outermost namespace. If the part `is_listed`,
    only one function refers to it, which registers all such parts, with a share of code for each.
    """

    symbols: Collection[bytes] = ()
    operators: Collection[str] = ()
    functions: Collection[str] = ()
    inside: Part | None = None
    is_listed: bool = False


class BinaryClues(NamedTuple):
    """How to know, in a full binary, what a selection can leave out.

    `fixed` are the operators that every build registers. `tags` are those of the dtype switches
    that each operator can reach. `refusal` is text from the message for a dtype that a switch has
    no case for, if every build has that message. `classes` are the custom classes that a selection
    of dtypes prunes too, without their namespaces. `only_in_full` has text from the symbols of
    functions whose registrations no selective build makes.
    """

    fixed: Collection[str] = ()
    tags: Mapping[str, Collection[str]] = {}
    refusal: bytes = b""
    classes: Collection[str] = ()
    only_in_full: Collection[bytes] = ()
    parts: Mapping[Part, PartClue] = {}
