"""What `select` has to say about an ExecuTorch selection: its errors, and its notes."""

from collections.abc import Iterator

from opdeps.core.diagnostics import Diagnostic, error, note
from opdeps.core.inputs import Input
from opdeps.runtimes.executorch.backends import catalogue
from opdeps.runtimes.executorch.kernels import libraries, refusals, selecting
from opdeps.runtimes.executorch.kernels.lookup import Kernels
from opdeps.runtimes.executorch.kernels.switches import origins
from opdeps.runtimes.executorch.needs import Needs
from opdeps.runtimes.executorch.programs import reading
from opdeps.support.error_lists import SHOWN
from opdeps.support.errors import did_you_mean

ANOTHER_DTYPE = "export the model with a dtype that the kernel takes"


def errors(needs: Needs, kernels: Kernels, inputs: list[Input]) -> Iterator[Diagnostic]:
    """Why no build of this selection could run the inputs."""
    for name in (unknown := needs.libraries.get("", ()))[:SHOWN]:
        file = needs.operators[name].removeprefix("in ")
        yield error(f"{file}: {no_kernel(kernels, name)}", kernel_remedy(kernels, name))
    if unknown[SHOWN:]:
        yield error(f"ExecuTorch has no kernel for {len(unknown) - SHOWN:,} more operators")
    for name, reason in needs.backends.items():
        if lacking := no_backend(kernels, name):
            yield error(f"{reason.removeprefix('in ')}: {lacking}", "use a later version")
    for source in (each for each in inputs if each.is_model):
        for refusal in refusals.of(kernels, source).always[:SHOWN]:
            yield error(f"{source.path} fails in any build: {refusal.text}", ANOTHER_DTYPE)
    for refusal_text in needs.refused_by_optimized[:SHOWN] if needs.has_optimized else ():
        yield error(f"the programs need the optimized library, and {refusal_text}", ANOTHER_DTYPE)


def notes(needs: Needs, kernels: Kernels, inputs: list[Input]) -> Iterator[Diagnostic]:
    """What the user should know before building."""
    for source in (each for each in inputs if each.is_model):
        if source.delegates:
            yield note(f"{source.path} needs the backend {', '.join(sorted(source.delegates))}")
        if clause := reading.external_weights(source):
            yield note(f"{source.path} {clause}")
    if lists := [str(each.path) for each in inputs if selecting.keeps_every_dtype(kernels, each)]:
        yield note(
            f"the operators in {', '.join(lists)} keep all their dtypes",
            "for a smaller build, name the programs instead",
        )
    for name in (name for name in needs.backends if name not in catalogue.BY_NAME):
        yield note(f"no selection affects {name}, which opdeps does not know", "link it yourself")
    for library, names in needs.libraries.items():
        if (known := libraries.BY_NAME.get(library)) and known.options:
            yield note(
                f"only the {library} library can run {', '.join(names)}",
                f"the CMake file turns on {' and '.join(known.options)}",
            )
    for refusal_text in () if needs.has_optimized else needs.refused_by_optimized[:1]:
        yield note(refusal_text, "the CMake file stops a build that has the optimized library")
    for library in needs.unread:
        yield note(
            f"the {library} kernels could not be analysed, so a build with them keeps every dtype"
        )
    for place in sorted({c.places[-1] for c in needs.cases if c.origin == origins.NOT_UNDERSTOOD}):
        yield note(f"the switch at {place} keeps all its dtypes: opdeps cannot tell which it gets")


def no_backend(kernels: Kernels, name: str) -> str:
    """A clause about a backend that came after this version. Otherwise empty."""
    backend = catalogue.BY_NAME.get(name)
    if not backend or backend.is_in(kernels.version):
        return ""
    return f"ExecuTorch {kernels.version} has no backend {name}, which came with {backend.since}"


def no_kernel(kernels: Kernels, operator: str) -> str:
    """A clause about an operator that no library has."""
    return f"ExecuTorch {kernels.version} has no kernel for {operator}"


def is_custom(operator: str) -> bool:
    """Whether it may well have a kernel among the user's own sources."""
    return not operator.startswith(("aten::", *reading.PRIMITIVES))


def kernel_remedy(kernels: Kernels, operator: str) -> str:
    """What to do about an operator that no library has."""
    if is_custom(operator):
        return "if it is your own, run `opdeps analyze` on its sources, and link it"
    return (
        "selecting it cannot help, so export the model without it, or write a kernel and run "
        f"`opdeps analyze` on its sources{did_you_mean(operator, kernels.operators)}"
    )
