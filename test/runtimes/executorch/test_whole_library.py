"""What the CMake file leaves out of an app's library, how that links, and the record in it."""

import re
import shutil

import pytest
import small_checkout
from executorch_wheel import PROGRAMS
from harness import TESTS
from small_checkout import BUILD, call

DELEGATED = TESTS / "input_cases/et-empty-list/delegated.pte"
PRESET = "executorch/tools/cmake/preset/phone.cmake"
# The options behave as ExecuTorch's do: a preset caches a string, and a variable is cached too.
RUNTIME = """
if(EXECUTORCH_BUILD_PRESET_FILE)
  include(${EXECUTORCH_BUILD_PRESET_FILE})
endif()
function(gen_selected_ops)
endfunction()
target_sources(executorch_core PRIVATE runtime/executor/program.cpp)
foreach(pair VULKAN:vulkan_backend KERNELS_LLM:custom_ops EXTENSION_LLM:extension_llm_runner
             EXTENSION_TRAINING:extension_training)
  string(REGEX MATCH "(.*):(.*)" pair ${pair})
  set(option EXECUTORCH_BUILD_${CMAKE_MATCH_1})
  set(${option} ${${option}} CACHE BOOL "Build it")
  if(${option})
    file(CONFIGURE OUTPUT ${CMAKE_MATCH_2}.cpp CONTENT
         "#include <cstdio>\\nstatic int n = puts(\\"has ${CMAKE_MATCH_2}\\");
          void ${CMAKE_MATCH_2}() { puts(\\"unreached\\"); }")
    add_library(${CMAKE_MATCH_2} ${CMAKE_CURRENT_BINARY_DIR}/${CMAKE_MATCH_2}.cpp)
    target_link_options(${CMAKE_MATCH_2} INTERFACE
      "SHELL:LINKER:--whole-archive $<TARGET_FILE:${CMAKE_MATCH_2}> LINKER:--no-whole-archive")
  endif()
endforeach()
"""
APP = """
cmake_minimum_required(VERSION 3.24)
project(app CXX)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_subdirectory(executorch EXCLUDE_FROM_ALL)
add_library(app SHARED app.cpp)
target_link_libraries(app executorch_core vulkan_backend custom_ops extension_llm_runner
                      extension_training)
target_link_options(app PRIVATE -s)
"""
ALL = {"vulkan_backend", "custom_ops", "extension_llm_runner", "extension_training"}
INTERFACES = {"extension_llm_runner", "extension_training"}


@pytest.fixture
def app(project, monkeypatch):
    small_checkout.write(project, monkeypatch)
    project.write("executorch/CMakeLists.txt", BUILD + RUNTIME)
    names = '"aten::_adaptive_avg_pool2d.out"'
    project.write(
        "executorch/runtime/executor/program.cpp", f"const char* load() {{ return {names}; }}"
    )
    options = ("VULKAN", "KERNELS_LLM", "EXTENSION_LLM", "EXTENSION_TRAINING")
    line = 'if(NOT DEFINED {0})\n  set({0} ON CACHE STRING "")\nendif()\n'
    project.write(PRESET, "".join(line.format(f"EXECUTORCH_BUILD_{each}") for each in options))
    project.write("CMakeLists.txt", APP)
    project.write("app.cpp", "const char* load();\nconst char* run() { return load(); }")
    shutil.copy(PROGRAMS / "adaptive_pool.pte", project.root / "pool.pte")
    return project


def select(project, *arguments):
    run = project.run("select", *arguments, "--runtime", "executorch")
    assert run.code == 0, run.stderr


def build(project, *options, preset=PRESET):
    """The bytes of the app's stripped library."""
    setting = f"-DCMAKE_PROJECT_executorch_INCLUDE={project.root}/opdeps-out/selected_ops.cmake"
    preset = f"-DEXECUTORCH_BUILD_PRESET_FILE={project.root / preset}"
    for command in (("-S.", "-Bbuild", "-GNinja", setting, preset, *options), ("--build", "build")):
        code, log = call(project, "cmake", *command)
        assert code == 0, log
    return (project.root / "build/libapp.so").read_bytes()


def linked(library):
    return {name for name in ALL if f"has {name}".encode() in library}


def test_what_no_program_needs_is_left_out_unless_the_user_turns_it_on(app):
    select(app, "pool.pte")
    assert linked(build(app)) == INTERFACES
    assert linked(build(app)) == INTERFACES  # The preset's ON is in the cache now.
    assert linked(build(app, "-DEXECUTORCH_BUILD_VULKAN=ON")) == {*INTERFACES, "vulkan_backend"}
    assert linked(build(app)) == {*INTERFACES, "vulkan_backend"}
    app.write("mine.cmake", (app.root / PRESET).read_text())
    assert linked(build(app, "--fresh", preset="mine.cmake")) == ALL

    # A name does not show which backends its programs have.
    select(app, "pool.pte", "--root", "aten::rand.out")
    assert linked(build(app, "--fresh")) == {*INTERFACES, "vulkan_backend"}


def test_an_interface_goes_only_while_it_is_assumed_away(app):
    select(app, "pool.pte", "--assume", "no-llm,no-training")
    assert linked(build(app, "-DEXECUTORCH_BUILD_EXTENSION_TRAINING=ON")) == set()
    shutil.copyfile(PROGRAMS / "rand.pte", app.root / "pool.pte")  # CMake selects again.
    assert linked(build(app)) == set()
    select(app, "pool.pte")
    assert linked(build(app)) == INTERFACES


def test_hidden_code_that_nothing_reaches_is_dropped(app):
    select(app, "pool.pte", "--assume", "no-llm,no-training")
    assert b"unreached" in build(app, "-DEXECUTORCH_BUILD_VULKAN=ON")  # It is exported.
    assert b"unreached" not in build(app, "-DOPDEPS_HIDE_SYMBOLS=ON", "-DCMAKE_CXX_FLAGS=-O2")
    assert b"unreached" in build(app, "-DOPDEPS_TUNE_LINKING=OFF")


def test_a_stripped_library_says_which_dtypes_it_has(app):
    select(app, "pool.pte")
    library = build(app)
    assert (library.count(b"opdeps-selection 1 executorch-1.9.0 "), b"pool.pte" in library) == (
        1,
        False,
    )
    on_binary = ("--binary", "build/libapp.so", "--runtime", "executorch")
    run = app.run("verify", "pool.pte", *on_binary)
    assert (run.code, "every operator and dtype" in run.stdout) == (0, True), run.stdout
    run = app.run("verify", PROGRAMS / "rand.pte", *on_binary)
    assert (run.code, "aten::rand.out is not in build/libapp.so" in run.stdout) == (1, True)
    # The record names a version that is not bundled, so no other stands in for it.
    run = app.run("verify", "pool.pte", "--binary", "build/libapp.so")
    assert (run.code, "1.9.0" in run.stdout) == (1, True), run.stdout

    select(app, "--root", "aten::_adaptive*", "--dtypes", "int8")
    build(app)
    app.write("crash.log", "Error::OperatorMissing")
    for command in (("verify", "pool.pte"), ("explain", "crash.log", "--model", "pool.pte")):
        run = app.run(*command, *on_binary)
        assert "for float32 is compiled out" in run.stdout, run.stdout + run.stderr

    (app.root / "old.so").write_bytes(library)
    run = app.run("verify", "pool.pte", "--binary", "old.so", *on_binary)
    assert (run.code, "2 different selections" in run.stdout) == (1, True), run.stdout


STOCK_SCRIPT = """
set -e
cmake executorch -Bout -GNinja -DEXECUTORCH_BUILD_VULKAN="${EXECUTORCH_BUILD_VULKAN:-OFF}"
cmake --build out --target executorch_core
echo "flags: $*."
if [ -z "${NO_TESTS:-}" ]; then swift test; fi
"""


def test_the_wrapper_gives_a_stock_script_the_selection_for_one_run(app, monkeypatch):
    wrapper, core = "it's $here/selected_ops.sh", app.root / "out/libexecutorch_core.a"
    select(app, "pool.pte", DELEGATED, "-o", "it's $here/selected_ops.txt")
    app.write("stock.sh", STOCK_SCRIPT)
    code, log = call(app, "bash", wrapper, "stock.sh", "--Release")
    assert (code, "flags: --Release." in log, "skipping 'swift test'" in log) == (0, True, True), (
        log
    )
    assert b"opdeps-selection" in core.read_bytes()
    log = call(app, "bash", wrapper, "stock.sh", "--mps")[1]
    assert "flags: --mps --optimized --xnnpack." in log

    monkeypatch.setenv("NO_TESTS", "1")
    code, log = call(app, "bash", "stock.sh")
    assert (code, b"opdeps-selection" in core.read_bytes()) == (0, False), log


def test_size_and_check_notice_a_build_that_ignored_its_selection(app):
    select(app, "pool.pte")
    library = build(app)
    (app.root / "stock.so").write_bytes(library.replace(b"opdeps-selection", b"\0aten::rand.out\0"))
    size, check = ("size", "--runtime", "executorch"), ("check", "--runtime", "executorch")
    assert "ignored" not in app.run(*size, "build/libapp.so").stderr
    assert "stock.so records no selection" in app.run(*size, "stock.so").stderr
    assert app.run(*check, "--update", "--binary", "build/libapp.so").code == 0

    select(app, "pool.pte", PROGRAMS / "rand.pte")
    assert "built from another selection" in app.run(*size, "build/libapp.so").stderr
    run = app.run(*check)
    assert (run.code, "selection that lacks aten::add.out" in run.stdout) == (1, True), run.stdout

    # A library that is up to date does not vouch for another, nor one of its pieces for the rest.
    current = build(app)
    old_record = re.search(rb"opdeps-selection [^\0]+\0", library)[0]
    (app.root / "mixed.so").write_bytes(current + old_record)
    run = app.run(*check, "--binary", "build/libapp.so", "--binary", "stock.so")
    assert "stock.so records no selection" in run.stdout + run.stderr
    run = app.run(*check, "--binary", "mixed.so")
    assert (run.code, "mixed.so was built from a selection that lacks" in run.stdout) == (1, True)
