"""`opdeps.cli.selecting`: the steps of `opdeps.choosing`, with what they say printed."""

from functools import partial
from pathlib import Path

import click

from opdeps._compat import choosing, console
from opdeps._compat.choosing import is_for_executorch as is_for_executorch
from opdeps._compat.choosing import read_selection as read_selection
from opdeps.commands.common import read_listing as read_listing
from opdeps.commands.overwriting import refuse_to_overwrite
from opdeps.graph.network import Network
from opdeps.runtimes.lite import remarks as lite_remarks
from opdeps.runtimes.lite.selecting import advise as advise
from opdeps.select.formats import Format
from opdeps.select.selection import Selection
from opdeps.support import atomic

read_inputs = partial(choosing.read_inputs, console.tell)
read_wanted = partial(choosing.read_wanted, console.tell)
for_executorch = partial(choosing.for_executorch, console.tell)
choose = partial(choosing.choose, console.tell)


def write(output: Path, form: Format, chosen: Selection, remarks: list[str]) -> None:
    text = form.render(chosen, remarks)
    if str(output) == "-":
        click.echo(text, nl=False)
    else:
        refuse_to_overwrite(output)
        atomic.write(output, text.encode())


def summary(network: Network, chosen: Selection) -> str:
    return lite_remarks.summary(network, chosen)
