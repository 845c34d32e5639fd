"""Turns one parsed unit into the facts from which the lite interpreter's graph is linked.

`unit` picks the roots, and `symbols` walks from them. Each function gets its references, the
`guards` on those, and a body in the small language of `ir` if it moves an operator's name or a
callable. `facts` and `ir` are plain data, which the linker reads too. Only worker processes import
the rest.
"""
