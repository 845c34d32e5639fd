"""Plumbing that knows nothing of operators: errors, text, atomic writes, zips and signals."""
