"""The cache and the precompiled headers change how long a run takes, and nothing else."""

import shutil
from pathlib import Path

OUTPUTS = ("graph.json", "op_deps.yaml", "selected_ops.yaml")
PICKS = """
    #include <pick.h>
    TORCH_LIBRARY(ns, m) { m.def("op", [](const Tensor& x) { return x.PICK(); }); }
"""


def outputs(run):
    return [(run.out / name).read_bytes() for name in OUTPUTS]


def test_output_is_the_same_whatever_the_jobs_cache_hash_seed_or_folder(project):
    for folder in ("src", "moved/src"):
        shutil.copytree(Path(__file__).parent / "mobile/op_deps/linkage", project.root / folder)
    cold = project.analyze("-j1", PYTHONHASHSEED="1")
    expected = outputs(cold)
    warm = project.analyze("-j1", PYTHONHASHSEED="2")
    assert ("0 cached" in cold.stdout, "3 cached" in warm.stdout) == (True, True)
    assert outputs(warm) == expected
    assert outputs(project.run("analyze", "moved/src", "-j3", PYTHONHASHSEED="3")) == expected


def test_edit_to_a_header_reparses_only_its_includers(project):
    project.source(PICKS)
    project.write("src/other.cpp", "int main() {}\n")
    project.write("include/pick.h", "#define PICK sin\n")
    assert project.analyze().edges["ns::op"] == {"aten::sin"}
    project.write("include/pick.h", "#define PICK cos\n")
    run = project.analyze()
    assert run.edges["ns::op"] == {"aten::cos"}
    assert "1 cached" in run.stdout


def test_new_header_earlier_on_the_path_and_new_flags_are_noticed(project):
    project.source(PICKS)
    project.write(
        "second/pick.h", "#ifdef TAN\n#define PICK tan\n#else\n#define PICK sin\n#endif\n"
    )
    flags = ("--", "-Ifirst", "-Isecond")
    assert project.analyze(*flags).edges["ns::op"] == {"aten::sin"}
    assert project.analyze(*flags, "-DTAN").edges["ns::op"] == {"aten::tan"}
    project.write("first/pick.h", "#define PICK cos\n")
    assert project.analyze(*flags).edges["ns::op"] == {"aten::cos"}


def test_damaged_cache_entry_is_rebuilt(project):
    project.write("src/a.cpp", "int main() {}\n")
    expected = outputs(project.analyze("--cache-dir", "cache"))
    (entry,) = (project.root / "cache/facts").iterdir()
    for damaged in (entry.read_bytes()[:-9], entry.read_bytes().replace(b"main", b"mAin")):
        entry.write_bytes(damaged)
        run = project.analyze("--cache-dir", "cache")
        assert "0 cached" in run.stdout
        assert outputs(run) == expected


def test_macro_above_the_includes_reaches_pytorchs_headers(project):
    """Under this whitelist the selective macros drop the registration altogether."""
    library = """
        #include <ATen/core/Tensor.h>
        #include <torch/library.h>
        static_assert(c10::impl::op_allowlist_check("ns::dropped") == EXPECTED);
    """
    define = "#define TORCH_OPERATOR_WHITELIST ns::kept\n"
    project.write("src/plain.cpp", library.replace("EXPECTED", "true"))
    project.write("src/set.cpp", define + library.replace("EXPECTED", "false"))
    project.write(
        "src/maybe.cpp", f"#if 1\n{define}#endif\n" + library.replace("EXPECTED", "false")
    )
    run = project.analyze()
    assert run.code == 0, run.stderr


def test_header_that_the_unit_only_might_include_is_not_precompiled_into_it(project):
    project.write(
        "src/a.cpp", "#ifdef NEVER\n#include <torch/library.h>\n#endif\ntorch::Library* m;"
    )
    run = project.analyze()
    assert run.code == 1
    assert "src/a.cpp:4: error:" in run.stderr


def test_flag_decides_whether_a_guarded_header_is_precompiled(project):
    project.write(
        "src/a.cpp",
        """
        #ifndef LEAN
        #include <ATen/core/Tensor.h>
        #else
        #include <c10/util/Exception.h>
        #endif
        at::Tensor tensor;
        """,
    )
    run = project.analyze("--", "-DLEAN")
    assert (run.code, "src/a.cpp:6: error:" in run.stderr) == (1, True)
    assert project.analyze("--", "-DLEAN", "-ULEAN").code == 0
