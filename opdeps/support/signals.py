"""Keeping Ctrl-C and SIGTERM away from the steps that they must not cut in two."""

import contextlib
import signal
from collections.abc import Iterator

_STOPPING = {signal.SIGINT, signal.SIGTERM}


@contextlib.contextmanager
def held() -> Iterator[None]:
    """Delay both signals until the block ends. A thread or process started in it inherits that."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def accept_termination() -> None:
    """Let SIGTERM end this process at once, even inside C code, and even if it started `held`."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
