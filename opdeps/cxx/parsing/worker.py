"""The jobs that worker processes run. Only they load libclang."""

import contextlib
import gc
import multiprocessing
import os
import sys
import threading
import time
import uuid
from pathlib import Path
from typing import NamedTuple

from opdeps.cxx.facts import Failure, UnitFacts
from opdeps.cxx.parsing import cache, precompiled, shadows
from opdeps.cxx.parsing.precompiled import Header
from opdeps.cxx.project.command import Command
from opdeps.cxx.project.layout import Layout
from opdeps.support import atomic, signals
from opdeps.support.errors import ParserFailed


class Job(NamedTuple):
    """One unit for a worker to parse.

    `header` is the precompiled header to use. A file that appears at one of the `absent` paths
    outdates the unit's cache entry.
    """

    command: Command
    layout: Layout
    header: Header | None
    absent: list[str]
    cache_folder: Path


def environment() -> dict[str, str]:
    """The environment variables to start a worker with."""
    # Workers start as `python -c`, which would import modules from the tree that is analysed.
    variables = {"PYTHONSAFEPATH": "1"}
    if sys.platform == "linux":
        # Huge pages are faster on template-heavy units. glibc reads its setting at start-up, and
        # applies it to the main thread's heap.
        tunables = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864"
        variables["GLIBC_TUNABLES"] = os.environ.get("GLIBC_TUNABLES", tunables)
        variables["LIBCLANG_NOTHREADS"] = "1"
    return variables


def start() -> None:
    """Prepare a new worker process."""
    # libclang prints pages when it crashes. The parent reports the crash in one line instead.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    signals.accept_termination()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def precompile(source: str, arguments: list[str], layout: Layout) -> tuple[str | None, list[str]]:
    """Precompile a header. Return its path and the files that it read, or no path if it fails."""
    from opdeps.cxx.parsing import parse

    output = source.removesuffix(".h") + ".pch"
    unfinished = f"{output}.{uuid.uuid4().hex}"
    try:
        inputs = parse.precompile(source, arguments, unfinished, layout)
    except ParserFailed:
        inputs = None
    if inputs is None:
        return None, []
    os.replace(unfinished, output)
    return output, inputs


def diagnose(job: Job) -> list[Failure]:
    """The errors of a unit whose extraction crashed.

    A tree with errors can crash the walk, and they explain why.
    """
    from opdeps.cxx.parsing import parse

    return parse.errors_of(job.command.source, job.command.arguments(), job.layout)


def extract(job: Job) -> bytes:
    """Return the unit's encoded facts, and cache them."""
    from opdeps.cxx.parsing import parse
    from opdeps.cxx.tree import self_check

    # The walk makes millions of objects and frees few, so collecting during it only costs time.
    gc.disable()
    gc.collect()
    gc.freeze()  # What is left is here to stay, and need not be scanned before every unit.
    self_check.check_clang_layout()
    command, layout, started = job.command, job.layout, time.time_ns()
    key = cache.unit_key(command, layout)
    reading: parse.Reading | None = None
    if job.header and job.header.path:
        arguments = [*command.arguments(), "-include-pch", job.header.path]
        header = job.header.path, job.header.inputs
        with contextlib.suppress(ParserFailed):
            reading = parse.read_unit(
                command.source, arguments, key, layout, command.extractor, header
            )
            _request_own_header(job, reading.files)
            reading.files.extend(job.header.inputs)
    # Errors are reported from a plain parse, so that none can be the precompiled header's doing.
    if reading is None or any(not failure.header for failure in reading.failures):
        reading = parse.read_unit(
            command.source, command.arguments(), key, layout, command.extractor
        )
        if not job.header:
            _request_own_header(job, reading.files)
    folders = [os.path.dirname(command.source), *(folder for _, folder in command.search_path())]
    missing = [os.path.join(f, x.header) for x in reading.failures if x.header for f in folders]
    ours = str(job.cache_folder / "headers")
    inputs = [path for path in {command.source, *reading.files} if not path.startswith(ours)]
    own = (path for path in inputs if not (layout.torch_folder(path) or layout.system_folder(path)))
    watched = sorted(os.fsencode(layout.portable(path)) for path in own)
    encoded = cache.encode(UnitFacts(cache.encode(reading.details), reading.failures, watched))
    absent = shadows.hiding_paths(command, inputs).union(job.absent, missing)
    cache.UnitCache(job.cache_folder, layout).save(command, encoded, inputs, absent, started)
    return encoded


def _request_own_header(job: Job, parsed_files: list[str]) -> None:
    """Tell the next run whether this unit had to parse much of PyTorch for itself."""
    marker = precompiled.own_header_marker(job.cache_folder, job.command)
    is_torchs = job.layout.torch_folder
    precompiled_files = job.header.inputs if job.header else {}
    headers = [file for file in parsed_files if file not in precompiled_files and is_torchs(file)]
    if len(headers) >= precompiled.MANY_HEADERS and not is_torchs(job.command.source):
        atomic.write(marker, b"")
    elif marker.exists():
        marker.unlink(missing_ok=True)
