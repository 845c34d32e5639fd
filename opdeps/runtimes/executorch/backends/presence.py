"""Which backends a build has, whether or not opdeps knows them."""

import re
from collections.abc import Iterator

from opdeps.core import parts
from opdeps.core.costs import BinaryClues, PartClue
from opdeps.core.diagnosis import Crash, Diagnosis
from opdeps.core.diagnostics import Diagnostic, Reporter, error, note
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, SelectionFile
from opdeps.core.parts import NO_REASON, Reason
from opdeps.core.selection import Selection, kept_of
from opdeps.core.verdict import Consequence, Finding, Verdict
from opdeps.runtimes.component import Component, Request, Shipped
from opdeps.runtimes.executorch import cmake_syntax, findings
from opdeps.runtimes.executorch.backends import catalogue
from opdeps.runtimes.executorch.backends.backend import Backend
from opdeps.runtimes.executorch.build import shows_every_backend
from opdeps.runtimes.executorch.programs.program import Program
from opdeps.runtimes.executorch.symptoms import codes_in
from opdeps.support.text import SHOWN

_MISSING = re.compile(r"Backend (\w+) is not registered")
_UNUSABLE = re.compile(r"(?:Backend (?=\w+ is not available)|Init failed for backend )(\w+)")


def _named_by(source: Input) -> dict[str, Reason]:
    if isinstance(source, SelectionFile):
        return source.recorded.of_kind(parts.BACKEND)
    return dict.fromkeys(
        sorted(source.delegates) if isinstance(source, Program) else (), source.reason
    )


def _too_new(graph: OperatorGraph, name: str) -> str:
    """A clause about a backend that came after this version. Otherwise empty."""
    backend, version = catalogue.named(name), graph.runtime_version
    if not backend or backend.is_in(version):
        return ""
    return f"ExecuTorch {version} has no backend {name}, which came with {backend.since}"


class Presence(Component):
    def needs(self, graph: OperatorGraph, request: Request) -> Selection:
        named = {n: why for each in reversed(request.inputs) for n, why in _named_by(each).items()}
        for backend in (each for each in catalogue.BACKENDS if each.is_asked_for(request)):
            named.setdefault(backend.name, Reason(note=f"--with {backend.word} says so"))
        kept = kept_of(parts.BACKEND, dict(sorted(named.items())))
        return Selection(kept=kept, pruned=frozenset({parts.BACKEND}))

    def remarks(
        self, graph: OperatorGraph, request: Request, selection: Selection
    ) -> Iterator[Diagnostic]:
        for source in request.inputs:
            if isinstance(source, Program) and source.delegates:
                yield note(f"{source.path} needs the backend {', '.join(_named_by(source))}")
        for name, reason in selection.of_kind(parts.BACKEND).items():
            if lacking := _too_new(graph, name):
                yield error(f"{reason.source}: {lacking}", "use a later version")
            if not catalogue.named(name):
                message = f"no selection affects {name}, which opdeps does not know"
                yield note(message, "link it yourself")

    def check(
        self, graph: OperatorGraph, build: Selection, model: Input, reporter: Reporter
    ) -> Verdict:
        found = (_finding(graph, build, name) for name in _named_by(model))
        scope = (
            f"For {name}, that covers the backend's presence, and not what is inside the delegate."
            for name in _named_by(model)
            if not ((backend := catalogue.named(name)) and backend.kinds)
        )
        return Verdict(model.path, build.path, tuple(filter(None, found)), scope=tuple(scope))

    def emit(self, selection: Selection) -> list[str]:
        lines = []
        for each in catalogue.BACKENDS:
            if each.part in selection.kept:
                lines += cmake_syntax.requirement(each.part, each.option, each.platforms)
            elif each.target and shows_every_backend(selection):
                lines += cmake_syntax.removal(each.part, each.option, each.target)
        return lines

    def locate(self, graph: OperatorGraph) -> BinaryClues:
        known = catalogue.BACKENDS
        return BinaryClues(
            parts={b.part: PartClue((b.mangled_interface, *b.more_symbols)) for b in known}
        )

    def found_in(
        self, graph: OperatorGraph, shipped: Shipped, models: list[Input]
    ) -> Selection | None:
        named = sorted({n for model in models for n in _named_by(model) if shipped.has_string(n)})
        backends = [catalogue.named(name) or Backend(name, "", ()) for name in named]
        kept = {each.part: (NO_REASON,) for each in backends if each.has_code_in(shipped.data)}
        doubts = tuple(
            Finding(
                Consequence.UNKNOWN,
                f"has the name {each.name}, but no sign of that backend's code",
                findings.NAME_THE_RECORD_OR_RUN,
                each.part,
            )
            for each in backends
            if each.part not in kept
        )
        return (
            Selection(kept=kept, pruned=frozenset({parts.BACKEND}), doubts=doubts)
            if named
            else None
        )

    def recognises(self, log: str) -> bool:
        return bool(_MISSING.search(log) or _UNUSABLE.search(log))

    def diagnose(self, crash: Crash) -> list[Diagnosis]:
        missing, unusable = (
            list(dict.fromkeys(p.findall(crash.log))) for p in (_MISSING, _UNUSABLE)
        )
        explained = {each.name for each in catalogue.BACKENDS if each.recognises(crash.log)}
        unusable = [name for name in unusable if name not in explained]
        found = [*map(_missing, missing), *map(_unusable, unusable)][:SHOWN]
        if found or crash.build or "NotFound" not in codes_in(crash.log):
            return found
        needed = sorted({name for model in crash.models for name in _named_by(model)})
        return [_missing(name)._replace(is_only_a_code=True) for name in needed]


def _finding(graph: OperatorGraph, build: Selection, name: str) -> Finding | None:
    part = parts.backend(name)
    if build.is_from_binary:
        for doubt in (each for each in build.doubts if each.part == part):
            return Finding(doubt.consequence, f"{build.path} {doubt.text}", doubt.remedy, part)
        absent = Finding(Consequence.DOES_NOT_LOAD, f"{name} {build.absence}", part=part)
        return None if part in build.kept else absent
    if lacking := _too_new(graph, name):
        return Finding(Consequence.NEVER_LOADS, lacking, "use a later version", part)
    if parts.BACKEND not in build.pruned or not catalogue.named(name):
        text = f"it needs the backend {name}, and {build.path} does not say whether that is built"
        return Finding(Consequence.UNKNOWN, text, findings.NAME_THE_BINARY, part)
    return None if part in build.kept else findings.not_turned_on(part, name)


def _missing(name: str) -> Diagnosis:
    backend = catalogue.named(name)
    return Diagnosis(
        [f"The program needs the backend {name}, which did not register itself."],
        [
            f"Build it with -D{backend.option}=ON, and link it."
            if backend
            else "Link its library.",
            "If it is linked, the linker dropped it, because nothing refers to it: link it with "
            "--whole-archive or, on Apple's platforms, -force_load.",
        ],
    )


def _unusable(name: str) -> Diagnosis:
    return Diagnosis(
        [f"The backend {name} is linked, but cannot run this program on this device."],
        [
            "A selection does not cause that. Export with the ExecuTorch version that the app has, "
            "and check that the device supports the backend."
        ],
    )
