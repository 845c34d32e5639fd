"""A function of PyTorch's whose body is in no graph is unresolved."""

import shutil

import pytest
from harness import TESTS

HEADER = """
    namespace c10 {
    int newer_helper();
    inline int inline_code() { return newer_helper(); }
    struct LaterError { LaterError(); };
    }
    namespace torch::nn {
    struct LinearImpl { at::Tensor forward(const at::Tensor&); };
    struct Linear { at::Tensor operator()(const at::Tensor& x) { return impl->forward(x); }
                    LinearImpl* impl; };
    struct Resettable { virtual void reset() = 0; };
    Resettable& last_made();
    }
"""
RESOLVE = '[[resolve]]\nfunction = "torch::nn::LinearImpl::forward"\ncalls = ["aten::linear"]\n'


@pytest.fixture
def kernel(project, tmp_path_factory):
    """Writes a kernel, whose body is on line 6, for a PyTorch that also has HEADER."""
    torch = tmp_path_factory.mktemp("headers") / "torch"
    project.torch = shutil.copytree(TESTS / "stand_in_torch", torch)
    (torch / "include/torch/more.h").write_text(HEADER)

    def write(body):
        project.source(
            f"""
            #include <torch/more.h>
            Tensor op(const Tensor& x) {{
              {body}
              return x;
            }}
            TORCH_LIBRARY(ns, m) {{
              m.def("op", &op);
              m.def("other", [](Tensor x) {{ return x; }});
            }}
            """
        )

    return write


@pytest.mark.parametrize(
    ("body", "function"),
    [
        ("torch::nn::LinearImpl().forward(x);", "torch::nn::LinearImpl::forward"),
        ("torch::nn::Linear()(x);", "torch::nn::LinearImpl::forward"),
        ("torch::nn::last_made().reset();", "torch::nn::Resettable::reset"),
        ("c10::newer_helper();", "c10::newer_helper"),
    ],
)
def test_a_function_with_no_body_is_an_error_at_the_calling_line(project, kernel, body, function):
    kernel(body)
    run = project.analyze()
    (error,) = (line for line in run.stderr.splitlines() if "src/ops.cpp:6: error:" in line)
    assert (run.code, function in error) == (1, True)
    assert not (run.out / "selected_ops.yaml").exists()


@pytest.mark.parametrize("body", ["c10::inline_code();", "throw c10::LaterError();"])
def test_what_only_newer_headers_bring_is_no_error(project, kernel, body):
    kernel(body)
    run = project.analyze()
    assert run.code == 0, run.stderr


def test_only_a_selection_that_reaches_it_is_refused(project, kernel):
    kernel("torch::nn::Linear()(x);")
    assert project.analyze("--root", "ns::other").code == 0


def test_verify_does_not_pass_it(project, kernel):
    kernel("torch::nn::Linear()(x);")
    run = project.analyze("--allow-incomplete")
    project.write("model.txt", "ns::op\n")
    run = project.run("verify", "--selection", run.out / "selected_ops.yaml", "model.txt")
    assert run.code == 1, run.stderr
    assert "src/ops.cpp:6: torch::nn::LinearImpl::forward" in run.stdout


def test_the_settings_can_say_what_it_calls(project, kernel):
    kernel("torch::nn::Linear()(x);")
    project.write("opdeps.toml", RESOLVE)
    run = project.analyze()
    assert run.code == 0, run.stderr
    assert {"aten::linear", "aten::addmm"} <= run.selected
