"""Objective-C++, which is how an iOS app calls PyTorch. g++ cannot build it, so it is no case."""

import pytest
from harness import Project

INTERFACE = """
    #include <ATen/core/Tensor.h>
    using at::Tensor;
    struct Member { Member() { Tensor().erf(); } ~Member() { Tensor().erfc(); } };
    struct Value { Value() {} Value(const Value&) { Tensor().erfinv(); } };

    __attribute__((objc_root_class))
    @interface Model { Member member; }
    @property Value value;
    - (void)run:(Tensor)x;
    - (void)choose:(std::string&)name;
    - (void)inSwift:(int)n;
    - (void)elsewhere:(Tensor)x;
    @end
"""
METHODS = """
    #include "model.h"

    @implementation Model
    static void helper(const Tensor& x) { x.cos(); }
    static void unused(const Tensor& x) { x.acos(); }
    static const bool ready = Tensor().ceil().defined();
    + (void)load { Tensor().floor(); }
    - (void)run:(Tensor)x {
      static const Tensor cached = x.sin();
      helper(x);
    }
    - (void)choose:(std::string&)name { name = "aten::tanh"; }
    @end

    @interface Model (More)
    - (void)more:(id)all;
    @end
    @implementation Model (More)
    - (void)more:(id)all {
      @autoreleasepool {
        for (id each in all) Tensor().sinh();
      }
      @try { ^{ Tensor().cosh(); }(); } @finally { Tensor().asinh(); }
    }
    @end
"""
KERNELS = """
    #include <ATen/core/dispatch/Dispatcher.h>
    #include "model.h"
    static void call(const char* name) { c10::Dispatcher::singleton().findSchemaOrThrow(name, ""); }
    static void (^global)() = ^{ Tensor().sqrt(); };
    Model* model;

    TORCH_LIBRARY(ns, m) {
      m.def("message", [](const Tensor& x) { [model run:x.neg()]; });
      m.def("block", [] {
        Value value;
        const char* name = "aten::exp";
        ^{ call(name); value; }();
      });
      m.def("global_block", [] { global(); });
      m.def("block_parameter", [] { ^(const char* name) { call(name); }("aten::log"); });
      m.def("chosen", [] {
        std::string name = "aten::tan";
        [model choose:name];
        call(name.c_str());
      });
      m.def("in_swift", [] { [model inSwift:1]; });
      m.def("elsewhere", [](const Tensor& x) { [model elsewhere:x]; });
    }
"""

pytestmark = pytest.mark.xdist_group("objective_c")


@pytest.fixture(scope="module")
def run(tmp_path_factory, cache_dir):
    project = Project(tmp_path_factory.mktemp("objective_c"), cache_dir)
    project.write("src/model.h", INTERFACE)
    project.write("src/model.mm", METHODS)
    project.source(KERNELS, "src/ops.mm")
    done = project.analyze("--allow-incomplete", "--", "-fblocks")
    kinds = {problem["kind"] for problem in done.load("graph.json")["problems"]}
    assert "parse-error" not in kinds, done.stderr
    return done


def aten(names):
    return {f"aten::{name}" for name in names.split()}


def test_every_method_and_member_is_an_entry_point(run):
    assert run.edges["__ROOT__"] == aten("floor sin cos sinh cosh asinh erf erfc erfinv")


def test_load_method_and_variables_among_the_methods_run_at_load(run):
    assert run.edges["__BASE__"] == aten("floor ceil sqrt")


def test_message_reaches_its_method_in_another_unit(run):
    assert run.edges["ns::message"] == aten("neg sin cos")


def test_block_is_charged_to_its_writer_and_to_the_readers_of_its_global(run):
    assert run.edges["ns::block"] == aten("exp erfinv")
    assert run.edges["ns::global_block"] == aten("sqrt")


def test_name_that_passes_through_a_block_or_a_message_is_reported(run):
    assert run.unresolved == {"ns::block_parameter", "ns::chosen", "ns::elsewhere"}


def test_message_with_no_method_in_sight_is_an_error_only_if_it_passes_tensors(run):
    assert "src/model.h:11: note: @selector(inSwift:) is not defined" in run.stderr
    assert "src/model.h:12: error: @selector(elsewhere:) is not defined" in run.stderr
