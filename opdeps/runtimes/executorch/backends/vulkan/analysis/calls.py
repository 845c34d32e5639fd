"""Lowers calls: of the backend's and the user's functions, of the registries, and of all else."""

import re
from abc import ABC

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor, Type
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.vulkan.analysis import api_names, call_sites, types
from opdeps.runtimes.executorch.backends.vulkan.analysis.call_sites import Site, site_at
from opdeps.runtimes.executorch.backends.vulkan.analysis.cursors import operands_of, unwrapped
from opdeps.runtimes.executorch.backends.vulkan.analysis.standard_library import StandardLibrary
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import (
    Registration,
    parameter_name,
    qualified_name,
)
from opdeps.runtimes.executorch.backends.vulkan.code import ir
from opdeps.runtimes.executorch.backends.vulkan.code.ir import Builtin

_METHOD_OF_VALUE = re.compile(rf"{api_names.VALUE}::(is|toConst|to)([A-Z]\w*)")


class Calls(StandardLibrary, ABC):
    """A function is only followed as a value if it is a picker, or an operator that was looked up.

    Any other is run with unknown arguments where it is named, so calling it takes nothing more.
    """

    def call(self, cursor: Cursor) -> ir.Expression:
        if not (site := site_at(cursor)):
            return self.without_rule(cursor)
        if lookup := self.operator_at(cursor):  # This use is not a call, so it may be any.
            return ir.maybe(ir.Invoke(lookup, site.line))
        if self.unit.path_of(clang.definition_or_self(site.callee)):
            return self._own(site)
        if site.receiver and qualified_name(site.callee) == "function::operator()":
            if callee := self._followed_function_at(site.receiver):
                return ir.Invoke(
                    callee, site.line, [ir.Unknown(), *map(self.lower, site.arguments)]
                )
            return self._run_elsewhere(site)
        return self.standard_call(site) or self._foreign(site)

    def operator_at(self, cursor: Cursor) -> ir.Expression | None:
        """The lookup of an operator's function, or a copy of one, if that is what this is."""
        if not (site := site_at(cursor)):
            return None
        if site.callee.kind == K.CONSTRUCTOR and types.copies(site.callee):
            return self.operator_at(site.arguments[0])
        return self._lookup(site) if qualified_name(site.callee) == api_names.GET_OPERATOR else None

    def _lookup(self, site: Site) -> ir.Expression:
        kind, is_required = api_names.LOOKUPS[qualified_name(site.callee)]
        return ir.Lookup(kind, self.lower(site.arguments[0]), site.line, is_required)

    def _followed_function_at(self, cursor: Cursor) -> ir.Expression | None:
        target = clang.referenced(inner := unwrapped(cursor))
        if inner.kind == K.DECL_REF and (number := self.numbers.get(target.decl)) in self.callables:
            return ir.Local(number)
        member = target if target.kind == K.FIELD else clang.parent(target)
        return self.lower(cursor) if _is_picker(target, member) else self.operator_at(cursor)

    def _receiver(self, site: Site) -> ir.Expression:
        if site.receiver:
            return self.lower(site.receiver)
        return ir.Local(ir.THIS) if site.callee.kind in (K.METHOD, K.CONVERSION) else ir.Unknown()

    def _run_elsewhere(self, site: Site) -> ir.Expression:
        """A call of what has been run with any arguments, where it was named or constructed."""
        given = zip(site.arguments, clang.parameters(site.callee), strict=False)
        return ir.Unknown([self._receiver(site), *(self._passed(*each) for each in given)])

    def _own(self, site: Site) -> ir.Expression:
        name, callee, owner = qualified_name(site.callee), site.callee, clang.parent(site.callee)
        if name == api_names.REGISTER_OPERATOR and self._register(site):
            return ir.Unknown()
        if name in api_names.LOOKUPS:
            return self._lookup(site)
        if match := _METHOD_OF_VALUE.fullmatch(name):
            return self._method_of_value(site, *match.groups())
        if api_names.ABOUT_THE_DEVICE.fullmatch(name) and _is_question(callee):
            question = ir.Device(site.name, is_yes_or_no=clang.result_type(callee).kind == T.BOOL)
            return ir.Apply(Builtin.FIRST_ARGUMENT, [question, self._receiver(site)])
        if site.name == "operator=" and site.receiver and clang.is_defaulted(callee):
            return self._replaced(site.receiver, self.lower(site.arguments[0]))
        if callee.kind == K.CONSTRUCTOR and clang.is_defaulted(callee):
            if not types.copies(callee):
                return ir.Call(self.unit.key_of(owner), site.line)
            copied = self.copied(site.arguments[0])
            self.aliases.subtract([copied.number] if isinstance(copied, ir.Local) else [])
            return copied
        is_lambda = callee.kind != K.FUNCTION and "(lambda " in clang.spelling(owner)
        if is_lambda or clang.is_dynamic_call(site.cursor):
            return self._run_elsewhere(site)
        return self._as_any_build_calls(site)

    def _as_any_build_calls(self, site: Site) -> ir.Expression:
        """Another compiler may leave a copy out, and other settings may pick another instance."""
        call, callee = self._followed(site), site.callee
        if callee.kind == K.CONSTRUCTOR and types.copies(callee):
            return ir.Choice(ir.Unknown(), call, self.lower(site.arguments[0]))
        if callee.kind == K.FUNCTION and clang.is_instance(callee):
            name = operands_of(unwrapped(site.cursor))[0]
            if self.has_other_forms or self.unit.names_varying(name):
                template = self.with_any_arguments(clang.template_of(callee), site.line)
                return ir.Unknown([call, template])
        return call

    def _register(self, site: Site) -> bool:
        """Return whether it has the plain form that VK_REGISTER_OP gives."""
        name = call_sites.literal_at(site.arguments[0])
        function = call_sites.function_at(site.arguments[1])
        if name and function:
            key, file = self.unit.key_of(function), self.unit.layout.display(self.path)
            self.unit.registrations.append(Registration(name, key, file, site.line))
        return bool(name and function)

    def _method_of_value(self, site: Site, verb: str, kind: str) -> ir.Expression:
        arguments = [self._receiver(site), ir.Constant(kind)]
        if verb == "is":
            return ir.Apply(Builtin.IS_KIND, arguments)
        return ir.UnlessWritten(
            f"{api_names.VALUE}::to{kind}", ir.Apply(Builtin.CONTENT, arguments)
        )

    def _replaced(self, target: Cursor, value: ir.Expression) -> ir.Expression:
        """The assignment of a whole object."""
        number, type_ = self.variable_at(target), clang.type_of(clang.referenced(unwrapped(target)))
        if not number or type_.kind != T.RECORD or types.has_own_copying(type_):
            return ir.Unknown([value, self.exposed(target)])
        self.replaced_objects[number] = type_
        return self.assign(number, value)

    def _followed(self, site: Site) -> ir.Expression:
        call = ir.Call(self.unit.key_of(site.callee), site.line, [self._receiver(site)], [])
        parameters = clang.parameters(site.callee)
        for given, parameter in zip(site.arguments, parameters, strict=False):
            call.arguments.append(self._argument(call, site.callee, given, parameter))
        call.arguments += map(self.exposed, site.arguments[len(parameters) :])
        return self.view_of(call) if types.is_view(clang.result_type(site.callee)) else call

    def _argument(
        self, call: ir.Call, callee: Cursor, given: Cursor, parameter: Cursor
    ) -> ir.Expression:
        """The next argument of a call. Only the callee shows whether it writes through that."""
        position, type_ = len(call.arguments), clang.type_of(parameter)
        holder, number = parameter_name(callee, position), self.variable_at(given)
        picker = call_sites.function_at(given) if _is_picker(parameter, callee) else None
        if picker and self.unit.path_of(clang.definition_or_self(picker)):
            return ir.Picker(self.unit.key_of(picker), call.line)
        if number and type_.kind == T.LVALUE_REFERENCE and self.is_shared(type_):
            self.passed_on.add((holder, number))
            call.outputs.append((position, number))
            return ir.Local(number)
        value = self._passed(given, parameter, holder)
        return self.kept_as(value, type_) if callee.kind == K.CONSTRUCTOR else value

    def _passed(self, given: Cursor, parameter: Cursor, holder: str = "") -> ir.Expression:
        type_ = clang.type_of(parameter)
        if call_sites.is_default(given) and (default := types.default_of(parameter)):
            return self.default(default, type_, holder)
        return self.bound(given, type_, holder)

    def _foreign(self, site: Site) -> ir.Expression:
        """A call of code that is not followed. It may write through all that it can."""
        name, taken = qualified_name(site.callee), clang.parameter_types(site.callee)
        if name == api_names.NAME_OF_CALL:
            return ir.NameInProgram()
        if name == api_names.TEXT_IN_FLATBUFFER:
            return self._receiver(site)
        taken += map(clang.type_of, site.arguments[len(taken) :])
        parts = [
            self.exposed(given) if types.allows_writing(type_) else self.lower(given)
            for given, type_ in zip(site.arguments, taken, strict=False)
        ]
        if site.receiver:
            is_safe = clang.is_const_method(site.callee)
            parts.append(self.lower(site.receiver) if is_safe else self.exposed(site.receiver))
        if made := _type_made_by(site):
            parts += self.hidden_constructors(made, site.line)
        if not types.is_in_std(site.callee) and api_names.is_given_the_graph(taken):
            parts.append(ir.Undefined(name))
        return ir.Unknown(parts)


def _is_picker(declaration: Cursor, member: Cursor) -> bool:
    """Whether a parameter of a `member`, or that member itself, holds a node's picker."""
    is_named = clang.spelling(declaration).rstrip("_") == api_names.PICKER
    return is_named and clang.spelling(clang.parent(member)) == api_names.PICKING_NODE


def _is_question(method: Cursor) -> bool:
    return bool(types.range_of(clang.result_type(method)) and not clang.argument_count(method))


def _type_made_by(site: Site) -> Type | None:
    """The type of what foreign code may fill with objects, such as a container."""
    if site.callee.kind == K.CONSTRUCTOR:
        return (
            None if types.copies(site.callee) or not site.arguments else clang.type_of(site.cursor)
        )
    if not api_names.MAY_CONSTRUCT.match(site.name):
        return None
    return clang.without_pointers(clang.type_of(site.receiver or site.cursor))
