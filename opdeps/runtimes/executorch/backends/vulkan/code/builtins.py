"""What each `Builtin` gives, apart from the two that add to the graph's values."""

from collections.abc import Callable

from opdeps.runtimes.executorch.backends.vulkan.code import values
from opdeps.runtimes.executorch.backends.vulkan.code.ir import Builtin
from opdeps.runtimes.executorch.backends.vulkan.code.values import (
    NOTHING,
    Value,
    ValueRef,
    exactly,
    for_each,
)


def text_of(constant: Value) -> str:
    """That of a value which is known to be one string."""
    return str(min(map(str, constant or ("",))))


def _is_kind(value: Value, kind: Value) -> Value:
    def test(each: ValueRef) -> Value:
        kinds = each.contents
        if not kinds or "" in kinds:
            return values.EITHER
        return frozenset(int(own == text_of(kind)) for own in kinds)

    return for_each(value, ValueRef, test)


def _content(value: Value, kind: Value) -> Value:
    """Asking for a kind that the value does not have throws."""

    def content(each: ValueRef) -> Value:
        is_known = each.contents and "" not in each.contents
        return each.contents.get(text_of(kind), NOTHING) if is_known else None

    return for_each(value, ValueRef, content)


def _value_at(indices: Value) -> Value:
    """The index stands for the value itself. A negative one throws."""
    return indices and frozenset(i for i in indices if not (isinstance(i, int) and i < 0))


BUILTINS: dict[Builtin, Callable[..., Value]] = {
    Builtin.JOIN: values.joined,
    Builtin.SAME_TEXT: values.are_same_text,
    Builtin.DIGITS: lambda number: for_each(number, int, lambda each: exactly(str(each))),
    Builtin.LIST: lambda *items: exactly(items),
    Builtin.APPEND: lambda items, new: for_each(items, tuple, lambda old: exactly((*old, new))),
    Builtin.LENGTH: lambda items: for_each(items, tuple, lambda each: exactly(len(each))),
    Builtin.ITEM: values.item_of,
    Builtin.LAST: lambda items: for_each(items, tuple, lambda each: each[-1] if each else None),
    Builtin.FIRST_ARGUMENT: lambda first, *_: first,
    Builtin.VALUE_AT: _value_at,
    Builtin.IS_KIND: _is_kind,
    Builtin.CONTENT: _content,
}
