"""Reads native binaries into one form: sections, symbols, and what refers to what."""
