"""The report: one HTML page that needs no network. Its script is in assets/."""

import base64
import hashlib
import json
import string
from collections.abc import Container, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opdeps.core import reach
from opdeps.core.changes import call_site
from opdeps.core.graph import model
from opdeps.core.graph.model import Chain, Step
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.parts import kind_in_words
from opdeps.core.selection import Selection
from opdeps.reports import document
from opdeps.support import format_versions
from opdeps.support.text import count, printable

if TYPE_CHECKING:
    from opdeps.binary.size.measure import Measured
    from opdeps.binary.size.savings import Savings

_ASSETS = Path(__file__).with_name("assets")
# They become one script, in this order. Only the last one draws anything when it is loaded.
_SCRIPTS = (
    *("elements.js", "data.js", "search.js", "address.js", "keyboard.js", "summary.js"),
    *("tiles.js", "treemap.js", "map.js", "table.js", "picture.js", "panel.js"),
    *("components.js", "page.js"),
)
_MEANINGS = {
    model.ROOT: "What exported functions reach",
    model.BASE: "What runs whatever the model",
}


def render(
    graph: OperatorGraph,
    selection: Selection,
    binaries: "Sequence[Measured]",
    new: Container[str],
    comparison: Sequence[document.Block],
    warnings: Sequence[str],
    runtime_title: str = "PyTorch",
    *,
    has_selection: bool = True,
    savings: "Sequence[Savings | None]" = (),
) -> str:
    """The page's text. `new` are the operators that the baseline lacks.

    Unless it `has_selection`, the selection is that of a whole graph, and its path names that.
    `savings` has the components of each of the binaries.
    """

    def asset(name: str) -> str:
        return (_ASSETS / name).read_text(encoding="utf-8")

    def digest(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    style, script = asset("page.css"), "\n".join(['"use strict";', *map(asset, _SCRIPTS)])
    about = {"runtime": f"{runtime_title} {graph.runtime_version}", "hasSelection": has_selection}
    content = _data(graph, selection, binaries, new)
    for binary, each in zip(content["binaries"], savings, strict=False):
        binary |= _components(each) if each else {}
    data = json.dumps(about | content, separators=(",", ":"))
    files = ", ".join(dict.fromkeys(each.path.name for each in binaries))
    subject = files or printable(selection.path.name)
    return string.Template(asset("page.html")).substitute(
        stamp=format_versions.stamp(format_versions.REPORT),
        policy=f"script-src {digest(script)}; style-src {digest(style)}",
        title=escape(printable(f"opdeps: {subject}")),
        style=style,
        script=script,
        data=data.replace("<", "\\u003c"),
        warnings="".join(f'<p class="warning">{escape(printable(w))}</p>' for w in warnings),
        other_parts=_section("other-parts", "Other parts", _other_parts(selection)),
        comparison=_section("comparison", "Against the baseline", comparison),
    )


def _section(anchor: str, title: str, blocks: Sequence[document.Block]) -> str:
    """Nothing, if there are no blocks."""
    content = "\n".join(document.html(blocks))
    return content and f'<section id="{anchor}"><h2>{title}</h2>\n{content}</section>'


def _other_parts(selection: Selection) -> list[document.Block]:
    rows = [
        [kind_in_words(part.kind), document.Code(reason), document.Code(part.name)]
        for part, reason in selection.other_parts.items()
    ]
    return [document.Table(["Kind", "Why it is kept", "Part"], rows)] if rows else []


def _data(
    graph: OperatorGraph, selection: Selection, binaries: "Sequence[Measured]", new: Container[str]
) -> dict[str, Any]:
    """What assets/data.js reads. Nodes and steps are referred to by their index."""
    graph = reach.view(selection, graph)
    roots = set(reach.roots(selection, graph))
    classes = filter(None, map(selection.caller, selection.operators))
    callers = graph.closure([*roots, *filter(model.is_class, classes), model.BASE, model.ROOT])
    present = {name for each in binaries for name in _operators_in(each)}
    names = sorted({*selection.operators, *present, *_MEANINGS, *filter(model.is_class, callers)})
    numbers = {name: number for number, name in enumerate(names)}
    dominators = reach.dominators(selection, graph)
    steps: dict[Step, int] = {}

    def site(chain: Chain) -> int:
        step = call_site(chain)
        return chain.index(step) if step else -1

    def describe(name: str) -> dict[str, Any]:
        role = (
            "root" if name in roots else "dependency" if name in selection.operators else "unlisted"
        )
        kernels = graph.nodes[name].kernels if name in graph.nodes else []
        return {
            "name": name,
            "role": role if model.is_operator(name) else "",
            "reason": _MEANINGS.get(name) or str(selection.operators.get(name, "")),
            "isNew": name in new,
            "caller": numbers.get(callers.get(name, ""), -1),
            "dominator": numbers.get(dominators.get(name, ""), -1),
            "calls": [
                [
                    numbers[callee],
                    site(chain),
                    *(steps.setdefault(step, len(steps)) for step in chain),
                ]
                for callee, chain in graph.calls(name).items()
                if callee in numbers and callee != name
            ],
            "kernels": [
                [f"{k.key} {k.function}".strip() or "schema", f"{k.file}:{k.line}"]
                for k in kernels
                if k.active
            ],
        }

    nodes, source = list(map(describe, names)), printable(selection.path.name)
    return {
        "selection": f"{count(len(selection.operators), 'operator')} in {source}",
        "nodes": nodes,
        "steps": [[step.function, step.file, step.line] for step in steps],
        "binaries": [
            {"name": name} | _binary(each, graph, selection, numbers)
            for name, each in zip(_distinct_names(binaries), binaries, strict=True)
        ],
    }


def _components(savings: "Savings") -> dict[str, Any]:
    """As in the JSON of `size`. In the sentences on what is saved, backticks mark code."""
    from opdeps.reports import components  # It loads numpy.

    lines = [
        "".join(f"`{span}`" if isinstance(span, document.Code) else span for span in line)
        for line in components.summary(savings)
    ]
    fields = components.data(savings, None, top=0, is_diff=False)
    return {"components": fields["components"], "savingLines": list(map(printable, lines))}


def _operators_in(binary: "Measured") -> set[str]:
    return binary.held.union(binary.ownership.own if binary.ownership else ())


def _distinct_names(binaries: "Sequence[Measured]") -> list[str]:
    """What the page and its address call each binary. Folders are named only to tell two apart."""
    short = [
        f"{'!'.join(filter(None, (each.path.name, each.found.member)))} ({each.found.abi})"
        for each in binaries
    ]
    return [
        printable(name if short.count(name) == 1 else f"{each.name} ({each.found.abi})")
        for name, each in zip(short, binaries, strict=True)
    ]


def _binary(
    binary: "Measured", graph: OperatorGraph, selection: Selection, numbers: dict[str, int]
) -> dict[str, Any]:
    """`prunable` and `notSelective` are the operators that the two warnings count."""
    prunable, not_selective = reach.unselected(selection, binary.held, graph)
    described: dict[str, Any] = {
        "shipped": binary.image.shipped,
        "compressed": binary.compressed,
        "isCompressedEstimate": binary.is_estimate,
        "sections": list(binary.image.sections.items()),
        "present": sorted(numbers[name] for name in _operators_in(binary)),
        "prunable": [numbers[name] for name in prunable],
        "notSelective": [numbers[name] for name in not_selective],
        "operators": [],
    }
    if owners := binary.ownership:
        parts = owners.breakdown()
        described["others"] = [
            [name, size, parts.get(name, [])] for name, size in owners.others.items()
        ]
        # An operator of another library has no bytes of its own here, but its needs may have.
        described["operators"] = [
            [numbers[name], owners.own.get(name), owners.retained[name], owners.shared(name)]
            for name in sorted({*owners.own, *owners.retained} & numbers.keys())
        ]
    return described
