"""The result of `size`, `check` or `diff`, in each of the forms that --output-format offers."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opdeps.core.diagnostics import Diagnostic, Severity
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.reports import document
from opdeps.reports.document import Annotation, Block, Paragraph

JSON_VERSION = 1


@dataclass(frozen=True)
class Report:
    """What a command found. `fields` makes the same content as `blocks`, for the JSON form.

    `remarks` are the notes and warnings about it. Every form but plain text is read apart from the
    command's log, and so repeats the warnings. If it `is_brief`, the text
    leaves out long lists. `subject` is the file for an annotation that has none in the repository.
    """

    command: str
    blocks: Sequence[Block]
    fields: Callable[[], dict[str, Any]]
    graph: OperatorGraph | None
    remarks: Sequence[Diagnostic] = ()
    is_brief: bool = False
    subject: Path | None = None

    @property
    def _warnings(self) -> list[str]:
        return [each.text for each in self.remarks if each.severity == Severity.WARNING]

    def data(self) -> dict[str, Any]:
        """The JSON document. docs/reference/json-output.md describes its fields."""
        heading = {"format": f"opdeps-{self.command}", "version": JSON_VERSION}
        return {**heading, **self.fields(), "warnings": self._warnings}

    def lines(self, form: str = "text") -> list[str]:
        """`form` is text, json, markdown or github."""
        if form == "json":
            return json.dumps(self.data(), indent=2).split("\n")
        if form == "markdown":
            warnings = (Paragraph([["Warning: ", document.Code(w)]]) for w in self._warnings)
            return document.markdown([*self.blocks, *warnings])
        if form == "github":
            blocks = [self._placed(b) if isinstance(b, Annotation) else b for b in self.blocks]
            blocks += [Annotation("warning", "opdeps", each) for each in self._warnings]
            subject = self._in_repository(str(self.subject.absolute())) if self.subject else ""
            return document.github(blocks, subject, is_brief=self.is_brief)
        return document.text(self.blocks, is_brief=self.is_brief)

    def _placed(self, annotation: Annotation) -> Annotation:
        return annotation._replace(file=self._in_repository(annotation.file))

    def _in_repository(self, path: str) -> str:
        """A graph's paths start at the project's root, and GitHub's at the repository's."""
        if not path or path.startswith("<"):
            return ""
        here = Path.cwd()
        repositories = (folder for folder in (here, *here.parents) if (folder / ".git").exists())
        top = Path(os.environ.get("GITHUB_WORKSPACE") or next(repositories, here)).resolve()
        sources = self.graph.source_files if self.graph else []
        same = [file for file in sources if Path(file).as_posix().endswith(f"/{path}")]
        file = Path(os.path.normpath(min(same, key=len, default=here / path)))
        return file.relative_to(top).as_posix() if file.is_relative_to(top) else ""
