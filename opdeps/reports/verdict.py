"""Describes verdicts on whether models run on builds, as text and as JSON."""

import shlex
from itertools import groupby
from typing import Any

from opdeps.core.inputs import Input
from opdeps.core.selection import Selection
from opdeps.core.verdict import Consequence, Finding, Verdict
from opdeps.support.text import first_few

_HEADINGS = {
    Consequence.NEVER_LOADS: "will not load, whatever is selected",
    Consequence.NEVER_RUNS: "cannot run on a mobile build, whatever is selected",
    Consequence.DOES_NOT_LOAD: "will not load",
    Consequence.MAY_FAIL: "may fail on some inputs",
    Consequence.UNKNOWN: "cannot be verified",
}


def extension(build: Selection, model: Input, flags: list[str]) -> str:
    """A sentence that says how to extend a build to a model. Its command repeats the `flags`."""
    if build.is_from_binary:
        return "To run it, give `opdeps select` this model with the app's others, and build again."
    words = ["opdeps", "select", str(build.path), str(model.path), *flags, *build.stated.words()]
    return f"A runtime built from `{shlex.join(words)}` would run it."


def lines(verdict: Verdict, extend: str) -> list[str]:
    """`extend` is the `extension`, which is only shown if it would settle every finding."""
    if not verdict.findings:
        return [" ".join([f"{verdict.model} {verdict.checked}.", *verdict.scope])]
    text = []
    for consequence, group in groupby(verdict.findings, lambda finding: finding.consequence):
        findings = list(group)
        label = "To settle it" if consequence == Consequence.UNKNOWN else "Fix"
        remedies = dict.fromkeys(f"{label}: {each.remedy}." for each in findings if each.remedy)
        text.append(f"{verdict.model} {_HEADINGS[consequence]}:")
        text += [f"  {line}" for line in first_few([each.text for each in findings])]
        text += first_few(list(remedies))
    return text if any(each.remedy for each in verdict.findings) else [*text, extend]


def data(verdict: Verdict, extend: str) -> dict[str, Any]:
    return {
        "model": str(verdict.model),
        "build": str(verdict.build),
        "answer": verdict.answer,
        "findings": [_finding_data(finding, extend) for finding in verdict.findings],
        "scope": verdict.scope,
    }


def _finding_data(finding: Finding, extend: str) -> dict[str, Any]:
    return {
        "answer": finding.answer,
        "message": finding.text,
        "remedy": finding.remedy or extend,
        "part": finding.part and finding.part._asdict(),
    }
