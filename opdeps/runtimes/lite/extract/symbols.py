"""Makes a symbol for each declaration that a unit's own code leads to.

The walk starts at the unit's own definitions and follows every reference to its definition on
demand, so of PyTorch's headers it reads only what is used, each template instance apart.
"""

from opdeps.cxx import facts, torch_api
from opdeps.cxx.facts import Use, split_place
from opdeps.cxx.project import sources
from opdeps.cxx.tree import clang, definitions
from opdeps.cxx.tree.carriers import Kind, mentions_torch, takes_function_pointer
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import (
    ASSEMBLY_WORD,
    CALLBACKS,
    CLEANUP,
    DEAD_CODE,
    INITIALIZER,
    INTERFACE,
    LIFETIME,
    PART,
    SELECTOR,
    Decl,
)
from opdeps.cxx.tree.definitions import Definition
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.references import References
from opdeps.files.file_names import SOURCE_SUFFIXES
from opdeps.runtimes.lite.extract import (
    dead_ends,
    guards,
    interfaces,
    ir,
    linkage,
    model_arrays,
    objective_c,
    outcomes,
    pointer_calls,
    statements,
    tags,
)
from opdeps.runtimes.lite.extract.context import LiteContext
from opdeps.runtimes.lite.extract.facts import Flag, Symbol
from opdeps.runtimes.lite.extract.implicit_uses import ImplicitUses
from opdeps.runtimes.lite.extract.makers import Makers
from opdeps.runtimes.lite.extract.memo import Memo


class SymbolWalk:
    """Visits declarations and all that they refer to, and collects a symbol for each."""

    def __init__(
        self, context: LiteContext, main_file: int, is_runtimes_own: bool, memo: Memo
    ) -> None:
        self._memo = memo
        self.is_runtimes_own = is_runtimes_own
        self.context = context
        self.symbols: list[Symbol] = []
        self.places_in_bodies: set[int] = set()
        self._makers = Makers(context.declarations)
        self.implicit_uses = ImplicitUses(context)
        self.overriders: dict[int, list[int]] = {}  # What each LIFETIME makes known to the linker.
        self._main_file = main_file
        self._declarations = context.declarations

    def is_defined_in_torch_header(self, cursor: Cursor, origin: int) -> bool:
        """Whether this is a non-inline definition in a header of the PyTorch that is analysed."""
        if not (self.is_runtimes_own and origin == Flag.TORCH and clang.is_definition(cursor)):
            return False
        if cursor.kind == K.VAR:
            is_mutable = not clang.is_const(clang.type_of(cursor))
            return is_mutable and not self._declarations.of(cursor).is_dependent
        return (
            cursor.kind == K.FUNCTION
            and not (clang.is_inlined(cursor) or clang.is_instance(cursor))
            and clang.is_external(cursor)
        )

    def export_interface(self, exported: Decl) -> None:
        self._interface(exported).flags |= Flag.EXPORTED

    def _offer_interface(self, decl: Decl, symbol: Symbol) -> None:
        """Make known the methods of the objects that a function or a variable hands to the app."""
        if symbol.flags & Flag.EXPORTED:
            self.export_interface(decl)
        elif symbol.flags & Flag.LINKABLE and interfaces.handed_out(self.context, decl):
            symbol.refs.append((self._interface(decl).key, int(Use.OFFER), symbol.place))

    def _interface(self, owner: Decl) -> Symbol:
        interface = self.visit(self._declarations.synthetic(owner, INTERFACE))
        interface.flags |= Flag.INTERFACE
        return interface

    def is_source(self, place: int) -> bool:
        """Whether a place is in the unit's source file, or in another that it includes whole."""
        file = split_place(place)[0]
        return file == self._main_file or self._declarations.files[file].endswith(SOURCE_SUFFIXES)

    def visit(self, decl: Decl) -> Symbol:
        """Walk a declaration once, and return its symbol. In a cycle, that is still unfinished."""
        context = self.context
        if decl in context.symbols:
            return context.symbols[decl]
        key = self._declarations.key(decl)
        symbol = context.symbols[decl] = Symbol(key, decl.name, decl.place, decl.origin)
        self.symbols.append(symbol)
        if decl.origin & Flag.TORCH and decl.kind in K.FUNCTIONS:
            context.outcomes[decl] = outcomes.listed(decl)
        if decl.operator:
            symbol.name, symbol.flags = decl.operator, Flag.OPERATOR
        elif key in self._memo.inert:
            symbol.flags, context.outcomes[decl], calls_pointer = self._memo.inert[key]
            context.inert.add(decl)
            if calls_pointer:
                context.calling_pointers.add(decl)
        elif decl.kind == K.FIELD:
            symbol.flags |= Flag.DATA | Flag.FIELD | Flag.DEFINED | Flag.MUTABLE
        elif decl.kind == K.VAR:
            self._variable(decl, symbol)
        elif decl.kind == PART:
            self._part(decl, symbol)
        elif decl.kind == SELECTOR:
            symbol.flags |= objective_c.selector_flags(decl)
        elif decl.kind == ASSEMBLY_WORD:
            symbol.flags |= Flag.ASSEMBLY_WORD
        elif not decl.api or decl.api.embeds:
            self._function(decl, symbol)
        context.finished.add(decl)
        return symbol

    def _refer(self, symbol: Symbol, target: Decl, use: Use, place: int) -> None:
        self.visit(target)
        if target not in self.context.inert:
            symbol.refs.append((target.key, int(use), place))

    def _variable(self, decl: Decl, symbol: Symbol) -> None:
        symbol.flags |= Flag.DATA
        definition = clang.definition(decl.cursor)
        cursor = definition if clang.is_valid(definition) else decl.cursor
        type_ = clang.type_of(cursor)
        if not clang.is_const(type_):
            symbol.flags |= Flag.MUTABLE
        elif not self.context.exposure.of_type(type_) & ir.WRITES:
            symbol.flags |= Flag.FIXED
        holds_code = self.context.carriers.of_type(type_) not in (Kind.NONE, Kind.KEY, Kind.TEXT)
        if holds_code:
            symbol.flags |= Flag.HOLDS_CODE
            symbol.flags |= Flag.HOLDS_NAMES if self.context.exposure.holds_names(type_) else 0
        if clang.is_valid(definition):
            symbol.place, origin = self._declarations.locate(definition)
            symbol.flags |= Flag.DEFINED | self._variable_linkage(decl, definition, origin)
            if not origin:
                symbol.model_file = model_arrays.content(definition)
                self._offer_interface(decl, symbol)
        if symbol.model_file:
            return  # Its initialiser is long, and has nothing but numbers.
        if decl.scope and decl.scope.kind in K.FUNCTIONS | K.OBJC_METHODS:
            return  # The function that holds a static local initialises it.
        if not clang.is_valid(clang.initializer(cursor)):
            if self._is_inert(symbol):
                self.context.inert.add(decl)
            return
        symbol.flags |= Flag.DEFINED
        initializer = self._declarations.synthetic(decl, INITIALIZER)
        at_load = self.visit(initializer)
        at_load.flags |= Flag.LOAD_TIME
        if initializer in self.context.inert and self._is_inert(symbol):
            self.context.inert.add(decl)
        # A reader may call what the initialiser put there, but does not run the initialiser.
        if (
            holds_code
            or type_.kind in (T.POINTER, T.BLOCK_POINTER)
            or clang.thread_local_kind(cursor)
        ):
            self._refer(symbol, initializer, Use.CALL, at_load.place)

    def _variable_linkage(self, decl: Decl, definition: Cursor, origin: int) -> int:
        is_in_source = self.is_source(self._declarations.locate(definition)[0])
        if is_in_source and linkage.is_exported(definition):
            return Flag.EXPORTED
        if origin:
            return 0
        # A table of functions, or an object with virtual methods, is an entry point too.
        holds_callables = self.context.exposure.of_type(clang.type_of(definition)) & ir.CALLABLES
        record = self._declarations.class_of(definition)
        belongs_to_pytorch = record is not None and record.name in torch_api.OBJECT_TYPES
        if belongs_to_pytorch or not (holds_callables or interfaces.handed_out(self.context, decl)):
            return 0
        if linkage.is_retained_by_attribute(definition):
            return Flag.EXPORTED
        is_linkable = is_in_source and clang.is_external(definition)
        return linkage.linkable_flags(decl, definition) if is_linkable else 0

    def _part(self, decl: Decl, symbol: Symbol) -> None:
        assert decl.scope is not None
        symbol.flags |= Flag.DATA | Flag.DEFINED | Flag.PART | Flag.SHARED
        self._refer(symbol, decl.scope, Use.READ, decl.place)
        whole, part = ir.Global(decl.scope.key), decl.part
        value = ir.Item(whole, part) if isinstance(part, int) else ir.Field(whole, part)
        symbol.body = ir.Body([], [ir.Store(ir.Global(symbol.key), value)], effects=True)

    def _function(self, decl: Decl, symbol: Symbol) -> None:
        context = self.context
        definition = _definition(context, decl)
        if decl.kind == K.CONSTRUCTOR:
            symbol.flags |= Flag.CONSTRUCTOR
            if not decl.origin and definitions.is_run_by_containers(decl.cursor):
                symbol.flags |= Flag.RUN_BY_CONTAINERS
        if decl.name in torch_api.LOADS_MODEL:
            is_named = context.carriers.signature(decl).parameters[:1] == [Kind.TEXT]
            symbol.flags |= Flag.READS_FILE if is_named else 0
        if decl.kind in (K.METHOD, K.CONVERSION) and clang.is_virtual(decl.cursor):
            symbol.flags |= 0 if definitions.is_charged_to_creator(decl) else Flag.VIRTUAL
            for method in definitions.overridden(context, decl):
                if not definitions.is_charged_to_creator(method):
                    self.visit(method)
                    symbol.overrides.append(method.key)
        if decl.kind in K.OBJC_METHODS:
            selector = self.visit(self._declarations.selector(decl.cursor))
            selector.flags |= Flag.DEFINED | Flag.PURE
            symbol.overrides.append(selector.key)
        if definition is None:
            self._declared_only(decl, symbol)
            if decl.kind > 0 and takes_function_pointer(decl.cursor):
                context.calling_pointers.add(decl)
            if self._is_inert(symbol):
                self.context.inert.add(decl)
            return
        symbol.place, origin = self._declarations.locate(definition.cursor)
        symbol.flags = symbol.flags & ~decl.origin | origin | Flag.DEFINED
        in_source = self.is_source(symbol.place) or self.is_defined_in_torch_header(
            definition.cursor, origin
        )
        symbol.flags |= linkage.function_flags(decl, definition.cursor, origin, in_source)
        if not origin:
            self._offer_interface(decl, symbol)
        if decl.kind > 0 and not origin:
            symbol.parameter_kinds = self._makers.parameter_kinds(decl.cursor)
        references = References(context, decl, definition)
        self.implicit_uses.note(decl, references)
        needed = []
        for target, use in references.found:
            self.visit(target)
            if not (dead_ends.is_dead_end(context, target) or target in context.inert):
                needed.append((target, use))
        for method in definition.overriders:
            self.visit(method)
            self.overriders.setdefault(symbol.key, []).append(method.key)
        if pointer_calls.may_call_pointer(context, decl, references):
            context.calling_pointers.add(decl)
            symbol.flags |= 0 if decl.standard else Flag.CALLS_POINTER
        symbol.body, placed = statements.lower(context, decl, definition, references)
        if _moves_values(context, decl, references):
            context.moving_values.add(decl)
        guarded = guards.find(context, decl, definition, references)
        for target, use in needed:
            place = self._record_guards(symbol, target.key, guarded, references.mentions[target])
            place = place or self._declarations.locate(references.found[target, use])[0]
            symbol.refs.append((target.key, int(use), place))
        marks = {Flag.TAG: tags.named(self._declarations, references.tags)}
        marks[Flag.MAKER] = (
            self._makers.find(references.nodes, bool(origin))
            if self._may_make(symbol, references)
            else {}
        )
        for flag, text, cursors in ((f, *pair) for f in marks for pair in marks[f].items()):
            key, place = facts.digest(f"{flag} {text}"), self._declarations.locate(cursors[0])[0]
            self.symbols.append(Symbol(key, text, place, flag | Flag.DEFINED))
            place = self._record_guards(symbol, key, guarded, cursors) or place
            symbol.refs.append((key, int(Use.CALL), place))
        for place, cursors in placed.items():
            self._record_guards(symbol, place, guarded, cursors)
            self.places_in_bodies.add(place)
        is_inert = self._is_inert(symbol) and not definition.overriders
        if is_inert and all(target in context.inert for target, _ in references.found):
            context.inert.add(decl)
            if decl.kind > 0 and clang.is_external(decl.cursor):
                traits = context.outcomes.get(decl), decl in context.calling_pointers
                self._memo.inert[symbol.key] = symbol.flags, *traits

    def _may_make(self, function: Symbol, references: References) -> bool:
        """Whether it is the project's, or a library's that may convert the project's values."""
        if function.flags & Flag.SYSTEM and not self.is_runtimes_own:
            return any(to.origin & Flag.TORCH or to.kind == K.VAR for to, _ in references.found)
        return not function.flags & (Flag.TORCH | Flag.SYSTEM)

    def _record_guards(
        self, symbol: Symbol, subject: int, guarded: guards.Guards | None, cursors: list[Cursor]
    ) -> int:
        """Record the guards on these cursors, under the key or place `subject`.

        Return 0 if the first cursor is unguarded. Otherwise return the place of the least guarded
        one.
        """
        ways = guarded.ways(cursors) if guarded else {0: cursors[0]}
        if ways.get(0) is cursors[0]:
            return 0
        placed = [(mask, self._declarations.locate(cursor)[0]) for mask, cursor in ways.items()]
        if 0 not in ways:
            symbol.guards = {**(symbol.guards or {}), subject: placed}
        return placed[0][1]

    def _is_inert(self, symbol: Symbol) -> bool:
        """Whether the symbol is in the memo's headers, refers to nothing, and does not matter."""
        in_header = split_place(symbol.place)[0] in self._memo.files
        return in_header and not (symbol.refs or dead_ends.matters_itself(symbol))

    def _declared_only(self, decl: Decl, symbol: Symbol) -> None:
        if decl.kind <= 0:
            symbol.flags |= 0 if decl.kind == CLEANUP else Flag.DEFINED
            return
        cursor = decl.cursor
        if not (decl.origin or clang.is_pure(cursor)) and interfaces.passed_classes(
            self.context, decl
        ):
            self._refer(symbol, self._declarations.synthetic(decl, CALLBACKS), Use.CALL, decl.place)
        if clang.is_pure(cursor) or (decl.scope and decl.scope.is_closure) or _is_builtin(decl):
            symbol.flags |= Flag.DEFINED | (Flag.PURE if clang.is_pure(cursor) else 0)
            return
        if decl.name.partition("::")[0] in torch_api.NAMESPACES:
            symbol.flags |= Flag.TORCH
        needs_torch = not decl.standard and mentions_torch(clang.type_of(cursor))
        if decl.name in torch_api.LOADS_CODE or needs_torch:
            symbol.flags &= ~Flag.SYSTEM
        elif not (decl.origin & Flag.SYSTEM or self.context.symbol_names.is_redirected(decl)):
            file = self._declarations.files[split_place(decl.place)[0]]
            is_others = file.startswith("../") or sources.is_vendored(file)
            is_others = is_others or bool(clang.in_system_header(clang.location(cursor)))
            symbol.flags |= Flag.FOREIGN if is_others or linkage.has_c_linkage(decl) else 0
        # It creates an object out of our sight, whose inline destructor is still ours to see.
        made = decl.scope if decl.kind == K.CONSTRUCTOR else None
        if made := made or self._declarations.record(clang.result_type(cursor)):
            self._refer(symbol, self._declarations.synthetic(made, LIFETIME), Use.CALL, decl.place)


def _definition(context: LiteContext, decl: Decl) -> Definition | None:
    """As `definitions.find`, but also for the synthetic declarations that only this walk makes."""
    if decl.scope and decl.kind == INTERFACE:
        return Definition(decl.cursor, implied=interfaces.offered(context, decl.scope))
    if decl.scope and decl.kind == CALLBACKS:
        return Definition(decl.cursor, implied=interfaces.callbacks(context, decl.scope))
    if decl.scope and decl.kind == DEAD_CODE:
        return Definition(decl.cursor, context.dead_branches.pop(decl.scope))
    return definitions.find(context, decl)


def _moves_values(context: LiteContext, decl: Decl, references: References) -> bool:
    """See `LiteContext.moving_values`. The callees should have been visited."""
    if decl.name in torch_api.WRAPS_CALLABLE or (decl.origin and not decl.standard):
        return False
    if decl.standard or decl.kind < 0 or clang.is_defaulted(decl.cursor):
        return any(to in context.moving_values for to, use in references.found if use == Use.CALL)
    body = context.symbols[decl].body
    if body is None or clang.is_default_constructor(decl.cursor):
        return False
    return body.effects or decl.kind == K.CONVERSION


def _is_builtin(decl: Decl) -> bool:
    """Clang declares its builtins at their first use, which may be in any file."""
    return decl.name.startswith(("__builtin", "__atomic", "__sync", "__c11", "operator "))
