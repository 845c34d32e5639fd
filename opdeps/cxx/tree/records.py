"""The methods, fields and bases of classes, template instances included.

libclang shows no children for an implicit instantiation. Its methods appear among the unit's
top-level cursors instead, unless a precompiled header has already instantiated them.
"""

from collections import defaultdict

from opdeps.cxx import torch_api
from opdeps.cxx.tree import clang, hidden, syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Decl, Declarations
from opdeps.cxx.tree.kinds import K
from opdeps.support.reachability import reachable


class Records:
    """Looks up the members and bases of one unit's classes, and remembers the answers."""

    def __init__(self, declarations: Declarations, top_level: list[Cursor], is_cxx: bool) -> None:
        self._declarations = declarations
        self._instantiated: dict[int, list[Cursor]] = defaultdict(list)
        self._is_cxx = is_cxx
        self._children: dict[Decl, list[Cursor]] = {}
        self._bases: dict[Decl, tuple[list[Decl], list[Decl]]] = {}
        self._callables: dict[Decl, list[Decl]] = {}
        self._used_methods: dict[Decl, list[Cursor]] = {}
        self._plain: dict[Decl, bool] = {}
        for cursor in top_level:
            if cursor.kind in K.METHODS:
                owner = clang.canonical(clang.parent(cursor))
                self._instantiated[owner.decl].append(cursor)

    def _written(self, record: Decl) -> list[Cursor]:
        if record not in self._children:
            definition = clang.definition(record.cursor)
            self._children[record] = (
                clang.children(definition) if clang.is_valid(definition) else []
            )
        return self._children[record]

    def methods(self, record: Decl, kind: int = K.METHOD) -> list[Cursor]:
        """A class's methods of one kind. Of a template instance, only those that the unit uses."""
        members = self._written(record) + self._used(record)
        return [cursor for cursor in members if cursor.kind == kind]

    def _used(self, record: Decl) -> list[Cursor]:
        """The methods of a template instance that the unit uses.

        They are the same, and in the same order, with or without a precompiled header.
        """
        if record not in self._used_methods:
            methods = self._instantiated.get(record.cursor.decl, [])
            definition = clang.definition(record.cursor)
            if record.origin and clang.is_instance(definition):
                members = (m for m in hidden.members(definition) if m.kind in K.METHODS)
                bodies = [m for m in map(clang.definition, members) if m.kind in K.METHODS]
                bodies = [m for m in bodies if not clang.is_defaulted(m)]
                methods = list({cursor.decl: cursor for cursor in bodies + methods}.values())
            self._used_methods[record] = methods
        return self._used_methods[record]

    def holds_only_library_data(self, record: Decl) -> bool:
        """Whether it is a standard container or pointer with nothing but a library's data in it.

        Destroying one only destroys what it holds. See Note [The creator pays].
        """
        definition = clang.definition(record.cursor)
        if not (record.standard and clang.is_valid(definition)) or hidden.has_vtable(definition):
            return False
        return self._is_library_data(record)

    def is_polymorphic(self, definition: Cursor) -> bool:
        return self._is_cxx and hidden.has_vtable(definition)

    def _is_library_data(self, record: Decl) -> bool:
        if record not in self._plain:
            is_data = record.standard or not (record.is_closure or self.named(record, "operator()"))
            # As in `std::integral_constant<decltype(&close), &close>`, which stands for a function.
            kinds = clang.template_arguments(clang.type_of(record.cursor))
            is_data &= all(each.kind for each in kinds) or not any(
                map(clang.leads_to_function, kinds)
            )
            parts = map(self._is_library_data, self.type_arguments(record))
            self._plain[record] = bool(record.origin) and is_data and all(parts)
        return self._plain[record]

    def named(self, record: Decl, spelling: str) -> list[Decl]:
        """The methods of that name in the class or, failing that, in its bases."""
        for owner in self.ancestry(record):
            if matches := [m for m in self.methods(owner) if clang.spelling(m) == spelling]:
                return list(dict.fromkeys(map(self._declarations.of, matches)))
        return []

    def fields(self, record: Decl) -> list[Cursor]:
        return clang.fields(clang.type_of(record.cursor))

    def ancestry(self, record: Decl) -> list[Decl]:
        """The class itself, and then all its direct and indirect bases."""
        return reachable([record], self.bases)

    def bases(self, record: Decl) -> list[Decl]:
        return self._all_bases(record)[0]

    def virtual_bases(self, record: Decl) -> list[Decl]:
        """All virtual bases, even indirect ones, since the most derived class constructs them."""
        return self._all_bases(record)[1]

    def _all_bases(self, record: Decl) -> tuple[list[Decl], list[Decl]]:
        if record not in self._bases:
            definition = clang.definition(record.cursor)
            has_bases = clang.is_valid(definition) and self._is_cxx
            specifiers = hidden.bases(definition) if has_bases else None
            direct, virtual = specifiers or (self._written_bases(record), [])
            self._bases[record] = (self._classes(direct), self._classes(virtual))
        return self._bases[record]

    def _written_bases(self, record: Decl) -> list[Cursor]:
        written = self._written(record)
        if not any(cursor.kind == K.BASE or cursor.kind < K.TYPE_REF for cursor in written):
            pattern = clang.definition(clang.template_of(record.cursor))
            written = clang.children(pattern) if clang.is_valid(pattern) else []
        return [cursor for cursor in written if cursor.kind == K.BASE]

    def _classes(self, bases: list[Cursor]) -> list[Decl]:
        return [record for b in bases if (record := self._declarations.class_of(b))]

    def static_members(self, record: Decl) -> list[Decl]:
        """The static data members of a template instance, which no cursor leads to."""
        definition = clang.definition(record.cursor)
        if not (clang.is_valid(definition) and clang.is_instance(record.cursor)):
            return []
        return [self._declarations.of(m) for m in hidden.members(definition) if m.kind == K.VAR]

    def type_arguments(self, record: Decl) -> list[Decl]:
        """The template arguments that are classes."""
        arguments = clang.template_arguments(clang.type_of(record.cursor))
        return [argument for argument in map(self._class_behind, arguments) if argument]

    def _class_behind(self, type_: clang.Type) -> Decl | None:
        return self._declarations.record(clang.without_pointers(type_))

    def callables(self, type_: clang.Type) -> list[Decl]:
        """What runs when a value of this type is used as a function, if the type alone says."""
        record = self._class_behind(type_)
        if record is None:
            return []
        if record not in self._callables:
            self._callables[record] = self._find_callables(record)
        return self._callables[record]

    def _find_callables(self, record: Decl) -> list[Decl]:
        if record.name == torch_api.FUNCTION_AS_TYPE:
            return [
                self._declarations.of(node.target)
                for getter in self.named(record, torch_api.FUNCTION_AS_TYPE_GETTER)
                for node in syntax.nodes_of_body(getter.cursor)
                if node.kind == K.DECL_REF and node.target.kind in K.FUNCTIONS
            ]
        if record.name in ("std::unique_ptr", "std::shared_ptr"):
            return self.callables(clang.template_arguments(clang.type_of(record.cursor))[0])
        if record.name == "std::function" or record.name in torch_api.CODE_TYPES:
            return []
        return self.named(record, "operator()") + self._function_pointer_conversions(record)

    def _function_pointer_conversions(self, record: Decl) -> list[Decl]:
        """Its conversions to function pointers, which a call of the object goes through."""
        owners = () if record.standard or record.is_closure else self.ancestry(record)
        return [
            self._declarations.of(conversion)
            for owner in owners
            for conversion in self.methods(owner, K.CONVERSION)
            if clang.leads_to_function(clang.result_type(conversion))
        ]
