"""Random libraries, whose true graph is known. See random_library.py.

OPDEPS_SEEDS=100:300 tries those seeds instead of the usual few.
"""

import os

import pytest
from random_library import BASE, ROOT, Library

SEEDS = range(*map(int, os.environ.get("OPDEPS_SEEDS", "0:4").split(":")))
BATCH = 10


def faults(project, libraries):
    """Analyse the libraries as one program, and describe where its graph differs from theirs."""
    for library in libraries:
        library.write(project.root / "src" / library.namespace)
    options = ("--allow-incomplete", "-j", "1", "--", "-fvisibility=hidden")
    graph = project.analyze(*options).load("graph.json")
    # These libraries are whole programs, so nothing else calls their unused external functions.
    unused = {p["function"] for p in graph["problems"] if p["kind"] == "assumed-entry-point"}
    chains = (each["chain"] for each in graph["nodes"][BASE].get("unresolved", ()))
    unused |= {graph["steps"][chain[0]][0] for chain in chains}
    project.write("opdeps.toml", f"exports.exclude = {sorted(unused)}")
    run = project.analyze(*options)
    assert not {"parse-error", "missing-header"} & set(problem_kinds(run)), run.stderr
    edges, unresolved = run.edges, run.unresolved
    owners = {name: [library] for library in libraries for name in library.operators}
    assert {name for name in edges if "::" in name} == set(owners), run.stderr
    return [
        f"{name} {fault}"
        for name, group in (owners | {BASE: libraries, ROOT: libraries}).items()
        for fault in differences(name, group, edges[name], name in unresolved)
    ]


def problem_kinds(run):
    return [problem["kind"] for problem in run.load("graph.json")["problems"]]


def differences(name, libraries, found, is_flagged):
    entries = [library.entries[name] for library in libraries]
    for block in (block for entry in entries for block in entry.blocks()):
        if not (block.is_opaque and is_flagged):
            yield from (
                f"misses {op}, in {at}" for op, at in block.leaves.items() if op not in found
            )
    permitted = [block for entry in entries for block in entry.blocks(permitted=True)]
    for decoy in sorted(found.difference(*(block.leaves for block in permitted))):
        trails = [trail for library in libraries for trail in library.trails.get(decoy, ())]
        yield f"has the decoy {decoy}, from one of {trails}"
    if is_flagged and not any(block.is_opaque for block in permitted):
        yield "is unresolved for no reason"


def test_library_that_uses_every_rule_has_its_edges_and_no_decoy(project):
    found = faults(project, [Library(SEEDS.start, with_every_rule=True)])
    assert not found, "\n".join(found)


def test_closure_from_an_inline_function_that_every_unit_stores_is_not_run_at_load(project):
    project.write(
        "src/stored.h",
        """
        inline auto make() { return [](const Tensor& x) { x.sin(); }; }
        struct Holder { std::function<void(const Tensor&)> function; };
        inline const Holder held{make()};
        """,
    )
    for name in ("a", "b"):
        kernel = f'm.def("{name}", [](const Tensor& x) {{ held.function(x); }});'
        project.source(
            f'#include "stored.h"\nTORCH_LIBRARY({name}, m) {{ {kernel} }}', f"src/{name}.cpp"
        )
    edges = project.analyze().edges
    assert (edges["a::a"], edges["b::b"], edges[BASE]) == ({"aten::sin"}, {"aten::sin"}, set())


@pytest.mark.parametrize("first", SEEDS[::BATCH])
def test_random_libraries_have_their_edges_and_no_decoy(project, first):
    seeds = range(first, min(first + BATCH, SEEDS.stop))
    found = faults(project, [Library(seed) for seed in seeds])
    assert not found, "\n".join(found)
