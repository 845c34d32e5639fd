"""Where one ExecuTorch has its headers."""

from pathlib import Path
from typing import NamedTuple


class Headers(NamedTuple):
    """`root` is the folder named executorch that has `runtime` in it."""

    root: Path
    version: str | None

    @property
    def folders(self) -> tuple[str, str]:
        return str(self.root.parent), str(self.root / "runtime/core/portable_type/c10")
