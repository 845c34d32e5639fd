"""What Ctrl-C does to the command line. This is loaded before all else, so it imports little."""

import contextlib
import os
import signal
from collections.abc import Iterator

MESSAGE, STATUS = "opdeps: interrupted", 130


def _exit(*_: object) -> None:
    with contextlib.suppress(OSError):
        os.write(2, f"{MESSAGE}\n".encode())
    os._exit(STATUS)


def exit_at_once() -> None:
    """Have Ctrl-C end the process. Before a command runs, and after, there is nothing to undo."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # Not in a background job.
        signal.signal(signal.SIGINT, _exit)


@contextlib.contextmanager
def unwinding() -> Iterator[None]:
    """Have Ctrl-C leave the block as a KeyboardInterrupt. Only for the main thread.

    A module that is being imported may turn that into another exception, as numpy does.
    """
    before, is_interrupted = signal.getsignal(signal.SIGINT), False

    def interrupt(*_: object) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        raise KeyboardInterrupt

    if before not in (_exit, signal.default_int_handler):
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception as error:
        if is_interrupted:
            raise KeyboardInterrupt from error
        raise
    finally:
        signal.signal(signal.SIGINT, before)
