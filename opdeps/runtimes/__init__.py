"""The runtimes. Each has a folder with all that is particular to it, and an entry in `catalogue`.

Commands see them only as a `Runtime` and its `Component`s.
"""
