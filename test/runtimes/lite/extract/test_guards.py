"""Each kind of guard, against what really runs under the profiler."""

import json
import sys

import native
import pytest
from harness import Project

from opdeps import api
from opdeps.core.parts import Reason
from opdeps.core.selection_options import SelectionOptions
from opdeps.files import graph_store
from opdeps.runtimes.lite import closure, conditions

FILE = "selected_ops.yaml"
pytestmark = pytest.mark.xdist_group("guards")

# Each kernel may call sin(), on a plain tensor `d`, depending on what kind of tensor `x` is.
# Beside it are the conditions that opdeps should find: `|` separates alternatives.
KERNELS = {
    "plain": ("quantized", "if (x.is_quantized()) d.sin();"),
    "otherwise": ("sparse", "if (!x.is_sparse()) d.cos(); else d.sin();"),
    "the_other_branch": ("", "if (x.is_sparse()) d.cos(); else d.sin();"),
    "ternary": ("sparse", "(x.is_sparse() ? d.sin() : d.cos()).dim();"),
    "and_also": ("quantized", "if (x.dim() && x.is_quantized()) d.sin();"),
    "short_circuit": ("sparse", "(void)(!x.is_sparse() || d.sin().dim());"),
    "either": ("quantized|sparse", "if (x.is_sparse() || x.is_quantized()) d.sin();"),
    "or_unknown": ("", "if (x.is_sparse() || x.dim()) d.sin();"),
    "nested": ("sparse complex", "if (x.is_sparse()) { if (x.is_complex()) d.sin(); }"),
    "early_return": ("sparse", "if (!x.is_sparse()) return; d.sin();"),
    "not_returning": ("", "if (!x.is_sparse()) { if (!x.dim()) return; } d.sin();"),
    "checked": ("quantized", 'TORCH_CHECK(x.is_quantized(), "no"); d.sin();'),
    "caught": ("", 'try { TORCH_CHECK(x.is_sparse(), "no"); } catch (...) {} d.sin();'),
    "thrown": ("sparse", 'if (!x.is_sparse()) throw std::runtime_error("no"); d.sin();'),
    "continued": ("sparse", "for (int i : {1, 2}) { if (!x.is_sparse()) continue; d.sin(); }"),
    "after_loop": ("", "for (int i : {1, 2}) { if (!x.is_sparse()) break; } d.sin();"),
    "after_do": ("", "do { if (!x.is_sparse()) break; } while (0); d.sin();"),
    "jumped": ("", "if (!x.is_sparse()) goto in; if (x.is_sparse()) { in: d.sin(); }"),
    "layout": ("sparse", "if (x.layout() == at::kSparse) d.sin();"),
    "not_strided": ("mkldnn|nested|sparse", "if (at::kStrided != x.layout()) d.sin();"),
    "strided": ("", "if (x.layout() == at::kStrided) d.sin();"),
    "device": ("device", "if (x.device().type() == at::kMeta) d.sin();"),
    "case_of": ("mkldnn", "switch (x.layout()) { case at::kMkldnn: d.sin(); break; default:; }"),
    "fell": ("", "switch (x.layout()) { case at::kStrided: x.dim(); case at::kSparse: d.sin(); }"),
    "by_default": (
        "mkldnn|nested|sparse",
        "switch (x.layout()) { case at::kStrided: break; default: d.sin(); }",
    ),
    "duff": (
        "",
        """int n = 2; switch (x.layout()) {
             case at::kSparse: do { d.sin(); case at::kStrided:; } while (--n); }""",
    ),
    "with_init": ("sparse", "if (d.cos(); x.is_sparse()) d.sin();"),
    "init_is_no_test": ("", "if (wants(x); d.sin().dim()) d.cos();"),
    "declared": ("sparse", "if (bool is = x.is_sparse()) d.sin();"),
    "flag": ("sparse", "const bool is = x.is_sparse(); if (is) d.sin();"),
    "set_later": (
        "sparse",
        "bool is = false; for (int i : {1, 2}) { if (is) d.sin(); if (x.is_sparse()) is = true; }",
    ),
    "gathered": ("sparse", "bool is = false; is |= x.is_sparse(); if (is) d.sin();"),
    "reassigned": ("", "bool is = x.is_sparse(); if (x.dim()) is = true; if (is) d.sin();"),
    "by_reference": ("", "bool is = x.is_sparse(); turn_on(is); if (is) d.sin();"),
    "captured": ("", "bool is = x.is_sparse(); [&] { is = true; }(); if (is) d.sin();"),
    "flipped": ("", "bool is = x.is_sparse(); is = !is; if (is) d.sin();"),
    "helper": ("quantized|sparse", "if (wants(x)) d.sin();"),
    "helper_says_no": ("", "if (!wants(x)) d.sin();"),
    "backend": ("sparse", "switch (pick(x)) { case Slow: break; case Sparse: d.sin(); }"),
    "overridden": ("", "Eager e; Picky& p = e; if (p.wants(x)) d.sin();"),
    "own_predicate": ("", "if (Mine().is_sparse()) d.sin();"),
    "stubbed_out": ("disabled", "if (have_fast_path()) d.sin();"),
    "weak": ("", "if (replaceable()) d.sin();"),
    "weak_by_pragma": ("", "if (replaceable_too()) d.sin();"),
    "asserted": ("", "TORCH_INTERNAL_ASSERT_DEBUG_ONLY(x.is_sparse()); d.sin();"),
    "cast_away": ("", "bool is = x.is_sparse(); force(is); if (is) d.sin();"),
    "aliased": ("", "bool is; bool& r = is = x.is_sparse(); r = true; if (is) d.sin();"),
    "no_tensors": ("", 'if (!c10::Device("cuda").is_cpu()) d.sin();'),
    "in_callee": ("sparse", "if (x.is_sparse()) sine(d);"),
    "twice": ("", "if (x.is_sparse()) sine(d); sine(d);"),
    "address_first": ("", "run(&sine, d); if (x.is_sparse()) sine(d);"),
    "in_lambda": ("sparse", "auto f = [&] { d.sin(); }; if (x.is_sparse()) f();"),
    "by_name": ("sparse", 'if (x.is_sparse()) call("aten::sin", d);\nelse d.cos();'),
    "name_chosen": ("", 'auto n = "aten::sin"; if (x.is_sparse()) n = "aten::cos"; call(n, d);'),
}
HELPERS = """
#include <ATen/core/dispatch/Dispatcher.h>
static bool wants(const Tensor& x) { if (x.is_sparse()) return true; return x.is_quantized(); }
enum Backend { Slow, Sparse };
static Backend pick(const Tensor& x) { return x.is_sparse() ? Sparse : Slow; }
struct Picky { virtual bool wants(const Tensor& x) { return x.is_sparse(); } };
struct Eager : Picky { bool wants(const Tensor&) override { return true; } };
struct Mine { bool is_sparse() { return true; } };
static bool have_fast_path() { return false; }
__attribute__((weak)) bool replaceable() { return false; }
#pragma weak replaceable_too
extern "C" bool replaceable_too() { return false; }
static void force(const bool& flag) { const_cast<bool&>(flag) = true; }
static void turn_on(bool& flag) { flag = true; }
static void sine(const Tensor& d) { d.sin(); }
static void run(void (*f)(const Tensor&), const Tensor& d) { f(d); }
static void call(const char* name, const Tensor& d) {
  c10::Dispatcher::singleton().findSchemaOrThrow(name, "").typed<Tensor(const Tensor&)>().call(d);
}
static void for_quantized(const Tensor& x, const Tensor& d) { d.sin(); }
static void for_cpu(const Tensor& x, const Tensor& d) {}
TORCH_LIBRARY_FRAGMENT(g, m) {
  m.def("by_key(Tensor x, Tensor d) -> ()");
  m.impl("by_key", c10::DispatchKey::CPU, for_cpu);
  m.impl("by_key", c10::DispatchKey::QuantizedCPU, for_quantized);
}
"""
EXPECTED = {name: when for name, (when, _) in KERNELS.items()} | {"by_key": "quantized"}
PROFILE = """
import json, sys, torch
torch.ops.load_library("./libguards.so")
d = torch.rand(2, 2)
inputs = {
    "": d,
    "complex": d.cfloat(),
    "sparse": d.to_sparse(),
    "sparse complex": d.cfloat().to_sparse(),
    "quantized": torch.quantize_per_tensor(d, 0.1, 0, torch.quint8),
    "device": d.to("meta"),
} | ({"mkldnn": d.to_mkldnn()} if torch.backends.mkldnn.is_available() else {})
seen = {}
for kind, x in inputs.items():
    with torch.profiler.profile() as profile:
        for name in sys.argv[1:]:
            try:
                getattr(torch.ops.g, name)(x, d)
            except RuntimeError:
                pass
    seen[kind] = sorted({e.cpu_parent.name for e in profile.events() if e.name == "aten::sin"})
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def guards(tmp_path_factory, cache_dir):
    project = Project(tmp_path_factory.mktemp("guards"), cache_dir)
    lines = [
        f"void {n}(const Tensor& x, const Tensor& d) {{\n{c} }}" for n, (_, c) in KERNELS.items()
    ]
    lines += ["TORCH_LIBRARY(g, m) {", *(f'm.def("{n}", {n});' for n in KERNELS), "}"]
    project.source(HELPERS + "\n".join(lines))
    run = project.analyze()
    assert run.code == 0, run.stderr
    return project


def test_each_guard_gives_the_conditions_that_it_implies(guards):
    nodes = graph_store.read(guards.root / "opdeps-out/graph.json").nodes
    found = {
        name: "|".join(" ".join(way.conditions) for way in nodes[f"g::{name}"].ways("aten::sin"))
        for name in EXPECTED
        if "aten::sin" in nodes[f"g::{name}"].edges
    }
    assert found == EXPECTED


def test_whatever_runs_under_the_profiler_is_selected(guards):
    libraries = ("-L", native.TORCH / "lib", "-ltorch_cpu", "-lc10")
    flags = (*native.FLAGS, "-O0", "-shared", "src/ops.cpp", *libraries)
    native.call("g++", *flags, "-o", "libguards.so", cwd=guards.root)
    ran = json.loads(native.call(sys.executable, "-c", PROFILE, *EXPECTED, cwd=guards.root))
    graph = api.load_graph(guards.root / "opdeps-out", runtime="torch-2.6.0")._graph
    for kind, names in ran.items():
        added = tuple(conditions.BY_NAME[name].word for name in kind.split() if name != "complex")
        options = SelectionOptions(("no-complex",) * ("complex" not in kind), added)
        selected = {
            f"g::{name}"
            for name in EXPECTED
            if "aten::sin"
            in closure.close(graph, {f"g::{name}": Reason(note="-")}, options).operators
        }
        assert set(names) <= selected
        # And a condition is only found where there is one: no kernel is kept for nothing.
        assert {name for name in selected - set(names) if EXPECTED[name[3:]]} == set(), kind
    assert len(ran[""]) > 15


def test_a_maker_in_one_kernel_opens_the_guard_in_another(project):
    project.source(
        """
        #include <ATen/ops/quantize_per_tensor.h>
        Tensor use(const Tensor& x) { return x.is_quantized() ? x.erfinv() : x; }
        Tensor make(const Tensor& x) { return at::quantize_per_tensor(x, 1, 0, at::kQUInt8); }
        Tensor remake(const Tensor& x) { return x.is_quantized() ? make(x) : x; }
        Tensor asked(const Tensor& x) { return x.new_empty({2}, at::kQInt8); }
        bool compares(const Tensor& x) { return x.scalar_type() == at::kQInt8; }
        Tensor flip(Tensor x) { x._set_neg(true); return x.is_neg() ? x.digamma() : x; }
        Tensor thin(const Tensor& x) { return x.to_sparse(); }
        Tensor count(const Tensor& x) { return x.is_sparse() ? x.lgamma() : x; }
        TORCH_LIBRARY(ns, m) {
          m.def("use", use).def("make", make).def("remake", remake);
          m.def("thin", thin).def("count", count);
          m.def("asked", asked).def("compares", compares).def("flip", flip);
        }
        """
    )
    assert {"aten::erfinv", "aten::lgamma"} <= project.analyze().selected  # No model, so any input.

    def selected(*names):
        run = project.run("select", *(f"--root=ns::{name}" for name in names))
        return run.selected & {"aten::erfinv", "aten::lgamma", "aten::digamma"}

    assert selected("use", "remake", "count", "compares") == set()
    assert selected("use", "asked", "flip") == {"aten::erfinv", "aten::digamma"}
    assert selected("use", "make", "count") == {"aten::erfinv"}
    assert selected("count", "thin") == {"aten::lgamma"}
    assert project.run("check", "--update").code == 0

    # The gate puts what a new condition opens down to the operator that turned it on.
    selected("use")
    assert project.run("check", "--update").code == 0
    selected("use", "make")
    (cause,) = project.json("diff", "opdeps-baseline.json", "opdeps-out/selected_ops.yaml")[
        "added"
    ]["causes"]
    assert cause["operator"] == "ns::make"
    assert "aten::erfinv" in json.dumps(cause["brings"])


def test_dtype_tags_are_those_that_selected_code_can_reach(project):
    project.source(
        """
        #include <ATen/Dispatch.h>
        constexpr const char* kName = "ns::by constant";
        constexpr const char* chosen() { return "computed"; }
        #define RUN(x, tag) AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), tag, [] {})
        void one(const Tensor& x) { RUN(x, "plain"); if (x.is_sparse()) RUN(x, "sparse"); }
        void two(const Tensor& x) { RUN(x, kName); }
        void three(const Tensor& x) { RUN(x, chosen()); }
        TORCH_LIBRARY(ns, m) { m.def("one", one).def("two", two).def("three", three); }
        """
    )
    project.analyze()

    def tags(*words):
        return set(project.run("select", "--dtypes=float", *words).load(FILE)["kernel_metadata"])

    always = tags("--root=aten::size")
    assert tags("--root=ns::one") - always == {"plain"}
    assert tags("--root=ns::two") - always == {"ns::by constant"}
    assert "sparse" in tags("--root=ns::one", "--with=sparse-inputs")
    refused = project.run("select", "--dtypes=float", "--root=ns::three")
    assert refused.code == 2
    assert "src/ops.cpp:10: the tag of this AT_DISPATCH is not a plain string" in refused.stderr
