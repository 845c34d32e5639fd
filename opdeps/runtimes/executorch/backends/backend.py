"""One backend: how a build turns it on, how a binary shows it, and the parts inside it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from opdeps.core import parts
from opdeps.core.diagnosis import Crash, Diagnosis
from opdeps.core.diagnostics import Diagnostic, Reporter, note
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, SelectionFile
from opdeps.core.parts import Part, Reason
from opdeps.core.selection import Selection
from opdeps.core.verdict import Consequence, Finding, Verdict, unknown
from opdeps.runtimes.component import Component, Request, Shipped
from opdeps.runtimes.executorch.programs.payloads import Payload
from opdeps.runtimes.executorch.programs.program import Delegate, Program
from opdeps.support.text import SHOWN
from opdeps.support.versions import numbers

# The CMake file puts a build's CMAKE_SYSTEM_NAME into one of these.
ANDROID, APPLE, DESKTOP, BARE_METAL = "Android", "Apple", "desktop", "bare-metal"


@dataclass(frozen=True)
class Backend(Component):
    """As a component, it answers for the parts inside it. `presence` does for the backend itself.

    `name` is the one in a program, and `interface` the C++ class that is registered under it.
    `since` is the first version that has the `option`. `more_symbols` has text from the symbols of
    code that it registers apart from that class, and `messages` text from its own log lines.

    A build has it whole, unless a subclass names `kinds` of part inside it. That subclass then does
    the four jobs with `read`, `emit`, `locate` and `missing_parts`.
    """

    name: str
    option: str
    platforms: tuple[str, ...]
    interface: str = ""
    since: str = "1.0.0"
    more_symbols: tuple[bytes, ...] = ()
    messages: tuple[bytes, ...] = ()

    kinds: ClassVar[frozenset[str]] = frozenset()

    def read(self, payload: Payload) -> Delegate:
        """What one delegate needs. Raise Malformed if it is damaged."""
        return Delegate()

    def missing_parts(self, log: str) -> list[Part]:
        """The parts inside it that a log says a build lacks."""
        return []

    @property
    def part(self) -> Part:
        return parts.backend(self.name)

    @property
    def mangled_interface(self) -> bytes:
        """Its class's name as symbols and type information spell it."""
        name = (self.interface or self.name).encode()
        return b"%d%s" % (len(name), name)

    def is_in(self, version: str) -> bool:
        return not numbers(version) or numbers(version) >= numbers(self.since)

    def has_code_in(self, data: bytes) -> bool:
        """Whether a binary's data has more of it than its name, which any app may mention.

        That is the name that the compiler gives its class at run time, or one of its own messages.
        """
        type_name = re.escape(self.mangled_interface) + rb"E?\0"
        return bool(re.search(type_name, data)) or any(text in data for text in self.messages)

    def _needed_by(self, source: Input) -> Mapping[Part, Reason] | None:
        """The parts inside it that an input needs. None if that may be any of them."""
        if isinstance(source, SelectionFile):
            earlier = source.recorded
            if self.part in earlier.kept and not self.kinds <= earlier.pruned:
                return None
            return {part: earlier.reason(part) for part in earlier.kept if part.kind in self.kinds}
        needed: dict[Part, Reason] = {}
        for delegate in source.delegates.get(self.name, ()) if isinstance(source, Program) else ():
            if delegate.parts is None:
                return None
            needed = {part: why or source.reason for part, why in delegate.parts.items()} | needed
        return needed

    def needs(self, graph: OperatorGraph, request: Request) -> Selection:
        kept: dict[Part, tuple[Reason, ...]] = {}
        for source in request.inputs if self.kinds else ():
            if (needed := self._needed_by(source)) is None:
                return Selection()
            kept = {part: (reason,) for part, reason in needed.items()} | kept
        return Selection(kept=dict(sorted(kept.items())), pruned=self.kinds)

    def remarks(
        self, graph: OperatorGraph, request: Request, selection: Selection
    ) -> Iterator[Diagnostic]:
        for source in request.inputs if self.kinds else ():
            if self._needed_by(source) is None:
                yield note(f"{self.name} stays whole, since {source.path} may need any of it")

    def check(
        self, graph: OperatorGraph, build: Selection, model: Input, reporter: Reporter
    ) -> Verdict:
        if self.part not in build.kept or all(map(build.keeps_whole, self.kinds)):
            return Verdict(model.path, build.path)
        needed = self._needed_by(model)
        findings = [
            Finding(Consequence.DOES_NOT_LOAD, f"{part} {build.absence}", part=part)
            for part in needed or ()
            if part.kind in build.pruned and part not in build.kept
        ]
        if needed is None:
            text = f"it may need any part of {self.name}, and the build may have only some"
            findings.append(Finding(Consequence.UNKNOWN, text, part=self.part))
        elif any(part.kind in build.unrecorded for part in needed):
            text = f"{build.path} does not show which parts of {self.name} it has"
            findings.append(unknown(text, "name the build's selection with --selection"))
        return Verdict(model.path, build.path, tuple(findings))

    def completed(self, stored: Selection) -> Selection:
        """A build without the backend has none of its parts, whatever the age of the file."""
        if parts.BACKEND in stored.unrecorded:
            return replace(stored, unrecorded=stored.unrecorded | self.kinds)
        return stored if self.part in stored.kept else stored | Selection(pruned=self.kinds)

    def found_in(
        self, graph: OperatorGraph, shipped: Shipped, models: list[Input]
    ) -> Selection | None:
        is_there = self.kinds and shipped.has_string(self.name)
        return Selection(unrecorded=self.kinds) if is_there else None

    def recognises(self, log: str) -> bool:
        return bool(self.missing_parts(log))

    def diagnose(self, crash: Crash) -> list[Diagnosis]:
        command = crash.select_command(*(crash.flags if crash.models else ["PROGRAM.pte"]))
        return [
            Diagnosis(
                [f"The build of {self.name} lacks {part}."], [f"Build again from `{command}`."]
            )
            for part in list(dict.fromkeys(self.missing_parts(crash.log)))[:SHOWN]
        ]
