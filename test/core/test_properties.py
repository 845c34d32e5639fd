"""What must hold for any graph and any roots. The examples are the same on every run."""

import random
from pathlib import Path

import msgspec
import networkx
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from opdeps.core.graph import model
from opdeps.core.graph.model import Graph, Kernel, Node, Problem, Step, Way
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.opname import OpName, respelt
from opdeps.core.parts import OPERATOR, Reason
from opdeps.core.selection import Selection, kept_of
from opdeps.core.selection_options import EVERY_BRANCH, NO_OPTIONS, SelectionOptions
from opdeps.files import graph_store, lists
from opdeps.files import reasons as stored_reasons
from opdeps.reports import export
from opdeps.runtimes import catalogue
from opdeps.runtimes.formats import Provenance
from opdeps.runtimes.lite import closure, conditions, formats

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
WORD = r"[A-Za-z_][A-Za-z0-9_]{0,8}"
OPERATORS = [f"ns::op{n}{overload}" for n in range(5) for overload in ("", ".out")]
RULES = catalogue.DEFAULT.graph_rules
CONDITIONS = sorted(conditions.BY_NAME)[:4]

names = st.from_regex(rf"{WORD}::{WORD}(\.{WORD})?", fullmatch=True)
names = names.filter(lambda name: not name.endswith(".default"))
operators = st.sampled_from(OPERATORS)
text, lines = st.text(max_size=6), st.integers(0, 99)
chains = st.lists(st.builds(Step, text, text, lines), min_size=1, max_size=2).map(tuple)
guards = st.sets(st.sampled_from(CONDITIONS), max_size=2).map(sorted).map(tuple)
ways = st.lists(st.builds(Way, guards, chains), min_size=1, max_size=2).map(model.minimal_ways)
problems = st.builds(Problem, text, lines, text, text, text, st.booleans())


@st.composite
def graphs(draw):
    nodes, found = {}, sorted(draw(st.sets(problems, max_size=2)))
    for name in OPERATORS:
        calls = draw(st.dictionaries(operators, ways, max_size=2))
        nodes[name] = Node(
            model.OPERATOR,
            [Kernel("ops.cpp", 1, "CPU", draw(text))],
            edges={callee: each[0].chain for callee, each in calls.items()},
            unresolved={problem: () for problem in found if draw(st.booleans())},
            guards={callee: each for callee, each in calls.items() if each[0].conditions},
            makes=draw(st.dictionaries(st.sampled_from(CONDITIONS), ways, max_size=1)),
        )
    return Graph(nodes, found, "2.6.0", ["arm64"], 1)


def close(graph, roots, options=NO_OPTIONS):
    return closure.close(graph, dict.fromkeys(roots, Reason(note="asked for")), options)


def assert_closed_and_monotone(graph, some, more, options):
    small, large = close(graph, some, options), close(graph, some + more, options)
    assert set(some) <= set(small.operators) <= set(large.operators)
    assert set(small.conditions) <= set(large.conditions)
    assert set(large.operators) <= set(
        close(graph, some + more, SelectionOptions(added=(EVERY_BRANCH,))).operators
    )
    assert close(graph, (some + more)[::-1], options) == large
    for name in filter(graph.nodes.__contains__, large.operators):
        node = graph.nodes[name]
        for callee in filter(graph.nodes.__contains__, filter(model.is_operator, node.edges)):
            if any(set(way.conditions) <= set(large.conditions) for way in node.ways(callee)):
                assert callee in large.operators, (name, callee)
    assert set(close(graph, large.operators, options).operators) == set(large.operators)


@seeded
@given(graphs(), st.lists(operators), st.lists(operators))
def test_a_selection_is_closed_monotone_and_independent_of_order(graph, some, more):
    assert_closed_and_monotone(OperatorGraph(graph, RULES), some, more, NO_OPTIONS)
    backwards = msgspec.structs.replace(graph, nodes=dict(reversed(graph.nodes.items())))
    assert close(OperatorGraph(backwards, RULES), some) == close(OperatorGraph(graph, RULES), some)


@pytest.fixture(scope="module")
def pytorch():
    return OperatorGraph(graph_store.read(catalogue.DEFAULT.graph_file), RULES)


@settings(seeded, max_examples=25)
@given(data=st.data())
def test_the_same_holds_on_pytorchs_graph(pytorch, data):
    roots = st.lists(st.sampled_from(pytorch.top.names(model.OPERATOR)), max_size=6)
    options = data.draw(
        st.sampled_from([NO_OPTIONS, SelectionOptions(("inference", "no-complex"))])
    )
    assert_closed_and_monotone(pytorch, data.draw(roots), data.draw(roots), options)


@seeded
@given(graphs())
def test_a_graph_is_read_back_as_it_was_written(graph):
    assert graph_store.decode(graph_store.encode(graph), Path("graph.json")) == graph
    entries = yaml.safe_load(export.op_deps(OperatorGraph(graph, RULES)))
    exported = {e["name"]: {d["name"] for d in e.get("depends", ())} for e in entries}
    assert exported == {name: set(node.edges) for name, node in graph.nodes.items()}


@seeded
@given(st.dictionaries(names, st.text(max_size=20), min_size=1, max_size=5), st.text(max_size=20))
def test_a_selection_is_read_back_whatever_its_comments_say(reasons, remark):
    parsed = {name: stored_reasons.parse(text) for name, text in reasons.items()}
    assert {name: str(reason) for name, reason in parsed.items()} == reasons
    selection = Selection("torch-2.6.0", kept_of(OPERATOR, parsed))
    for form in ("selective-builder", "list"):
        written = formats.FORMATS[form].text(selection, Provenance(warnings=[remark]))
        read = {root.name for root in lists.read(Path("selection.yaml"), written).operators}
        assert {name.base for name in read} == {OpName.parse(name).base for name in reasons}
        assert form == "list" or set(map(str, read)) == set(reasons)


@seeded
@given(names)
def test_pythons_spelling_leads_back_to_the_name(name):
    parsed = OpName.parse(name)
    dotted = f"torch.ops.{parsed.namespace}.{parsed.name}.{parsed.overload or 'default'}"
    assert respelt(dotted) == respelt(name) == str(parsed) == name


def assert_searches_agree_with_networkx(graph, whole, roots, target, on):
    def is_open(caller, callee):
        return any(set(way.conditions) <= on for way in whole.edges[caller, callee]["ways"])

    runnable = networkx.subgraph_view(whole, filter_edge=is_open)
    for reference, reached, view in (
        (whole, graph.closure(roots), graph),
        (runnable, graph.closure(roots, on), graph.under(on)),
    ):
        assert set(reached) == set(roots).union(
            *(networkx.descendants(reference, r) for r in roots)
        )
        distances = networkx.single_source_shortest_path_length(
            reference.reverse(copy=False), target
        )
        lengths = [distances[root] for root in roots if root != target and root in distances]
        hops = view.shortest_chain(roots, target) or []
        assert len(hops) == min(lengths, default=0)
        if hops:
            assert hops[0].caller in roots
            assert networkx.is_path(reference, [*(hop.caller for hop in hops), target])
    for hop in graph.shortest_chain(roots, target) or ():
        assert hop.chain == whole.edges[hop.caller, hop.callee]["chain"]


@seeded
@given(graphs(), st.lists(operators), operators, st.sets(st.sampled_from(CONDITIONS)))
def test_closure_and_shortest_chain_are_those_of_networkx(graph, roots, target, on):
    assert_searches_agree_with_networkx(
        OperatorGraph(graph, RULES), OperatorGraph(graph).to_networkx(), roots, target, on
    )


def test_they_are_on_pytorchs_graph_too(pytorch):
    whole, dice = pytorch.to_networkx(), random.Random(0)
    for on in (set(), {"complex", "quantized"}):
        for _ in range(5):
            roots = dice.sample(pytorch.top.names(model.OPERATOR), 4)
            target = dice.choice(sorted(pytorch.closure(roots)))
            assert_searches_agree_with_networkx(pytorch, whole, roots, target, on)
