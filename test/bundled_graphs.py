"""Lets the commands that run in the test's own process share the bundled graphs.

Decoding one is most of such a command's time, and the tests run well over a thousand commands.
A command in a process of its own reads them as it does for a user.
"""

import contextlib
import copy
import functools
import gc
from pathlib import Path

import pytest

import opdeps
from opdeps.files import graph_store, json_files

_PACKAGE = Path(opdeps.__file__).parent


@contextlib.contextmanager
def shared():
    """Decode each bundled graph once, and assert on leaving that no command has changed one."""
    real_read, decoded = graph_store.read, {}
    real_read_text, read_bundled_text = json_files.read_text, functools.cache(json_files.read_text)

    def read_text(path, *limit):
        is_bundled = path.is_relative_to(_PACKAGE)
        return (read_bundled_text if is_bundled else real_read_text)(path, *limit)

    def read(path, symbols=None, roots=None):
        wants_symbols = symbols is None or any(name.startswith("symbol:") for name in symbols)
        if wants_symbols or roots is not None or not path.is_relative_to(_PACKAGE):
            return real_read(path, symbols, roots)
        if path not in decoded:
            decoded[path] = real_read(path, ())
            gc.freeze()  # Otherwise every later collection would scan it.
        graph = copy.copy(decoded[path])
        graph.nodes = dict(graph.nodes)
        return graph

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph_store, "read", read)
        patch.setattr(json_files, "read_text", read_text)
        yield
    assert [path for path, graph in decoded.items() if graph != real_read(path, ())] == []
