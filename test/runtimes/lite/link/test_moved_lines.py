"""An edit that only moves lines reuses the linked graph, and gives the bytes of a cold run."""

import pytest

from opdeps.runtimes.lite.link import build

LIBRARY = """
    void missing();
    Tensor inner(const Tensor& x) {
      if (x.is_sparse()) return x.to_dense();
      missing();
      return x.sin(); }
    Tensor outer(const Tensor& x) { Tensor y = inner(x); return y.cos(); }
    TORCH_LIBRARY(ns, m) { m.def("op", outer); }
"""
UNKNOWN_NAME = """
    #include <ATen/core/dispatch/Dispatcher.h>
    void by_name(std::string name) {
      c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), "");
    }
    TORCH_LIBRARY(ns, m) { m.def("op", by_name); }
"""
RESOLVE = '[[resolve]]\nat = "src/ops.cpp:4"\ncalls = ["aten::tan"]\n'


@pytest.mark.parametrize(
    ("source", "settings", "old", "new", "is_linked_again"),
    [
        (LIBRARY, "", "  missing();", "  // A remark.\n" * 300 + "missing();", False),
        (LIBRARY, "", "Tensor outer", "\n\nTensor outer", False),
        (LIBRARY, "", "return x.sin();", "\nreturn x.tan();", True),
        (LIBRARY, "", "; return y.cos()", ";\nreturn y.cos()", True),
        (LIBRARY, RESOLVE, "void missing", "\nint unused;\nvoid missing", True),
        (UNKNOWN_NAME, "", "void by_name", "\nvoid by_name", True),
    ],
    ids=["comment", "blank", "other-call", "split-line", "resolve", "line-in-text"],
)
@pytest.mark.stand_in_torch
def test_the_graph_is_that_of_a_new_link(
    project, monkeypatch, source, settings, old, new, is_linked_again
):
    def graph():
        return (project.analyze().out / "graph.json").read_bytes()

    def keep_apart(name):
        """A pattern of its own keeps this graph apart from those that other runs have cached."""
        project.write("opdeps.toml", f'keys.skip = ["{project.root.name}{name}"]\n{settings}')

    keep_apart("edited")
    file = project.source(source)
    before = graph()
    file.write_text(file.read_text().replace(old, new))
    links, real_link = [], build.link
    monkeypatch.setattr(build, "link", lambda *given: links.append(1) or real_link(*given))
    after = graph()
    assert (after != before, bool(links)) == (True, is_linked_again)
    keep_apart("cold")
    assert graph() == after
