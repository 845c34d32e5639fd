"""What the standard library does with names and callables. Its own code is never lowered.

Strings are modelled exactly or not at all: any operation not listed here gives an unknown string,
and any that may write to one makes it unknown. Containers, iterators and smart pointers all stand
for their contents.
"""

from opdeps.extract import clang, syntax
from opdeps.extract.builder import Builder
from opdeps.extract.carriers import Kind
from opdeps.extract.clang import K
from opdeps.extract.declarations import Decl
from opdeps.extract.syntax import Node
from opdeps.model import ir, torch_api


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_STRINGS = torch_api.TEXT_TYPES | _words("std::basic_string std::basic_string_view")
_MAPS = _words("std::map std::multimap std::unordered_map std::unordered_multimap")
_TUPLES = _words("std::pair std::tuple")
_TAGS = _words("std::nullopt_t std::in_place_t std::allocator")
_ASSIGNS = _words("operator= assign store exchange reset emplace")
_APPENDS = _words(
    "push_back push_front push emplace_back emplace_front insert emplace emplace_hint "
    "try_emplace insert_or_assign assign merge splice fill resize"
)
_VIEWS = _words("c_str data value get load operator* operator->")
_SAME = _words(
    "move forward as_const ref cref addressof begin end cbegin cend rbegin rend data launder "
    "make_optional static_pointer_cast dynamic_pointer_cast const_pointer_cast mem_fn next prev "
    "back_inserter front_inserter inserter find find_if lower_bound upper_bound"
)
COPIES_BYTES = _words("memcpy memmove")
_MAKE_TUPLE = _words("make_pair make_tuple tie forward_as_tuple")
_WRITE_THROUGH_ITERATORS = _words(
    "copy copy_n copy_if copy_backward fill fill_n generate generate_n transform replace "
    "replace_if replace_copy swap_ranges iter_swap sort stable_sort reverse rotate shuffle"
)


def _name(callee: Decl) -> str:
    return torch_api.STANDARD_LIKE_FUNCTIONS.get(callee.name, callee.spelling)


def _owner(callee: Decl) -> str:
    return callee.scope.name if callee.scope and callee.kind in K.METHODS else ""


def _is_map(owner: str) -> bool:
    return owner in _MAPS or owner.endswith("hash_map")


def _pair(builder: Builder, parts: list[ir.Term]) -> ir.Term:
    """A pair or a tuple, as a record whose fields are named by position."""
    fields = [(str(position), part) for position, part in enumerate(parts)]
    return ir.Record(builder.context.fresh_number(), fields)


def _written_arguments(builder: Builder, arguments: list[Node]) -> list[Node]:
    """The arguments that are neither defaults nor tags."""
    return [
        argument
        for argument in arguments
        if clang.extent(argument.cursor).begin
        and not (
            (record := builder.context.declarations.record(clang.type_of(argument.cursor)))
            and record.name in _TAGS
        )
    ]


def _contents(builder: Builder, arguments: list[Node]) -> ir.Term:
    return ir.either([builder.code(a) for a in arguments if builder.kind(a)])


def _text(builder: Builder, arguments: list[Node], empty: ir.Term) -> ir.Term:
    written = _written_arguments(builder, arguments)
    if len(written) > 1:
        return ir.Unknown()
    return builder.term(written[0]) if written else empty


def lower_effects(builder: Builder, call: Node, callee: Decl) -> ir.Term | None:
    """Emit what a library call changes. If that takes a call of a callable, return its value."""
    name = _name(callee)
    signature = builder.context.carriers.signature(callee)
    if callee.kind == K.CONSTRUCTOR or (name in _SAME | _MAKE_TUPLE and not signature.receiver):
        return None
    receiver, arguments = syntax.split_call(call)
    if signature.receiver == Kind.CODE and name == "operator()" and receiver:
        if any(builder.kind(argument) >= Kind.TEXT for argument in arguments):
            return builder.invoke(call, builder.term(receiver), arguments)
    elif callee.name == "std::invoke":
        return builder.invoke(call, builder.code(arguments[0]), arguments[1:])
    elif callee.name == "std::for_each" and len(arguments) == 3:
        _for_each(builder, call, arguments[0], arguments[2])
    elif receiver and signature.receiver:
        if not clang.is_const_method(callee.cursor):
            _mutate(builder, call, callee, receiver, arguments)
    elif name in _WRITE_THROUGH_ITERATORS or name in COPIES_BYTES:
        _write_through(builder, name, [syntax.strip(argument) for argument in arguments])
    elif name != "get":
        for position in (p for p in signature.mutable if p < len(arguments)):
            builder.clobber(arguments[position])
    return None


def _write_through(builder: Builder, name: str, arguments: list[Node]) -> None:
    targets = [argument for argument in arguments if builder.kind(argument) == Kind.OBJECT]
    if name in COPIES_BYTES:
        targets = [target for target in targets if target is arguments[0]]
    elif name.startswith(("copy", "transform")):
        targets = [target for target in targets if target not in arguments[:2]]
    for target in targets:
        written = ir.Either([ir.Unknown(), _contents(builder, arguments)])
        builder.emit(ir.Store(builder.term(target), written, through=True))


def _for_each(builder: Builder, call: Node, first: Node, function: Node) -> None:
    container, code = builder.term(first), builder.code(function)
    loop = builder.reserve(loop=builder.context.fresh_number())
    loop.over.append(container)
    item = ir.Item(container, loop=loop.loop)
    result = builder.context.fresh_number()
    loop.parts.append(ir.Call(result, code, None, [item], builder.place(call.cursor)))


def _mutate(builder: Builder, call: Node, callee: Decl, target: Node, passed: list[Node]) -> None:
    name, owner = callee.spelling, _owner(callee)
    kind = builder.context.carriers.signature(callee).receiver
    if name == "swap":
        builder.clobber(target)
        builder.clobber(passed[0])
    elif kind == Kind.TEXT:
        _mutate_text(builder, call, callee, target, passed)
    elif owner == "std::tuple" and name == "operator=":  # Perhaps from std::tie.
        if (tied := syntax.strip(target)).kind == K.CALL:
            for part in syntax.arguments(tied):
                builder.clobber(part)
        builder.store(target, _contents(builder, passed))
    elif name in _ASSIGNS and (kind != Kind.OBJECT or name not in _APPENDS):
        builder.store(
            target, ir.either([builder.code(a) for a in _written_arguments(builder, passed)[:1]])
        )
    elif name == "operator[]" and _is_map(owner):
        entry = _pair(builder, [builder.term(passed[0])])
        builder.emit(ir.Append(builder.context.fresh_number(), builder.term(target), entry))
    elif name in _APPENDS:
        append(builder, target, _new_item(builder, callee, passed))


def append(builder: Builder, container: Node, item: ir.Term) -> None:
    builder.emit(ir.Append(builder.context.fresh_number(), builder.term(container), item))


def _new_item(builder: Builder, callee: Decl, passed: list[Node]) -> ir.Term:
    if "emplace" not in callee.spelling and callee.spelling != "insert_or_assign":
        return _contents(builder, passed)
    assert callee.scope is not None
    item = builder.context.records.type_arguments(callee.scope)[:1]
    if _is_map(_owner(callee)) or (item and item[0].name in _TUPLES):
        if len(passed) > 1 and callee.spelling != "emplace_hint":
            return _pair(builder, [builder.code(argument) for argument in passed])
    if len(passed) == 1:
        return builder.code(passed[0])
    return ir.Either([ir.Unknown(), _contents(builder, passed)])


def _mutate_text(
    builder: Builder, call: Node, callee: Decl, target: Node, passed: list[Node]
) -> None:
    name = callee.spelling
    if name in _ASSIGNS:
        if not builder.rewrite(call, target, lambda _: _text(builder, passed, ir.nothing())):
            builder.store(target, _text(builder, passed, ir.nothing()))
    elif name in ("operator+=", "append"):
        if not builder.rewrite(
            call, target, lambda old: ir.Concat([old, _text(builder, passed, ir.Unknown())])
        ):
            builder.clobber(target)
    elif name != "reserve" and (_owner(callee) in _STRINGS or name not in _VIEWS):
        builder.clobber(target)


def is_map_entry(builder: Builder, node: Node) -> bool:
    """Whether the node is `map[key]`."""
    entry = syntax.strip(node)
    if entry.kind != K.CALL or entry.target.kind != K.METHOD:
        return False
    callee = builder.context.declarations.of(entry.target)
    return callee.standard and callee.spelling == "operator[]" and _is_map(_owner(callee))


def lower_assignment_to_entry(builder: Builder, target: Node, value: Node) -> None:
    """Lower `map[key] = value` as one new entry, so that the key stays with its value."""
    container, keys = syntax.split_call(syntax.strip(target))
    if container:
        append(builder, container, _pair(builder, [builder.term(keys[0]), builder.code(value)]))


def lower_value(builder: Builder, call: Node, callee: Decl) -> ir.Term:
    """The term for the result of a library call."""
    name, owner = _name(callee), _owner(callee)
    receiver, arguments = syntax.split_call(call)
    kind = builder.kind(call)
    if callee.kind == K.CONSTRUCTOR:
        if kind in (Kind.TEXT, Kind.KEY):
            return _text(builder, arguments, ir.Text("") if owner in _STRINGS else ir.nothing())
        if kind == Kind.CODE:
            return ir.either([builder.code(a) for a in _written_arguments(builder, arguments)])
        if owner in _TUPLES and len(arguments) > 1:
            return _pair(builder, [builder.code(argument) for argument in arguments])
        if owner == "std::tuple" and arguments and builder.kind(arguments[0]) != Kind.OBJECT:
            return _pair(builder, [builder.code(arguments[0])])
        return _contents(builder, arguments)
    if receiver:
        return _method_value(builder, call, callee, receiver, arguments)
    if name == "operator+" and kind == Kind.TEXT:
        return ir.Concat([builder.term(argument) for argument in arguments])
    if name in ('operator""s', 'operator""sv') or (name in _SAME and arguments):
        return builder.term(arguments[0]) if kind != Kind.CODE else builder.code(arguments[0])
    if name in _MAKE_TUPLE:
        return _pair(builder, [builder.code(argument) for argument in arguments])
    if name == "get" and arguments:
        record = builder.context.declarations.record(clang.type_of(arguments[0].cursor))
        by_index = clang.cursor_template_kind(callee.cursor, 0) == clang.INTEGER_ARGUMENT
        if record and record.name in _TUPLES and by_index:
            index = clang.cursor_template_value(callee.cursor, 0)
            return ir.Field(builder.term(arguments[0]), str(index))
    if kind == Kind.TEXT:
        return ir.Unknown()
    if name == "bind":
        return builder.code(arguments[0])
    return ir.Either([ir.Unknown(), _contents(builder, arguments)])


def _method_value(
    builder: Builder, call: Node, callee: Decl, receiver: Node, arguments: list[Node]
) -> ir.Term:
    name, owner = callee.spelling, _owner(callee)
    held = builder.context.carriers.signature(callee).receiver
    if held == Kind.CODE and name == "operator()":
        return builder.invoke(call, builder.term(receiver), arguments)
    if name == "value_or":
        return ir.Either([builder.term(receiver), builder.term(arguments[0])])
    if held == Kind.TEXT and callee.kind != K.CONVERSION and name not in _VIEWS:
        return ir.Unknown()
    if name in ("operator[]", "at") and arguments:
        if _is_map(owner):
            return ir.Field(builder.term(receiver), "1")
        return builder.item(receiver, arguments[0])
    return builder.term(receiver)
