"""Reads models, operator lists and earlier selections: what a user wants to run."""
