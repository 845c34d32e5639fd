"""Compares a build with an earlier one, and holds it to limits."""
