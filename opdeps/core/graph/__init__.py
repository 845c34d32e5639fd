"""The operator graph: its records, and searches in it."""
