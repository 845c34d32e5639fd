"""Source trees as they are found: odd names, links, clutter, and no right to write."""

import ctypes
import os
import subprocess
import sys

import pytest
from harness import PRELUDE, STAND_IN_TORCH, Project

OPERATOR = 'TORCH_LIBRARY(ns, m) { m.def("op", [](const Tensor& x) { return x.sin(); }); }\n'
EDGES = {"aten::sin"}


@pytest.mark.parametrize(
    "name", ["my app (é) [1]", os.fsdecode(b"caf\xe9")], ids=["utf-8", "latin-1"]
)
def test_odd_folder_names_and_latin_1_text_change_nothing(tmp_path, cache_dir, name):
    project = Project(tmp_path / name, cache_dir, STAND_IN_TORCH)
    text = f'// Zoë\n{PRELUDE}#include "{name}.h"\nconst char* author = "Zoë";\n{OPERATOR}'
    source = project.write(f"src/{name}/ops.cpp", "")
    source.write_bytes(
        text.replace("\n", "\r\n")
        .encode("latin-1", "surrogateescape")
        .replace(name.encode("latin-1", "surrogateescape"), os.fsencode(name))
    )
    project.write(f"include/{name}.h", "")
    project.write(f"src/{name}/test.cpp", "#error excluded")
    for cached in (0, 1):
        run = project.analyze("--exclude", "*/test.cpp")
        assert (run.code, run.edges["ns::op"]) == (0, EDGES)
        assert f"({cached} cached)" in run.stdout
    assert "ops.cpp:7" in project.run("why", "aten::sin").stdout


@pytest.mark.stand_in_torch
def test_links_are_followed_once_and_never_upwards(project):
    project.source(OPERATOR, "shared/ops.cpp")
    project.write("neighbour/other.cpp", "#error not asked for\n")
    (project.root / "src/deep").mkdir(parents=True)
    links = {"one": "../shared", "two": "../shared", "up": "..", "deep/loop": "..", "self": "self"}
    for name, target in {**links, "broken.cpp": "nowhere.cpp", "knot.cpp": "knot.cpp"}.items():
        (project.root / "src" / name).symlink_to(target)
    run = project.analyze()
    assert (run.code, run.edges["ns::op"]) == (0, EDGES)
    assert "Analysed 1 unit" in run.stdout
    assert "lead to no file: src/broken.cpp, src/knot.cpp" in run.stderr
    for arguments in (["-o", "src/self"], ["--cache-dir", "src/self"], ["--exclude", "src/self/x"]):
        assert "self" in project.analyze(*arguments).stderr


def test_excluded_folders_are_not_parsed_but_supply_headers(project):
    project.write("app/setup.py", "")
    project.write("app/src/a.cpp", '#include "lib.h"\n#include "config.h"\n')
    project.write("app/src/third_party/lib/lib.h", "")
    project.write("app/include/config.h", "")
    for name in ("build/config.h", "build/_deps/b.cpp", "src/third_party/lib/example.cpp"):
        project.write(f"app/{name}", "#error excluded\n")
    for paths in (["app/build", "src/third_party/"], [project.root / "app/build", "*/third_party"]):
        run = project.run("analyze", "app", *(f"--exclude={path}" for path in paths))
        assert (run.code, "matches nothing" in run.stderr) == (0, False), run.stderr
    run = project.run("analyze", "app/src", "--exclude", "third_party", "--exclude", "thirdparty")
    assert "--exclude thirdparty matches nothing" in run.stderr
    assert "--exclude third_party" not in run.stderr


@pytest.mark.stand_in_torch
def test_an_operator_in_a_header_is_found_whether_or_not_a_source_includes_it(project):
    project.write("src/macros.h", "#define LIBRARY(n) \\\n  TORCH_LIBRARY(n, m)\n#error no unit\n")
    project.source(f"#pragma once\n{OPERATOR}", "src/ops.h")
    assert project.analyze().edges["ns::op"] == EDGES
    assert project.run("analyze", "src/ops.h").edges["ns::op"] == EDGES
    project.write("src/a.cpp", '#include "ops.h"\n')
    run = project.analyze()
    assert (run.code, run.edges["ns::op"], "Analysed 1 unit" in run.stdout) == (0, EDGES, True)


def test_a_libtorch_in_the_tree_is_not_taken_for_operators(project):
    project.write("src/a.cpp", "int main() {}\n")
    project.write("src/libtorch/include/ATen/ATen.h", "")
    project.write("src/libtorch/include/torch/ops.h", OPERATOR)
    run = project.analyze()
    assert (run.code, "Analysed 1 unit" in run.stdout) == (0, True)


@pytest.mark.stand_in_torch
def test_a_header_with_operators_that_the_build_leaves_out_is_analysed(project):
    project.source(OPERATOR, "src/ops.h")
    project.write("src/a.cpp", "int main() {}\n")
    entry = '[{"directory": ".", "file": "src/a.cpp", "command": "c++ -c src/a.cpp"}]'
    project.write("compile_commands.json", entry)
    assert "ns::op" in project.analyze().edges


def _obey_permissions():
    """Root ignores them, until it gives up CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH."""
    for capability in (1, 2) if os.geteuid() == 0 else ():
        assert ctypes.CDLL(None).prctl(24, capability, 0, 0, 0) == 0  # PR_CAPBSET_DROP


def test_a_read_only_tree_and_home_need_only_a_place_for_the_output(project):
    project.write("tree/src/a.cpp", '#include "a.h"\n')
    project.write("tree/include/a.h", "")
    tree = project.root / "tree"
    (tree / "private").mkdir(mode=0)
    before = sorted(tree.glob("*/*"))
    for folder in (tree, tree / "src"):
        folder.chmod(0o555)

    def analyze(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "opdeps", "analyze", *arguments],
            cwd=tree,
            env={"HOME": str(tree / "private"), "PYTHONPATH": os.environ.get("PYTHONPATH", "")},
            preexec_fn=_obey_permissions,
            capture_output=True,
            text=True,
        )

    refused = analyze("src")
    assert (refused.returncode, "[1/1]" in refused.stderr) == (2, False)
    assert "cannot write opdeps-out: Permission denied" in refused.stderr
    done = analyze("src", "-o", "../out")
    assert (done.returncode, "--cache-dir" in done.stderr) == (0, True), done.stderr
    assert "cannot list" in analyze(".", "-o", "../out").stderr
    assert analyze(".", "-o", "../out", "--exclude", "private").returncode == 0
    assert sorted(tree.glob("*/*")) == before
