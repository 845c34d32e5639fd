"""Puts a version's headers in the cache. It is the only code that uses the network, through pip.

The wheel for arm64 Linux is the smallest, since it has no CUDA, and any target can use its headers.
"""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from opdeps.support.errors import OpdepsError
from opdeps.support.versions import numbers

_FOLDER = "torch-headers"  # Cache eviction leaves it alone: nothing would fetch the headers again.
_WANTED = ("torch/include/", "torch/utils/cpp_extension.py")  # That names the C++ standard.
_PLATFORMS = ("manylinux2014_aarch64", "manylinux_2_28_aarch64")


def fetched(cache_folder: Path) -> dict[str, Path]:
    """The folder of each version that has been fetched, the newest first."""
    folders = (cache_folder / _FOLDER).glob("[0-9]*")
    return {each.name: each for each in sorted(folders, key=lambda f: numbers(f.name))[::-1]}


def fetch(version: str, cache_folder: Path) -> Path:
    """Download a version's headers, and return a folder that has them in `torch/include`.

    The folder appears whole or not at all.
    """
    final = cache_folder / _FOLDER / version
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=final.parent) as scratch:
            with zipfile.ZipFile(_download(version, Path(scratch))) as wheel:
                headers = [name for name in wheel.namelist() if name.startswith(_WANTED)]
                if not headers:
                    raise zipfile.BadZipFile("it has no headers")
                wheel.extractall(Path(scratch, "done"), headers)
            if not final.exists():  # Another run may have been faster.
                Path(scratch, "done").rename(final)
    except zipfile.BadZipFile as error:
        raise OpdepsError(
            f"cannot use the wheel of torch {version} ({error}); check pip's index"
        ) from error
    except OSError as error:
        raise OpdepsError(f"cannot write {final}: {error.strerror}; see --cache-dir") from error
    return final


def _download(version: str, folder: Path) -> Path:
    # A Python that the version has wheels for.
    python = "3.10" if numbers(version) >= (1, 11) else "3.8"
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    command += ["--disable-pip-version-check", "--no-input", f"--python-version={python}"]
    command += [*(f"--platform={each}" for each in _PLATFORMS), f"--dest={folder}"]
    done = subprocess.run(
        [*command, f"torch=={version}"], capture_output=True, text=True, errors="replace"
    )
    if done.returncode or not (wheel := next(folder.glob("*.whl"), None)):
        lines = done.stderr.strip().splitlines() or ["no message"]
        errors = (line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: "))
        reason = next(errors, lines[-1])
        raise OpdepsError(
            f"pip could not download torch {version} for arm64: {reason}\n"
            "check the version and pip's index, or point --torch at headers that you have"
        )
    return wheel
