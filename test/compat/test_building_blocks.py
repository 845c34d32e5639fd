"""Scripts use the classes below `opdeps.api` too, with only the arguments that they require."""

import os
import sys
import time
from pathlib import Path

from opdeps.paths import Layout

from opdeps.config import Settings
from opdeps.extract import cache, parse, precompiled
from opdeps.link import build
from opdeps.link.calls import Link
from opdeps.link.policy import Policy
from opdeps.link.reach import Reach
from opdeps.project.includes import Scan


def test_facts_are_kept_under_any_key_until_an_input_changes(tmp_path):
    source, later = tmp_path / "a.cpp", tmp_path / "a.h"
    source.write_text("int a;")
    name = cache.key("mine")
    started = source.stat().st_ctime_ns + 1
    cache.FactCache(tmp_path).save(name, b"facts", [str(source)], [str(later)], started)
    assert cache.FactCache(tmp_path).load(name=name) == b"facts"
    later.touch()
    assert cache.FactCache(tmp_path).load(name) is None


def added(folder, number, source):
    store = precompiled.Store(folder)
    recipe = precompiled.Recipe((f"-DN={number}",), (), ())
    path = store.source_of(recipe).with_suffix(".pch")
    path.write_bytes(b"header")
    store.add(recipe, str(path), [str(source)])
    return recipe, path


def test_a_stored_header_has_its_path_and_the_stamps_of_its_inputs(tmp_path):
    source = tmp_path / "a.h"
    source.touch()
    recipe, path = added(tmp_path, 0, source)
    header = precompiled.Store(tmp_path).load(recipe)
    plain = precompiled.Header(str(path), {str(source): cache.stamp(str(source))})
    assert (header.path, header.inputs) == (plain.path, plain.inputs)


def test_evicting_keeps_the_eight_headers_used_last(tmp_path):
    paths = [added(tmp_path, number, Path(__file__))[1] for number in range(10)]
    for days, path in enumerate(paths):
        for file in path.parent.glob(f"{path.stem}.*"):
            os.utime(file, (time.time() - days * 86400,) * 2)
    precompiled.Store(tmp_path).evict()
    assert [path.exists() for path in paths] == [True] * 8 + [False] * 2


def test_a_scan_can_be_made_from_its_heavy_headers():
    assert Scan({"ATen/ATen.h": 0}) == Scan(heavy={"ATen/ATen.h": 0}, macros=[])


def test_leaves_have_one_path_whatever_their_conditions():
    links = {1: [Link("aten::relu", ((1, 7),)), Link("aten::neg", ((1, 9),), needs=2)]}
    entries = [Link(1, ())]
    reach = Reach(entries, links.__getitem__)
    assert reach.leaves(entries) == {"aten::relu": ((1, 7),), "aten::neg": ((1, 9),)}
    assert reach.ways(entries)["aten::neg"] == {2: ((1, 9),)}


def test_deep_code_is_linked_and_the_callers_recursion_limit_stays(tmp_path):
    chain = " ".join(f"void f{n + 1}(S s) {{ f{n}(s); }}" for n in range(1500))
    nested = "S{}" + '.with("a")' * 700
    source = tmp_path / "a.cpp"
    source.write_text(f"""
        struct S {{ const char* name; S with(const char* other) {{ return {{other}}; }} }};
        void f0(S); {chain}
        int main() {{ f1500({nested}); }}
    """)
    before = sys.getrecursionlimit()
    facts, _ = parse.read_unit(str(source), ["-std=c++17"], "a", Layout(str(tmp_path)))
    encoded = cache.encode(facts)
    assert cache.decode_failures(encoded) == []
    graph = build.link([cache.decode(encoded)], Policy(Settings()))
    assert [problem.function for problem in graph.problems] == ["f0"]
    assert sys.getrecursionlimit() == before
