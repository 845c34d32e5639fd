"""Parses translation units in worker processes, and caches what they find."""
