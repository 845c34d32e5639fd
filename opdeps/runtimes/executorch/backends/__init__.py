"""ExecuTorch's backends.

To add one, give it an entry in `catalogue`. If opdeps is also to look inside it, give it a folder
here with a subclass of `Backend`, as `xnnpack` and `vulkan` have. No other code needs to change.
"""
