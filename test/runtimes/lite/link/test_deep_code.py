"""Code that nests deeper than Python's usual recursion limit."""

import sys

from opdeps.cxx.parsing import cache, parse
from opdeps.cxx.project.layout import Layout
from opdeps.files.config import Settings
from opdeps.runtimes.lite.extract.facts import EXTRACTOR, CallFacts
from opdeps.runtimes.lite.link import build
from opdeps.runtimes.lite.link.policy import LinkPolicy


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
    reading = parse.read_unit(str(source), ["-std=c++17"], "a", Layout(str(tmp_path)), EXTRACTOR)
    encoded = cache.encode(reading.details)
    assert reading.failures == []
    graph = build.link([cache.decode(encoded, CallFacts)], LinkPolicy(Settings()))
    assert [problem.function for problem in graph.problems] == ["f0"]
    assert sys.getrecursionlimit() == before
