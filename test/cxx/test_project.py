"""Finding sources, flags and headers with no help from the user."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest
from harness import STAND_IN_TORCH

TORCH = Path(find_spec("torch").origin).parent
CHOICE = """
    Tensor op(const Tensor& x) {
    #if CONDITION
      return x.sin();
    #else
      return x.cos();
    #endif
    }
    TORCH_LIBRARY(ns, m) { m.def("op", op); }
"""


def choice(project, condition):
    project.source(CHOICE.replace("CONDITION", condition))


def database(project, command, folder="build", file="../src/ops.cpp"):
    entry = {"directory": str(project.root / folder), "file": file, "command": command}
    project.write(f"{folder}/compile_commands.json", json.dumps([entry]))


def test_default_target_is_a_64_bit_arm_phone(project):
    choice(project, "defined(__aarch64__) && defined(C10_MOBILE)")
    assert project.analyze().edges["ns::op"] == {"aten::sin"}


@pytest.mark.stand_in_torch
def test_several_targets_give_their_union(project):
    choice(project, "defined(__aarch64__)")
    run = project.analyze("--target", "arm64", "--target", "x86_64")
    assert run.edges["ns::op"] == {"aten::sin", "aten::cos"}


@pytest.mark.parametrize("target", ["armv7", "x86"])
def test_32_bit_targets_parse_the_standard_library(project, target):
    project.write(
        "src/a.cpp", "#include <thread>\n#include <cmath>\nstatic_assert(sizeof(long) == 4);"
    )
    assert project.analyze("--target", target).code == 0


@pytest.mark.stand_in_torch
def test_flags_after_two_dashes_reach_the_parser(project):
    choice(project, "FAST")
    project.write("forced.h", "#include <execinfo.h>\n#define FAST 1\n")
    project.write("forced.h.pch", "Another compiler's.")
    assert project.analyze("--", "-include", "forced.h").edges["ns::op"] == {"aten::sin"}


def test_a_build_gets_the_installed_header_and_not_a_namesake_in_the_project(project):
    project.write("src/deep/patchlevel.h", "#error the build never looks here")
    project.write("src/ops.cpp", "#include <patchlevel.h>\nint version = PY_MAJOR_VERSION;")
    database(project, "g++ -c ../src/ops.cpp")
    assert project.analyze().code == 0


def test_compile_database_is_found_and_its_hostile_flags_are_tamed(project):
    choice(project, "FROM_RESPONSE_FILE && defined(__x86_64__)")
    project.write("build/flags.rsp", "-Wp,-DFROM_RESPONSE_FILE=1")
    database(
        project,
        f"ccache x86_64-linux-gnu-g++ @flags.rsp -isystem {STAND_IN_TORCH}/include -std=gnu++20 "
        "-DNDEBUG -Wall -Werror -fconcepts-diagnostics-depth=2 "
        "-MD -MF ops.d -o ops.o -c ../src/ops.cpp",
    )
    run = project.analyze()
    assert run.code == 0, run.stderr
    assert run.edges["ns::op"] == {"aten::sin"}
    assert not list(project.root.rglob("ops.[do]"))


@pytest.mark.stand_in_torch
def test_openmp_regions_and_branches_stay_visible(project):
    project.source(
        """
        #include <omp.h>
        void op(const Tensor& x) {
        #ifdef _OPENMP
        #pragma omp parallel for
          for (int i = 0; i < omp_get_max_threads(); ++i) x.sin();
        #endif
        }
        TORCH_LIBRARY(ns, m) { m.def("op", op); }
        """
    )
    database(project, "aarch64-linux-gnu-g++ -fopenmp -c ../src/ops.cpp", folder="elsewhere")
    run = project.analyze("-p", "elsewhere")
    assert (run.code, run.edges["ns::op"]) == (0, {"aten::sin"})


@pytest.mark.parametrize("condition", ["", "#if 1"], ids=["certain", "conditional"])
@pytest.mark.stand_in_torch
def test_missing_header_is_found_within_the_project_and_its_folder_named(project, condition):
    project.write("setup.py", "")
    project.write("third_party/lib/include/lib/pick.h", "#define PICK sin\n")
    project.source(
        f"""
        {condition}
        #include "lib/pick.h"
        {condition and "#endif"}
        TORCH_LIBRARY(ns, m) {{ m.def("op", [](const Tensor& x) {{ return x.PICK(); }}); }}
        """
    )
    run = project.analyze()
    assert (run.code, run.edges["ns::op"]) == (0, {"aten::sin"})
    assert "added the include folder third_party/lib/include, for lib/pick.h" in run.stderr


def test_header_that_two_folders_have_is_not_guessed(project):
    project.write("ios/platform.h", "")
    project.write("android/platform.h", "")
    project.write("src/a.cpp", '#include "platform.h"\n')
    run = project.analyze()
    assert run.code == 1
    assert "each of these folders has one: android, ios" in run.stderr


def test_excluded_and_gpu_sources_are_not_parsed(project):
    project.write("src/a.cpp", "int main() {}\n")
    project.write("src/tests/b.cpp", "#error excluded\n")
    project.write("src/kernel.cu", "#error for a GPU\n")
    project.write("opdeps.toml", 'exclude = ["src/tests"]')
    run = project.analyze()
    assert run.code == 0
    assert "src/kernel.cu" in run.stderr


@pytest.mark.stand_in_torch
def test_c_sources_take_part(project):
    project.write("src/relay.c", "void work(void);\nvoid relay(void) { int class; work(); }\n")
    project.source(
        """
        extern "C" void relay();
        extern "C" void work() { Tensor().sin(); }
        TORCH_LIBRARY(ns, m) { m.def("op", [] { relay(); }); }
        """
    )
    assert project.analyze().edges["ns::op"] == {"aten::sin"}


def test_needs_no_compiler_and_accepts_libtorch(project):
    choice(project, "1")
    (project.root / "libtorch").mkdir()
    (project.root / "libtorch/include").symlink_to(TORCH / "include")
    assert project.analyze("--torch", "libtorch", PATH="").edges["ns::op"] == {"aten::sin"}


def test_odd_file_names_stay_text(project):
    project.write('src/a "b"\n\x1b é.cpp', "#error here\n")
    run = project.analyze()
    assert 'src/a "b"\\n\\x1b é.cpp:1: error: here' in run.stderr
    assert json.loads((run.out / "graph.json").read_text())["problems"][0]["line"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty"], "no C++ sources"),
        (["src/notes.txt"], "is not a C++ source"),
        (["src", "-p", "empty"], "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"),
        (["src", "-p", "src/a.h"], "is not a compile database"),
        (["src", "--torch", "empty"], "holds no PyTorch headers"),
        (["src", "--target", "arm46"], "did you mean arm64"),
        (["src", "-o", "src/a.h/out"], "cannot write"),
        (["src", "--cache-dir", "src/a.h/cache"], "cannot write"),
    ],
)
def test_bad_input_gets_a_cause_and_exit_2(project, arguments, message):
    project.write("src/a.cpp", "int main() {}\n")
    project.write("src/a.h", "int f();\n")
    project.write("src/notes.txt", "")
    (project.root / "empty").mkdir()
    run = project.run("analyze", *arguments)
    assert run.code == 2
    assert message in run.stderr
