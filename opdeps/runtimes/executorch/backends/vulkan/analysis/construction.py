"""Lowers the making of lists and objects.

Inside braces, libclang shows neither conversions nor constructors. Nor does it show those that
`make_unique` or `emplace_back` call. So they are chosen here, and all that may fit are run.
"""

from abc import ABC
from collections.abc import Sequence

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor, Type
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.vulkan.analysis import types
from opdeps.runtimes.executorch.backends.vulkan.analysis.cursors import operands_of, unwrapped
from opdeps.runtimes.executorch.backends.vulkan.analysis.expressions import Expressions
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import line_of, qualified_name
from opdeps.runtimes.executorch.backends.vulkan.analysis.variables import in_field
from opdeps.runtimes.executorch.backends.vulkan.code import ir


class Construction(Expressions, ABC):
    def braces(self, cursor: Cursor, target: Type) -> ir.Expression:
        items, line = operands_of(cursor), line_of(cursor)
        if len(items) == 1 and types.is_same(clang.type_of(items[0]), target):
            return self.copied(items[0])
        if item_type := types.item_type(target):
            listed = ir.Apply(ir.Builtin.LIST, [self.as_type(each, item_type) for each in items])
            is_vector = types.standard_name(target) in ("vector", "initializer_list")
            # Where the length is fixed, it is that of the type.
            is_whole = is_vector or types.fixed_length(target) == len(items)
            if types.standard_name(target) == "array" and len(items) == 1:
                is_whole = False  # The one item may be the braces of the array inside it.
            is_plain = is_whole and all(self._may_fit(each, item_type) for each in items)
            return listed if is_plain else ir.Unknown([listed])
        if self.unit.is_own_class(target):
            if types.constructors_of(target):
                return self.constructed(target, items, line)
            return self._aggregate(target, items, line)
        if len(items) == 1 and (types.range_of(target) or types.is_text(target)):
            return self.as_type(items[0], target)
        return ir.Unknown([*map(self._anyhow, items), *self.hidden_constructors(target, line)])

    def copied(self, source: Cursor) -> ir.Expression:
        value, type_ = self.lower(source), clang.type_of(source)
        if not types.has_own_copying(type_):
            return value
        names = map(types.class_name, types.classes_within(type_))
        return ir.Unknown([value, *(ir.ByName(name, line_of(source)) for name in names)])

    def _anyhow(self, item: Cursor) -> ir.Expression:
        """An item of a class that is not ours, which may convert it, or keep a reference to it."""
        source = clang.type_of(item)
        if self.unit.is_own_class(source):
            conversions = (m for m in types.members_of(source) if m.kind == K.CONVERSION)
            used = [self.with_any_arguments(each, line_of(item)) for each in conversions]
            return ir.Unknown([self.lower(item), *used])
        is_variable = item.kind in (K.DECL_REF, K.MEMBER_REF) and not clang.is_const(source)
        return self.exposed(item) if is_variable else self.lower(item)

    def as_type(self, item: Cursor, target: Type) -> ir.Expression:
        """An item or an argument, with the conversion that it takes to become a `target`."""
        wanted, source = clang.without_reference(target), clang.type_of(item)
        if item.kind == K.INIT_LIST and source.kind == T.VOID:
            return self.braces(item, wanted)
        if types.is_same(source, target):
            return self.copied(item) if self.unit.is_own_class(source) else self.bound(item, target)
        if types.is_same(source, wanted) or (types.is_text(source) and types.is_text(wanted)):
            return self.kept_as(self.bound(item, target), target)
        if types.range_of(source) and wanted.kind != T.RECORD:
            return self.converted(self.lower(item), source, wanted)
        if self.unit.is_own_class(source) and types.range_of(wanted):
            conversions = [m for m in types.members_of(source) if m.kind == K.CONVERSION]
            if len(conversions) == 1 and types.is_same(clang.result_type(conversions[0]), wanted):
                return ir.Call(self.unit.key_of(conversions[0]), line_of(item), [self.lower(item)])
        if self.unit.is_own_class(clang.without_pointers(source)) and source.kind == T.POINTER:
            return (
                self.bound(item, target) if wanted.kind == T.POINTER else self._lost(item, wanted)
            )
        return self._lost(item, wanted)

    def _lost(self, item: Cursor, wanted: Type) -> ir.Expression:
        is_plain = types.range_of(clang.type_of(item)) and self.unit.is_own_class(wanted)
        value = self.lower(item) if is_plain else self._anyhow(item)
        return ir.Unknown([value, *self.hidden_constructors(wanted, line_of(item))])

    def _may_fit(self, item: Cursor, target: Type) -> bool:
        """False only where a list meets a number, for which C++ has no conversion."""
        wanted, source = clang.without_reference(target), clang.type_of(item)
        if types.range_of(wanted):
            is_several = item.kind == K.INIT_LIST and len(operands_of(item)) > 1
            return not (
                is_several
                or types.item_type(source)
                or types.standard_name(source) == "__wrap_iter"
            )
        return not (types.item_type(wanted) and types.range_of(source))

    def constructed(self, type_: Type, given: Sequence[Cursor], line: int) -> ir.Expression:
        """An object of one of the own classes, from any constructor that may take the arguments."""
        if len(given) == 1 and types.is_same(clang.type_of(given[0]), type_):
            return self.copied(given[0])
        calls = [
            c for each in types.constructors_of(type_) if (c := self._attempt(each, given, line))
        ]
        is_template = clang.is_instance(clang.type_declaration(type_))
        has_templates = any(each.kind == K.FUNCTION_TEMPLATE for each in types.members_of(type_))
        takes_list = any(
            types.standard_name(clang.without_reference(parameter)) == "initializer_list"
            for each in types.constructors_of(type_)
            for parameter in clang.parameter_types(each)
        )
        if is_template or has_templates or takes_list or not calls:
            items = (self._lost(each, type_) for each in given)
            return ir.Unknown([*items, *self.hidden_constructors(type_, line)])
        if len(calls) > 1 and any(isinstance(each, ir.Assign) for each in ir.walk(calls)):
            self.needs_opaque = True
        result = calls.pop()
        for other in calls:
            result = ir.Choice(ir.Unknown(), other, result)
        return result

    def _attempt(
        self, constructor: Cursor, given: Sequence[Cursor], line: int
    ) -> ir.Expression | None:
        parameters = clang.parameters(constructor)
        pairs = list(zip(given, map(clang.type_of, parameters), strict=False))
        defaults = [types.default_of(each) for each in parameters[len(given) :]]
        if len(pairs) < len(given) or None in defaults or not all(self._may_fit(*p) for p in pairs):
            return None
        arguments = [self.as_type(*each) for each in pairs]
        arguments += [self.default(each, clang.type_of(each)) for each in defaults if each]
        return ir.Call(self.unit.key_of(constructor), line, [ir.Unknown(), *arguments])

    def _aggregate(self, type_: Type, items: list[Cursor], line: int) -> ir.Expression:
        fields = clang.fields(type_)
        pairs = list(zip(items, fields, strict=False))
        # Braces may be left out, and designators may reorder, so each item has to suit its field.
        is_plain = len(pairs) == len(items) and not types.bases_of(type_)
        is_plain &= all(self._suits(item, clang.type_of(field)) for item, field in pairs)
        unseen = (clang.type_declaration(type_), *types.called_unseen(type_))
        implicit = ir.Unknown([self.with_any_arguments(each, line) for each in unseen])
        if not is_plain:
            lost = (self._lost(each, type_) for each in items)
            return ir.Unknown([*lost, implicit])
        given = {
            qualified_name(f): in_field(self.as_type(item, clang.type_of(f)), clang.type_of(f))
            for item, f in pairs
        }
        return ir.Object(given, implicit)

    def _suits(self, item: Cursor, target: Type) -> bool:
        source = clang.type_of(item)
        if item.kind == K.UNEXPOSED and unwrapped(item).kind == K.UNEXPOSED:
            return False
        is_whole = not (self.unit.is_own_class(target) or types.item_type(target))
        return is_whole or item.kind == K.INIT_LIST or types.is_same(source, target)

    def hidden_constructors(self, type_: Type, line: int) -> list[ir.Expression]:
        """Those of the own classes that may run, unseen, where something of a type is made."""
        while type_.kind in T.ARRAYS:
            type_ = clang.element_type(type_)
        if self.unit.is_own_class(type_):
            declaration = clang.type_declaration(type_)
            return [
                self.with_any_arguments(declaration, line),
                ir.ByName(clang.spelling(declaration), line),
            ]
        is_holder = (
            type_.kind == T.RECORD and types.standard_name(type_) not in types.SMART_POINTERS
        )
        inner = clang.template_arguments(type_) if is_holder else []
        return [each for argument in inner[:2] for each in self.hidden_constructors(argument, line)]
