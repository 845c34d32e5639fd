"""Digests of sources, which the CMake file works out again to notice a change."""

import hashlib
from pathlib import Path


def of_files(sources: list[Path]) -> str:
    """One digest of some text files. It is the same whatever their line endings."""
    contents = (file.read_bytes().replace(b"\r", b"") for file in sources)
    digests = "".join(hashlib.sha256(content).hexdigest() for content in contents)
    return hashlib.sha256(digests.encode()).hexdigest()
