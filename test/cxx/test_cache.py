"""The cache and the precompiled headers change how long a run takes, and nothing else."""

import os
import shutil
import subprocess
import sys

import pytest
from harness import TESTS, Project

from opdeps.cxx.parsing import parse, precompiled
from opdeps.cxx.project import toolchain
from opdeps.cxx.project.layout import Layout
from opdeps.runtimes.lite.extract.facts import EXTRACTOR
from opdeps.support import machine

OUTPUTS = ("graph.json", "op_deps.yaml", "selected_ops.yaml")
PICKS = """
    #include <pick.h>
    TORCH_LIBRARY(ns, m) { m.def("op", [](const Tensor& x) { return x.PICK(); }); }
"""


def outputs(run):
    return [(run.out / name).read_bytes() for name in OUTPUTS]


def test_output_is_the_same_whatever_the_jobs_cache_hash_seed_or_folder(project):
    for folder in ("src", "moved/src"):
        shutil.copytree(TESTS / "mobile/op_deps/linkage", project.root / folder)
        for source in (project.root / folder).glob("*.cpp"):
            source.write_text(source.read_text() + "// No other test has cached this.\n")
    cold = project.in_own_process.analyze("-j1", PYTHONHASHSEED="1")
    expected = outputs(cold)
    warm = project.in_own_process.analyze("-j1", PYTHONHASHSEED="2")
    assert ("0 cached" in cold.stdout, "3 cached" in warm.stdout) == (True, True)
    assert outputs(warm) == expected
    assert (
        outputs(project.in_own_process.run("analyze", "moved/src", "-j3", PYTHONHASHSEED="3"))
        == expected
    )


def small(project, units=4):
    """A project that needs none of PyTorch's headers, and a stand-in for their folder."""
    project.write("torch/include/ATen/core/TensorBody.h", '#include "c10/Inner.h"\n')
    project.write("torch/include/c10/Inner.h", "#define WANTED first\n")
    for n in range(units):
        body = f"void first(), second(); int Java_{n}() {{ WANTED(); return {10**n}; }}\n"
        project.write(f"src/{n}.cpp", f"#include <ATen/core/TensorBody.h>\n{body}")
    project.write("opdeps.toml", 'torch = "torch"\nflags = ["-Imine"]')
    return project


def undefined(run):
    return {name for name in ("first", "second") if f"{name} is not defined" in run.stderr}


def test_the_graph_is_the_same_without_precompiled_headers(project):
    """A header that is named by a macro is one that nothing can be hoisted over."""
    shutil.copytree(TESTS / "mobile/op_deps/names", project.root / "src")
    project.write(
        "src/macros.cpp",
        """
        #define TORCH_ASSERT_ONLY_METHOD_OPERATORS
        #define TORCH_OPERATOR_WHITELIST ns::kept
        #define PICK sin
        #include <ATen/core/Tensor.h>
        #include <torch/library.h>
        at::Tensor pick(const at::Tensor& x) {
          return c10::impl::op_allowlist_check("ns::other") ? x.cos() : x.PICK();
        }
        TORCH_LIBRARY(ns, m) { m.def("kept", pick); }
        """,
    )
    project.write("opaque.h", "#define NAME <stddef.h>\n#include NAME\n")
    expected = project.analyze("--allow-incomplete")
    assert "aten::sin" in expected.edges["ns::kept"]
    expected = outputs(expected)
    plain = project.analyze("--allow-incomplete", "--cache-dir", "own", "--", "-includeopaque.h")
    assert list(project.root.glob("own/headers/*.pch")) == []
    assert outputs(plain) == expected


def test_a_header_that_pytorch_includes_is_watched_too(project):
    assert undefined(small(project).analyze()) == {"first"}
    project.write("mine/c10/Inner.h", "#define WANTED second\n")
    assert undefined(project.analyze()) == {"second"}
    shutil.rmtree(project.root / "mine")
    assert undefined(project.analyze()) == {"first"}
    project.write("torch/include/c10/Inner.h", "#define WANTED second\n")  # Another version.
    assert undefined(project.analyze()) == {"second"}


def test_a_precompiled_header_follows_its_contents_and_its_times(project):
    header = small(project, 1).write("torch/include/c10/util/Exception.h", "#define WANTED first\n")
    source = "#include <c10/util/Exception.h>\nvoid first(), second(); int main() { WANTED(); }\n"
    project.write("src/0.cpp", source)
    assert undefined(project.analyze("--cache-dir", "cache")) == {"first"}
    (built,) = project.root.glob("cache/headers/*.pch")
    inode = built.stat().st_ino
    project.write("src/0.cpp", source + "\n")
    assert undefined(project.analyze("--cache-dir", "cache")) == {"first"}
    assert built.stat().st_ino == inode
    os.utime(header, (1, 1))  # Clang would now reject it, and every unit would be parsed twice.
    project.write("src/0.cpp", source + "\n\n")
    assert undefined(project.analyze("--cache-dir", "cache")) == {"first"}
    assert built.stat().st_ino != inode
    header.write_text("#define WANTED second")  # The size and the time are as they were.
    os.utime(header, (1, 1))
    assert undefined(project.analyze("--cache-dir", "cache")) == {"second"}


def test_the_cache_serves_another_path_with_other_times(project, tmp_path_factory):
    first = small(project).analyze("--cache-dir", "cache", "--allow-incomplete")
    moved = Project(tmp_path_factory.mktemp("elsewhere") / "a b", None)
    shutil.copytree(project.root, moved.root, copy_function=shutil.copy)
    expected = outputs(first)
    shutil.rmtree(project.root)
    shutil.rmtree(moved.root / "cache/graphs")
    run = moved.analyze("--cache-dir", "cache", "--allow-incomplete")
    assert ("4 cached" in run.stdout, outputs(run)) == (True, expected)


def test_going_back_to_an_earlier_source_is_a_hit(project):
    source = small(project, 1).root / "src/0.cpp"
    text = source.read_text()
    for content, cached in ((text, 0), (text.replace("WANTED", "second"), 0), (text, 1)):
        source.write_text(content)
        run = project.analyze("--cache-dir", "cache")
        assert f"{cached} cached" in run.stdout
    assert undefined(run) == {"first"}


def test_settings_reach_a_graph_whose_facts_are_all_cached(project):
    assert small(project, 1).analyze().code == 1
    resolve = '\n[[resolve]]\nfunction = "first"\ncalls = ["aten::neg"]\n[keys]\nskip = ["Nil"]'
    project.write("opdeps.toml", (project.root / "opdeps.toml").read_text() + resolve)
    for _ in range(2):
        run = project.analyze()
        assert (run.edges["__ROOT__"], "Nil" in run.stderr) == ({"aten::neg"}, True)


def test_shards_at_once_fill_one_cache_for_a_last_run(project):
    expected = outputs(small(project, 5).analyze("--cache-dir", "alone", "--allow-incomplete"))
    shutil.rmtree(project.root / "opdeps-out")
    command = [sys.executable, "-m", "opdeps", "analyze", "src", "--cache-dir", "cache", "--shard"]
    shards = [
        subprocess.Popen([*command, shard], cwd=project.root, stdout=subprocess.PIPE, text=True)
        for shard in ("1/3", "2/3", "3/3", "3/3")
    ]
    said = [shard.communicate()[0].split(" of ")[0] for shard in shards]
    assert said == ["Parsed 2 units", "Parsed 2 units", "Parsed 1 unit", "Parsed 1 unit"]
    assert not (project.root / "opdeps-out").exists()
    run = project.analyze("--cache-dir", "cache", "--allow-incomplete")
    assert ("5 cached" in run.stdout, outputs(run)) == (True, expected)
    assert project.analyze("--shard", "0/3").code == project.analyze("--shard", "4/3").code == 2


def test_the_cache_is_shown_bounded_and_cleared_without_touching_other_files(project):
    mine = small(project).write("cache/facts/notes.txt", "mine")
    project.analyze("--cache-dir", "cache")
    entries = sorted(set(mine.parent.iterdir()) - {mine})
    shown = project.run("cache", "--cache-dir", "cache").stdout
    assert f" 4  {sum(e.stat().st_size for e in entries):,}  facts of units" in shown
    for age, entry in enumerate(entries):
        os.utime(entry, (0, entry.stat().st_mtime - age))
    bound = sum(entry.stat().st_size for entry in entries[:2])
    project.run("cache", "trim", "--cache-dir", "cache", "--cache-max-size", bound)
    assert set(project.root.glob("cache/*/*")) == {mine, *entries[:2]}
    assert "2 cached" in project.analyze("--cache-dir", "cache", OPDEPS_CACHE_MAX_SIZE="0").stdout
    assert list(project.root.glob("cache/*/*")) == [mine]
    project.analyze("--cache-dir", "cache")
    assert project.run("cache", "clear", "--cache-dir", "cache").code == 0
    assert list(project.root.glob("cache/*/*")) == [mine]


@pytest.mark.parametrize(
    ("files", "jobs"),
    [
        ({}, 2),
        ({"sys/fs/cgroup/ci/job/cpu.max": "max 100000"}, 2),
        ({"sys/fs/cgroup/ci/cpu.max": "50000 100000"}, 1),
        ({"sys/fs/cgroup/ci/job/memory.max": str(3 << 29)}, 1),
        (
            {
                "sys/fs/cgroup/memory.max": str(3 << 30),
                "sys/fs/cgroup/memory.stat": "file 3000000000",
            },
            2,
        ),
        (
            {
                "sys/fs/cgroup/memory.max": str(3 << 30),
                "sys/fs/cgroup/memory.stat": "anon 2000000000",
            },
            1,
        ),
        (
            {
                "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1",
                "sys/fs/cgroup/cpu/cpu.cfs_period_us": "9",
            },
            2,
        ),
        (
            {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "9", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "9"},
            1,
        ),
        ({"proc/meminfo": "MemAvailable: 1000 kB"}, 1),
    ],
)
def test_default_jobs_respect_quotas_and_memory(project, files, jobs):
    project.write("proc/self/cgroup", "3:cpu:/docker/x\n0::/ci/job\n")
    project.write("proc/meminfo", f"MemTotal: 1 kB\nMemAvailable: {5 << 19} kB\n")
    for name, text in files.items():
        project.write(name, text)
    assert machine.default_jobs(project.root) == min(jobs, len(os.sched_getaffinity(0)))


def test_default_jobs_respect_affinity():
    code = "import os; from opdeps.support import machine as m; "
    code += "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); print(m.default_jobs())"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"1\n"


WRAPPED = """
    #include <functional>
    void copied(), moved(), destroyed(), called(), argument(), result();
    void member(), generic(), never();
    struct From { operator long() const { result(); return 0; } };
    struct To { To(int) { argument(); } };
    struct Functor {
      Functor() {}
      Functor(const Functor&) { copied(); }
      Functor(Functor&&) { moved(); }
      ~Functor() { destroyed(); }
      From operator()(To) { called(); return {}; }
      void unused() { never(); }
    };
    template <class T> struct Holder { void method() { member(); } };
    template <class T> void instantiated(T) { generic(); }
    int pick(std::function<void(int)>);
    char pick(std::function<void(int, int)>);
    auto of_two = [](int, int) {};
    static_assert(sizeof pick(of_two) == 1 && sizeof(std::function<void()>) == 48);
    static_assert(!std::is_constructible_v<std::function<int()>, void (*)()>);
    int main() {
      std::function<long(int)> first = Functor(), second = nullptr;
      second = [](auto x) { instantiated(x); return 0; };
      std::function<void(Holder<int>&)> third = &Holder<int>::method;
      std::function deduced = [](int) {};
      std::function<void(int)> dropped = first;
      swap(first, second);
      return first != nullptr && nullptr == second && !deduced.target<void()>() && first(1);
    }
"""


@pytest.mark.parametrize("standard", ["-std=c++17", "-std=c++20"])
def test_the_light_std_function_reaches_what_the_real_one_does(project, standard):
    source = str(project.write("a.cpp", WRAPPED))

    def reached(folders):
        flags = [standard, *toolchain.options("arm64"), *(f"-isystem{f}" for f in folders)]
        layout = Layout(
            str(project.root), (), (toolchain.OWN_HEADERS, str(toolchain.library_folder()))
        )
        facts, failures, _ = parse.read_unit(source, flags, "a", layout, EXTRACTOR)
        assert not failures
        symbols = {symbol.key: symbol for symbol in facts.symbols}
        queue = [symbol for symbol in facts.symbols if symbol.name == "main"]
        for symbol in queue:
            queue += [symbols[key] for key, _, _ in symbol.refs if symbols[key] not in queue]
        return {symbol.name for symbol in queue if "::" not in symbol.name}

    light = toolchain.folders("arm64", is_c=False)
    expected = {"copied", "moved", "destroyed", "called", "argument", "result", "member", "generic"}
    assert reached(light) == reached(light[1:]) == expected | {"main", "instantiated"}
    assert light[0] == toolchain.LIGHT_HEADERS


@pytest.mark.stand_in_torch
def test_edit_to_a_header_reparses_only_its_includers(project):
    project.source(PICKS)
    project.write("src/other.cpp", "int main() {}\n")
    project.write("include/pick.h", "#define PICK sin\n")
    assert project.analyze().edges["ns::op"] == {"aten::sin"}
    project.write("include/pick.h", "#define PICK cos\n")
    run = project.analyze()
    assert run.edges["ns::op"] == {"aten::cos"}
    assert "1 cached" in run.stdout


@pytest.mark.stand_in_torch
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


@pytest.mark.stand_in_torch
def test_header_that_the_unit_only_might_include_is_not_precompiled_into_it(project):
    project.write(
        "src/a.cpp", "#ifdef NEVER\n#include <torch/library.h>\n#endif\ntorch::Library* m;"
    )
    run = project.analyze()
    assert run.code == 1
    assert "src/a.cpp:4: error:" in run.stderr


@pytest.mark.stand_in_torch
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


def test_an_edited_unit_gets_a_header_of_its_own_and_the_same_graph_as_a_cold_run(project):
    project.write("torch/include/ATen/core/TensorBody.h", "#pragma once\n")
    for n in range(precompiled.MANY_HEADERS):
        project.write(f"torch/include/ATen/ops/{n}.h", f"#pragma once\nint op{n}();\n")
    many = "".join(f"#include <ATen/ops/{n}.h>\n" for n in range(precompiled.MANY_HEADERS))
    switch = "#ifdef OTHER\n#define WANTED second\n#else\n#define WANTED first\n#endif\n"
    everything = project.write("torch/include/ATen/All.h", f"#pragma once\n{many}{switch}")
    project.write("opdeps.toml", 'torch = "torch"')
    own = Project(project.root, project.root / "cache")

    def edit(number, above=""):
        body = f"void first(), second(), third(); int Java_f() {{ WANTED(); return {number}; }}"
        project.write("src/a.cpp", f"{above}#include <ATen/All.h>\n{body}\n")
        run = own.analyze()
        graph = (run.out / "graph.json").read_bytes()
        Project(project.root, project.root / f"cold{number}").analyze()
        assert graph == (run.out / "graph.json").read_bytes()
        return undefined(run), len(list(own.cache_dir.glob("headers/*.pch")))

    assert edit(1) == ({"first"}, 0)
    assert edit(2) == ({"first"}, 1)
    assert edit(3) == ({"first"}, 1)
    assert edit(4, "#define OTHER\n") == ({"second"}, 2)
    everything.write_text(f"#pragma once\n{many}#define WANTED second\n")
    assert edit(5)[0] == {"second"}
