"""The operator graph: its records, files and queries."""
