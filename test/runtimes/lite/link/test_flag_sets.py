"""A build may compile one file, or one header, under several sets of flags."""

import json

import pytest
from harness import STAND_IN_TORCH, Project

FUNCTIONS = """
static const char* const names[] = {"aten::sin", "aten::cos"};
static const std::string text = OP_NAME;
static void helper(const Tensor& x) { x.OP_METHOD(); }
template <int N> void instance(const Tensor& x) { if constexpr (N) x.cos(); else x.sin(); }

LINKAGE void literal(const Tensor&) { call(OP_NAME); }
LINKAGE void element(const Tensor&) { call(names[OP_INDEX]); }
LINKAGE void constant(const Tensor&) { call(text.c_str()); }
LINKAGE void in_lambda(const Tensor&) { [] { call(OP_NAME); }(); }
LINKAGE void in_helper(const Tensor& x) { helper(x); }
LINKAGE void in_instance(const Tensor& x) { instance<OP_INDEX>(x); }
LINKAGE void variable(const Tensor&) {
  const char *sin = "aten::sin", *cos = "aten::cos";
  call(OP_METHOD);
}
"""
NAMES = ("literal", "element", "constant", "in_lambda", "in_helper", "in_instance", "variable")
SPACES = {"plain": "", "shared": "inline"}
OPENING = """
#include <ATen/core/dispatch/Dispatcher.h>
inline void call(const char* name) { c10::Dispatcher::singleton().findSchemaOrThrow(name, ""); }

OP_API void run(const Tensor& x) { x.erf(); }

#if OP_INDEX
[[maybe_unused]] static void earlier(const char* name) { call(name); }
#endif
inline void unchanged(const Tensor& x) {
  const char* name = "aten::exp";
  if (x.is_sparse()) call(name);
  [] { call("aten::log"); }();
}
TORCH_LIBRARY(ns, m) { m.def("unchanged", &unchanged); }
"""
FLAG_SETS = (
    ['-DOP_NAME="aten::sin"', "-DOP_METHOD=sin", "-DOP_INDEX=0", "-DOP_API="],
    ['-DOP_NAME="aten::cos"', "-DOP_METHOD=cos", "-DOP_INDEX=1", "-DOP_API=C10_EXPORT"],
)

pytestmark = pytest.mark.xdist_group("flag_sets")


@pytest.fixture(scope="module")
def run(tmp_path_factory, cache_dir):
    project = Project(tmp_path_factory.mktemp("flag_sets"), cache_dir, STAND_IN_TORCH)
    definitions = "".join(f'm.def("{name}", &{name});' for name in NAMES)
    spaces = [
        f"namespace {space} {{ {FUNCTIONS.replace('LINKAGE', linkage)}"
        f"TORCH_LIBRARY({space}, m) {{ {definitions} }} }}\n"
        for space, linkage in SPACES.items()
    ]
    project.source(OPENING + "".join(spaces))
    entry = {"directory": str(project.root), "file": "src/ops.cpp"}
    entries = [entry | {"arguments": ["c++", *flags, "-c", "src/ops.cpp"]} for flags in FLAG_SETS]
    project.write("compile_commands.json", json.dumps(entries))
    done = project.analyze("--", "-fvisibility=hidden")
    assert done.code == 0, done.stderr
    return done


def test_function_keeps_what_it_calls_under_each_set_of_flags(run):
    wanted = {f"{space}::{name}": {"aten::sin", "aten::cos"} for space in SPACES for name in NAMES}
    assert {name: found for name, found in run.edges.items() if name in wanted} == wanted


def test_function_that_only_one_set_of_flags_exports_is_a_root(run):
    assert run.edges["__ROOT__"] == {"aten::erf"}


def test_function_that_the_flags_do_not_change_keeps_its_conditions(run):
    assert run.edges["ns::unchanged"] == {"aten::exp", "aten::log"}
    assert set(run.load("graph.json")["nodes"]["ns::unchanged"]["guards"]) == {"aten::exp"}
