"""ExecuTorch's kernel libraries: their operators, and the dtype cases inside those."""
