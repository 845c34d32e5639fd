"""One backend: how a build turns it on, how a binary shows it, and the parts inside it."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from opdeps.core import parts
from opdeps.core.diagnosis import Crash, Diagnosis
from opdeps.core.diagnostics import Diagnostic, Reporter, error, note, warning
from opdeps.core.graph.model import Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, SelectionFile
from opdeps.core.parts import Part, Reason
from opdeps.core.selection import Selection
from opdeps.core.verdict import Consequence, Finding, Verdict, unknown
from opdeps.runtimes.component import Component, Request, Shipped
from opdeps.runtimes.executorch.build import details_in
from opdeps.runtimes.executorch.programs.payloads import Payload
from opdeps.runtimes.executorch.programs.program import Delegate, Program
from opdeps.support.text import SHOWN
from opdeps.support.versions import numbers

if TYPE_CHECKING:
    from opdeps.runtimes.executorch.backends.analysis import BackendAnalysis

# The CMake file puts a build's CMAKE_SYSTEM_NAME into one of these.
ANDROID, APPLE, DESKTOP, BARE_METAL = "Android", "Apple", "desktop", "bare-metal"
_EXPORT_AGAIN = "export it with the version of ExecuTorch that the app has"
AVOID_OPERATOR = "export it with another dtype, or with that operator left on the CPU"


class Needs(NamedTuple):
    """The parts inside a backend that something needs.

    With a `doubt` or an `obstacle`, it may need any. Either is a clause: the first says what
    opdeps does not understand, and the second why no build of this version can load it.
    `is_certain` says that the obstacle is plain enough for `select` to stop at. `remedy` replaces
    the usual advice for it. Each of the `risks` is an obstacle on only some devices.

    If the parts hold only for certain `sources` of the backend, that has a text for each.
    """

    parts: Mapping[Part, Reason] = {}
    doubt: str = ""
    obstacle: str = ""
    is_certain: bool = False
    remedy: str = ""
    risks: tuple[str, ...] = ()
    sources: frozenset[str] | None = None

    @property
    def is_whole(self) -> bool:
        return bool(self.doubt or self.obstacle)


@dataclass(frozen=True)
class Backend(Component):
    """It answers for the parts inside it. `Presence` answers for whether a build has it at all.

    `name` is the one in a program, and `interface` the C++ class that is registered under it.
    `since` is the first version that has the `option`. `more_symbols` has text from the symbols of
    code that it registers apart from that class, and `messages` text from its own log lines.
    `target` is the CMake library that registers it. Without one, a build never leaves it out.

    A build has it whole, unless a subclass names `kinds` of part inside it, and the `word` of
    --with that keeps them all. That subclass overrides `read` and `needs_of` (the parts that a
    program needs), `emit` (CMake code), `locate` (bytes in a binary) and `missing_parts` (logs).
    """

    name: str
    option: str
    platforms: tuple[str, ...]
    interface: str = ""
    since: str = "1.0.0"
    more_symbols: tuple[bytes, ...] = ()
    messages: tuple[bytes, ...] = ()
    target: str = ""

    kinds: ClassVar[frozenset[str]] = frozenset()
    word: ClassVar[str] = ""

    def read(self, payload: Payload) -> Delegate:
        """What one delegate holds. Raise Malformed if it is damaged."""
        return Delegate()

    def needs_of(self, graph: OperatorGraph, contents: Collection[Any]) -> Needs:
        """What some delegates need of one version, given the `contents` that `read` found."""
        return Needs()

    def sources_in(self, graph: OperatorGraph) -> frozenset[str] | None:
        """A text for each form of its sources that a graph covers, if its parts depend on that."""
        return None

    def analysis(self) -> "BackendAnalysis[Any] | None":
        """How to derive, from a checkout, what `needs_of` has to know."""
        return None

    def is_described_by(self, bundled: Graph, checkout: Path) -> bool:
        """Whether what a bundled graph says about it also holds for a checkout."""
        return True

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

    def _needed_by(self, graph: OperatorGraph, source: Input) -> Needs:
        if not self.kinds:
            return Needs()
        if isinstance(source, SelectionFile) and self.part in (earlier := source.recorded).kept:
            inner = {part: earlier.reason(part) for part in earlier.kept if part.kind in self.kinds}
            if not self.kinds <= earlier.pruned:
                return Needs(inner, "it has all of that")
            if (sources := self.sources_in(graph)) is None:
                return Needs(inner)
            sources &= set(earlier.backend_sources.get(self.name, ()))
            return Needs(inner, "" if sources else "it is for other sources", sources=sources)
        delegates = source.delegates.get(self.name, ()) if isinstance(source, Program) else ()
        if not delegates:
            return Needs()
        if doubt := next((each.doubt for each in delegates if each.doubt), ""):
            return Needs(doubt=f"one of its delegates cannot be read, as {doubt}")
        needs = self.needs_of(graph, list(dict.fromkeys(each.contents for each in delegates)))
        return needs._replace(parts={p: why or source.reason for p, why in needs.parts.items()})

    def is_asked_for(self, request: Request) -> bool:
        return self.word in request.options.added

    def _needs_of_inputs(self, graph: OperatorGraph, request: Request) -> list[Needs]:
        """Names of operators stand for unseen programs, whose delegates may need anything."""
        needs = [self._needed_by(graph, each) for each in request.inputs]
        if not any(each.parts for each in needs):
            return needs
        unseen = Needs(doubt="names of operators do not show what their programs delegate")
        pairs = zip(request.inputs, needs, strict=True)
        return [
            unseen if _has_bare_names(source) and not own.parts else own for source, own in pairs
        ]

    def needs(self, graph: OperatorGraph, request: Request) -> Selection:
        needs = self._needs_of_inputs(graph, request)
        if not self.kinds or self.is_asked_for(request) or any(each.is_whole for each in needs):
            return Selection()
        kept = {part: (why,) for each in reversed(needs) for part, why in each.parts.items()}
        selection = Selection(kept=dict(sorted(kept.items())), pruned=self.kinds)
        if not (limits := [each.sources for each in needs if each.sources is not None]):
            return selection
        sources = tuple(sorted(frozenset.intersection(*limits)))
        return replace(selection, backend_sources={self.name: sources}) if sources else Selection()

    def remarks(
        self, graph: OperatorGraph, request: Request, selection: Selection
    ) -> Iterator[Diagnostic]:
        for source, needs in zip(
            request.inputs, self._needs_of_inputs(graph, request), strict=True
        ):
            if needs.is_certain:
                yield error(f"{source.path} fails in any build: {needs.obstacle}", _EXPORT_AGAIN)
            elif needs.is_whole and not self.is_asked_for(request):
                cause = needs.obstacle or needs.doubt
                yield note(f"{self.name} stays whole for {source.path}: {cause}")
            for risk in needs.risks[:SHOWN]:
                yield warning(f"{source.path} fails on some devices: {risk}", AVOID_OPERATOR)

    def check(
        self, graph: OperatorGraph, build: Selection, model: Input, reporter: Reporter
    ) -> Verdict:
        needs = self._needed_by(graph, model)
        return Verdict(model.path, build.path, tuple(self._findings(needs, build, model)))

    def _findings(self, needs: Needs, build: Selection, model: Input) -> Iterator[Finding]:
        for risk in needs.risks[:SHOWN]:
            yield Finding(Consequence.MAY_FAIL, risk, AVOID_OPERATOR)
        if needs.obstacle:
            yield Finding(
                Consequence.NEVER_LOADS, needs.obstacle, needs.remedy or _EXPORT_AGAIN, self.part
            )
        elif self.part not in build.kept:
            return
        elif needs.doubt and not all(map(build.keeps_whole, self.kinds)):
            text = (
                f"it may need any part of {self.name}, and the build has only some: {needs.doubt}"
            )
            yield Finding(Consequence.UNKNOWN, text, part=self.part)
        elif needs.doubt and isinstance(model, Program):
            text = f"whether {self.name} can load it is not known: {needs.doubt}"
            yield unknown(text, "name the app's checkout with --runtime, or load it on the build")
        elif any(part.kind in build.unrecorded for part in needs.parts):
            text = f"{build.path} does not show which parts of {self.name} it has"
            yield unknown(text, "name the build's selection with --selection")
        else:
            absent = [p for p in needs.parts if p.kind in build.pruned and p not in build.kept]
            for part in absent[:SHOWN]:
                yield Finding(Consequence.DOES_NOT_LOAD, f"{part} {build.absence}", part=part)

    def gaps(self, graph: OperatorGraph, saved: Selection, request: Request) -> list[str]:
        if self.is_asked_for(request) and not all(map(saved.keeps_whole, self.kinds)):
            return [f"it was not made with --with {self.word}"]
        return super().gaps(graph, saved, request)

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
        missing = list(dict.fromkeys(self.missing_parts(crash.log)))
        return [self.diagnosis_of(part, crash) for part in missing[:SHOWN]]

    def diagnosis_of(self, part: Part, crash: Crash) -> Diagnosis:
        """For one of the `missing_parts`. By default, a selection has dropped it."""
        command = crash.select_command(*(crash.flags if crash.models else ["PROGRAM.pte"]))
        later = f"For programs that come after the build, select with `--with {self.word}`."
        return Diagnosis(
            [f"The build of {self.name} lacks {part}."], [f"Build again from `{command}`.", later]
        )


def _has_bare_names(source: Input) -> bool:
    if not isinstance(source, SelectionFile):
        return False
    details = details_in(source.recorded)
    return not details or bool(details.roots)
