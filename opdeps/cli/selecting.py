"""Reading inputs and writing a selection, with what there is to say on the console."""

from functools import partial
from pathlib import Path

import click

from opdeps import choosing
from opdeps.cli import console
from opdeps.cli.console import count
from opdeps.commands import overwriting
from opdeps.graph.network import Network
from opdeps.inputs.records import Input
from opdeps.runtimes.lite import remarks
from opdeps.select import formats, roots
from opdeps.select.listing import Listing
from opdeps.select.selection import Selection
from opdeps.support import atomic

read_inputs = partial(choosing.read_inputs, console.tell)
read_wanted = partial(choosing.read_wanted, console.tell)
for_executorch = partial(choosing.for_executorch, console.tell)
choose = partial(choosing.choose, console.tell)
read_selection, is_for_executorch = choosing.read_selection, choosing.is_for_executorch


def read_listing(path: Path, network: Network) -> Listing:
    return Listing.read(read_selection(path), network)


def advise(network: Network, inputs: list[Input], chosen: Selection) -> list[str]:
    from opdeps.reports import advice as report
    from opdeps.select import advice

    wanted = roots.resolve(network, inputs, allow_unknown=True)
    return report.lines(advice.find(network, wanted, inputs, chosen), chosen)


def write(output: Path, form: formats.Format, chosen: Selection, remarks: list[str]) -> None:
    text = form.render(chosen, remarks)
    if str(output) == "-":
        click.echo(text, nl=False)
    else:
        overwriting.protect(output)
        atomic.write(output, text.encode())


def summary(network: Network, chosen: Selection) -> str:
    total = count(len(chosen.operators), "operator")
    own = " and the analysed sources" if network.pytorch else ""
    return f"{total}, closed for PyTorch {remarks.version(network)}{own}"
