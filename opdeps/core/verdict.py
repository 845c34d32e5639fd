"""The answer to whether a model runs on a build: pass, fail or unknown.

A verdict passes only if it has no finding. So whatever could not be checked has to be a finding,
and says what would settle it.
"""

import enum
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opdeps.core.parts import Part


class Answer(enum.StrEnum):
    PASS = "pass"
    UNKNOWN = "unknown"
    FAIL = "fail"


def worst(answers: Iterable[Answer]) -> Answer:
    """One answer for several. A failure outweighs an unknown, and that outweighs any pass."""
    return max(answers, key=list(Answer).index, default=Answer.PASS)


class Consequence(enum.IntEnum):
    """What a finding means for the model, the gravest first."""

    NEVER_LOADS = enum.auto()  # On any build of this version.
    NEVER_RUNS = enum.auto()
    DOES_NOT_LOAD = enum.auto()  # On this build.
    MAY_FAIL = enum.auto()  # It loads, and fails on some or all inputs.
    UNKNOWN = enum.auto()


@dataclass(frozen=True)
class Finding:
    """One reason why a verdict is no pass.

    `text` is a clause, and `remedy` says what would fix or settle it. If it has none, then
    selecting again with this model would. `part` is what the build lacks, if that is the cause.
    """

    consequence: Consequence
    text: str
    remedy: str = ""
    part: Part | None = None

    @property
    def answer(self) -> Answer:
        return Answer.UNKNOWN if self.consequence == Consequence.UNKNOWN else Answer.FAIL


def unknown(text: str, remedy: str) -> Finding:
    return Finding(Consequence.UNKNOWN, text, remedy)


@dataclass(frozen=True)
class Verdict:
    """Whether one model runs on one build.

    `checked` completes a sentence about the model, and says what a pass means. `scope` has
    sentences about what lies outside the question.
    """

    model: Path
    build: Path
    findings: tuple[Finding, ...] = ()
    checked: str = ""
    scope: tuple[str, ...] = ()

    @property
    def answer(self) -> Answer:
        return worst(finding.answer for finding in self.findings)


def joined(verdicts: Sequence[Verdict]) -> Verdict:
    """One verdict from those of each component of a runtime. The first says what was checked."""
    findings = in_order(finding for each in verdicts for finding in each.findings)
    scope = tuple(sentence for each in verdicts for sentence in each.scope)
    return replace(verdicts[0], findings=findings, scope=scope)


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Each finding once, the gravest first."""
    return tuple(sorted(dict.fromkeys(findings), key=lambda finding: finding.consequence))
