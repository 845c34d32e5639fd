"""Reads C++ with libclang, for any runtime.

`project` decides which files are parsed and with which flags, `parsing` runs libclang in workers
and caches the results, and `tree` answers questions about a syntax tree. `analysis` drives them. A
runtime supplies the rest: an extractor, which turns one parsed unit into facts, and a linker, which
joins all the units' facts into a graph.
"""
