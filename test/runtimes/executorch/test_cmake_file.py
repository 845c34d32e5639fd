"""Analysing a checkout, and the CMake file's checks on it."""

import re
import shutil

import pytest
import small_checkout
from executorch_wheel import PROGRAMS
from harness import TESTS
from small_checkout import BUILD, KERNEL, call, configure, write_kernel

DELEGATED = TESTS / "input_cases/et-empty-list/delegated.pte"
PROGRAM = "odd [name]; ${HOME} %3B.pte"


@pytest.fixture
def checkout(project, monkeypatch):
    small_checkout.write(project, monkeypatch)
    shutil.copy(PROGRAMS / "adaptive_pool.pte", project.root / PROGRAM)
    run = project.run("select", PROGRAM, "--runtime", "executorch")
    assert (run.code, "ExecuTorch 1.9.0" in run.stdout) == (0, True), run.stderr
    return project


def header_in_build(project):
    return (project.root / "build/opdeps/include/selected_op_variants.h").read_text()


def kept_tags(project):
    return set(re.findall(r'"(\w+)"\) == 0\)\n +return dtype', header_in_build(project)))


def test_the_build_compiles_the_selected_kernels_with_the_header_and_sizes_the_table(checkout):
    kernel = checkout.root / "executorch/kernels/portable/cpu/op_pool.cpp"
    kernel.write_bytes(kernel.read_bytes().replace(b"\n", b"\r\n"))  # As git does on Windows.
    code, log = configure(checkout, "-DEXECUTORCH_SELECT_OPS_LIST=aten::add.out")
    assert (code, "selecting again" in log, "ignoring EXECUTORCH_SELECT" in log) == (0, False, True)
    code, log = call(checkout, "cmake", "--build", "build", "--verbose")
    assert (code, "op_pool.cpp" in log, "op_rand.cpp" in log) == (0, True, False), log
    assert "-DMAX_KERNEL_NUM=65" in log
    assert (
        b"not selected for operator" in (checkout.root / "build/libportable_kernels.a").read_bytes()
    )

    code, log = configure(checkout, "-DMAX_KERNEL_NUM=0", "-DOPDEPS_SPARE_SLOTS=2")
    assert "-DMAX_KERNEL_NUM=3" in call(checkout, "ninja", "-Cbuild", "-tcommands")[1]


def test_a_changed_program_or_kernel_is_selected_again_by_the_next_build(checkout):
    assert configure(checkout)[0] == 0
    write_kernel(checkout, "pool", "ScalarType::Double")
    code, log = call(checkout, "ninja", "-Cbuild", "build.ninja")
    assert (code, "are not those of executorch-1.9.0" in log) == (0, True), log
    assert "return dtype == Type::Double;" in header_in_build(checkout)

    shutil.copyfile(PROGRAMS / "rand.pte", checkout.root / "new")
    (checkout.root / "new").replace(checkout.root / PROGRAM)
    assert configure(checkout)[0] == 0
    assert kept_tags(checkout) == {"rand_tag"}


def test_without_opdeps_a_stale_selection_stops_the_build(checkout):
    checkout.run("select", PROGRAMS / "rand.pte", "--runtime", "executorch-1.4.1")
    code, log = configure(checkout, "-DOPDEPS_EXECUTABLE=OFF")
    assert (code, "could abort on the device" in log) == (1, True), log


def test_the_options_that_programs_need_are_turned_on_and_a_small_table_is_refused(checkout):
    assert "xnnpack: OFF" in configure(checkout)[1]  # That default stays in the cache.
    checkout.run("select", DELEGATED, PROGRAMS / "rand.pte", "--runtime", "executorch")
    assert "xnnpack: ON" in configure(checkout)[1]
    code, log = configure(checkout, "-DMAX_KERNEL_NUM=1")
    assert (code, "would abort at start-up" in log) == (1, True)


def test_a_backend_that_the_user_has_turned_off_stops_the_build(checkout):
    checkout.run("select", DELEGATED, "--runtime", "executorch")
    preset = checkout.write("preset.cmake", "set_overridable_option(EXECUTORCH_BUILD_XNNPACK OFF)")
    in_app = checkout.write("app.cmake", "set(EXECUTORCH_BUILD_XNNPACK OFF)")
    for option in (
        f"-DEXECUTORCH_BUILD_PRESET_FILE={preset}",
        f"-DCMAKE_PROJECT_INCLUDE_BEFORE={in_app}",
        "-DEXECUTORCH_BUILD_XNNPACK=OFF",
    ):
        code, log = configure(checkout, "--fresh", option)
        assert (code, "but EXECUTORCH_BUILD_XNNPACK is OFF" in log) == (1, True), log
    assert configure(checkout)[0] == 1  # The user's OFF is still in the cache.
    assert configure(checkout, "-DEXECUTORCH_BUILD_XNNPACK=ON")[0] == 0


def test_a_backend_that_the_platform_cannot_have_stops_the_build(checkout):
    for_apple = DELEGATED.read_bytes().replace(
        b"\x0e\0\0\0XnnpackBackend", b"\x0d\0\0\0CoreMLBackend\0"
    )
    (checkout.root / "apple.pte").write_bytes(for_apple)
    checkout.run("select", "apple.pte", "--runtime", "executorch")
    code, log = configure(checkout)
    assert (code, "CoreMLBackend, which a build for Linux cannot have" in log) == (1, True), log
    assert "COREML:BOOL=ON" not in (checkout.root / "build/CMakeCache.txt").read_text()


def test_a_program_that_comes_to_a_named_folder_or_leaves_it_is_noticed(checkout):
    folder = checkout.root / "as[sets"
    (folder / "more").mkdir(parents=True)
    shutil.copyfile(PROGRAMS / "adaptive_pool.pte", folder / "pool.pte")
    checkout.run("select", folder, "--runtime", "executorch")
    (folder / "README").write_text("These are the app's programs.")
    assert "selecting again" not in configure(checkout)[1]
    shutil.copyfile(PROGRAMS / "rand.pte", folder / "more/ra]nd.bin")
    code, log = call(checkout, "ninja", "-Cbuild", "build.ninja")
    assert (code, kept_tags(checkout)) == (0, {"pool_tag", "rand_tag"}), log
    (folder / "pool.pte").unlink()
    assert (configure(checkout)[0], kept_tags(checkout)) == (0, {"rand_tag"})


def test_a_program_that_is_gone_stops_the_build_unless_the_user_vouches_for_it(checkout):
    (checkout.root / PROGRAM).unlink()
    code, log = configure(checkout)
    assert (code, "is gone, so this selection may not suit" in log) == (1, True), log
    assert configure(checkout, "-DOPDEPS_TRUST_MISSING_PROGRAMS=ON")[0] == 0


GENERATOR = """
set(EXECUTORCH_BUILD_KERNELS_OPTIMIZED ON)
foreach(library portable_ops_lib optimized_ops_lib)
  add_library(${library} core.cpp)
endforeach()
function(gen_selected_ops)
  message(STATUS "generating ${ARGV1} for ${ARGV3}.")
endfunction()
function(generate_bindings_for_kernels)
endfunction()
"""


def test_a_library_is_only_asked_to_register_the_operators_that_it_has(checkout):
    """ExecuTorch's generator writes `#include ""` for a library with none of them."""
    checkout.write("executorch/CMakeLists.txt", BUILD + GENERATOR)
    checkout.write("executorch/kernels/optimized/optimized.yaml", "- op: add.out\n")
    checkout.run("select", PROGRAM, "--runtime", "executorch")
    log = configure(checkout)[1]
    assert re.findall(r"generating opdeps/(\w+)", log) == ["portable_ops_lib"]
    checkout.run("select", PROGRAMS / "rand.pte", "--runtime", "executorch")
    assert "generating opdeps/optimized_ops_lib for aten::add.out." in configure(checkout)[1]


def test_its_graph_can_be_kept_and_a_kernel_that_does_not_parse_stops_the_selection(checkout):
    assert checkout.run("analyze", "executorch", "-o", "kept").code == 0
    assert "pool_tag keeps" in checkout.run("why", "pool_tag", "--runtime", "kept").stdout
    write_kernel(checkout, "rand", "no_such_name")
    run = checkout.run("select", PROGRAM, "--runtime", "executorch")
    assert (run.code, "op_rand.cpp:4: error" in run.stderr) == (1, True), run.stderr
    (checkout.root / "executorch").rename(checkout.root / "et")
    run = checkout.run("analyze", "et")
    assert (run.code, "has to be named `executorch`" in run.stderr) == (2, True)


def test_own_kernels_stay_when_it_selects_again_and_stop_the_build_when_they_change(checkout):
    code = KERNEL.format(name="mine", dtype="ScalarType::Short").replace(
        "torch::executor::native", "my"
    )
    source = checkout.write(
        "src/mine.cpp", code.replace("{\nTensor", "{\nusing namespace torch::executor;\nTensor")
    )
    assert checkout.analyze("--model", PROGRAM, "--runtime", "executorch").code == 0
    (checkout.root / PROGRAM).unlink()
    shutil.copyfile(PROGRAMS / "rand.pte", checkout.root / PROGRAM)
    assert "has changed; selecting again" in configure(checkout)[1]
    assert "mine_tag" in kept_tags(checkout)
    source.write_text(source.read_text().replace("Short", "Long"))
    code, log = call(checkout, "ninja", "-Cbuild")
    assert (code, "your kernels have changed" in log) == (1, True), log
