"""Demangles names where the demangler can do no harm.

LLVM's has no limits. It overflows the stack on a deeply nested name, and since a name can refer
to its own earlier parts, 400 characters can stand for terabytes. Either ends the process. So only
short names without such references are done here, and the others by this file run as a program.
"""

import contextlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable

import pycxxfilt

MAX_GROWTH = 200  # The most in PyTorch's library is under 30 times the mangled length.
MAX_MEMORY_BYTES = 512 << 20
MAX_FAILURES = 3
_SECONDS, _BYTES_PER_SECOND = 2, 1 << 20  # Of processor time. It does over 20 MB in a second.
_LONGEST_PLAIN = 256
_MANGLED = re.compile(r"_{1,4}Z|_R|\?")
_BACK_REFERENCE = re.compile(r"S[0-9A-Z]*_|T[0-9L_]")


def all_demangled(names: Iterable[str]) -> list[str]:
    """Demangle each name. One stays as it is if it is not mangled, or is over a limit."""
    names = list(names)
    mangled = [name for name in dict.fromkeys(names) if _MANGLED.match(name) and "\n" not in name]
    demangled = {name: _demangled(name) for name in mangled if _is_plain(name)}
    remaining = [name for name in mangled if name not in demangled]
    for _ in range(MAX_FAILURES):
        if remaining:
            answers = _ask_child(remaining)
            demangled.update(zip(remaining, answers, strict=False))
            remaining = remaining[len(answers) + 1 :]  # Without the one that ended it.
    return [demangled.get(name, name) for name in names]


def _is_plain(name: str) -> bool:
    is_short = len(name) <= _LONGEST_PLAIN and name.startswith(("_Z", "__Z"))
    return is_short and not _BACK_REFERENCE.search(name)


def _demangled(name: str) -> str:
    """Demangle in this process, allowing for the extra underscore that Mach-O puts first."""
    try:
        demangled = pycxxfilt.demangle(name[1:] if name.startswith("__Z") else name) or name
    except ValueError:
        return name
    return demangled if len(demangled) <= MAX_GROWTH * len(name) and "\n" not in demangled else name


def _ask_child(names: list[str]) -> list[str]:
    """Demangle in a child process. Return the answers that it gave before it ended."""
    request = "\n".join(names).encode(errors="backslashreplace")
    command = [sys.executable, "-P", __file__]
    try:
        with tempfile.TemporaryFile() as file:  # A pipe would wake us for every answer.
            subprocess.run(command, input=request, stdout=file, stderr=subprocess.DEVNULL)
            file.seek(0)
            return file.read().decode(errors="backslashreplace").split("\n")[:-1]
    except OSError:  # There is no room for a file or a process.
        return []


def _serve() -> None:
    request = sys.stdin.buffer.read()
    if sys.platform != "win32":
        import resource

        for kind, limit in (
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_AS, MAX_MEMORY_BYTES + 3 * len(request)),
            (resource.RLIMIT_CPU, _SECONDS + len(request) // _BYTES_PER_SECOND),
        ):
            with contextlib.suppress(ValueError, OSError):  # It is lower already, or unsupported.
                resource.setrlimit(kind, (limit, limit))
    for name in request.split(b"\n"):
        sys.stdout.buffer.write(_demangled(name.decode()).encode() + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
