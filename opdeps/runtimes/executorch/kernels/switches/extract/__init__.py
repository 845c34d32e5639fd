"""Reads one unit's dtype switches with libclang. Only worker processes import this package."""
