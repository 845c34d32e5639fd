"""Plumbing that knows nothing of operators: atomic writes, signals, text, zips and sizes."""
