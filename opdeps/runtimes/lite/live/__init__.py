"""Asks the installed torch about a model, in a process of its own."""
