"""From the units' facts to a graph that has a node for each operator, and the kernel table."""

import posixpath
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from opdeps.core.graph import model
from opdeps.core.graph.model import Graph, Problem
from opdeps.core.opname import OpName
from opdeps.cxx import analysis
from opdeps.cxx.parsing import cache
from opdeps.cxx.parsing.runner import Unit
from opdeps.cxx.project.plan import Plan
from opdeps.files.config import Settings
from opdeps.runtimes.executorch import installation
from opdeps.runtimes.executorch.kernels import libraries
from opdeps.runtimes.executorch.kernels.planning import KernelPlan
from opdeps.runtimes.executorch.kernels.switches import table, union
from opdeps.runtimes.executorch.kernels.switches.facts import Place, Registration, SwitchFacts
from opdeps.runtimes.executorch.kernels.switches.link import Linked, Linker
from opdeps.runtimes.executorch.kernels.switches.table import Kernel, KernelTable
from opdeps.runtimes.executorch.kernels.switches.terms import UNKNOWN, Operation
from opdeps.support import code_digest, recursion, versions
from opdeps.support.text import from_bytes


def linker_for(plan: Plan, settings: Settings, beneath: Graph | None) -> analysis.Linker:
    """The linker for a `KernelPlan`. `beneath` is ExecuTorch's graph, if the plan is a user's."""
    assert isinstance(plan, KernelPlan)
    inputs = (
        code_digest.digest_of(__name__),
        (settings.exports, settings.resolve),
        (plan.declared, plan.sources_digest, plan.has_every_library),
        beneath and (beneath.torch_version, cache.digest(beneath.details)),
    )
    return analysis.Linker(lambda *given: (_link(plan, settings, beneath, *given), []), inputs)


@recursion.up_to(20_000)
def _link(
    plan: KernelPlan,
    settings: Settings,
    beneath: Graph | None,
    units: list[Unit],
    failures: list[Problem],
) -> Graph:
    """The graph of ExecuTorch's own kernels or, with their graph `beneath`, of a user's."""
    facts = [cache.decode(unit.details(), SwitchFacts) for unit in units]
    builtin = table.of_graph(beneath) if beneath else None
    builder = _Builder(plan, Linker(facts, builtin))
    builder.add_declared_kernels()
    for unit, functions in zip(facts, builder.linker.units, strict=True):
        for registration in unit.registrations:
            builder.add_registered_kernel(registration, functions)
    if plan.is_runtimes_own:
        builder.add_public_functions()
        builder.table.pruned_by_executorch = pruned_by_executorch(Path(plan.layout.root))
        failures = builder.set_aside_unread_libraries(units, failures)
    else:
        builder.add_entry_points(settings)
    builder.add_load_time_code()
    if plan.has_every_library and not failures:
        builder.add_links(units)
    builder.report_uncompiled(facts, units, settings)
    called = (
        file for unit in builder.linker.units for file in builder.linker.files_called_by(unit)
    )
    if builtin and any(map(libraries.of_file, called)):  # It now has some of ExecuTorch's switches.
        builder.table.sources_digest = builtin.sources_digest
    kernels = builder.linker.compacted(builder.table)
    return Graph(
        {name: _node(name, each) for name, each in kernels.kernels.items()},
        sorted({*builder.problems, *failures}),
        beneath.torch_version if beneath else plan.torch_version,
        sorted({unit.command.target for unit in units}),
        len(units),
        plan.is_runtimes_own,
        family=installation.NAME,
        details=msgspec.json.encode(kernels),
    )


def pruned_by_executorch(checkout: Path) -> list[str]:
    """The portable kernels' sources whose switches ExecuTorch's own dtype build prunes."""
    names = installation.analysed_files(checkout)
    portable = (
        n for n in names if libraries.of_file(n) == libraries.PORTABLE and n.endswith(".cpp")
    )
    return [name for name in portable if installation.has_own_dtype_check(checkout, name)]


def union_of(graphs: list[Graph]) -> Graph:
    """One graph that is safe for each of these versions' own."""
    kernels = union.of(list(map(table.of_graph, graphs)))
    return msgspec.structs.replace(
        graphs[0],
        nodes={name: _node(name, each) for name, each in kernels.kernels.items()},
        torch_version=versions.ANY,
        details=msgspec.json.encode(kernels),
    )


def _node(operator: str, kernels: list[Kernel]) -> model.Node:
    """Every kind of selection can leave the portable kernels out, so those count as selective."""
    selective = operator if any(k.library == libraries.PORTABLE.name for k in kernels) else ""
    return model.Node(
        model.OPERATOR,
        [
            model.Kernel(k.place.file, k.place.line, k.library, k.function, selective=selective)
            for k in kernels
        ],
    )


class _Builder:
    """Fills in a kernel table, and collects the problems on the way."""

    def __init__(self, plan: KernelPlan, linker: Linker) -> None:
        self.linker, self._plan = linker, plan
        self.table = KernelTable(sources_digest=plan.sources_digest, has_refusals=True)
        self.problems: list[Problem] = []
        self._kernel_functions: list[Linked] = []
        self._defined = [function for function in linker.functions() if function.facts.is_defined]

    def _report(self, place: Place, kind: str, message: str, *, blocking: bool) -> None:
        self.problems.append(Problem(place.file, place.line, kind, message, blocking=blocking))

    def _library_of(self, file: str) -> str:
        own = next((each for each in libraries.LIBRARIES if each.kernel_yaml == file), None)
        library = (own or libraries.of_file(file)) if self._plan.is_runtimes_own else None
        return library.name if library else libraries.OWN

    def _add_kernel(self, operator: str, kernel: Kernel, functions: list[Linked]) -> None:
        """Add a kernel with the switches of all its definitions, for every target and overload."""
        by_key = defaultdict(list)
        for function in functions:
            facts = function.facts
            is_public = facts.key and facts.is_in_source
            by_key[facts.key if is_public else f"{facts.name} at {facts.place}"].append(function)
        self.table.summaries |= {key: self.linker.summary(each) for key, each in by_key.items()}
        kernel.summaries = sorted(by_key)
        terms = self.linker.terms
        successes = [self.linker.outcome(Operation.SUCCEEDS, each) for each in functions]
        kernel.succeeds = terms.make(Operation.OR, *successes) if functions else UNKNOWN
        self._kernel_functions += functions
        kernels = self.table.kernels.setdefault(operator, [])
        for same in (
            k for k in kernels if (k.place, k.function) == (kernel.place, kernel.function)
        ):
            same.summaries = sorted({*same.summaries, *kernel.summaries})
            same.succeeds = terms.make(Operation.OR, same.succeeds, kernel.succeeds)
            return
        kernels.append(kernel)

    def add_declared_kernels(self) -> None:
        """Add the kernels that the YAML files name, and report those that no unit defines."""
        by_name = defaultdict(list)
        for function in (each for each in self._defined if each.facts.takes_context):
            by_name[function.facts.name].append(function)
        for file, entries in self._plan.declared.items():
            library = self._library_of(file)
            for operator, name in ((each.operator, n) for each in entries for n in each.functions):
                functions = by_name.get(name, [])
                place = functions[0].facts.place if functions else Place(file, 0)
                if functions or self._plan.is_runtimes_own:
                    self._add_kernel(operator, Kernel(library, name, place), functions)
                if not (functions or name.startswith("torch::executor::")):
                    message = (
                        f"{name}, the kernel of {operator}, is not defined in the analysed sources "
                        "with a KernelRuntimeContext as its first parameter"
                    )
                    self._report(place, "undefined", message, blocking=True)

    def add_registered_kernel(self, registration: Registration, unit: list[Linked]) -> None:
        """Add a kernel that C++ code registers, as EXECUTORCH_LIBRARY does."""
        place = registration.place
        try:
            operator = str(OpName.parse(registration.name))
        except ValueError:
            message = (
                "this kernel's name is not a constant of the form namespace::name, so opdeps "
                "cannot tell which operator it is for; it keeps all its dtypes"
            )
            self._report(place, "dynamic-name", message, blocking=False)
            return
        named = [unit[number] for number in registration.functions]
        library = self._library_of(place.file)
        name = named[0].facts.name.replace("::(lambda)", "") if named else ""
        kernel = Kernel(library, name, place, [], registration.is_boxed, is_registered_by_code=True)
        if library == libraries.PRIMITIVE.name:
            kernel.macro = self._macro_around(place)
        functions = [d for function in named for d in self.linker.definitions(function)]
        self._add_kernel(operator, kernel, functions)

    def _macro_around(self, place: Place) -> str:
        """The macro in the #if that a primitive operator's entry stands in, if there is one."""
        text = from_bytes(Path(self._plan.layout.root, place.file).read_bytes())
        before = "\n".join(text.split("\n")[: place.line]).replace("\\\n", " ")
        directive = re.findall(r"^#(?:if|endif).*", before, re.MULTILINE)[-1:]
        macro = re.search(r"defined\((INCLUDE_\w+)\)", "".join(directive))
        return macro[1] if macro else ""

    def add_public_functions(self) -> None:
        """Add all that a user's kernel could call."""
        by_key = defaultdict(list)
        for function in (each for each in self._defined if each.facts.is_in_source):
            by_key[function.facts.key].append(function)
        self.table.summaries |= {key: self.linker.summary(f) for key, f in by_key.items() if key}

    def set_aside_unread_libraries(self, units: list[Unit], errors: list[Problem]) -> list[Problem]:
        """Mark the kernels of each library with errors as unread. Return the problems to report.

        Errors in a library that few builds have do not make the graph incomplete.
        """
        files = {unit: self._plan.layout.display(unit.command.source) for unit in units}
        failed = {self._library_of(file) for unit, file in files.items() if unit.failures}
        optional = {library.name for library in libraries.NEED_TORCH_HEADERS}
        for kernel in (kernel for each in self.table.kernels.values() for kernel in each):
            if kernel.library in failed:
                kernel.summaries, kernel.succeeds = [], UNKNOWN
        if failed - optional:
            return errors
        return [msgspec.structs.replace(error, blocking=False) for error in errors]

    def add_links(self, units: list[Unit]) -> None:
        """Record which other sources each source needs in order to link."""
        links: dict[str, set[str]] = defaultdict(set)
        for unit, functions in zip(units, self.linker.units, strict=True):
            file = self._plan.layout.display(unit.command.source)
            links[file] |= self.linker.files_called_by(functions)
        self.table.links_to = {file: sorted(links[file]) for file in sorted(links)}

    def _keep_always(self, function: Linked) -> bool:
        """Keep what a function can reach with any arguments. Return whether that is anything."""
        switches = list(self.linker.with_arguments(self.linker.switches(function), ()))
        self.table.always = self.linker.merged([*self.table.always, *switches])
        return bool(switches)

    def add_load_time_code(self) -> None:
        for function in (each for each in self._defined if each.facts.runs_at_load):
            self._keep_always(function)

    def add_entry_points(self, settings: Settings) -> None:
        """Add the functions that neither a kernel nor an initialiser calls. The app may."""
        starts = [*self._kernel_functions, *(f for f in self._defined if f.facts.runs_at_load)]
        reached = set(self.linker.reached_from(starts))
        others = [f for f in self._defined if f.facts.is_in_source and f not in reached]
        excluded = settings.exports.exclude
        others = [f for f in others if not any(fnmatchcase(f.facts.name, p) for p in excluded)]
        for function in filter(self._keep_always, others):
            message = (
                f"{function.facts.name} is no kernel but reaches a dtype switch, so all the dtypes "
                "that it could ask for are kept; if the app never calls it, add its name to "
                "`exclude` under [exports]"
            )
            self._report(function.facts.place, "entry-point", message, blocking=False)
        for function in self.linker.reached_from([*starts, *others]):
            name, is_executorchs = function.facts.name, function.facts.name.startswith("torch::")
            if function.facts.may_be_missed and self.linker.is_undefined(function):
                if not (is_executorchs or any(r.function == name for r in settings.resolve)):
                    message = (
                        f"{name} is not defined in the analysed sources, and may switch on a dtype"
                    )
                    place = function.facts.place
                    self.problems.append(
                        Problem(place.file, place.line, "undefined", message, name)
                    )

    def report_uncompiled(
        self, facts: list[SwitchFacts], units: list[Unit], settings: Settings
    ) -> None:
        """Report each switch that no unit compiled, for any target, unless a setting names it."""
        met = {switch.place for function in self._defined for switch in function.facts.switches}
        resolved = {posixpath.normpath(each.at) for each in settings.resolve if each.at}
        for unit in (each for each, unit in zip(facts, units, strict=True) if not unit.failures):
            for place in sorted(set(unit.uncompiled) - met):
                if self._plan.is_runtimes_own and place.file.endswith(".h"):
                    continue  # Its plan already has the flags of each of ExecuTorch's libraries.
                message = (
                    "this dtype switch is not compiled with the flags that were analysed, so its "
                    "cases are not known; if your build has it, pass its flags or its --target, "
                    f'and otherwise add a [[resolve]] with at = "{place}" and calls = []'
                )
                is_waived = not resolved.isdisjoint((place.file, str(place)))
                self._report(place, "uncompiled-switch", message, blocking=not is_waived)
