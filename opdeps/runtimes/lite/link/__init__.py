"""Joins the facts of all units into the lite interpreter's operator graph.

`program` merges the units' symbols. `evaluate` runs their IR to find what is registered and looked
up, `calls` makes a call graph of that, and `reach` searches it from each operator's kernels.
`build` puts those steps together, and `linker` is the way in.
"""
