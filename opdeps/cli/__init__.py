"""The command line. Only this package prints or exits; heavy imports wait for their command."""

import click

from opdeps import __version__
from opdeps.cli import (
    analyze,
    cache,
    check,
    completion,
    costs,
    diff,
    doctor,
    inspect,
    report,
    select,
    size,
    verify,
)
from opdeps.cli.console import Group
from opdeps.support import gc_pause


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="opdeps")
def main() -> None:
    """Find the operators and dtypes that an app needs of ExecuTorch or PyTorch's lite interpreter.

    Exit status: 0 done; 1 a finding, such as an incomplete analysis; 2 could not run.
    """
    gc_pause.for_one_command()


main.add_command(analyze.analyze)
main.add_command(select.ops)
main.add_command(select.select)
main.add_command(select.runtimes)
main.add_command(select.cmake_dir)
main.add_command(verify.verify)
main.add_command(verify.explain)
main.add_command(inspect.why)
main.add_command(inspect.export)
main.add_command(size.size)
main.add_command(costs.costs)
main.add_command(check.check)
main.add_command(diff.diff)
main.add_command(report.report)
main.add_command(cache.cache)
main.add_command(cache.headers)
main.add_command(doctor.doctor)
main.add_command(completion.completion)
