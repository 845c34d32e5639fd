"""What `select` has to say about the kernels of a selection: its errors, and its notes."""

from collections.abc import Iterator

from opdeps.core.diagnostics import Diagnostic, error, note
from opdeps.core.inputs import Input, selection_files
from opdeps.core.selection import Selection
from opdeps.runtimes.executorch import build
from opdeps.runtimes.executorch.kernels import libraries, refusals, selecting
from opdeps.runtimes.executorch.kernels.lookup import Kernels
from opdeps.runtimes.executorch.kernels.switches import origins
from opdeps.runtimes.executorch.programs.program import Program, external_weights
from opdeps.support.errors import did_you_mean
from opdeps.support.text import SHOWN, first_few

ANOTHER_DTYPE = "export the model with a dtype that the kernel takes"


def errors(selection: Selection, kernels: Kernels, inputs: list[Input]) -> Iterator[Diagnostic]:
    """Why no build of this selection could run the inputs."""
    details = build.details_of(selection)
    for name in (unknown := details.libraries.get("", ()))[:SHOWN]:
        file = selection.operators[name].source
        yield error(f"{file}: {no_kernel(kernels, name)}", kernel_remedy(kernels, name))
    if unknown[SHOWN:]:
        yield error(f"ExecuTorch has no kernel for {len(unknown) - SHOWN:,} more operators")
    for source in (each for each in inputs if isinstance(each, Program)):
        for refusal in refusals.of(kernels, source).always[:SHOWN]:
            yield error(f"{source.path} fails in any build: {refusal.text}", ANOTHER_DTYPE)
    for refusal_text in (
        details.refused_by_optimized[:SHOWN] if selecting.has_optimized(selection) else ()
    ):
        yield error(f"the programs need the optimized library, and {refusal_text}", ANOTHER_DTYPE)


def notes(selection: Selection, kernels: Kernels, inputs: list[Input]) -> Iterator[Diagnostic]:
    """What the user should know before building."""
    details = build.details_of(selection)
    for source in inputs:
        if clause := external_weights(source):
            yield note(f"{source.path} {clause}")
    if lists := [
        str(each.path)
        for each in selection_files(inputs)
        if not selecting.is_for(kernels, each.recorded)
        and (build.details_in(each.recorded) or not selection.stated.dtypes)
    ]:
        yield note(
            f"the operators in {', '.join(lists)} keep all their dtypes",
            "for a smaller build, name the programs instead, or their --dtypes",
        )
    for library, names in details.libraries.items():
        if (known := libraries.BY_NAME.get(library)) and known.options:
            yield note(
                f"only the {library} library can run {', '.join(first_few(names))}",
                f"the CMake file turns on {' and '.join(known.options)}",
            )
    for refusal_text in (
        () if selecting.has_optimized(selection) else details.refused_by_optimized[:1]
    ):
        yield note(refusal_text, "the CMake file stops a build that has the optimized library")
    for library in details.unread:
        yield note(
            f"the {library} kernels could not be analysed, so a build with them keeps every dtype"
        )
    cases = build.cases_in(selection)
    for place in sorted({c.places[-1] for c in cases if c.origin == origins.NOT_UNDERSTOOD}):
        yield note(f"the switch at {place} keeps all its dtypes: opdeps cannot tell which it gets")


def no_kernel(kernels: Kernels, operator: str) -> str:
    """A clause about an operator that no library has."""
    return f"ExecuTorch {kernels.version} has no kernel for {operator}"


def is_custom(operator: str) -> bool:
    """Whether it may well have a kernel among the user's own sources."""
    return not operator.startswith(("aten::", *build.PRIMITIVES))


def kernel_remedy(kernels: Kernels, operator: str) -> str:
    """What to do about an operator that no library has."""
    if is_custom(operator):
        return "if it is your own, run `opdeps analyze` on its sources, and link it"
    return (
        "selecting it cannot help, so export the model without it, or write a kernel and run "
        f"`opdeps analyze` on its sources{did_you_mean(operator, kernels.operators)}"
    )
