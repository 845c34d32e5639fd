"""What a log of ExecuTorch's says besides that a part is missing."""
