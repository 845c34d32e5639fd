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


main.add_section(
    "Select operators",
    {
        select.select: "Write the selection that some models need.",
        analyze.analyze: "The same, for models and your own C++ sources.",
        select.ops: "List the operators that models name.",
    },
)
main.add_section(
    "Understand a selection",
    {
        inspect.why: "Show the calls that keep an operator or a dtype.",
        verify.verify: "Say whether a model will run on a build.",
        verify.explain: "Find the cause of a crash from its log.",
        diff.diff: "Compare two selections, models or graphs.",
        inspect.export: "Print a graph as YAML, or for Graphviz.",
    },
)
main.add_section(
    "Watch the size",
    {
        check.check: "Fail if the build has outgrown its baseline.",
        size.size: "Show where the bytes of a binary go.",
        report.report: "Write the sizes and the operators as an HTML page.",
        costs.costs: "Record what operators cost with your toolchain.",
    },
)
main.add_section(
    "Set up",
    {
        select.runtimes: "List the runtimes and versions that are bundled.",
        cache.headers: "Download a version of PyTorch's headers.",
        doctor.doctor: "Show the set-up, and how a source is parsed.",
        cache.cache: "Show, trim or clear the cache.",
        select.cmake_dir: "Print the folder of the CMake module.",
        completion.completion: "Print a shell's completion script.",
    },
)
