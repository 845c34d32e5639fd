"""ExecuTorch's backends.

To add one, give it an entry in `catalogue`. A build then has it whole, or not at all. To select
inside it too, give it a folder here with a subclass of `Backend`, as `xnnpack` has. No other code
needs to change, since that subclass also writes the CMake code that prunes it.
"""
