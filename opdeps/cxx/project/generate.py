"""Makes the sources and headers that a bare PyTorch checkout lacks, in the cache.

This runs the checkout's own generators, as its build would. Nothing is compiled, and nothing is
written into the checkout.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from opdeps.support import code_digest
from opdeps.support.errors import OpdepsError

_INPUTS = (
    "torchgen/**/*.py",
    "tools/autograd/**/*.*",
    "tools/setup_helpers/generate_code.py",
    "aten/src/ATen/templates/*",
    "aten/src/ATen/native/*.yaml",
    "build_variables.bzl",
    "version.txt",
)
_CONFIGURED = (
    "aten/src/ATen/Config.h",
    "c10/macros/cmake_macros.h",
    "caffe2/core/macros.h",
    "torch/csrc/api/include/torch/version.h",
)
# A phone has no LAPACK, but its presence only adds calls, and some users do link one.
_ENABLED = (
    "AT_POCKETFFT_ENABLED",
    "AT_NNPACK_ENABLED",
    "AT_BUILD_WITH_BLAS",
    "AT_BUILD_WITH_LAPACK",
    "AT_PARALLEL_NATIVE",
)
_LISTS_FILE = "source_lists.json"
_CHECKSUM_FILE = "checksum"
_PRINT_LISTS = (
    "import json, runpy; names = runpy.run_path('build_variables.bzl');"
    "print(json.dumps({k: v for k, v in names.items() if isinstance(v, list)}))"
)


def version(checkout: Path) -> str | None:
    """The release that a checkout belongs to: 2.6.0 for a version.txt that says 2.6.0a0."""
    file = checkout / "version.txt"
    match = re.match(r"\d+\.\d+\.\d+", file.read_text(errors="replace")) if file.is_file() else None
    return match[0] if match else None


def source_lists(generated: Path) -> dict[str, list[str]]:
    """The lists in the checkout's build_variables.bzl."""
    lists: dict[str, list[str]] = json.loads((generated / "build" / _LISTS_FILE).read_text())
    return lists


def ensure(checkout: Path, cache_folder: Path, say: Callable[[str], None]) -> Path:
    """Return a folder whose `build` is laid out as CMake's is, generating it if need be."""
    digest = hashlib.sha256(code_digest.digest_of(__name__))
    patterns = (*_INPUTS, *(f"{name}.in" for name in _CONFIGURED))
    for file in sorted(f for pattern in patterns for f in checkout.glob(pattern) if f.is_file()):
        if file.suffix != ".pyc":
            digest.update(os.fsencode(file.relative_to(checkout)) + file.read_bytes())
    final = cache_folder / "generated" / digest.hexdigest()[:32]
    if _is_intact(final):
        with contextlib.suppress(OSError):  # Cache eviction goes by this time.
            os.utime(final)
        return final
    say(f"running the code generators of {checkout} (torchgen), into {final}")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=final.parent) as scratch:
            _generate(checkout, Path(scratch, "done/build"))
            Path(scratch, "done", _CHECKSUM_FILE).write_bytes(
                _checksum(Path(scratch, "done/build"))
            )
            if not _is_intact(final):  # Another run may have been faster.
                shutil.rmtree(final, ignore_errors=True)
                Path(scratch, "done").rename(final)
    except OSError as error:
        raise OpdepsError(f"cannot generate the sources of {checkout}: {error}") from error
    return final


def _checksum(build: Path) -> bytes:
    value = 0
    for folder, _, names in sorted(os.walk(build)):
        for name in sorted(names):
            with open(os.path.join(folder, name), "rb", buffering=0) as file:
                value = zlib.crc32(file.read(), zlib.crc32(os.fsencode(name), value))
    return b"%d" % value


def _is_intact(generated: Path) -> bool:
    """A source that was cut short could still parse, and lack registrations."""
    try:
        return (generated / _CHECKSUM_FILE).read_bytes() == _checksum(generated / "build")
    except OSError:
        return False


def _generate(checkout: Path, build: Path) -> None:
    native = "aten/src/ATen/native"
    aten = ["-m", "torchgen.gen", "--source-path", "aten/src/ATen", "--per-operator-headers"]
    aten += ["--install_dir", str(build / "aten/src/ATen")]
    aten += ["--backend_whitelist", "CPU", "QuantizedCPU"]
    if "aoti_install_dir" in (checkout / "torchgen/gen.py").read_text(errors="replace"):
        aten += ["--aoti_install_dir", str(build / "aoti")]  # By default it writes to the checkout.
    autograd = ["tools/setup_helpers/generate_code.py", "--subset", "libtorch"]
    autograd += ["--native-functions-path", f"{native}/native_functions.yaml"]
    autograd += ["--tags-path", f"{native}/tags.yaml", "--install_dir", str(build / "torch/csrc")]
    # A selective build selects no operator for training.
    build.mkdir(parents=True)
    (build / "no_operators.yaml").write_text("[]")
    autograd += ["--selected-op-list-path", str(build / "no_operators.yaml")]
    autograd += ["--disable-autograd", "--force_schema_registration"]
    with ThreadPoolExecutor() as threads:
        list(threads.map(partial(_run, checkout), (aten, autograd)))
    for name in _CONFIGURED:
        (build / name).parent.mkdir(parents=True, exist_ok=True)
        template = (checkout / f"{name}.in").read_text()
        (build / name).write_text(_configure(template, version(checkout) or "0.0.0"))
    (build / _LISTS_FILE).write_text(_run(checkout, ["-c", _PRINT_LISTS]))


def _configure(template: str, release: str) -> str:
    """What CMake's configure_file makes of a template, for a mobile build."""
    names = (f"TORCH_VERSION_{part}" for part in ("MAJOR", "MINOR", "PATCH"))
    values = dict.fromkeys(_ENABLED, "1") | dict(zip(names, release.split("."), strict=True))
    text = re.sub(r"#cmakedefine .*", "", template)
    return re.sub(r"@(\w+)@", lambda match: values.get(match[1], "0"), text)


def _run(checkout: Path, arguments: list[str]) -> str:
    done = subprocess.run(
        [sys.executable, "-B", *arguments],
        cwd=checkout,
        env={**os.environ, "PYTHONPATH": str(checkout), "PYTHONHASHSEED": "0"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        reason = (done.stderr.strip().splitlines() or ["no message"])[-1]
        raise OpdepsError(
            f"a code generator of {checkout} failed: {reason}\n"
            "check that the checkout is whole, or configure it with CMake and pass -p BUILD_DIR"
        )
    return done.stdout
