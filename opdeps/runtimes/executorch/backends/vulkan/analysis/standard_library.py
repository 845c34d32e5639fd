"""Lowers the calls of the standard library that work on strings, lists and smart pointers.

Each method gives None for a call that it has no rule for.
"""

from abc import ABC

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor, Type
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.vulkan.analysis import api_names, types
from opdeps.runtimes.executorch.backends.vulkan.analysis.call_sites import Site, site_at
from opdeps.runtimes.executorch.backends.vulkan.analysis.construction import Construction
from opdeps.runtimes.executorch.backends.vulkan.analysis.cursors import unwrapped
from opdeps.runtimes.executorch.backends.vulkan.analysis.expressions import ZERO
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import qualified_name
from opdeps.runtimes.executorch.backends.vulkan.code import ir
from opdeps.runtimes.executorch.backends.vulkan.code.ir import Apply, Builtin

_APPENDING = ("operator+=", "append", "push_back")


class StandardLibrary(Construction, ABC):
    def standard_call(self, site: Site) -> ir.Expression | None:
        if not types.is_in_std(site.callee):
            return None
        if site.callee.kind == K.CONSTRUCTOR:
            return self._object(clang.type_of(site.cursor), site.written)
        if not site.receiver:
            return self._function(site, site.written)
        type_ = clang.without_pointers(clang.type_of(site.receiver))
        if qualified_name(clang.referenced(unwrapped(site.receiver))) == api_names.VALUES:
            return self._method_of_values(site.name, site.written)
        if types.is_text(type_):
            return self._method_of_string(site, site.receiver)
        if (item_type := types.item_type(type_)) and not types.has_own_copying(item_type):
            return self._method_of_list(site, site.receiver, item_type)
        is_pointer = types.standard_name(type_) in types.SMART_POINTERS
        is_read = site.name in ("get", "operator->", "operator*")
        return self.lower(site.receiver) if is_pointer and is_read else None

    def _object(self, type_: Type, given: list[Cursor]) -> ir.Expression | None:
        sources, name = [clang.type_of(each) for each in given], types.standard_name(type_)
        if name in types.STRINGS and len(given) < 2 and all(map(types.is_text, sources)):
            if not given:
                return ir.Constant("")
            return self._copied_text(given[0]) if name == "basic_string" else self.lower(given[0])
        if name in types.SMART_POINTERS and len(given) == 1:
            return self.lower(given[0])
        if name == "vector" and len(given) < 2 and all(map(types.item_type, sources)):
            return self.lower(given[0]) if given else Apply(Builtin.LIST, [])
        ends = [site for each in given if (site := site_at(each)) and types.is_in_std(site.callee)]
        lists = [each.receiver for each in ends if each.receiver]
        is_range = [each.name.removeprefix("c") for each in ends] == ["begin", "end"]
        item_type = types.item_type(type_)
        if not (is_range and len(lists) == len(given) and item_type and types.range_of(item_type)):
            return None
        first, last = map(self.variable_at, lists)
        if first and first == last and types.is_same(clang.type_of(lists[0]), type_):
            return ir.Local(first)
        return ir.Unknown(list(map(self.lower, lists)))  # Copying only reads them.

    def _copied_text(self, text: Cursor) -> ir.Expression:
        """A view that is copied at once sees no later change to its string."""
        site = site_at(text)
        is_view = site and site.name == "c_str" and types.is_in_std(site.callee)
        return self.lower(site.receiver if site and site.receiver and is_view else text)

    def _container_at(self, receiver: Cursor) -> int | None:
        """The variable that is a method's object, and not only a pointer to that."""
        return None if clang.type_of(receiver).kind == T.POINTER else self.variable_at(receiver)

    def _function(self, site: Site, given: list[Cursor]) -> ir.Expression | None:
        name, result = site.name, clang.type_of(site.cursor)
        has_text = any(types.standard_name(clang.type_of(each)) in types.STRINGS for each in given)
        if name in ("move", "forward") and len(given) == 1:
            return self._moved(given[0], result)
        if name in ("make_unique", "make_shared"):
            made = clang.template_arguments(result)[0]
            if self.unit.is_own_class(made):
                return self.constructed(made, given, site.line)
        if name == "to_string" and types.range_of(clang.type_of(given[0])):
            return Apply(Builtin.DIGITS, [self.lower(given[0])])
        if name == "operator+" and has_text:
            return Apply(Builtin.JOIN, list(map(self._piece, given)))
        if name in ("operator==", "operator!=") and has_text:
            is_same = Apply(Builtin.SAME_TEXT, list(map(self.lower, given)))
            return is_same if name == "operator==" else ir.Operation("==", is_same, ZERO)
        if name in ("min", "max") and len(given) == 2 and types.range_of(result):
            return ir.Operation(name, *map(self.lower, given))
        return None

    def _moved(self, source: Cursor, type_: Type) -> ir.Expression:
        """What is moved from is left with any value, and an rvalue reference to it may be kept."""
        is_object = self.unit.is_own_class(type_)
        declared = clang.type_of(clang.referenced(unwrapped(source)))
        if is_object and not (self.variable_at(source) and declared.kind == T.RECORD):
            self.overwrite(type_)  # It is reached through a reference, so others see that too.
        if not (number := self.variable_at(source)):
            return self.lower(source) if is_object else self.exposed(source)
        if clang.is_const(type_):
            return self.lower(source)
        escapes = [] if is_object else self.note_write(source)
        emptied = self.assign(number, ir.Unknown())
        return Apply(Builtin.FIRST_ARGUMENT, [self.lower(source), emptied, *escapes])

    def _piece(self, cursor: Cursor) -> ir.Expression:
        """A string or a character that is joined to a string."""
        code = clang.constant_int(cursor) if cursor.kind == K.CHARACTER else None
        is_known = code and 0 < code < 128 and not self.has_other_forms
        return ir.Constant(chr(code)) if code and is_known else self.lower(cursor)

    def _method_of_string(self, site: Site, string: Cursor) -> ir.Expression | None:
        if site.name == "reserve":
            return ir.Unknown(list(map(self.lower, [string, *site.written])))
        if site.name == "c_str" or site.callee.kind == K.CONVERSION:
            return self.view_of(self.lower(string))
        if not (len(site.written) == 1 and (number := self._string_variable_at(string))):
            return None
        if site.name in _APPENDING:
            pieces = [self.lower(string), self._piece(site.written[0])]
        elif site.name in ("operator=", "assign") and self.variable_at(string):
            pieces = [ir.Constant(""), self._piece(site.written[0])]
        else:
            return None
        return self.assign(number, Apply(Builtin.JOIN, pieces))

    def _string_variable_at(self, cursor: Cursor) -> int | None:
        """It may be at the start of a chain, as in `name.append(a).append(b)`."""
        site = site_at(cursor)
        is_chain = site and site.name in _APPENDING and types.is_in_std(site.callee)
        if site and site.receiver and is_chain and len(site.written) == 1:
            return self._string_variable_at(site.receiver)
        return self._container_at(cursor)

    def _method_of_list(self, site: Site, items: Cursor, item_type: Type) -> ir.Expression | None:
        """If the item that a method returns is written to, `exposed` finds the list behind it."""
        name, given, number = site.name, site.written, self._container_at(items)
        if item_type.kind == T.BOOL and clang.type_of(site.cursor).kind == T.RECORD:
            return None  # An item of a vector<bool> is an object that can write to it later.
        if name in ("at", "operator[]", "front"):
            return Apply(Builtin.ITEM, [self.lower(items), self.lower(given[0]) if given else ZERO])
        if name == "back":
            return Apply(Builtin.LAST, [self.lower(items)])
        if name in ("size", "empty"):
            length = Apply(Builtin.LENGTH, [self.lower(items)])
            return length if name == "size" else ir.Operation("==", length, ZERO)
        if name == "reserve":
            return ir.Unknown(list(map(self.lower, [items, *given])))
        if name == "operator=" and number:
            return self.assign(number, self.bound(given[0], clang.parameter_types(site.callee)[0]))
        if name not in ("push_back", "emplace_back"):
            return None
        if self.unit.is_own_class(item_type):
            new = self.constructed(item_type, given, site.line)
        elif len(given) == 1:
            is_pointer = types.standard_name(item_type) in types.SMART_POINTERS
            new = self.lower(given[0]) if is_pointer else self.as_type(given[0], item_type)
        else:
            return None
        if not number:
            return ir.Unknown([new, self.exposed(items)])
        return ir.Unknown([self.assign(number, Apply(Builtin.APPEND, [ir.Local(number), new]))])

    def _method_of_values(self, name: str, given: list[Cursor]) -> ir.Expression | None:
        """The graph's list of values. See `ValueRef` for what stands for an index into it."""
        if name in ("at", "operator[]"):
            return ir.UnlessWritten(
                api_names.VALUES, Apply(Builtin.VALUE_AT, [self.lower(given[0])])
            )
        if name == "size":
            return Apply(Builtin.NEXT_VALUE, [])
        if name == "emplace_back" and len(given) < 2:
            kind = api_names.kind_of_value(clang.type_of(given[0])) if given else "None"
            content = self.lower(given[0]) if given else ZERO
            return Apply(Builtin.ADD_VALUE, [content, ir.Constant(kind)])
        return ir.Unknown() if name in ("back", "clear") else None
