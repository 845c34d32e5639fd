"""The report: one HTML page that needs no network. Its script is in assets/."""

import base64
import hashlib
import json
import string
from collections.abc import Container, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opdeps.gate.changes import call_site
from opdeps.graph import model
from opdeps.graph.model import Chain, Step
from opdeps.graph.network import Network
from opdeps.reports import document
from opdeps.select.listing import Listing
from opdeps.support import format_versions
from opdeps.support.text import count, printable

if TYPE_CHECKING:
    from opdeps.size.measure import Measured

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("elements.js", "treemap.js", "picture.js", "page.js")
_MEANINGS = {
    model.ROOT: "What exported functions reach",
    model.BASE: "What runs whatever the model",
}


def render(
    network: Network,
    listing: Listing,
    binaries: "Sequence[Measured]",
    new: Container[str],
    comparison: Sequence[document.Block],
    warnings: Sequence[str],
) -> str:
    """`new` are the operators that the baseline lacks."""

    def asset(name: str) -> str:
        return (_ASSETS / name).read_text(encoding="utf-8")

    def digest(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    style, script = asset("page.css"), "\n".join(['"use strict";', *map(asset, _SCRIPTS)])
    data = json.dumps(_data(network, listing, binaries, new), separators=(",", ":"))
    subject = ", ".join(dict.fromkeys(each.path.name for each in binaries)) or listing.path.name
    compared = "\n".join(document.html(comparison))
    return string.Template(asset("page.html")).substitute(
        stamp=format_versions.stamp(format_versions.REPORT),
        policy=f"script-src {digest(script)}; style-src {digest(style)}",
        title=escape(printable(f"opdeps: {subject}")),
        style=style,
        script=script,
        data=data.replace("<", "\\u003c"),
        warnings="".join(f'<p class="warning">{escape(printable(w))}</p>' for w in warnings),
        comparison=compared
        and f'<section id="comparison"><h2>Against the baseline</h2>\n{compared}</section>',
    )


def _data(
    network: Network, listing: Listing, binaries: "Sequence[Measured]", new: Container[str]
) -> dict[str, Any]:
    network = listing.view(network)
    roots = set(listing.roots(network))
    classes = filter(None, map(listing.caller, listing.reasons))
    callers = network.closure([*roots, *filter(model.is_class, classes), model.BASE, model.ROOT])
    measured = {name for each in binaries if each.ownership for name in each.ownership.own}
    names = sorted({*listing.reasons, *measured, *_MEANINGS, *filter(model.is_class, callers)})
    numbers = {name: number for number, name in enumerate(names)}
    dominators = listing.dominators(network)
    steps: dict[Step, int] = {}

    def site(chain: Chain) -> int:
        step = call_site(chain)
        return chain.index(step) if step else -1

    def describe(name: str) -> dict[str, Any]:
        role = "root" if name in roots else "dependency" if name in listing.reasons else "unlisted"
        kernels = network.nodes[name].kernels if name in network.nodes else []
        return {
            "name": name,
            "role": role if model.is_operator(name) else "",
            "reason": _MEANINGS.get(name) or listing.reasons.get(name, ""),
            "isNew": name in new,
            "caller": numbers.get(callers.get(name, ""), -1),
            "dominator": numbers.get(dominators.get(name, ""), -1),
            "calls": [
                [
                    numbers[callee],
                    site(chain),
                    *(steps.setdefault(step, len(steps)) for step in chain),
                ]
                for callee, chain in network.calls(name).items()
                if callee in numbers and callee != name
            ],
            "kernels": [
                [f"{k.key} {k.function}".strip() or "schema", f"{k.file}:{k.line}"]
                for k in kernels
                if k.active
            ],
        }

    nodes = list(map(describe, names))
    return {
        "facts": [
            f"{count(len(listing.reasons), 'operator')}, {count(len(roots), 'root')}",
            f"PyTorch {network.runtime_version}",
        ],
        "nodes": nodes,
        "steps": [[step.function, step.file, step.line] for step in steps],
        "binaries": [_binary(each, numbers) for each in binaries],
    }


def _binary(binary: "Measured", numbers: dict[str, int]) -> dict[str, Any]:
    found: dict[str, Any] = {
        "name": f"{binary.name} ({binary.found.abi})",
        "shipped": binary.image.shipped,
        "compressed": binary.compressed,
        "sections": list(binary.image.sections.items()),
        "operators": [],
    }
    if owners := binary.ownership:
        found["others"] = list(owners.others.items())
        found["operators"] = [
            [numbers[name], owners.own[name], owners.retained[name], owners.shared(name)]
            for name in sorted({*owners.own, *owners.retained} & numbers.keys())
        ]
    return found
