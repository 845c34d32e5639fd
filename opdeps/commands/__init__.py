"""One function for each command, which the command line, the Python API and the gate all call.

Each takes a typed request, and returns an `Outcome`: its result and its diagnostics. None prints or
exits. A run that cannot finish raises OpdepsError.
"""
