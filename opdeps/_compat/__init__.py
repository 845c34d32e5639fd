"""Adapters for scripts that were written against an earlier release.

Each keeps a released signature, and calls today's code. `opdeps._moved` maps the old names to them,
and nothing else may import this package.
"""
