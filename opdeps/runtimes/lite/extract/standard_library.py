"""What the standard library does with names and callables. Its own code is never lowered.

Containers, iterators and smart pointers all stand for their contents, and strings are modelled
exactly or not at all. A call that has no rule here exposes all that it is given, and its result is
unknown. See Note [What is not understood escapes].
"""

import re

from opdeps.cxx import torch_api
from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.carriers import Kind
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite.extract import ir
from opdeps.runtimes.lite.extract.builder import Builder
from opdeps.runtimes.lite.extract.exposure import VALUE_HOLDERS
from opdeps.runtimes.lite.extract.library_calls import (
    MAKE_TUPLE,
    STRINGS,
    TUPLES,
    LibraryCall,
    Rule,
    words,
    written,
)

_COPIES_BYTES = words("memcpy memmove")
# These read their first range, and write only to an iterator that comes after it.
_READ_FIRST_RANGE = words(
    "copy copy_n copy_if copy_backward move move_backward reverse_copy unique_copy transform merge "
    "set_union set_difference set_intersection any_of all_of none_of count count_if equal"
)
_SHIFTS_ITEMS = words(
    "insert emplace push_front emplace_front splice merge push pop pop_front erase"
)
_CALLS_ARE_FOLLOWED = (Rule.NONE, Rule.FOR_EACH, Rule.BIND)


def lower_effects(builder: Builder, call: Node, callee: Decl) -> ir.Term | None:
    """Emit what a library call changes. If that takes a call of a callable, return its value."""
    if not any(map(builder.kind, call.children)) and callee.kind != K.METHOD:
        return None
    use = LibraryCall(builder, call, callee)
    if not any(map(builder.kind, use.operands)) and use.rule != Rule.INVOKE:
        return None
    arguments = use.arguments
    match use.rule:
        case Rule.INVOKE:
            return builder.call_pointer(call, use.operands[0], use.operands[1:])
        case Rule.FOR_EACH:
            _for_each(builder, call, arguments[0], arguments[-1])
        case Rule.SWAP:
            first, second = use.operands
            _store_through(builder, first, builder.term(second))
            _store_through(builder, second, builder.term(first))
        case Rule.ASSIGN:
            _assign(builder, use, use.operands[0], use.operands[1:])
        case Rule.APPEND | Rule.REMOVE | Rule.ENTRY:
            _change_items(builder, use, use.operands[0])
        case Rule.REORDER:
            builder.emit(ir.Reorder(builder.term(arguments[0])))
        case Rule.EDIT_TEXT:
            _edit_text(builder, use, use.operands[0])
        case Rule.BIND:
            for bound in arguments[1:]:
                builder.expose(bound, use.exposure_of_copy(bound))
        case Rule.NONE:
            _without_rule(builder, use)
    if use.rule in (Rule.CONSTRUCT, Rule.ASSIGN, Rule.APPEND):
        _expose_what_is_converted(builder, use)
    if use.rule == Rule.CONSTRUCT and len(arguments) > 1 and _is_iterator(builder, arguments[0]):
        builder.emit(ir.Reorder(builder.term(arguments[0])))  # The copy may start anywhere.
    if use.owner in torch_api.BORROWING_TYPES and callee.kind == K.CONSTRUCTOR:
        builder.expose(arguments[0], ir.CALLABLES)
    if callee in builder.context.moving_values and use.rule not in _CALLS_ARE_FOLLOWED:
        for operand in use.operands:  # The project's code is given them, out of our sight.
            builder.expose(operand)
    return None


def _expose_what_is_converted(builder: Builder, use: LibraryCall) -> None:
    """Expose each callable that the library turns into something not followed, such as `void*`."""
    holder = clang.type_of((use.node if use.rule == Rule.CONSTRUCT else use.operands[0]).cursor)
    types = [holder for _ in use.arguments]
    if use.owner in TUPLES and len(clang.template_arguments(holder)) == len(types) > 1:
        types = clang.template_arguments(holder)
    for argument, type_ in zip(use.arguments, types, strict=True):
        if not builder.context.exposure.of_type(type_) & ir.CALLABLES:
            builder.expose(argument, use.exposure_of_copy(argument) & ir.CALLABLES)


def _is_iterator(builder: Builder, node: Node) -> bool:
    type_ = clang.type_of(node.cursor)
    record = builder.context.declarations.record(type_)
    is_iterator = type_.kind == T.POINTER or (record is not None and "_iter" in record.name)
    return is_iterator and builder.kind(node) == Kind.OBJECT


def empty_value(builder: Builder, type_: clang.Type) -> ir.Term:
    """What a value holds before it is set. A string is empty, which matters in a concatenation."""
    record = builder.context.declarations.record(type_) if type_.kind == T.RECORD else None
    if record and record.name in TUPLES and builder.context.exposure.holds_names(type_):
        return _pair(
            builder, [empty_value(builder, part) for part in clang.template_arguments(type_)]
        )
    return ir.Text("") if record and record.name in STRINGS else ir.nothing()


def _with_empty_items(builder: Builder, use: LibraryCall, items: ir.Term) -> ir.Term:
    """Add the items that a container makes by itself if it is only given a size."""
    given = written(builder, use.arguments)
    if len(given) != 1 or clang.type_of(given[0].cursor).kind not in T.NUMBERS:
        return items
    assert use.callee.scope is not None
    held = clang.template_arguments(clang.type_of(use.callee.scope.cursor))[:1]
    return ir.Either([items, *(empty_value(builder, type_) for type_ in held)])


def _without_rule(builder: Builder, use: LibraryCall) -> None:
    """Expose the operands. Any that can be written may also end up with the others' contents."""
    operands, read_only = use.operands, list[Node]()
    if use.name in _READ_FIRST_RANGE and not use.passes_writer:
        types = [clang.type_of(operand.cursor).identity for operand in operands[:2]]
        read_only = operands[: 2 if len(set(types)) == 1 else 1]
    if use.name in _COPIES_BYTES:
        operands = [syntax.strip(operand) for operand in operands]
        read_only = operands[1:]
    for operand in operands:
        exposes = builder.context.exposure.of_expression(operand)
        exposes &= ir.CALLABLES if operand in read_only else exposes
        builder.expose(operand, exposes)
        if exposes & ir.WRITES and exposes & ir.CALLABLES:
            others = [other for other in operands if other is not operand]
            _store_through(builder, operand, _contents(builder, others))


def _store_through(builder: Builder, target: Node, value: ir.Term) -> None:
    exposes = builder.context.exposure.of_type(clang.type_of(target.cursor))
    builder.emit(ir.Store(builder.term(target), value, through=True, exposes=exposes))


def _for_each(builder: Builder, call: Node, first: Node, function: Node) -> None:
    container, code = builder.term(first), builder.code(function)
    loop = builder.reserve(loop=builder.context.fresh_number())
    loop.over.append(container)
    item = ir.Item(container, loop=loop.loop)
    result = builder.context.fresh_number()
    mutable = [0] if builder.context.exposure.of_expression(first) & ir.WRITES else []
    with builder.inside(loop):
        builder.emit(ir.Call(result, code, None, [item], builder.place(call.cursor), mutable))
    builder.has_effects = True


def _assign(builder: Builder, use: LibraryCall, target: Node, passed: list[Node]) -> None:
    def value(_old: object = None) -> ir.Term:
        if use.held == Kind.TEXT:
            return _text(builder, passed, ir.nothing())
        return ir.either([builder.code(a) for a in written(builder, passed)[:1]])

    if not (use.held == Kind.TEXT and use.receiver and builder.rewrite(use.node, target, value)):
        if use.exposure_of_copy(target) & ir.WRITES and use.owner.endswith("iterator"):
            _store_through(builder, target, value())  # An output iterator adds to its container.
        else:
            builder.store(target, value())


def _edit_text(builder: Builder, use: LibraryCall, target: Node) -> None:
    def longer(old: ir.Term) -> ir.Term:
        return ir.Concat([old, _text(builder, use.arguments, ir.Unknown())])

    if not (use.name in ("operator+=", "append") and builder.rewrite(use.node, target, longer)):
        builder.clobber(target)


def _change_items(builder: Builder, use: LibraryCall, container: Node) -> None:
    if use.rule == Rule.ENTRY:
        empty = empty_value(builder, clang.type_of(use.node.cursor))
        append(builder, container, _pair(builder, [builder.term(use.arguments[0]), empty]))
    elif use.rule == Rule.APPEND:
        append(builder, container, _new_item(builder, use))
    if use.name in _SHIFTS_ITEMS and not use.is_map:
        builder.emit(ir.Reorder(builder.term(container)))


def append(builder: Builder, container: Node, item: ir.Term) -> None:
    """Emit the addition of an item to a container."""
    type_ = clang.type_of(container.cursor)
    held = clang.pointee(type_) if type_.kind == T.POINTER else type_
    site, exposes = builder.context.fresh_number(), builder.context.exposure.of_type(held)
    builder.emit(ir.Append(site, builder.term(container), item, exposes))


def _new_item(builder: Builder, use: LibraryCall) -> ir.Term:
    passed, name = use.arguments, use.name
    if "emplace" not in name and name != "insert_or_assign":
        return _with_empty_items(builder, use, _contents(builder, passed))
    assert use.callee.scope is not None
    held = builder.context.records.type_arguments(use.callee.scope)
    is_pair = use.is_map or (held and held[0].name in TUPLES)
    classes = [builder.context.declarations.class_of(a.cursor) for a in passed]
    # A constructor of the project's may make anything of what it is given.
    is_converted = any(not each.origin and each not in classes for each in held)
    if is_pair and len(passed) == 2 and name != "emplace_hint" and not is_converted:
        return _pair(builder, [builder.code(argument) for argument in passed])
    if is_pair and not use.is_map and len(passed) > 1:
        return _pair(builder, [builder.code(argument) for argument in passed])
    if len(passed) == 1 and not (is_converted and builder.kind(passed[0]) == Kind.OBJECT):
        return builder.code(passed[0])
    for argument in passed:
        builder.expose(argument, use.exposure_of_copy(argument))
    return ir.Either([ir.Unknown(), _contents(builder, passed)])


def _pair(builder: Builder, parts: list[ir.Term]) -> ir.Term:
    """A pair or a tuple, as a record whose fields are named by position."""
    fields = [(str(position), part) for position, part in enumerate(parts)]
    return ir.Record(builder.context.fresh_number(), fields)


def _contents(builder: Builder, arguments: list[Node]) -> ir.Term:
    """What a container gets from these arguments. Only a number, such as a size, adds nothing."""
    return ir.either(
        [
            builder.code(argument)
            for argument in arguments
            if builder.kind(argument)
            or (
                clang.type_of(argument.cursor).kind not in T.NUMBERS
                and written(builder, [argument])
            )
        ]
    )


def _text(builder: Builder, arguments: list[Node], empty: ir.Term) -> ir.Term:
    given = written(builder, arguments)
    if len(given) > 1:
        return ir.Unknown()
    return builder.term(given[0]) if given else empty


def is_map_entry(builder: Builder, node: Node) -> bool:
    """Whether the node is `map[key]`."""
    entry = syntax.strip(node)
    if entry.kind != K.CALL or entry.target.kind != K.METHOD:
        return False
    callee = builder.context.declarations.of(entry.target)
    return callee.standard and LibraryCall(builder, entry, callee).rule == Rule.ENTRY


def lower_assignment_to_entry(builder: Builder, target: Node, value: Node) -> None:
    """Lower `map[key] = value` as one new entry, so that the key stays with its value."""
    container, keys = syntax.split_call(syntax.strip(target))
    if container:
        append(builder, container, _pair(builder, [builder.term(keys[0]), builder.code(value)]))


def lower_value(builder: Builder, call: Node, callee: Decl) -> ir.Term:
    """The term for the result of a library call."""
    use, kind = LibraryCall(builder, call, callee), builder.kind(call)
    operands = use.operands
    match use.rule:
        case Rule.CONSTRUCT:
            return _constructed(builder, use, kind)
        case Rule.INVOKE:
            return builder.invoke(call, builder.code(operands[0]), operands[1:])
        case Rule.CONCATENATE:
            return ir.Concat([builder.term(operand) for operand in operands])
        case Rule.BIND:
            function = builder.code(operands[0])
            return ir.Either([function, ir.Unknown()]) if _shifts_arguments(use) else function
        case Rule.FOR_EACH:
            return builder.code(operands[-1])
        case Rule.NONE:
            carriers = (
                [] if kind == Kind.TEXT else [each for each in operands if builder.kind(each)]
            )
            return ir.Either([ir.Unknown(), _contents(builder, carriers)])
        case Rule.EDIT_TEXT:
            return builder.term(operands[0])
        case Rule.OBSERVE | Rule.SWAP:
            return ir.Unknown()
    return _part(builder, use, kind)


def _shifts_arguments(bind: LibraryCall) -> bool:
    """Whether a bound function gets an argument at another position than it was given at."""
    names = (clang.spelling(syntax.strip(bound).cursor) for bound in bind.arguments[1:])
    return any(re.fullmatch(r"_\d+", name) and name != f"_{i}" for i, name in enumerate(names, 1))


def _constructed(builder: Builder, use: LibraryCall, kind: Kind) -> ir.Term:
    arguments, owner = use.arguments, use.owner
    if use.name in MAKE_TUPLE or (owner in TUPLES and len(arguments) > 1):
        return _pair(builder, [builder.code(argument) for argument in arguments])
    if kind in (Kind.TEXT, Kind.KEY):
        return _text(builder, arguments, ir.Text("") if owner in STRINGS else ir.nothing())
    if kind == Kind.CODE:
        return ir.either([builder.code(a) for a in written(builder, arguments)])
    if owner == "std::tuple" and arguments:
        given = builder.context.declarations.class_of(arguments[0].cursor)
        if not (given and given.name in TUPLES):
            return _pair(builder, [builder.code(arguments[0])])
    if owner in TUPLES and not arguments:
        return empty_value(builder, clang.type_of(use.node.cursor))
    if owner in VALUE_HOLDERS or not arguments:
        return _with_empty_items(builder, use, _contents(builder, arguments))
    return builder.code(arguments[0])  # A pointer's deleter, or a view's size, is not its content.


def _part(builder: Builder, use: LibraryCall, kind: Kind) -> ir.Term:
    """The result of a call that gives access to its first operand's contents."""
    whole, *rest = use.operands
    name, declarations = use.name, builder.context.declarations
    if name == "value_or":
        return ir.Either([builder.term(whole), builder.term(rest[0])])
    if name in ("operator[]", "at") and rest:
        return ir.Field(builder.term(whole), "1") if use.is_map else builder.item(whole, rest[0])
    if name == "get" and (index := use.tuple_index) is not None:
        return ir.Field(builder.term(whole), str(index))
    result = declarations.class_of(use.node.cursor)
    returns_iterators = name == "equal_range" or (use.rule == Rule.APPEND and "back" not in name)
    if returns_iterators and result and result.name == "std::pair":
        return _pair(builder, [builder.term(whole), builder.term(whole)])
    return builder.code(whole) if kind == Kind.CODE else builder.term(whole)
