"""All that is particular to PyTorch's lite interpreter."""
