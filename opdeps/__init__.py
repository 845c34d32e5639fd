"""Operator dependency analysis for selective PyTorch mobile builds."""

from opdeps import _moved

__version__ = "0.1.0"

_moved.install()
