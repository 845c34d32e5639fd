"""The file of --summary, to which a command's result is appended as Markdown."""

from pathlib import Path

from opdeps.files import overwriting
from opdeps.reports.report import Report
from opdeps.support.errors import OpdepsError


def append(path: Path | None, report: Report | None) -> None:
    """With no report, this only makes sure that the file can be written."""
    if not path:
        return
    overwriting.refuse_to_append_to(path)
    lines = [*report.lines("markdown"), ""] if report else []
    try:
        with path.open("a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
    except OSError as error:
        raise OpdepsError(f"cannot write {path}: {error.strerror}") from error
