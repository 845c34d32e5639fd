"""Operator dependency analysis for selective PyTorch mobile builds."""

__version__ = "0.1.0"
