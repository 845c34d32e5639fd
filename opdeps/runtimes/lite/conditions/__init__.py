"""The conditions under which a call can run, and the formulas that are made of them.

A condition says that some kind of tensor, or some mode, can occur anywhere in the process. So a
formula never needs a negation, and once it holds it holds for good. It is a set of alternatives,
each a bit mask of conditions that must all be on.
"""

from collections.abc import Iterable
from functools import cache

from opdeps.core.graph.rules import Condition

TABLE = (
    Condition("quantized", "a quantized tensor", "quantized-inputs"),
    Condition("sparse", "a sparse tensor", "sparse-inputs"),
    Condition("mkldnn", "a tensor in MKLDNN's layout", "mkldnn-inputs"),
    Condition("nested", "a nested tensor", "nested-inputs"),
    Condition("subclass", "a tensor subclass or a function transform", "subclass-inputs"),
    Condition("conjugate", "a lazily conjugated or negated view", "conjugate-inputs"),
    Condition("zero", "one of forward-mode autograd's zero tensors", "zero-inputs"),
    Condition("device", "a device other than the CPU", "other-devices"),
    Condition("disabled", "code that the build's constants turn off", "disabled-code"),
    Condition(
        "complex",
        "a complex tensor",
        "no-complex",
        is_usual=True,
        other_remedy="add complex64 to --dtypes",
    ),
    Condition("named", "a tensor with named dimensions", "no-named-tensors", is_usual=True),
    Condition("autograd", "code that runs outside c10::InferenceMode", "inference", is_usual=True),
    Condition("dropout", "dropout that is switched on", "no-dropout", is_usual=True),
)
BY_NAME = {condition.name: condition for condition in TABLE}

Formula = frozenset[int]
Outcomes = dict[int | None, Formula]  # What it takes for an expression to have each value.
ALWAYS: Formula = frozenset({0})
NEVER: Formula = frozenset()
_BITS = {condition.name: 1 << index for index, condition in enumerate(TABLE)}
_MOST_ALTERNATIVES = 16


def mask(name: str) -> int:
    return _BITS[name]


@cache
def names(bits: int) -> tuple[str, ...]:
    return tuple(name for name, bit in _BITS.items() if bit & bits)


def any_of(words: str) -> Formula:
    """The formula that holds if any of the conditions, separated by spaces, is on."""
    return frozenset(map(mask, words.split()))


def _simplest(masks: Iterable[int]) -> Formula:
    """Drop each mask that includes another, since it adds no alternative."""
    distinct = set(masks)
    return frozenset(m for m in distinct if not any(o != m and o & m == o for o in distinct))


@cache
def either(first: Formula, second: Formula) -> Formula:
    return _simplest(first | second)


@cache
def both(first: Formula, second: Formula) -> Formula:
    """The conjunction of two formulas.

    If that has too many alternatives, `first` alone stands for it, which can only keep more.
    """
    product = _simplest(a | b for a in first for b in second)
    return product if len(product) <= _MOST_ALTERNATIVES else first
