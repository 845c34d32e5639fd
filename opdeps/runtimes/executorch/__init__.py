"""All that is particular to ExecuTorch."""
