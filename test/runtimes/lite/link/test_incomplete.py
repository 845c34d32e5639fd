"""Nothing that the analysis cannot resolve goes by in silence."""

import json
import os

import pytest

from opdeps.runtimes.lite.link import evaluate

GOOD = """
    TORCH_LIBRARY(good, m) { m.def("op", [](const Tensor& x) { return x.sin(); }); }
"""
DYNAMIC = """
    #include <ATen/core/dispatch/Dispatcher.h>
    Tensor by_name(const Tensor& x, std::string name) {
      auto op = c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), "");
      return op.typed<Tensor(const Tensor&)>().call(x.neg());
    }
    TORCH_LIBRARY(ns, m) { m.def("by_name", &by_name); }
"""


def assert_incomplete(run, *fragments):
    assert run.code == 1, run.stderr
    for fragment in fragments:
        assert fragment in run.stderr
    assert json.loads((run.out / "graph.json").read_text())["complete"] is False
    assert not (run.out / "selected_ops.yaml").exists()


def test_dispatcher_used_without_its_header_is_an_error_though_a_neighbour_includes_it(project):
    """A header move once broke this very call in a test unit, and nothing noticed."""
    project.source(GOOD, "src/good.cpp")
    project.source(DYNAMIC.replace("name.c_str()", '"aten::cos"'), "src/neighbour.cpp")
    project.write(
        "src/moved.cpp",
        """
        #include <ATen/core/Tensor.h>
        void call() {
          c10::Dispatcher::singleton().findSchemaOrThrow("aten::add", "Tensor");
        }
        """,
    )
    for run in (project.analyze(), project.analyze()):  # The second is from the cache.
        assert_incomplete(run, "src/moved.cpp:3: error:", "Dispatcher")
        assert run.edges["good::op"] == {"aten::sin"}
    assert "3 cached" in run.stdout


def test_name_known_only_at_run_time_is_located_and_flags_its_operator(project):
    project.source(DYNAMIC)
    run = project.analyze()
    assert_incomplete(run, "src/ops.cpp:6: error:", "affects ns::by_name")
    assert run.unresolved == {"ns::by_name"}
    assert 'at = "src/ops.cpp:6"' in run.stdout


@pytest.mark.stand_in_torch
def test_allow_incomplete_writes_a_selection_that_says_so(project):
    project.source(DYNAMIC)
    run = project.analyze("--allow-incomplete")
    assert run.code == 0
    assert run.selected >= {"ns::by_name", "aten::neg"}
    assert "# Warning: INCOMPLETE" in (run.out / "selected_ops.yaml").read_text()


@pytest.mark.stand_in_torch
def test_incomplete_run_moves_the_earlier_selection_aside(project):
    project.source(GOOD)
    earlier = (project.analyze().out / "selected_ops.yaml").read_text()
    project.source(DYNAMIC)
    run = project.analyze()
    assert_incomplete(run, "selected_ops.yaml.stale")
    assert (run.out / "selected_ops.yaml.stale").read_text() == earlier


@pytest.mark.stand_in_torch
def test_settings_say_what_an_unresolved_site_calls(project):
    project.source(DYNAMIC)
    project.write(
        "opdeps.toml",
        """
        [[resolve]]
        at = "src/ops.cpp:6"
        calls = ["aten::erf"]
        [[resolve]]
        function = "renamed_since"
        calls = []
        """,
    )
    run = project.analyze()
    assert run.code == 0
    assert run.edges["ns::by_name"] == {"aten::neg", "aten::erf"}
    assert "resolve[1] (renamed_since) matches no unresolved site" in run.stderr


@pytest.mark.stand_in_torch
def test_resolution_for_another_line_resolves_nothing(project):
    project.source(DYNAMIC)
    project.write("opdeps.toml", '[[resolve]]\nat = "src/ops.cpp:60"\ncalls = ["aten::erf"]')
    assert_incomplete(project.analyze(), "resolve[0]", "src/ops.cpp:6: error:")


@pytest.mark.stand_in_torch
def test_run_time_name_that_no_kernel_reaches_is_only_noted(project):
    project.source(DYNAMIC.replace('m.def("by_name", &by_name);', ""))
    project.source(
        """
        #include <string>
        Tensor by_name(const Tensor&, std::string);
        Tensor unused(const Tensor& x) { return by_name(x, getenv("NAME")); }
        """,
        "src/unused.cpp",
    )
    assert project.analyze().unresolved == {"__ROOT__"}  # The app can call `unused`.
    project.write("opdeps.toml", 'exports.exclude = ["unused"]')
    run = project.analyze()
    assert run.code == 0
    assert "src/ops.cpp:6: note:" in run.stderr


def test_registration_under_a_run_time_name_keeps_what_its_kernel_calls(project):
    project.source(
        """
        TORCH_LIBRARY(ns, m) { m.def(getenv("NAME"), [](const Tensor& x) { return x.sin(); }); }
        """
    )
    run = project.analyze()
    assert_incomplete(run, "src/ops.cpp:4: error: the name of the operator registered here")
    assert "aten::sin" in run.edges["__BASE__"]


def test_kernel_chosen_at_run_time_flags_its_operator(project):
    project.source(
        """
        #include <dlfcn.h>
        using Kernel = Tensor (*)(const Tensor&);
        TORCH_LIBRARY(ns, m) { m.def("op", reinterpret_cast<Kernel>(dlsym(nullptr, "f"))); }
        """
    )
    run = project.analyze()
    assert_incomplete(run, "src/ops.cpp:6: error: the kernel registered here")
    assert "ns::op" in run.unresolved


@pytest.mark.stand_in_torch
def test_registration_helper_that_nothing_calls_is_reported(project):
    project.source('void add(torch::Library& m) { m.def("op(Tensor x) -> Tensor"); }')
    assert_incomplete(project.analyze(), "src/ops.cpp:4: error:", "unknown namespace")


@pytest.mark.stand_in_torch
def test_function_with_no_body_in_sight_is_an_error_unless_it_is_plain_c(project):
    project.source(
        """
        Tensor elsewhere(const Tensor&);
        extern "C" int crc32(int);
        TORCH_LIBRARY(ns, m) {
          m.def("first", [](const Tensor& x) { return elsewhere(x); });
          m.def("second", [](const Tensor& x) { return crc32(1), x; });
        }
        """
    )
    run = project.analyze()
    assert_incomplete(run, "src/ops.cpp:4: error: elsewhere is not", "src/ops.cpp:5: note: crc32")
    assert run.unresolved == {"ns::first"}


@pytest.mark.stand_in_torch
def test_function_loaded_by_name_is_reported_and_a_cleanup_function_is_followed(project):
    project.source(
        """
        #include <dlfcn.h>
        static void done(int*) { Tensor().sin(); }
        TORCH_LIBRARY(ns, m) {
          m.def("plugin", [] { reinterpret_cast<void (*)()>(dlsym(nullptr, "run"))(); });
          m.def("scoped", [] { __attribute__((cleanup(done))) int guard = 0; });
        }
        """
    )
    run = project.analyze()
    assert_incomplete(run, "src/ops.cpp:7: error: this loads a function")
    assert run.unresolved == {"ns::plugin"}
    assert run.edges["ns::scoped"] == {"aten::sin"}


@pytest.mark.stand_in_torch
def test_missing_header_is_located_until_it_appears(project):
    project.source('#include "late.h"\n' + GOOD)
    assert_incomplete(project.analyze(), "src/ops.cpp:4: error: 'late.h' file not found")
    project.write("src/late.h", "#pragma once\n")
    assert project.analyze().code == 0


@pytest.mark.stand_in_torch
def test_crash_inside_libclang_stops_only_its_own_unit(project):
    project.source(GOOD, "src/good.cpp")
    project.write("src/crash.cpp", "#pragma clang __debug crash\n")
    run = project.analyze()
    assert_incomplete(run, "src/crash.cpp: error: libclang crashed")
    assert run.edges["good::op"] == {"aten::sin"}


@pytest.mark.stand_in_torch
def test_worker_that_dies_stops_only_its_own_unit(project):
    project.source(GOOD, "src/good.cpp")
    project.write("src/crash.cpp", "#pragma clang __debug crash\n")
    run = project.analyze("-j1", LIBCLANG_DISABLE_CRASH_RECOVERY="1")
    assert_incomplete(run, "src/crash.cpp: error: libclang crashed on this file, or ran out")
    assert run.edges["good::op"] == {"aten::sin"}


def test_hang_inside_libclang_stops_only_its_own_unit(project):
    project.write("src/good.cpp", "int main() {}\n")
    project.write("src/hang.cpp", '#include "pipe.h"\n')
    os.mkfifo(project.root / "src/pipe.h")
    run = project.analyze("--unit-timeout", "4")
    assert_incomplete(run, "src/hang.cpp: error: libclang did not finish in 4 s")
    assert "good.cpp: error" not in run.stderr


@pytest.mark.stand_in_torch
def test_the_suggested_resolution_covers_todays_callers_and_no_later_one(project):
    def write(more=""):
        project.source(
            """
            #include <ATen/core/dispatch/Dispatcher.h>
            void find(const char* n) { c10::Dispatcher::singleton().findSchemaOrThrow(n, ""); }
            static void configured() { find(getenv("FIRST")); }
            C10_EXPORT void run() { configured(); }
            """
            + more
        )

    write()
    suggestion = project.analyze().stdout.partition("opdeps.toml:")[2]
    project.write("opdeps.toml", suggestion.replace("namespace::operator.overload", "aten::relu"))
    run = project.analyze()
    assert (run.code, run.edges["__ROOT__"]) == (0, {"aten::relu"})
    assert "matches no" not in run.stderr
    write('C10_EXPORT void other() { find(getenv("SECOND")); }')
    assert project.analyze().unresolved == {"__ROOT__"}
    write('TORCH_LIBRARY(ns, m) { m.def("new", &configured); }')
    assert project.analyze().unresolved == {"ns::new"}


@pytest.mark.stand_in_torch
def test_a_function_whose_values_take_too_long_to_follow_is_reported(project, monkeypatch):
    monkeypatch.setattr(evaluate, "_MAX_STEPS", -1)
    project.source(DYNAMIC.replace("by_name", "too_long"))
    assert_incomplete(project.analyze(), "following the values in this function takes too long")


@pytest.mark.stand_in_torch
def test_a_long_function_whose_pointers_all_alias_is_followed_to_its_end(project):
    """It takes more steps than torch-sparse's sampler, the most demanding real function known."""
    count = 1800
    names = "".join(f"const char* p{i} = name;" for i in range(count))
    mixing = "".join(f"p{i} = n == {i} ? p{(i + 1) % count} : p{i // 2};" for i in range(count))
    look_ups = "".join(f'dispatcher.findSchemaOrThrow(p{i}, "");' for i in range(count))
    project.source(
        f"""
        #include <ATen/core/dispatch/Dispatcher.h>
        void mixed(int64_t n) {{
          auto& dispatcher = c10::Dispatcher::singleton();
          const char* name = "aten::cos";
          {names} {mixing} {look_ups}
        }}
        TORCH_LIBRARY(ns, m) {{ m.def("mixed", &mixed); }}
        """
    )
    run = project.analyze()
    assert (run.code, run.edges["ns::mixed"]) == (0, {"aten::cos"})
