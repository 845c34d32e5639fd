"""Explains the failures of a selective build: the cause, the chain of calls, and the fix."""

from opdeps.core import dtypes, why
from opdeps.core.diagnosis import Crash, Diagnosis
from opdeps.core.graph import model
from opdeps.core.selection_options import NO_OPTIONS
from opdeps.core.why import CallChain
from opdeps.runtimes.lite import closure, roots, rules
from opdeps.runtimes.lite.conditions import evidence
from opdeps.runtimes.lite.coverage import BuiltRuntime
from opdeps.runtimes.lite.symptoms import Cause, Symptom
from opdeps.support.text import some_of

_SHOWN_CALLERS = 5
_MOST_EXPLAINED = 50  # Each takes a search of the graph.
_OLDEST_BACKPORT = 4  # PyTorch converts bytecode to no version before this.
_MISMATCHES = {
    Cause.BYTECODE_TOO_NEW: "bytecode has version {}, and the runtime reads only up to {}",
    Cause.BYTECODE_TOO_OLD: "bytecode has version {}, and the runtime reads none before {}",
    Cause.OPERATORS_TOO_NEW: "operator version is {}, and the runtime reads only up to {}",
    Cause.OPERATORS_TOO_OLD: "operator version is {}, and the runtime reads none before {}",
}


def of(crash: Crash, symptoms: list[Symptom]) -> list[Diagnosis]:
    case = _Case(crash)
    symptoms, unexplained = symptoms[:_MOST_EXPLAINED], symptoms[_MOST_EXPLAINED:]
    # One message names all the roots that are missing, and most of them have the same fix.
    missing: dict[str, list[str]] = {}
    for symptom in (each for each in symptoms if each.cause == Cause.ROOT_MISSING):
        missing.setdefault(case.fix(symptom.subject), []).append(symptom.subject)
    found = [
        _diagnosis(f"the model calls {', '.join(names)}, which the runtime lacks", fix)
        for fix, names in missing.items()
    ]
    found += [case.describe(each) for each in symptoms if each.cause != Cause.ROOT_MISSING]
    if unexplained:
        subjects = some_of([each.subject for each in unexplained])
        found.append(
            Diagnosis([f"The log has {len(unexplained):,} more failures, about {subjects}."])
        )
    return found


def _diagnosis(cause: str, fix: str, chain: CallChain | str = "") -> Diagnosis:
    """`chain` may be a sentence, where there are no calls to show."""
    sentences = [
        f"Cause: {cause}.",
        *([f"Chain: {chain}"] if isinstance(chain, str) and chain else []),
    ]
    return Diagnosis(sentences, [f"Fix: {fix}"], None if isinstance(chain, str) else chain)


def _mismatch(symptom: Symptom) -> Diagnosis:
    cause, version, readable = symptom
    fix = "export the model again with the version of PyTorch that the app ships"
    if cause == Cause.BYTECODE_TOO_NEW and int(readable) >= _OLDEST_BACKPORT:
        fix += f", or convert it with {rules.BACKPORT.format(version=readable)}"
    if cause in (Cause.BYTECODE_TOO_NEW, Cause.OPERATORS_TOO_NEW):
        fix += ", or ship a later runtime"
    return _diagnosis(
        f"the model's {_MISMATCHES[cause].format(version, readable)}",
        f"no selection helps; {fix}. Then select from the file that you ship.",
    )


class _Case:
    """What is known about one crash: the models that the app runs, and how it was built."""

    def __init__(self, crash: Crash) -> None:
        graph, build, models = crash.graph, crash.build, crash.models
        self._graph, self._runtime = graph, build and BuiltRuntime(graph, build)
        self._roots = roots.resolve(graph, models, allow_unknown=True)
        self._options = build.stated if build else NO_OPTIONS
        shown = {}
        if build:
            shown = evidence.of_selection(graph, build.path.name, build, list(build.operators))
        self._on = closure.close(graph, self._roots, self._options, models, shown).conditions or {}
        self._select = crash.select_command(*crash.flags) + ("" if models else " MODEL...")

    def describe(self, symptom: Symptom) -> Diagnosis:
        cause, name, detail = symptom
        chain: CallChain | str = ""
        if cause in _MISMATCHES:
            return _mismatch(symptom)
        if cause == Cause.UNKNOWN_TO_JIT:
            what = f"the model calls {name}, which the full JIT (torch::jit::load) cannot find"
            fix = self._overloads_fix(name)
        elif cause == Cause.DTYPE_PRUNED:
            what = f"the kernel {name} was built without {detail or 'a dtype that it was given'}"
            traced = "a selection from a trace, or with --dtypes, keeps only some dtypes"
            what += f": {'--dtypes left it out' if self._options.dtypes else traced}"
            fix = f"build from the output of `{self._select}`, which keeps every dtype."
            if self._options.dtypes and detail in dtypes.ALL:
                fix = f"add {dtypes.written(detail)} to --dtypes, and build in an empty folder."
        elif cause == Cause.STATIC_DISPATCH:
            what = f"{name} has no kernel for {detail or 'the backends'} in a static-dispatch build"
            fix = (
                "add the backend that it needs, such as QuantizedCPU, to STATIC_DISPATCH_BACKEND; "
                f"or unset that, and build from the output of `{self._select}` with "
                "TRACING_BASED=1, since a flat list forces static dispatch."
            )
        elif cause == Cause.CLASS_MISSING:
            stored = sorted(filter(model.is_class, self._roots))
            which = name or " or ".join(stored) or "that the model stores"
            what = (
                f"the runtime {'lacks' if name else 'most likely lacks'} the custom class {which}"
            )
            fix = (
                f"build from the output of `{self._select}`, which keeps every class. If the class "
                "is your own, link its library whole (--whole-archive, or -force_load)."
            )
        elif cause == Cause.NOT_LITE:
            what = "the file is a TorchScript model, which the lite interpreter cannot load"
            fix = "save the model with _save_for_lite_interpreter, and select from that file."
        elif cause == Cause.KERNEL_MISSING:
            what = f"the runtime has the schema of {name}, but no kernel for {detail}"
            chain, fix = self._chain(name), self._kernel_fix(name, detail)
        else:
            what = f"{name} is called through the dispatcher, but the runtime lacks it"
            if cause == Cause.SCHEMA_ONLY_MISSING:
                what += " (its kernel is registered, and its schema is not)"
            chain, fix = self._chain(name), self.fix(name)
        return _diagnosis(what, fix, chain)

    def _chain(self, name: str) -> CallChain | str:
        graph, runtime = self._graph, self._runtime
        if name in self._roots:
            return f"it is {self._roots[name]}."
        if name not in graph:
            return ""
        own = list(graph.own_nodes)
        if runtime:
            own = [each for each in filter(model.is_operator, graph.nodes) if runtime.lists(each)]
        searches = [list(self._roots) or own, [model.BASE, model.ROOT]]
        if chain := why.best_chain(graph, self._on, searches, name):
            return chain
        if self._roots:
            return "nothing in these models leads to it, so the app's own C++ may call it."
        callers = some_of(graph.callers(name), _SHOWN_CALLERS)
        return f"{callers and f'it is called by {callers}. '}Pass --model to see which call it was."

    def fix(self, name: str) -> str:
        graph, runtime = self._graph, self._runtime
        if name not in graph.nodes:
            return (
                f"neither the lite runtime of PyTorch {graph.runtime_version} nor the analysed "
                "sources register that. If it is a custom operator, link its library whole "
                "(--whole-archive, or -force_load), and run `opdeps analyze SRC --model MODEL`. "
                "If not, export the model with the runtime's version of PyTorch."
            )
        if runtime and not runtime.why_absent(name):
            return (
                f"by {runtime.build.path} the runtime should have that, so the build did not "
                "follow the file. Build again in an empty folder, with TRACING_BASED=1 (PyTorch's "
                "scripts take ON for off), and link the libraries whole (--whole-archive, or "
                "-force_load)."
            )
        listed = filter(runtime.lists, graph.nodes) if runtime else ()
        starts = [
            *(self._roots or (each for each in listed if each != name)),
            model.BASE,
            model.ROOT,
        ]
        chain = why.best_chain(graph, self._on, [starts], name)
        off = [each for each in chain.conditions() if each.name not in self._on]
        command = self._select
        if name not in self._roots:
            command += f" --root {name}" if self._roots and not chain else ""
            # The command has none of the assumptions, so only what is off by default needs a flag.
            command += "".join(f" --with {each.word}" for each in off if not each.is_usual)
        fix = f"run `{command}`, and build from its output in an empty folder."
        fix += "".join(f" First {c.remedy}, in the settings too." for c in off if c.is_usual)
        if runtime and runtime.lists(name):
            fix += " It was listed, but not as a root, so the build left it out."
        return fix

    def _overloads_fix(self, name: str) -> str:
        """The fix for a name with no overload, by those overloads that the models call."""
        known = [each for each in self._graph.overloads(name) if each in self._graph.nodes]
        called = [each for each in known if each in self._roots]
        absent = [each for each in known if self._runtime and self._runtime.why_absent(each)]
        likeliest = [each for each in called if each in absent] or called or absent or known
        if self._roots and known and not called:
            return f"none of these models calls that. Add the one that does to `{self._select}`."
        return self.fix(likeliest[0] if likeliest else name)

    def _kernel_fix(self, name: str, backend: str) -> str:
        node = self._graph.nodes.get(name)
        keys = {kernel.key for kernel in node.kernels if kernel.function} if node else set()
        if not node or any(key in ("", backend) or key.startswith("Composite") for key in keys):
            return self.fix(name)
        backends = ", ".join(sorted(keys)) or "no backend of a phone"
        return (
            f"no selection helps, as the sources only have kernels for {backends}. Give it "
            "a tensor of such a kind, by quantizing or dequantizing it first, or write the kernel."
        )
