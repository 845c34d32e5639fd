"""Confirms that this build of libclang has the memory layout that `hidden` assumes.

It parses a small probe with a precompiled header, and checks what each function of `hidden` reads
there. Each flag is checked where it must be set and where it must be clear.

Note [Compare before following]
Following a pointer from a wrong offset would crash the process. So each check first compares raw
words with something that libclang's own API reports, such as the address of a loop's body, and only
then lets `hidden` follow them. A wrong layout thus ends in an error that says what to do.
"""

import ctypes
import os
import tempfile
from functools import cache
from pathlib import Path

from opdeps.cxx.project.layout import Layout
from opdeps.cxx.tree import clang, definitions, hidden, syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import Context, ParsedUnit
from opdeps.cxx.tree.declarations import INITIALIZER, Decl
from opdeps.cxx.tree.kinds import K
from opdeps.cxx.tree.references import References
from opdeps.support.errors import OpdepsError
from opdeps.support.reachability import reachable

# A fixed target gives the probe the same syntax tree on every host.
_ARGUMENTS = ("-std=c++20", "--target=wasm64", "-nostdinc", "-undef")
_ROOM_FOR_HEADER = 128 << 10  # It takes about 80 kB once it is precompiled.

_HEADER = """
struct A {}; struct B {}; struct C {};
template <class T> struct Stored { T one; void two(); static T three; };
template struct Stored<int>;
struct StoredPlain { int one; void two(); static int three; };
struct Stored0 : A, B {}; struct Stored1 : A, B {}; struct Stored2 : A, B {};
struct Stored3 : A, B {}; struct Stored4 : A, B {}; struct Stored5 : A, B {};
struct StoredVirtual : virtual A {};
"""

# In a module, declarations have flags in the low bits of the pointers that link them. The header's
# classes are only pointed to, so that their members and bases stay unloaded.
_SOURCE = """
export module probe;
Stored<int>* stored_instance;
StoredPlain* stored_plain;
Stored0* stored_0; Stored1* stored_1; Stored2* stored_2;
Stored3* stored_3; Stored4* stored_4; Stored5* stored_5;
StoredVirtual* stored_virtual;

struct Members { int one; void two(); static int three; };
struct Bases;
struct Bases : A, virtual B, virtual C {};
struct Virtual { virtual void method(); };
struct Abstract { virtual void method() = 0; };
struct InheritsVirtual : Virtual {};
struct NotTrivial { NotTrivial(); NotTrivial(NotTrivial&); ~NotTrivial(); private: int field; };

struct From { operator int() const; };
struct To { To(From); };
struct Step { void operator++(); bool operator!=(Step); int operator*(); };
struct Range { Step begin(); Step end(); };
struct Base { Base(); };
int before_loop(), before_switch(), captured(), also_captured(), registered();
template <class T> struct Derived : T { static inline int member = registered(); };
template struct Derived<Base>;
struct Pair {};
template <int> int get(Pair);
namespace std {
template <class> struct tuple_size { static const int value = 1; };
template <decltype(sizeof 0), class> struct tuple_element { using type = int; };
}

void init_list() { To list[] = {From(), From(), From()}; }
void range_for(Range range) { for (before_loop(); int i : range) {} for (int i : range) {} }
void switches(int i) {
  switch (i) {}
  switch (before_switch(); i) {}
  switch (int j = i) {}
  switch (before_switch(); int j = i) {}
}
void with_else(int i) { if (!i) {} else {} if (; int j = i) {} else {} if constexpr (1) {} else {} }
void without_else(int i) { if (i) {} if (; int j = i) {} if constexpr (1) {} }
void lambda() { [m = captured(), n = also_captured()] {}; }
void binding() { auto [only] = Pair(); }
void instance() { Derived<Base> derived; }
void declaration() { int declared; }

void used(), unused(), only_named(), unused_with_attribute() __attribute__((cold));
inline void unused_inline() {}
void user() { used(); (void)sizeof(&only_named); }
union Choice { int chosen; };
struct Value { int number; void (*function)(); int array[2]; Choice choice; int Members::* field; };
template <Value value> const Value* argument() { return &value; }
void with_argument() { argument<Value{7, used, {8, 9}, {6}, &Members::one}>(); }
"""
_HIDDEN_CALLS = (
    "To::To before_loop Step::operator!= Step::operator++ Range::end before_switch captured "
    "also_captured get Base::Base registered"
)


@cache
def check_clang_layout() -> None:
    """Raise OpdepsError unless every layout constant in `hidden` is right for this libclang."""
    _require(ctypes.sizeof(ctypes.c_void_p) == hidden._WORD)
    with tempfile.TemporaryDirectory() as folder:
        source = os.path.join(folder, "probe.cpp")
        Path(source).write_text(_SOURCE, encoding="utf-8")
        arguments = [*_ARGUMENTS, "-include-pch", _precompile_header(folder)]
        with clang.parsed(source, arguments, 0) as unit:
            _require(not clang.diagnostic_count(unit))
            root = clang.unit_cursor(unit)
            probe = {clang.spelling(cursor): cursor for cursor in clang.children(root)}
            _check_init_list(probe)  # First, since the other statements are read through one.
            _check_range_for(probe)
            _check_switch(probe)
            _check_if(probe)
            _check_lambda(probe)
            _check_binding(probe)
            _check_members(probe)
            _check_precompiled_members(probe)
            _check_bases(probe)
            _check_precompiled_bases(probe)
            _check_vtable(probe)
            _check_declaration(probe)
            _check_used(probe)
            _check_argument_value(probe)
            _check_hidden_calls(Context(ParsedUnit(root, "probe", source, Layout(folder), True)))


def _require(is_as_assumed: bool) -> None:
    if not is_as_assumed:
        raise OpdepsError(
            "this build of libclang would hide calls from the analysis; "
            "run `pip install --force-reinstall libclang==18.1.1` under a 64-bit Python"
        )


def _precompile_header(folder: str) -> str:
    header, output = os.path.join(folder, "probe.h"), os.path.join(folder, "probe.pch")
    Path(header).write_text(_HEADER, encoding="utf-8")
    # libclang 18 ends the process if a write fails. On a full disk, this raises OSError first.
    Path(output).write_bytes(bytes(_ROOM_FOR_HEADER))
    os.remove(output)
    with clang.parsed(header, [*_ARGUMENTS, "-xc++-header"], clang.FOR_PRECOMPILING) as unit:
        _require(not clang.diagnostic_count(unit))
        if clang.save_unit(unit, os.fsencode(output), 0):
            raise OpdepsError(f"cannot write {output}; set TMPDIR to a folder with free space")
    return output


_Probe = dict[str, Cursor]  # The top-level declarations of _SOURCE, by name.


def _word(address: int, offset: int) -> int:
    return hidden._words(address, offset, 1)[0]


def _find(parent: Cursor, kind: int) -> list[Cursor]:
    """The outermost cursors of one kind that libclang shows below `parent`."""
    matches = []
    for child in clang.children(parent):
        matches += [child] if child.kind == kind else _find(child, kind)
    return matches


def _body(statement: Cursor) -> Cursor:
    return clang.children(statement)[-1]


def _kinds(cursors: list[Cursor]) -> list[int]:
    return [cursor.kind for cursor in cursors]


def _names(cursors: list[Cursor]) -> list[str]:
    return [clang.spelling(cursor) for cursor in cursors]


def _class_of(pointer: Cursor) -> Cursor:
    return clang.definition(clang.type_declaration(clang.pointee(clang.type_of(pointer))))


def _check_init_list(probe: _Probe) -> None:
    (braces,) = _find(probe["init_list"], K.INIT_LIST)
    _require(_word(braces.stmt, 0) & 0xFF == hidden._INIT_LIST_CLASS)
    begin, end, capacity = hidden._words(braces.stmt, hidden._INIT_LIST_BEGIN, 3)
    _require(begin + 3 * hidden._WORD == end <= capacity)
    types = map(clang.type_of, hidden.init_list_elements(braces))
    _require([clang.type_spelling(type_) for type_ in types] == ["To"] * 3)


def _check_range_for(probe: _Probe) -> None:
    with_init, without_init = _find(probe["range_for"], K.RANGE_FOR)
    _require(_word(with_init.stmt, hidden._RANGE_FOR_INIT + 7) == _body(with_init).stmt)
    _require(_word(with_init.stmt, hidden._RANGE_FOR_CONDITION + 3) == _body(with_init).stmt)
    _require(_names(hidden.range_for_parts(with_init))[1:] == ["operator++", "before_loop"])
    _require(_names(hidden.range_for_parts(without_init))[1:] == ["operator++"])


def _check_switch(probe: _Probe) -> None:
    switches = _find(probe["switches"], K.SWITCH)
    plain = switches[0]
    _require(_word(plain.stmt, hidden._SWITCH_FIRST_PART + 1) == _body(plain).stmt)
    headers = [_kinds(hidden.switch_header(switch, _body(switch))) for switch in switches]
    _require(headers == [[], [K.CALL], [K.DECL_STMT], [K.CALL, K.DECL_STMT]])


def _check_if(probe: _Probe) -> None:
    _require(all(map(hidden.has_else, _find(probe["with_else"], K.IF))))
    _require(not any(map(hidden.has_else, _find(probe["without_else"], K.IF))))


def _check_lambda(probe: _Probe) -> None:
    (closure,) = _find(probe["lambda"], K.LAMBDA)
    _require(_word(closure.stmt, hidden._LAMBDA_FIRST_CAPTURE + 2) == _body(closure).stmt)
    _require(_names(hidden.captures(closure)) == ["captured", "also_captured"])


def _check_binding(probe: _Probe) -> None:
    (whole,) = _find(probe["binding"], K.UNEXPOSED_DECL)
    (name,) = _find(whole, K.UNEXPOSED_DECL)
    _require(_word(name.decl, hidden._BINDING_VALUE - 1) == whole.decl)
    _require(_kinds(hidden.binding_value(name)) == [K.DECL_REF])


def _check_members(probe: _Probe) -> None:
    record = probe["Members"]
    one, two, three = (member.decl for member in clang.children(record))
    _require(_word(record.decl, hidden._FIRST_MEMBER + 1) == three)
    _require([hidden._next_declaration(each) for each in (one, two, three)] == [two, three, 0])
    # Every class starts with an implicit declaration of its own name.
    _require(_names(hidden.members(record)) == ["Members", "one", "two", "three"])


def _check_precompiled_members(probe: _Probe) -> None:
    _require(not hidden._has_unloaded_members(probe["Members"]))
    for record in (_class_of(probe["stored_instance"]), _class_of(probe["stored_plain"])):
        _require(hidden._has_unloaded_members(record))
        _require(_names(hidden.members(record))[1:] == ["one", "two", "three"])
        _require(not hidden._has_unloaded_members(record))


def _check_bases(probe: _Probe) -> None:
    record = probe["Bases"]
    first = clang.canonical(record)  # The forward declaration, which shares the definition's data.
    _require(_word(record.decl, hidden._DEFINITION_DATA - 3) == first.decl)
    data = _word(record.decl, hidden._DEFINITION_DATA)
    _require(data == _word(first.decl, hidden._DEFINITION_DATA) != 0)
    _require(hidden._base_counts(data) == [3, 2])
    written = [base.decl for base in _find(record, K.BASE)]
    _require(hidden._base_arrays(data)[0] == written[0])
    direct, _ = hidden.bases(record) or ([], [])
    _require([base.decl for base in direct] == written)
    _require(_base_names(record) == (["A", "B", "C"], ["B", "C"]))
    _require(hidden.bases(probe["Members"]) == ([], []))


def _check_precompiled_bases(probe: _Probe) -> None:
    _require(hidden._IS_UNLOADED_POINTER < hidden._WORD)  # Only such bits are free in a pointer.
    # The rest of an unloaded pointer is an offset, so it takes several to tell the flag from it.
    records = [_class_of(probe[f"stored_{number}"]) for number in range(6)]
    _require(all(_are_bases_unloaded(record) == [True, False] for record in records))
    _require(_are_bases_unloaded(_class_of(probe["stored_virtual"])) == [True, True])
    _require(all(_base_names(record) == (["A", "B"], []) for record in records))


def _are_bases_unloaded(record: Cursor) -> list[bool]:
    """For the direct bases, and for the virtual ones."""
    data = _word(record.decl, hidden._DEFINITION_DATA)
    return [hidden._is_unloaded(pointer) for pointer in hidden._base_arrays(data)]


def _base_names(record: Cursor) -> tuple[list[str], list[str]]:
    direct, virtual = hidden.bases(record) or ([], [])
    return _names(direct), _names(virtual)


def _check_vtable(probe: _Probe) -> None:
    polymorphic = ("Virtual", "Abstract", "InheritsVirtual")
    others = ("Pair", "Members", "NotTrivial", "Bases")
    _require(all(hidden.has_vtable(probe[name]) for name in polymorphic))
    _require(not any(hidden.has_vtable(probe[name]) for name in others))


def _check_declaration(probe: _Probe) -> None:
    (statement,) = _find(probe["declaration"], K.DECL_STMT)
    _require(_word(statement.stmt, hidden._DECLARED) == _body(statement).decl)


def _check_used(probe: _Probe) -> None:
    unused = ("unused", "only_named", "unused_with_attribute", "unused_inline", "user")
    _require(all(hidden.is_used(probe[name]) for name in ("used", "captured", "before_loop")))
    _require(not any(hidden.is_used(probe[name]) for name in unused))


def _check_argument_value(probe: _Probe) -> None:
    (call,) = _find(probe["with_argument"], K.CALL)
    (instance,) = _find(clang.definition(clang.referenced(call)), K.BLOCK)
    nodes = syntax.walk([syntax.build(instance)])
    (argument,) = (node.target for node in nodes if node.kind == K.DECL_REF)
    value = argument.decl + hidden._ARGUMENT_VALUE * hidden._WORD
    _require(hidden._two_counts(value, 0)[0] == hidden._STRUCT)
    _require(hidden._two_counts(value, 2) == [0, 5])
    fields = (_word(value, 1) + i * hidden._VALUE_WORDS * hidden._WORD for i in range(5))
    kinds = (hidden._INTEGER, hidden._ADDRESS, hidden._ARRAY, hidden._UNION, hidden._MEMBER_POINTER)
    _require(
        all(hidden._two_counts(at, 0)[0] == kind for at, kind in zip(fields, kinds, strict=True))
    )
    match hidden.argument_value(argument):
        case [7, hidden.Address(function, 0), [8, 9], [6], hidden.Address(member, 0)]:
            _require(_names([function, member]) == ["used", "one"])
        case _:
            _require(False)


def _check_hidden_calls(context: Context) -> None:
    """Follow the references of the probe's functions, as an extractor would."""
    declarations = context.declarations
    roots = [declarations.of(cursor) for cursor in context.top_level if cursor.kind == K.FUNCTION]
    (instance,) = (function for function in roots if function.name == "instance")
    (variable,) = _find(instance.cursor, K.VAR)
    derived = declarations.of(clang.type_declaration(clang.type_of(variable)))
    members = context.records.static_members(derived)
    roots += [declarations.synthetic(member, INITIALIZER) for member in members]

    def referred(decl: Decl) -> list[Decl]:
        definition = definitions.find(context, decl) if decl.kind != K.VAR else None
        return [to for to, _ in References(context, decl, definition).found] if definition else []

    called = reachable((target for root in roots for target in referred(root)), referred)
    _require({decl.name for decl in called}.issuperset(_HIDDEN_CALLS.split()))
