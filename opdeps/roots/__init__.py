"""Reads the operators that a user wants to run."""
