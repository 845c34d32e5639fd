"""Reads C++ with libclang: which files and flags, how they are parsed, and the cache."""
