"""Keeps the import paths of earlier releases working.

`MOVED` maps each released module or name that is no longer in its place to where it is now. A moved
module is the very same object under both names. A moved name is imported when it is first asked
for, so this costs nothing to a program that uses today's names.
"""

import importlib
import sys
from collections import defaultdict
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from itertools import product
from types import ModuleType
from typing import Any

# Paths start below `opdeps`. On the left is a released module or, after a colon, names that the
# modules before it have lost. On the right is where to find them. `old=new` marks a changed name.
MOVED = {
    "amount": "support.amount",
    "analysis": "_compat.analysis",
    "atomic": "support.atomic",
    "choosing": "_compat.choosing",
    "cli.build": "_compat.cli_build",
    "cli.output": "_compat.console",
    "cli.planning": "_compat.cli_planning",
    "cli.selecting": "_compat.cli_selecting",
    "collector": "support.gc_pause",
    "conditions": "model.conditions",
    "dtypes": "model.dtypes",
    "facts": "model.facts",
    "ir": "model.ir",
    "machine": "support.machine",
    "opname": "model.opname",
    "origins": "model.origins",
    "paths": "project.layout",
    "precious": "commands.overwriting",
    "predicates": "model.predicates",
    "premises": "model.premises",
    "project.checkout": "runtimes.lite.checkout",
    "recursion": "support.recursion",
    "reports.closure": "runtimes.lite.remarks",
    "reports.crash": "runtimes.lite.crash",
    "reports.symptoms": "runtimes.lite.symptoms",
    "roots": "",  # A package, whose modules went different ways.
    "roots.archive": "inputs.archive",
    "roots.bounded_yaml": "inputs.bounded_yaml",
    "roots.executorch": "runtimes.executorch.programs",
    "roots.exported": "inputs.exported",
    "roots.inputs": "inputs.records",
    "roots.lists": "inputs.lists",
    "roots.lite": "runtimes.lite.bytecode",
    "roots.names": "inputs.names",
    "roots.pickles": "inputs.pickles",
    "roots.reader": "inputs.reader",
    "roots.tables": "inputs.flatbuffer",
    "runtime_facts": "runtimes.lite.rules",
    "select.checks": "runtimes.lite.checks",
    "select.coverage": "runtimes.lite.coverage",
    "signals": "support.signals",
    "text": "support.text",
    "torch_api": "model.torch_api",
    "upkeep": "extract.cache_eviction",
    "versions": "support.format_versions",
    "workspace": "graph.workspace",
    "zips": "support.zips",
    "cli.analyze: SELECTION_FILE": "model.file_names",
    "cli.console: count": "support.text",
    "cli.console: tell warn warn_of_sources hold_warnings_of_sources": "_compat.console",
    "cli.options: amount cache_folder cache_limit usable_cache repeated stated": "_compat.console",
    "cli.options: default_baseline default_selection load_network": "_compat.console",
    "cli.options: open_network output_folder staleness": "_compat.graphs",
    "cli.output: JSON_VERSION": "reports.report",
    "extract.cache: FactCache code_version": "_compat.caches",
    "extract.parse: self_check=check_clang_layout": "extract.self_check",
    "extract.parse: symbols": "extract",
    "extract.precompiled: share Store.evict": "_compat.caches",
    "extract.worker: prepare_environment": "_compat.caches",
    "gate.check: caveats uncovered": "_compat.reports",
    "graph.bundled: DEFAULT locate pytorch_graph require_pytorch": "_compat.graphs",
    "graph.bundled: FOLDER=GRAPH_FOLDER": "runtimes.lite.releases",
    "graph.freshness: record": "_compat.graphs",
    "link.policy: Policy": "_compat.analysis",
    "link.reach: Reach.leaves": "_compat.analysis",
    "precious: protect=refuse_to_overwrite": "commands.overwriting",
    "project.plan: Request": "_compat.analysis",
    "project.request: Request": "_compat.analysis",
    "reports.changes: other_terms": "_compat.reports",
    "reports.closure: broken_assumptions dtype_notes incomplete not_inherited": "_compat.reports",
    "reports.closure: static_dispatch version warnings": "_compat.reports",
    "reports.closure: model": "graph",
    "reports.closure: select_command": "reports.verdict",
    "reports.problems: describe": "_compat.reports",
    "reports.sizes: remarks": "_compat.reports",
    "reports.verdict: executorch=executorch_verdict": "_compat.choosing",
    "reports.verdict: observed static": "runtimes.lite.verification",
    "roots.reader: caveats read read_all": "_compat.choosing",
    "roots.executorch: Table": "inputs.flatbuffer",
    "roots.executorch: require_listed": "inputs.names",
    "runtime_facts: EXECUTORCH_PRIMITIVES=PRIMITIVES": "runtimes.executorch.programs",
    "runtime_facts: GENERATED_REGISTRATIONS PYTHON_NAMESPACES": "model.torch_api",
    "runtime_facts: LIBRARY_BLOCK REGISTRATION_HELPER": "size.dispatcher_symbols",
    "runtime_facts: REGISTERS_OPERATOR REGISTERS_OTHER": "size.dispatcher_symbols",
    "select.coverage: Runtime=BuiltRuntime": "runtimes.lite.coverage",
    "select.coverage: executorch_operators is_generated": "_compat.choosing",
    "select.formats: DEFAULT HEADER LIST": "runtimes.lite.formats",
    "select.formats: EXECUTORCH=LIST": "runtimes.executorch.formats",
    "select.formats: FORMATS": "_compat.choosing",
    "text: severity": "_compat.lines",
    "workspace: lacks_sources require_sources staleness": "_compat.graphs",
    "workspace: open_network output_folder": "_compat.graphs",
    # What a module only imported, and so could be imported from it too.
    "analysis: cache": "extract",
    "analysis: store": "graph",
    "analysis: Graph": "graph.model",
    "analysis cli graph.store: collector": "",
    "api: premises": "",
    "api: project_root": "project.sources",
    "api: verdict": "reports",
    "api choosing gate.check reports.verdict: coverage": "select",
    "api choosing reports.verdict: selection": "select",
    "api cli.build: choosing": "",
    "api cli.completion cli.select cli.verify: workspace": "",
    "api cli.console: severity": "text",
    "api cli.output cli.selecting: precious": "",
    "api cli.planning: config": "",
    "api cli.selecting: formats": "select",
    "api graph.freshness: atomic": "",
    "choosing: bundled": "graph",
    "choosing: reader": "roots",
    "choosing: parse_root": "roots.inputs",
    "choosing: checks": "select",
    "choosing: count": "text",
    "choosing cli.analyze cli.cache cli.check cli.diff cli.doctor: OpdepsError": "errors",
    "choosing cli.selecting gate.check reports.verdict: roots": "select",
    "choosing cli.selecting reports.crash reports.page reports.verdict: closure": "reports",
    "cli.build: options selecting": "cli",
    "cli.build: changes check": "gate",
    "cli.build: Weight": "gate.baseline",
    "cli.build cli.planning: console": "cli",
    "cli.build cli.selecting: Listing": "select.listing",
    "cli.build reports.verdict: Network": "graph.network",
    "cli.check: respelt": "opname",
    "cli.options cli.output cli.planning cli.report cli.select cli.size: OpdepsError": "errors",
    "cli.output: document": "reports",
    "cli.output: Annotation Paragraph": "reports.document",
    "cli.output gate.check: freshness": "graph",
    "cli.planning: checkout plan sources torch_install": "project",
    "cli.selecting: count": "cli.console",
    "cli.selecting gate.check: Input": "roots.inputs",
    "cli.verify extract.parse: OpdepsError": "errors",
    "extract.parse: ParserFailed": "errors",
    "extract.definitions: T": "extract.clang",
    "extract.definitions: template_arguments": "extract.records",
    "extract.symbols: predicates": "model",
    "extract.statements: COPY INTERFACE": "extract.declarations",
    "link.build: Problem": "graph.model",
    "link.build: Making Tag": "link.calls",
    "link.build: Leaf": "link.reach",
    "extract.precompiled: upkeep": "",
    "gate.baseline graph.export graph.store reports.page roots.lists roots.reader: versions": "",
    "reports.gate: Limits": "gate.check",
    "gate.check: Premises": "premises",
    "link.build link.calls: Policy": "link.policy",
    "link.build link.policy roots.lite select.coverage select.selection: runtime_facts": "",
    "project.checkout: Request": "project.plan",
    "project.checkout: toolchain": "project",
    "project.units: Request": "project.request",
    "reports.crash reports.verdict: Runtime": "select.coverage",
    "reports.symptoms: lists": "roots",
    "reports.verdict: EVERY_BRANCH": "conditions",
    "reports.verdict: Profile": "live.client",
    "reports.verdict: Kind": "roots.inputs",
    "roots.reader: client": "live",
    "roots.reader: executorch exported lite": "roots",
    "roots.reader: Archive add_stored_classes add_stored_tensors": "roots.archive",
    "roots.reader: Buffer": "roots.tables",
    "select.coverage: Kernel": "graph.model",
    "select.formats: versions": "",
    "select.formats: WHITELIST_HEADER": "project.flags",
    "select.listing size.names: is_generated": "select.coverage",
    "size.registrations: runtime_facts": "",
}


def _lost_names() -> dict[str, dict[str, tuple[str, str]]]:
    """For each module, by its name today: the names that it has lost, and where each is."""
    lost: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for key, home in MOVED.items():
        modules, _, names = key.partition(": ")
        for module, name in product(modules.split(), names.split()):
            old, _, new = name.partition("=")
            lost[MOVED.get(module) or module][old] = home, new or old.rpartition(".")[2]
    return dict(lost)


_LOST = _lost_names()


def _fetch(home: str, name: str) -> Any:
    """As `from opdeps.HOME import NAME`."""
    return getattr(__import__(f"opdeps.{home}".rstrip("."), fromlist=[name]), name)


class _LostMethod:
    """Stands in its class for a method that has moved out of it."""

    def __init__(self, home: str, name: str) -> None:
        self._home, self._name = home, name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return _fetch(self._home, self._name).__get__(instance, owner)


def _restore(module: ModuleType, lost: dict[str, tuple[str, str]]) -> None:
    """Have a module that has just been loaded answer to the names that it has lost."""
    names = [name for name in lost if "." not in name]
    for owner, method in (name.split(".") for name in lost if "." in name):
        setattr(getattr(module, owner), method, _LostMethod(*lost[f"{owner}.{method}"]))

    def look_up(name: str) -> Any:
        if name in lost:
            return _fetch(*lost[name])
        if name == "__all__":
            return [each for each in dir(module) if not each.startswith("_")]
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module).update(__getattr__=look_up, __dir__=lambda: [*vars(module), *names])


class _Finder:
    """Python asks this about every import. It answers for the modules in `MOVED`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package == "opdeps" and inner in MOVED:
            return ModuleSpec(name, self, is_package=not MOVED[inner])  # type: ignore[arg-type]
        if package != "opdeps" or inner not in _LOST:
            return None
        if (spec := PathFinder.find_spec(name, path, target)) and spec.loader:
            load = spec.loader.exec_module

            def load_and_restore(module: ModuleType) -> None:
                load(module)
                _restore(module, _LOST[inner])

            spec.loader.exec_module = load_and_restore  # type: ignore[method-assign]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """An import gives whatever is in `sys.modules` afterwards."""
        if home := MOVED[module.__name__.partition(".")[2]]:
            sys.modules[module.__name__] = importlib.import_module(f"opdeps.{home}")


def install() -> None:
    sys.meta_path.insert(0, _Finder())
