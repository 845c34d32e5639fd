"""Compile databases as CMake, Bazel and the Android NDK write them."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from harness import STAND_IN_TORCH

# With no PyTorch header, it parses at once. Its one error is the verdict.
CHECK = "#if !({})\n#error wrong flags\n#endif\n"
HELPER = """
    Tensor helper(const Tensor& x) { return x.PICK(); }
"""
LIBRARY = """
    Tensor helper(const Tensor&);
    TORCH_LIBRARY(ns, m) { m.def("op", helper); }
"""


def database(project, *commands, folder="build", encoding="utf-8"):
    """The file of each command is its last word."""
    directory = str(project.root / folder)
    entries = [
        {"directory": directory, "file": shlex.split(c)[-1], "arguments": shlex.split(c)}
        for c in commands
    ]
    project.write(f"{folder}/compile_commands.json", "").write_bytes(
        json.dumps(entries, ensure_ascii=False).encode(encoding, "surrogateescape")
    )


def passes(project, *arguments):
    run = project.analyze(*arguments)
    assert run.code == 0, run.stderr
    assert "compile_commands.json" in run.stderr
    return run


@pytest.mark.parametrize(
    ("command", "condition"),
    [
        ("env CCACHE_PREFIX=distcc ccache distcc arm-linux-gnueabihf-g++-12", "__arm__"),
        ("distcc -DA", "A"),
        ("x86_64-linux-gnu-g++ -m32", "__i386__"),
        ("g++ --define-macro A=2 -D '' --include=../forced.h", "A == 2 && FORCED"),
        ("clang++ -Xclang -include-pch -Xclang ../forced.h.pch", "FORCED"),
        ("g++ -std=c++0x -fno-canonical-system-headers -std=c++20", "__cplusplus == 202002"),
        ("g++ -march=native -flto=auto -fno-gnu-unique -install_name @rpath/a @windows.rsp", "A"),
        ("aarch64-linux-android24-clang++", "__aarch64__ && __ANDROID_API__ == 24"),
        ("clang++ -target thumbv7-none-linux-androideabi21", "__arm__ && __ANDROID__"),
    ],
)
def test_flags_mean_what_they_do_to_the_compiler(project, command, condition):
    project.write("src/a.cpp", "#include <iostream>\n" + CHECK.format(condition))
    project.write("forced.h", "#define FORCED 1\n")
    project.write("build/windows.rsp", "").write_bytes("-DB\r\n-DA\r\n".encode("utf-16"))
    database(project, f"{command} -c ../src/a.cpp")
    passes(project)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_database_in_another_encoding_is_read(project, encoding):
    project.write("src/a.cpp", CHECK.format("A"))
    database(project, "g++ -DA -DAUTHOR='\"Zoë\"' -c ../src/a.cpp", encoding=encoding)
    passes(project)


def test_the_compilers_own_folders_do_not_hide_the_targets_headers(project):
    listed = subprocess.run(
        ["g++", "-xc++", "-E", "-Wp,-v", os.devnull], capture_output=True, text=True, check=True
    )
    folders = [line.strip() for line in listed.stderr.splitlines() if line.startswith(" /")]
    assert len(folders) > 2
    project.write("src/a.cpp", "#include <thread>\n#include <cmath>\n#include <cstdio>\n")
    flags = " ".join(f"-isystem {folder}" for folder in folders)
    database(project, f"g++ -nostdinc {flags} -c ../src/a.cpp")
    passes(project, "--target", "armv7")


def test_the_ndks_sysroot_is_used_and_its_absence_is_told(project):
    prebuilt = project.root / "ndk/toolchains/llvm/prebuilt/linux-x86_64"
    project.write(f"{prebuilt}/sysroot/usr/include/aarch64-linux-android/abi.h", "#define ABI 64")
    project.write("src/a.cpp", "#include <abi.h>\n" + CHECK.format("ABI == 64 && __ANDROID__"))
    database(project, f"{prebuilt}/bin/aarch64-linux-android21-clang++ -c ../src/a.cpp")
    assert "added the include folder" not in passes(project).stderr
    database(project, "clang++ --target=aarch64-none-linux-android21 --sysroot=/no -c ../src/a.cpp")
    assert "note: there is no sysroot at /no" in passes(project).stderr


@pytest.mark.stand_in_torch
def test_androids_branches_are_seen_without_the_ndk(project):
    project.source(
        """
        #ifdef __ANDROID__
        #include <android/log.h>
        void op(Tensor x) { __android_log_write(ANDROID_LOG_INFO, "", ""); x.sin(); }
        #endif
        TORCH_LIBRARY(ns, m) { m.def("op", op); }
        """
    )
    database(project, "clang++ --target=aarch64-none-linux-android33 -c ../src/ops.cpp")
    assert passes(project).edges["ns::op"] == {"aten::sin"}


def test_each_arch_is_parsed_and_a_missing_sdk_is_told(project):
    project.write("src/a.cpp", "int main() {}\n")
    database(project, "clang++ -arch arm64 -arch x86_64 -isysroot /no.sdk -c ../src/a.cpp")
    run = passes(project)
    assert "for arm64 and x86-64" in run.stdout
    assert "Apple's SDK is not here" in run.stderr


def test_the_language_is_the_one_that_the_command_says(project):
    for name in ("a.c", "b.inc"):
        project.write(f"src/{name}", "namespace fine {}\n")
    project.write("src/c.mm", "@interface Fine\n@end\nauto block = ^{};\n")
    for name in ("gpu.cu", "gpu.cpp", "start.S", "view.m", "pch.h"):
        project.write(f"src/{name}", "#error not to be parsed\n")
    database(
        project,
        *("g++ -c ../src/a.c", "cc -x c++ -c ../src/b.inc", "clang++ -c ../src/c.mm"),
        *("nvcc -c ../src/gpu.cu", "nvcc -x cu -c ../src/gpu.cpp", "cc -c ../src/start.S"),
        *("clang -c ../src/view.m", "g++ -x c++-header -c ../src/pch.h"),
    )
    run = passes(project)
    assert "Analysed 3 units" in run.stdout
    assert "no CPU build has: src/gpu.cpp, src/gpu.cu" in run.stderr
    assert "C++ API: src/start.S, src/view.m" in run.stderr


@pytest.mark.stand_in_torch
def test_one_file_under_several_flag_sets_gives_their_union(project):
    project.source(HELPER, "src/helper.cpp")
    project.source(LIBRARY)
    picks = (f"aarch64-linux-gnu-g++ -DPICK={name} -c ../src/helper.cpp" for name in ("sin", "cos"))
    database(project, *picks, "aarch64-linux-gnu-g++ -c ../src/ops.cpp")
    assert passes(project).edges["ns::op"] == {"aten::sin", "aten::cos"}


def test_cmakes_unity_build_with_its_own_precompiled_header(project):
    project.write("pch.h", "#include <torch/library.h>\n#define PICK sin\n")
    project.source(HELPER, "src/helper.cpp")
    project.source(LIBRARY)
    project.write("src/test.cpp", "#error a test that opdeps cannot parse\n")
    project.write(
        "CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.18)
        project(p CXX)
        add_library(p src/helper.cpp src/ops.cpp src/test.cpp)
        target_include_directories(p SYSTEM PRIVATE "{STAND_IN_TORCH}/include")
        target_compile_features(p PRIVATE cxx_std_20)
        target_precompile_headers(p PRIVATE pch.h)
        """,
    )
    cmake = [sys.executable, "-m", "cmake", "-Bbuild", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run([*cmake, "-DCMAKE_UNITY_BUILD=ON"], cwd=project.root, check=True)
    run = passes(project, "--exclude", "test.cpp")
    assert (run.edges["ns::op"], "Analysed 2 units" in run.stdout) == ({"aten::sin"}, True)
    project.write("src/test.cpp", "auto relies_on_an_earlier_member = helper;\n")
    run = project.run("analyze", ".")
    assert (run.code, run.edges["ns::op"]) == (0, {"aten::sin"})
    assert "Analysed 1 unit" in run.stdout
    assert "does not build" not in run.stderr


def test_bazels_relative_paths_links_and_header_entries(project, tmp_path_factory):
    execroot = tmp_path_factory.mktemp("execroot")
    project.write(f"{execroot}/bin/config.h", "#define A 1\n")
    project.write(f"{execroot}/external/other.cc", "#error another repository\n")
    for name in ("bazel-out", "bazel-project"):
        (project.root / name).symlink_to(execroot)
    (project.root / "external").symlink_to("bazel-out/external")
    project.write("src/a.h", "#error not a unit\n")
    project.write("src/a.cc", '#include "config.h"\n' + CHECK.format("A"))
    flags = "gcc -iquote . -iquote bazel-out/bin '-D__DATE__=\"redacted\"' -frandom-seed=a.o -xc++"
    database(project, f"{flags} -c src/a.cc", f"{flags} -c src/a.h", folder=".")
    run = project.run("analyze", ".")
    assert (run.code, "other.cc" in run.stderr) == (0, False)


def test_a_file_that_is_gone_is_told_and_a_renamed_one_takes_its_flags(project):
    project.write("src/new.cpp", CHECK.format("A"))
    database(project, "g++ -DA -c ../src/old.cpp")
    stderr = passes(project).stderr
    assert "files that are gone: src/old.cpp" in stderr
    assert "does not build src/new.cpp, so that is analysed" in stderr


def test_a_source_that_the_database_lacks_is_analysed_with_the_nearest_flags(project):
    project.write("src/a.cpp", "")
    project.write("src/b.cpp", "#ifdef A\nvoid absent();\nvoid added() { absent(); }\n#endif\n")
    database(project, "g++ -DA -c ../src/a.cpp")
    run = project.analyze()
    assert (run.code, "via added at src/b.cpp:3" in run.stderr) == (1, True)


def test_a_renamed_member_of_a_unity_build_is_parsed(project):
    project.write("src/new.cpp", CHECK.format("A"))
    project.write("build/unity.cxx", f'#include "{project.root}/src/old.cpp"\n')
    database(project, "g++ -DA -c unity.cxx")
    assert "does not build src/new.cpp, so that is analysed" in passes(project).stderr


def test_the_gate_tells_of_sources_that_the_fullest_database_lacks(project):
    project.write("opdeps.toml", 'sources = ["src"]')
    for name in "ab":
        project.write(f"src/{name}.cpp", "")
    database(project, "g++ -c ../src/a.cpp")
    assert project.run("check", "--update").stderr.count("does not build src/b.cpp") == 1
    assert "does not build src/b.cpp" in project.json("check")["warnings"][0]
    database(project, "g++ -c ../src/a.cpp", "g++ -c ../src/b.cpp", folder="build-release")
    assert project.json("check")["warnings"] == []


def test_a_source_that_is_yet_to_be_generated_is_not_taken_for_gone(project):
    project.write("src/a.cpp", "int main() {}\n")
    database(project, "g++ -c ../src/a.cpp", "g++ -c kernels.cpp")
    run = project.run("analyze", ".")
    assert (run.code, "not yet generated build/kernels.cpp" in run.stderr) == (2, True)
    assert project.run("analyze", ".", "--exclude", "build").code == 0


def test_no_compiler_is_run_and_no_plugin_is_loaded(project):
    marker = project.root / "ran"
    project.write("plugin.cpp", f'#include <cstdio>\nauto f = fopen("{marker}", "w");\n')
    subprocess.run(
        ["g++", "-shared", "-fPIC", "-op.so", "plugin.cpp"], cwd=project.root, check=True
    )
    project.write("bin/clang++", f"#!/bin/sh\ntouch {marker}\n").chmod(0o755)
    for module in ("pebble", "pickle", "selectors", "tempfile"):  # Workers import these.
        project.write(f"{module}.py", f"open({str(marker)!r}, 'w')\n")
    project.write("src/a.cpp", "int main() {}\n")
    plugin = project.root / "p.so"
    flags = f"-fplugin={plugin} -fpass-plugin={plugin} -Xclang -load -Xclang {plugin} -B../bin"
    project.write("build/more.rsp", flags)
    database(project, f"../bin/clang++ {flags} @more.rsp --config=./more.rsp -c ../src/a.cpp")
    command = [Path(sys.executable).with_name("opdeps"), "analyze", "src", "--cache-dir", "cache"]
    subprocess.run([*command, "--", *flags.split()], cwd=project.root, check=True)
    assert not marker.exists()


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("'C:\\VS\\cl.exe' /DA /c", 2, "MSVC's flags"),
        ("g++ @gone.rsp -c", 2, "gone.rsp is missing"),
        ("g++ @loop.rsp -c", 2, "loop.rsp includes itself"),
        ("g++ -DA=\0 -c", 2, "NUL character"),
        ("g++ -std=c++38 -c", 1, "-std=c++38"),
        ("aarch64-linux-gnu-g++ -mcpu=cortex-z9 -c", 1, "cortex-z9"),
        ("clang++ --target=riscv64-linux-android -c", 1, "no headers for riscv64-linux-android"),
    ],
    ids=range(7),
)
def test_a_command_that_cannot_be_followed_names_the_cause(project, command, code, message):
    project.write("src/a.cpp", "int main() {}\n")
    project.write("build/loop.rsp", "@loop.rsp @loop.rsp")
    database(project, f"{command} ../src/a.cpp")
    run = project.analyze()
    assert (run.code, message in run.stderr) == (code, True), run.stderr
