"""The tags of AT_DISPATCH macros, by which a build leaves dtypes out."""

from opdeps.cxx import facts
from opdeps.cxx.tree import syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Declarations, constant_text
from opdeps.cxx.tree.kinds import K
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite.conditions import predicates


def named(declarations: Declarations, names: list[Node]) -> dict[str, list[Cursor]]:
    """The cursors that name each tag. Every case of a macro names the same constant."""
    cursors_by_tag: dict[str, list[Cursor]] = {}
    constants: dict[int, str | None] = {}
    for node in names:
        text = syntax.string_value(node.cursor) if node.kind == K.STRING else None
        if node.kind == K.DECL_REF and node.target.kind == K.VAR:
            if node.target.decl not in constants:
                constants[node.target.decl] = constant_text(node.target)
            text = constants[node.target.decl]
        if text is None:
            file, line = facts.split_place(declarations.locate(node.cursor)[0])
            text = f"{predicates.UNKNOWN_TAG}{declarations.files[file]}:{line}"
        cursors_by_tag.setdefault(text, []).append(node.cursor)
    return cursors_by_tag
