"""Assembles one function's IR: its blocks, loops and local variables.

Most locals never matter, so each is lowered only when something asks for its value. A declaration
leaves an empty block behind, which is filled in then.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.carriers import Kind
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite.extract import ir
from opdeps.runtimes.lite.extract.context import LiteContext
from opdeps.runtimes.lite.extract.exposure import VALUE_HOLDERS


@dataclass(eq=False)
class Block:
    """A list of IR statements and nested blocks, which may be filled in later.

    It is a loop if it has a `loop` number and containers to run `over`.
    """

    parts: "list[ir.Statement | Block]" = field(default_factory=list)
    loop: int = 0
    over: list[ir.Term] = field(default_factory=list)

    def statements(self) -> list[ir.Statement]:
        """The block's statements, with those of its nested blocks in their places."""
        body: list[ir.Statement] = []
        for part in self.parts:
            body += part.statements() if isinstance(part, Block) else [part]
        return [ir.Loop(self.loop, self.over, body)] if self.over and body else body


@dataclass
class _Local:
    """A local variable. Its `Let` goes into `block` the first time that its value is asked for."""

    value: Callable[[], ir.Term]
    block: Block
    scope: Node | None
    loops: int
    lowered: bool = False


class Builder(ABC):
    """The IR of one function while it is being written. Subclasses lower the syntax into it."""

    def __init__(self, context: LiteContext, parameters: list[Cursor]) -> None:
        self.context = context
        self.block = self.outermost = Block()
        self.captures: dict[int, Cursor] = {}
        self.placed: dict[int, list[Cursor]] = {}  # What each place in the IR stands for.
        # The braces around the statement being lowered, and that statement.
        self.scope: Node | None = None
        self.statement: Node | None = None
        self.loops = 0  # The number of loops around that statement.
        self.mentions: Counter[int] = Counter()  # How often each variable was named so far.
        self.loop_of_counter: dict[int, Block] = {}
        self.has_effects = False
        self.has_labels = False  # So a jump may pass over any statement.
        self._parameters = {parameter.decl for parameter in parameters}
        self._locals: dict[int, _Local] = {}
        self._rewriting: dict[int, ir.Term] = {}

    @abstractmethod
    def term(self, node: Node) -> ir.Term:
        """The value of an expression."""

    @abstractmethod
    def code(self, node: Node) -> ir.Term:
        """The value of an expression that is used as a function."""

    @abstractmethod
    def invoke(self, call: Node, function: ir.Term, arguments: list[Node]) -> ir.Term:
        """Call whatever `function` holds."""

    def call_pointer(self, call: Node, function: Node, arguments: list[Node]) -> ir.Term | None:
        """Lower the effects of a call through a pointer, and return its value if that took one."""
        self.expose(function, ir.CALLABLES)
        exposure = self.context.exposure
        if any(self.kind(each) >= Kind.TEXT or exposure.of_expression(each) for each in arguments):
            return self.invoke(call, self.code(function), arguments)
        return None

    def kind(self, node: Node) -> Kind:
        return self.context.carriers.of_cursor(node.cursor)

    def place(self, cursor: Cursor) -> int:
        """The cursor's packed location, which is also recorded in `placed`."""
        place = self.context.declarations.locate(cursor)[0]
        self.placed.setdefault(place, []).append(cursor)
        return place

    def emit(self, statement: ir.Statement) -> None:
        self.block.parts.append(statement)

    def reserve(self, loop: int = 0) -> Block:
        """Append an empty block to the current one, to be filled in later."""
        block = Block(loop=loop)
        self.block.parts.append(block)
        return block

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        outer, self.block = self.block, block
        yield
        self.block = outer

    def declare(self, variable: Cursor, value: Callable[[], ir.Term]) -> None:
        self._locals[variable.decl] = _Local(value, self.reserve(), self.scope, self.loops)

    def declares(self, variable: Cursor) -> bool:
        return variable.decl in self._locals or variable.decl in self._parameters

    def variable(self, variable: Cursor) -> ir.Term:
        """The term for a local or a parameter. One from an enclosing function becomes a capture."""
        if variable.decl in self._rewriting:
            return self._rewriting[variable.decl]
        number = self.context.number(variable)
        local = self._locals.get(variable.decl)
        if local and not local.lowered:
            local.lowered = True
            with self.inside(local.block):
                self.emit(ir.Let(number, local.value()))
        elif not self.declares(variable):
            self.captures[variable.decl] = variable
        return ir.Var(number)

    def item(self, container: Node, index: Node) -> ir.Term:
        """The term for `container[index]`."""
        base = self.term(container)
        counter = syntax.strip(index)
        if counter.kind == K.DECL_REF and (loop := self.loop_of_counter.get(counter.target.decl)):
            if base not in loop.over:
                loop.over.append(base)
            return ir.Item(base, loop=loop.loop)
        # A pointer may have been advanced, and a vector reordered. So an index is exact only in an
        # array or a const container.
        container_type = clang.type_of(syntax.strip(container).cursor)
        record = self.context.declarations.record(container_type)
        is_index_exact = container_type.kind in T.ARRAYS or (
            record and record.name in VALUE_HOLDERS and clang.is_const(container_type)
        )
        return ir.Item(base, clang.constant_int(index.cursor) if is_index_exact else None)

    def store(self, target: Node, value: ir.Term) -> None:
        """Emit an assignment of `value` to the expression `target`."""
        named = syntax.strip(target)
        is_direct = (
            named.kind in (K.DECL_REF, K.MEMBER_REF)
            and named.target.kind != K.UNEXPOSED_DECL
            and clang.type_of(named.target).kind not in T.REFERENCES
        )
        exposes = self.context.exposure.of_type(clang.type_of(target.cursor))
        self.emit(ir.Store(self.term(target), value, not is_direct, exposes))

    def clobber(self, target: Node) -> None:
        """Note that code which we do not follow may write to `target`, or to what it points to."""
        self.expose(target, ir.WRITES)

    def expose(self, node: Node, exposes: int | None = None) -> None:
        """Hand a value to code with no rule. See Note [What is not understood escapes]."""
        exposes = self.context.exposure.of_expression(node) if exposes is None else exposes
        if not exposes:
            return
        named = syntax.strip(node).target
        if named.kind == K.FUNCTION and self.context.declarations.of(named).standard:
            if syntax.strip(node).kind == K.DECL_REF:  # As in `<< std::endl`.
                return
        if not isinstance(term := self.term(node), ir.Unknown | ir.Text | ir.Null | ir.Key):
            self.emit(ir.Expose(term, exposes, self.place(node.cursor)))

    def rewrite(self, call: Node, target: Node, value: Callable[[ir.Term], ir.Term]) -> bool:
        """Replace a local's value outright, if nothing can have seen the old one.

        This is what makes `std::string name = "aten::"; name += "sin";` one name and not two.
        """
        named = syntax.strip(target)
        variable = named.target.decl
        local = self._locals.get(variable) if named.kind == K.DECL_REF else None
        mentions_in_call = sum(
            n.kind == K.DECL_REF and n.target.decl == variable for n in syntax.walk([call])
        )
        if (
            not local
            or local.lowered
            or local.loops != self.loops
            or self.mentions[variable] != mentions_in_call
            or named.target.kind != K.VAR  # A structured binding names a part of something else.
            or clang.type_of(named.target).kind != clang.type_of(named.cursor).kind  # A reference.
            or self.context.exposure.of_type(clang.type_of(named.cursor)) & ir.WRITES
            or self.has_labels
        ):
            return False
        old = self._rewriting[variable] = local.value()
        new = value(old)
        del self._rewriting[variable]
        if not (
            local.scope is self.scope and self.statement and syntax.strip(self.statement) is call
        ):
            new = ir.Either([old, new])  # It may not run.
        local.value, local.block = lambda: new, self.reserve()
        self.mentions[variable] = 0
        return True
