"""ExecuTorch's backends. Each that opdeps looks into has a folder, and all are in `catalogue`."""
