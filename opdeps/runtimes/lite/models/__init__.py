"""Reads PyTorch's model files: the lite interpreter's, and those that they are made from."""
