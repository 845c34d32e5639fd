"""A report's parts, and their forms as text, Markdown, HTML and GitHub's workflow commands.

Names, paths and messages come from the analysed code, and stay text in every form.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import NamedTuple

from opdeps.support.text import count, printable

_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$@#]")
_MARKDOWN_LIMIT = 60_000  # GitHub takes 65,536 characters in a comment.
_ANNOTATIONS_SHOWN = 10  # Of each level, for one step. GitHub drops the others in silence.
SHORT_FOLD = 5  # Hiding so few lines would save the reader nothing.


class Code(str):
    """A name, a path or any other text of the user's."""


Line = Sequence[str]


class Heading(NamedTuple):
    line: Line


class Paragraph(NamedTuple):
    lines: Sequence[Line]


class Table(NamedTuple):
    """A table with a column of names. Those before it are numbers, but the first `text_columns`.

    If it has `notes`, that many columns of text follow the name.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 0
    notes: int = 0

    @property
    def number_columns(self) -> range:
        return range(self.text_columns, len(self.header) - self.notes - 1)

    def with_name_first(self) -> list[list[str]]:
        """The header and the rows."""
        at = self.number_columns.stop
        return [[row[at], *row[:at], *row[at + 1 :]] for row in (self.header, *self.rows)]


class Item(NamedTuple):
    """An entry of a list. `folded` goes under `summary`, hidden at first if the form allows.

    With no `line`, the entry is only that summary.
    """

    line: Line
    details: Sequence[Line] = ()
    summary: str = ""
    folded: Sequence[Line] = ()


class Annotation(NamedTuple):
    """A message at a file or a line. Only GitHub's form shows it, the lowest `rank` first."""

    level: str
    title: str
    message: str
    file: str = ""
    line: int = 0
    rank: int = 0


class Fold(NamedTuple):
    """Some blocks under a title, hidden at first if the form allows."""

    title: Line
    blocks: Sequence["Block"]


Block = Heading | Paragraph | Table | Item | Fold | Annotation


def filled(message: str, names: Sequence[str]) -> Line:
    """`message`, with a name for each `{}`."""
    first, *rest = message.split("{}")
    return [first, *(s for name, text in zip(names, rest, strict=True) for s in (Code(name), text))]


def folded_after(items: Sequence[Item], shown: int, more: Callable[[int], str]) -> list[Item]:
    """The first items, and one that folds the others away. `more` names so many of those."""
    folded = [
        line
        for item in items[shown:]
        for line in (
            item.line or [item.summary],
            *(["  ", *each] for each in (*item.details, *item.folded)),
        )
    ]
    if len(items) <= shown + 1 or len(folded) <= SHORT_FOLD:
        return list(items)
    return [*items[:shown], Item((), (), f"And {more(len(items) - shown)}", folded)]


def _spaced(blocks: Sequence[Block]) -> Iterator[tuple[Block, bool]]:
    """Each block that is shown, and whether a blank line goes before it."""
    last = None
    for block in (block for block in blocks if not isinstance(block, Annotation)):
        yield block, last is not None and not (isinstance(last, Item) and isinstance(block, Item))
        last = block


def text(blocks: Sequence[Block], *, is_brief: bool = False) -> list[str]:
    """If it `is_brief`, a long list of folded lines is left out."""
    lines: list[str] = []
    after_heading = False
    for block, is_apart in _spaced(blocks):
        if is_apart and not after_heading:
            lines.append("")
        after_heading = isinstance(block, Heading)
        if isinstance(block, Heading):
            lines.append("".join(block.line))
        elif isinstance(block, Paragraph):
            lines += ["".join(line) for line in block.lines]
        elif isinstance(block, Table):
            lines += _table_text(block)
        elif isinstance(block, Fold):
            inner = text(block.blocks, is_brief=is_brief)
            lines += ["".join(block.title), *(f"  {line}" for line in inner if line)]
        elif isinstance(block, Item):
            lines += _item_text(block, is_brief=is_brief)
    return list(map(printable, lines))


def _table_text(table: Table) -> Iterator[str]:
    rows = [table.header, *table.rows]
    widths = [max(len(row[n]) for row in rows) for n in range(len(table.header) - 1)]
    for row in rows:
        cells = (
            row[n].rjust(width) if n in table.number_columns else row[n].ljust(width)
            for n, width in enumerate(widths)
        )
        line = "  ".join(["", *cells, row[-1]])
        yield line.rstrip() if table.notes else line


def _item_text(item: Item, *, is_brief: bool) -> list[str]:
    lines = ["  " + "".join(item.line)] if item.line else []
    lines += ["      " + "".join(line) for line in item.details]
    summary = ("    " if item.line else "  ") + item.summary
    if is_brief and len(item.folded) > SHORT_FOLD:
        return [*lines, f"{summary} (--all lists them)."]
    folded = ["      " + "".join(line) for line in item.folded]
    return [*lines, f"{summary}:", *folded] if folded else lines


def _inline(line: Line, *, in_table: bool = False) -> str:
    parts = []
    for span in line:
        shown = printable(span)
        if not isinstance(span, Code):
            parts.append(_MARKUP.sub(lambda match: "\\" + match[0], shown))
        elif shown:
            fence = "`" * (max(map(len, re.findall("`+", shown)), default=0) + 1)
            space = " " if "`" in shown or shown != shown.strip(" ") else ""
            shown = shown.replace("|", "\\|") if in_table else shown
            parts.append(f"{fence}{space}{shown}{space}{fence}")
    return "".join(parts)


def _html_spans(line: Line) -> str:
    spans = ((escape(printable(span)), isinstance(span, Code)) for span in line)
    return "".join(f"<code>{span}</code>" if is_code else span for span, is_code in spans)


def _markdown_fold(fold: Fold) -> list[str]:
    """A summary is HTML, in which Markdown means nothing."""
    if not fold.blocks:
        return [_inline(fold.title)]
    lines = [f"<details><summary>{_html_spans(fold.title)}</summary>"]
    for block, is_apart in _spaced(fold.blocks):
        part = (
            [f"**{_inline(block.line)}**"] if isinstance(block, Heading) else _markdown_block(block)
        )
        lines += ["", *part] if lines[-1] and (is_apart or len(lines) == 1) else part
    return [*lines, *([""] if lines[-1] else []), "</details>"]


def _markdown_block(block: Block) -> list[str]:
    if isinstance(block, Fold):
        return _markdown_fold(block)
    if isinstance(block, Heading):
        return [f"### {_inline(block.line)}"]
    if isinstance(block, Paragraph):
        return [_inline(line) + ("" if line is block.lines[-1] else "  ") for line in block.lines]
    if isinstance(block, Table):
        rows = block.with_name_first()
        cells = [[_inline([cell], in_table=True) for cell in row] for row in rows]
        texts = ["---"] * (1 + block.text_columns)
        cells.insert(1, [*texts, *["--:"] * len(block.number_columns), *["---"] * block.notes])
        return [f"| {' | '.join(row)} |" for row in cells]
    assert isinstance(block, Item)
    lines = [
        *([f"- {_inline(block.line)}"] if block.line else []),
        *(f"  - {_inline(line).strip()}" for line in block.details),
    ]
    if block.folded:
        opening = f"<details><summary>{block.summary}</summary>"
        lines += [f"  {opening}" if block.line else f"- {opening}", ""]
        lines += [f"  - {_inline(line).strip()}" for line in block.folded]
        lines += ["", "  </details>"]
    return [*lines, ""] if block.folded else lines


def _without_folded_lines(block: Block) -> Block:
    if isinstance(block, Fold):
        return block._replace(blocks=list(map(_without_folded_lines, block.blocks)))
    if isinstance(block, Item) and block.folded:
        return Item(block.line or [block.summary], block.details)
    return block


def _markdown_forms(block: Block) -> list[list[str]]:
    """The whole block, and then ever shorter forms of it."""
    forms = [block, _without_folded_lines(block)]
    forms += [block._replace(blocks=())] if isinstance(block, Fold) else []
    return list(map(_markdown_block, forms))


def _length(lines: list[str]) -> int:
    return sum(map(len, lines)) + len(lines) + 1


def markdown(blocks: Sequence[Block]) -> list[str]:
    """If it is too long for a comment, what is folded goes before anything that is in view."""
    shown = [(_markdown_forms(block), is_apart) for block, is_apart in _spaced(blocks)]
    spare = max(0, _MARKDOWN_LIMIT - sum(_length(forms[-1]) for forms, _ in shown))
    lines: list[str] = []
    room, is_cut = _MARKDOWN_LIMIT, False
    for forms, is_apart in shown:
        least = _length(forms[-1])
        part = next(form for form in forms if _length(form) - least <= spare)
        spare -= _length(part) - least
        room -= _length(part)
        is_cut |= part != forms[0] or room < 0
        if room < 0:
            break
        lines += ["", *part] if is_apart and lines[-1] else part
    if is_cut:
        lines += [
            "",
            "This is cut to fit in a comment. The text form has all of it, with --all for `check`.",
        ]
    return lines


def html(blocks: Sequence[Block]) -> Iterator[str]:
    def tagged(tag: str, line: Line) -> str:
        return f"<{tag}>{_html_spans(line)}</{tag}>"

    def listed(lines: Sequence[Line]) -> str:
        return f"<ul>{''.join(tagged('li', line) for line in lines)}</ul>" if lines else ""

    for block in blocks:
        if isinstance(block, Heading):
            yield tagged("h3", block.line)
        elif isinstance(block, Paragraph):
            yield from (tagged("p", line) for line in block.lines)
        elif isinstance(block, Table):
            yield "<table>"
            for number, row in enumerate(block.with_name_first()):
                yield f"<tr>{''.join(tagged('td' if number else 'th', [c]) for c in row)}</tr>"
            yield "</table>"
        elif isinstance(block, Fold):
            inner = "".join(html(block.blocks))
            yield f"<details>{tagged('summary', block.title)}{inner}</details>"
        elif isinstance(block, Item):
            yield tagged("p", block.line) + listed(block.details)
            if block.folded:
                summary = tagged("summary", [block.summary])
                yield f"<details>{summary}{listed(block.folded)}</details>"


def _escaped(value: str, special: str) -> str:
    return "".join(f"%{ord(c):02X}" if c in special else c for c in value)


def _shown_by_github(blocks: Sequence[Block]) -> Iterator[Annotation]:
    """The most important annotations of each level. If there are more, the last says so."""
    by_level = defaultdict(list)
    for note in sorted((b for b in blocks if isinstance(b, Annotation)), key=lambda b: b.rank):
        by_level[note.level].append(note)
    for level, notes in by_level.items():
        if len(notes) > _ANNOTATIONS_SHOWN:
            more = count(len(notes) - _ANNOTATIONS_SHOWN + 1, f"more {level}")
            message = f"{more} did not fit here. The log and the job summary have them."
            notes[_ANNOTATIONS_SHOWN - 1 :] = [Annotation(level, "opdeps", message)]
        yield from notes


def github(blocks: Sequence[Block], subject: str = "", *, is_brief: bool = False) -> list[str]:
    """The annotations, and then the text, in which the runner is told to obey nothing.

    An annotation with no file of its own is at the file `subject`.
    """
    lines = []
    for note in _shown_by_github(blocks):
        line = note.line if note.file else 0
        fields = {"file": note.file or subject, "line": line, "title": note.title}
        given = (f"{k}={_escaped(printable(str(v)), '%:,')}" for k, v in fields.items() if v)
        message = "\n".join(map(printable, note.message.split("\n")))
        lines.append(f"::{note.level} {','.join(given)}::" + _escaped(message, "%\n"))
    log = text(blocks, is_brief=is_brief)
    token = hashlib.sha256("\n".join(log).encode()).hexdigest()[:32]
    return [*lines, f"::stop-commands::{token}", *log, f"::{token}::"]
