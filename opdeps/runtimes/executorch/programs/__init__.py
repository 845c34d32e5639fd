"""Reads ExecuTorch's programs: their operator calls, delegates and weights."""
