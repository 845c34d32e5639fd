"""Finding a user's kernels, and accounting for every switch in their sources."""

import pytest

PRELUDE = """
#include <executorch/runtime/kernel/kernel_includes.h>
#include <executorch/runtime/kernel/operator_registry.h>
using namespace executorch::aten;
using namespace executorch::runtime;
#define ON(dtype, tag) ET_SWITCH_TWO_TYPES(Int, Float, dtype, ctx, tag, T, [&] {})
"""


@pytest.fixture
def analyse(project):
    def analyse(code, *options):
        project.write("src/a.cpp", PRELUDE + code)
        return project.analyze(*options)

    return analyse


def header(run):
    return (run.out / "selected_op_variants.h").read_text().partition("opdeps-record")[0]


def test_a_kernel_table_registers_functions_and_lambdas(project, analyse):
    run = analyse("""
    static void first(KernelRuntimeContext& ctx, Span<EValue*> stack) {
      ON(stack[0]->toTensor().scalar_type(), "first");
    }
    static Kernel table[] = {
        Kernel("my::first.out", first),
        Kernel("my::second.out", [](KernelRuntimeContext& ctx, Span<EValue*>) {
          ON(ScalarType::Int, "second");
        }),
    };
    static auto done = register_kernels({table, 2});
    """, "--root", "my::second.out")  # fmt: skip
    assert set(run.edges) == {"my::first.out", "my::second.out"}
    assert '"second") == 0)\n' in header(run)
    assert '"first") == 0) return false;' in header(run)
    assert (
        "stack[0].dtype"
        in project.run(
            "why", "my::first.out", "--selection", project.write("list.txt", "my::first.out")
        ).stdout
    )


def test_a_kernel_with_a_computed_name_keeps_its_dtypes_whatever_is_selected(analyse):
    run = analyse("""
    const char* name();
    void kernel(KernelRuntimeContext& ctx, Span<EValue*> s) { ON(s[0]->toScalarType(), "t"); }
    static auto done = register_kernel(Kernel(name(), kernel));
    """, "--root", "aten::add.out")  # fmt: skip
    assert "src/a.cpp:9: note: this kernel's name is not a constant" in run.stderr
    assert '"t") == 0)\n    return dtype == Type::Int || dtype == Type::Float' in header(run)


def test_a_function_that_only_the_app_calls_is_kept_until_it_is_excluded(project, analyse):
    code = 'void prepare(KernelRuntimeContext& ctx, const Tensor& t) { ON(t.dtype(), "prepare"); }'
    run = analyse(code)
    assert ('"prepare"' in header(run), "prepare is no kernel" in run.stderr) == (True, True)
    project.write("opdeps.toml", '[exports]\nexclude = ["prepare"]')
    assert '"prepare"' not in header(analyse(code))


def test_a_direct_call_of_a_portable_kernel_keeps_its_dtypes_and_its_source(project, analyse):
    project.write(
        "ops.yaml", "- func: my::twice.out()\n  kernels:\n  - kernel_name: my::twice_out\n"
    )
    project.write("opdeps.toml", "")
    run = analyse("""
    namespace torch::executor::native {
    Tensor& neg_out(KernelRuntimeContext&, const Tensor&, Tensor&);
    }
    namespace my::native {
    Tensor& twice_out(KernelRuntimeContext& ctx, const Tensor& in, Tensor& out) {
      return torch::executor::native::neg_out(ctx, in, out);
    }
    }
    """)
    assert '"neg.out"' in header(run)
    assert "kernels/portable/cpu/op_neg.cpp]" in (run.out / "selected_ops.cmake").read_text()
    assert (run.out / "selected_ops.txt").read_text() == "my::twice.out\n"
    run = project.run("select", "--root", "my::twice.out", "--runtime", "executorch-1.2.0")
    assert (run.code, "analysed for another version" in run.stderr) == (2, True)


def test_missing_code_stops_the_selection_and_withdraws_all_its_files(project, analyse):
    assert analyse("").code == 0
    project.write("src/ops.yaml", "- op: relu.out\n  kernels:\n  - kernel_name: my::relu_out\n")
    run = analyse("void helper(const Tensor&);\nvoid start(const Tensor& t) { helper(t); }")
    assert run.code == 1
    assert "src/a.cpp:6: error: helper is not defined" in run.stderr
    assert "src/ops.yaml: error: my::native::relu_out, the kernel of aten::relu.out" in run.stderr
    assert {file.suffix for file in run.out.glob("selected_*")} == {".stale"}


def test_a_cxx_function_that_only_assembly_names_is_reported(analyse):
    run = analyse('void start() { asm("nop; call _Z6helperv"); }')
    assert (run.code, run.stderr.count("error:")) == (1, 1)
    assert "error: _Z6helperv is not defined" in run.stderr


def test_a_switch_under_another_platforms_macro_is_reported(analyse):
    code = """
    void f(KernelRuntimeContext& ctx, const Tensor& t) {
    #ifdef __x86_64__
      ET_SWITCH_INT_TYPES(t.dtype(), ctx, "f", T, [&] {});  // ET_SWITCH_ALL_TYPES(
    #endif
    }
    """
    run = analyse(code)
    assert (run.code, "src/a.cpp:9: error: this dtype switch is not" in run.stderr) == (1, True)
    assert "not compiled" not in analyse(code, "--target", "arm64", "--target", "x86-64").stderr


def test_such_a_switch_in_a_header_is_reported_but_an_unused_one_is_not(project, analyse):
    code = """
    #ifndef A_H
    #define A_H
    inline void unused(KernelRuntimeContext& ctx) {
      ET_SWITCH_INT_TYPES(ScalarType::Int, ctx, "f", T, [&] {});
    }
    inline void used(KernelRuntimeContext& ctx, const Tensor& t) {
    #ifdef WITH_INTEGERS
      ET_SWITCH_INT_TYPES(t.dtype(), ctx, "f", T, [&] {});
    #endif
    }
    #endif
    """
    project.write("src/a.h", code)
    user = '#include "a.h"\nvoid f(KernelRuntimeContext& ctx, const Tensor& t) { used(ctx, t); }'
    run = analyse(user)
    assert (run.code, "src/a.h:8: error: this dtype switch is not" in run.stderr) == (1, True)
    assert analyse(user, "--", "-DWITH_INTEGERS").code == 0


def test_the_half_that_is_for_export_is_left_out_but_a_lite_project_stays_one(project, analyse):
    for_export = '#include <torch/library.h>\nTORCH_LIBRARY(my, m) { m.def("f() -> ()"); }\n'
    project.write("src/aot.cpp", PRELUDE + for_export)
    run = analyse("")
    assert ("against ExecuTorch" in run.stdout, "src/aot.cpp" in run.stderr) == (True, True)
    project.write("src/aot.cpp", for_export)
    assert "against PyTorch" in project.analyze("--exclude", "src/a.cpp").stdout


def test_an_objective_c_method_counts_as_called_by_the_app(project):
    project.write("src/a.mm", PRELUDE + """
    @interface Runner
    @end
    @implementation Runner
    - (void)run:(KernelRuntimeContext&)ctx { ON(ScalarType::Int, "method"); }
    @end
    """)  # fmt: skip
    assert '"method") == 0)\n    return dtype == Type::Int;' in header(project.analyze())
