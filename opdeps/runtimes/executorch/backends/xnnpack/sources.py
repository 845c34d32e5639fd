"""Where a checkout of ExecuTorch has the sources that decide what a delegate reaches."""

import re
import subprocess
from pathlib import Path

from opdeps.core.graph.model import Graph
from opdeps.runtimes.executorch import digests
from opdeps.runtimes.executorch.backends.xnnpack import table
from opdeps.runtimes.executorch.backends.xnnpack.table import Table

BACKEND = "backends/xnnpack"
LIBRARY = f"{BACKEND}/third-party/XNNPACK"
COMPILER = f"{BACKEND}/runtime/XNNCompiler.cpp"
SCHEMA = f"{BACKEND}/serialization/runtime_schema.fbs"
_CODE_FOLDERS = ("src", "src/subgraph", "src/operators", "src/configs", "src/reference")
_HEADER_FOLDERS = (*_CODE_FOLDERS, "src/xnnpack", "include")
# As patterns, which CMake reads too. XNNPACK's microkernels are not among them.
BACKEND_FILES = (
    SCHEMA,
    *(f"{BACKEND}/runtime/{folder}*.{x}" for folder in ("", "*/") for x in ("cpp", "h")),
)
LIBRARY_CODE = tuple(f"{LIBRARY}/{folder}/*.{x}" for folder in _CODE_FOLDERS for x in ("c", "cc"))
LIBRARY_FILES = (
    *LIBRARY_CODE,
    *(f"{LIBRARY}/{folder}/*.{x}" for folder in _HEADER_FOLDERS for x in ("h", "inc")),
)


def matching(checkout: Path, patterns: tuple[str, ...]) -> list[Path]:
    return sorted({file for each in patterns for file in checkout.glob(each)}, key=Path.as_posix)


def digest(checkout: Path, patterns: tuple[str, ...]) -> str:
    """Nothing if the checkout has no such files."""
    files = matching(checkout, patterns)
    return digests.of_files(files) if files else ""


def pinned_commit(checkout: Path) -> str:
    """The commit of XNNPACK that the checkout's submodule is to have. Nothing if git cannot say."""
    command = ["git", "-C", str(checkout), "ls-files", "--stage", "--", LIBRARY]
    try:
        listed = subprocess.run(command, capture_output=True, check=False).stdout
    except OSError:
        return ""
    match = re.match(rb"160000 (\w+)", listed)
    return match[1].decode() if match else ""


def tables_for(checkout: Path, bundled: Graph) -> list[Table]:
    """The bundled tables that were made from the same sources as a checkout has.

    If it lacks XNNPACK, the commit that it pins decides. Where even that is not known, the backend
    alone does: the build checks XNNPACK's sources in any case, and prunes no others.
    """
    backend, library = digest(checkout, BACKEND_FILES), digest(checkout, LIBRARY_FILES)
    same = [each for each in table.STORE.stored_in([bundled]) if each.backend_digest == backend]
    if library:
        return [each for each in same if each.library_digest == library]
    commit = pinned_commit(checkout)
    return [each for each in same if commit in ("", each.library_commit)]
