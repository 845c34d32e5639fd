"""The stand-in for PyTorch's headers means to the analysis what the real ones do."""

import re

from harness import STAND_IN_TORCH

TENSOR = (STAND_IN_TORCH / "include/ATen/core/TensorBody.h").read_text()
METHODS = re.findall(r" X\((\w+)\)", TENSOR)
LIBRARY = """
    #include <ATen/core/dispatch/Dispatcher.h>
    TORCH_API void api(const Tensor& x) { if (x.defined() && x.dim()) x.sin(); }
    C10_EXPORT void exported(const Tensor& x) { if (x.is_sparse()) x.cos(); }
    static Tensor find(const Tensor& x, std::string name) {
      auto op = c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), "");
      return op.typed<Tensor(const Tensor&)>().call(x);
    }
    TORCH_LIBRARY(ns, m) {
      m.def("every", [](const Tensor& x) { CALLS }).def("unknown", &find);
      m.def("named", [](const Tensor& x) { return find(x, "ns::keyed"); });
      m.def("found", [] { c10::Dispatcher::singleton().findSchema({"aten::add", "out"}); });
      m.def("keyed(Tensor x) -> Tensor");
    }
    #define KERNEL(key, f) \\
      TORCH_LIBRARY_IMPL(ns, key, m) { m.impl("keyed", [](const Tensor& x) { return x.f(); }); }
    KERNEL(CPU, sin) KERNEL(Autograd, cos) KERNEL(CUDA, tan) KERNEL(QuantizedCUDA, exp)
    KERNEL(Vulkan, log)
"""


def kernels_of(node):
    """Without their functions' names, in which the real macros put a counter."""
    return [kernel | {"function": ""} for kernel in node.get("kernels", ())]


def test_a_library_that_uses_every_name_has_the_same_graph_with_both(project):
    project.source(LIBRARY.replace("CALLS", "".join(f"x.{name}();" for name in METHODS)))

    def summary():
        run = project.analyze("--allow-incomplete", "--", "-fvisibility=hidden")
        graph = run.load("graph.json")
        nodes = {
            name: (kernels_of(node), list(node.get("guards", ())))
            for name, node in graph["nodes"].items()
        }
        return run.edges, run.unresolved, nodes, graph["problems"], graph["torch_version"]

    real = summary()
    project.torch = STAND_IN_TORCH
    assert summary() == real
    assert real[0]["ns::every"] == {f"aten::{name}" for name in METHODS} != set()
