"""Cost tables from really linked libraries, against the same libraries built with a selection."""

import lzma
import os
import zipfile

import graphs
import native
import pytest
from harness import TESTS, Project

from opdeps import api

pytestmark = pytest.mark.xdist_group("recording")
PROGRAMS = TESTS / "runtimes/executorch/programs"
DTYPES = {
    "Byte": (0, "unsigned char"),
    "Short": (2, "short"),
    "Int": (3, "int"),
    "Long": (4, "long"),
    "Half": (5, "_Float16"),
    "Float": (6, "float"),
    "Double": (7, "double"),
    "Bool": (11, "bool"),
}
# Each case is inlined into its switch, so no symbol says which dtype its code is for.
KERNELS = """
template <class T, int N> [[gnu::always_inline]] inline void work(volatile T* x) {
  x[N] = x[N + 1] * x[N + 2];
  if constexpr (N % 100) work<T, N - 1>(x);
}
[[gnu::noinline]] static void shared(volatile double* x) {
  work<double, 99>(x), work<double, 199>(x);
}
#define CASE(number, T) case number: if (KEPT >> number & 1) return work<T, N>((T*)data); break;
template <int N, long KEPT> void kernel(int dtype, void* data) {
  if (N > 150) shared((double*)data);
  switch (dtype) { CASES default: REFUSE; }
  __builtin_trap();
}
""".replace("CASES", " ".join(f"CASE({number}, {cxx})" for number, cxx in DTYPES.values()))
EXECUTORCH = """
#define REFUSE return
{kernels}
struct Kernel {{ const char* name; void (*function)(int, void*); }};
extern "C" void register_kernels(const Kernel*);
static const Kernel table[] = {{ {rows} {{"executorch_prim::none", nullptr}} }};
static int registered = (register_kernels(table), 0);
"""
LITE = """
extern "C" [[noreturn]] void fail(const char*, const char*);
#define REFUSE fail(N < 100 ? "erfinv_vml_cpu" : "fill_cpu", "\\" not implemented for '")
{kernels}
namespace torch {{ struct Library {{ void _def(const char*); void _impl(const char*, void*); }}; }}
void TORCH_LIBRARY_init_aten(torch::Library& m) {{ {rows} }}
static torch::Library library;
static int registered = (TORCH_LIBRARY_init_aten(library), 0);
"""
EVERY = -1


def bits(names):
    return sum(1 << DTYPES[name][0] for name in names if name in DTYPES)


def link(project, name, text, target="aarch64-linux-gnu", *flags, objects=()):
    project.write(f"{name}.cpp", text)
    flags = ("-std=c++17", "-Os", "-g0", "-fPIC", "-fvisibility=hidden", *flags)
    flags += ("-ffunction-sections", "-fdata-sections", "-fno-sanitize=all")
    native.zig("cc", "-target", target, *flags, "-c", f"{name}.cpp", "-o", "a.o", cwd=project.root)
    options = ("-shared", "--gc-sections", "--eh-frame-hdr", "-z", "max-page-size=16")
    native.zig("ld.lld", *options, "a.o", *objects, "-o", f"{name}.so", cwd=project.root)
    return project.json("size", f"{name}.so", "--by", "section")["binaries"][0]["shipped"]


def executorch(kept):
    """`kept` has the dtypes of each operator, as bits."""
    sizes = {"aten::add.out": 60, "aten::mul.out": 180, "aten::sigmoid.out": 290}
    rows = (f'{{"{n}", kernel<{sizes[n]}, {kept[n]}>}},' for n in sizes if n in kept)
    return EXECUTORCH.format(kernels=KERNELS, rows="".join(rows))


def lite(kept, operators=("erfinv.out", "fill_.Scalar")):
    rows = (
        f'm._def("{name}(Tensor x) -> Tensor"); m._impl("{name}", (void*)kernel<{size}, {kept}>);'
        for name, size in zip(operators, (90, 280), strict=False)
    )
    return LITE.format(kernels=KERNELS, rows="".join(rows))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, cache_dir):
    project = Project(tmp_path_factory.mktemp("recorded"), cache_dir)
    every = dict.fromkeys(("aten::add.out", "aten::mul.out", "aten::sigmoid.out"), EVERY)
    project.full_source = executorch(every)
    link(project, "full", project.full_source)
    assert project.run("costs", "full.so").code == 0
    return project


@pytest.mark.parametrize(
    "flags", [["-fno-jump-tables"], ["-O2"]], ids=["comparisons", "jump table"]
)
@pytest.mark.parametrize("program", ["mobilenet", "half"])
def test_an_estimate_is_near_the_size_of_the_build_with_those_dtypes(recorded, program, flags):
    full = link(recorded, "shape", recorded.full_source, "aarch64-linux-gnu", *flags)
    # Each of the three switches has eight dtypes, and bool has the same code as uint8.
    assert "21 dtype cases" in recorded.run("costs", "shape.so", "-o", "shape.xz").stdout
    selection = api.select(PROGRAMS / f"{program}.pte", runtime="executorch-1.4.1")
    by_tag = selection._selected.selection.dtypes_by_tag
    kept = {name: bits(by_tag.get(name[6:], ())) for name in selection.operators}
    real = link(recorded, "selected", executorch(kept), "aarch64-linux-gnu", *flags)
    assert real < full / 2
    assert selection.estimated_bytes(recorded.root / "shape.xz") == pytest.approx(real, rel=0.1)


BACKEND = """
extern "C" void register_backend(void*);
struct XnnpackBackend { virtual void execute(double* x); };
void XnnpackBackend::execute(double* x) { work<double, 399>(x), work<double, 499>(x); }
static XnnpackBackend backend;
"""


def test_a_backend_counts_only_for_the_programs_that_need_it(recorded):
    other_file = f"{KERNELS}{BACKEND}static int started = (register_backend(&backend), 0);"
    recorded.write("backend.cpp", f"#define REFUSE return\n{other_file}")
    flags = ("-target", "aarch64-linux-gnu", "-std=c++17", "-Os", "-g0", "-fPIC", "-c")
    flags += ("-fvisibility=hidden", "-ffunction-sections", "-fno-sanitize=all")
    native.zig("cc", *flags, "backend.cpp", "-o", "backend.o", cwd=recorded.root)
    without = link(recorded, "without", recorded.full_source)
    real = link(recorded, "both", recorded.full_source, objects=["backend.o"]) - without
    assert recorded.run("costs", "both.so", "-o", "both.xz").code == 0
    delegated = TESTS / "input_cases/et-empty-list/delegated.pte"
    options = ("--runtime", "executorch-1.4.1", "--costs", "both.xz")
    (part,) = recorded.json("diff", PROGRAMS / "half.pte", delegated, *options)["estimate"]["parts"]
    assert (part["name"], part["bytes"]) == ("XnnpackBackend", pytest.approx(real, rel=0.1))


def test_code_that_two_operators_share_counts_once(recorded):
    def growth(*names):
        recorded.write("old.txt", "aten::add.out")
        recorded.write("new.txt", "\n".join(["aten::add.out", *names]))
        options = ("--runtime", "executorch-1.4.1", "--costs", "opdeps-costs.json.xz")
        return recorded.json("diff", "old.txt", "new.txt", *options)["estimate"]

    both = growth("aten::mul.out", "aten::sigmoid.out")
    alone = [growth(name)["change"] for name in ("aten::mul.out", "aten::sigmoid.out")]
    real = link(recorded, "again", recorded.full_source)
    real -= link(recorded, "one", executorch({"aten::add.out": EVERY}))
    assert both["change"] == sum(both["causes"].values()) == pytest.approx(real, rel=0.03)
    assert sum(alone) - both["change"] > 3000  # `shared` has 200 steps of four instructions.
    assert both["build"] == "full.so for arm64"


def test_the_lite_interpreters_switches_are_known_by_their_message_and_tag(project):
    full = link(project, "full", lite(EVERY))
    run = project.run("costs", "full.so", "--name", "our NDK")
    assert "2 operators and 14 dtype cases in our NDK" in run.stdout
    assert "so estimates will have no figure for the others" in run.stderr
    selection = api.select(roots=["aten::erfinv.out", "aten::fill_.Scalar"], dtypes="float32")
    real = link(project, "selected", lite(bits(["Float", "Int", "Long", "Double", "Bool"])))
    assert real < 0.75 * full
    table = project.root / "opdeps-costs.json.xz"
    assert selection.estimated_bytes(table) == pytest.approx(real, rel=0.05)


def test_other_code_than_arm64_counts_every_dtype_and_says_so(recorded):
    link(recorded, "intel", recorded.full_source, "x86_64-linux-gnu")
    assert "3 operators and 0 dtype cases" in recorded.run("costs", "intel.so", "-o", "i.xz").stdout
    run = recorded.run("select", PROGRAMS / "half.pte", "--costs", "i.xz", "-o", "out/a.txt")
    assert "It counts every dtype" in run.stdout
    assert "There is no figure for aten::addmm.out" in run.stdout
    assert (
        "choose arm64 or x86-64 with --abi" in recorded.run("costs", "intel.so", "full.so").stderr
    )


def test_a_table_of_own_operators_is_added_to_the_bundled_one(project):
    graphs.write(project.root / "opdeps-out", {"ns::a": {}, "ns::b": {"aten::erfinv": 5}})
    link(project, "own", lite(EVERY, ("ns::a", "ns::b")).replace("init_aten", "init_ns"))
    project.write("opdeps.toml", 'costs = "ours.xz"\nroots = ["ns::a"]')
    assert project.run("costs", "own.so").code == project.run("select").code == 0
    project.run("check", "--update", "--graph", "opdeps-out")
    project.run("select", "--root", "ns::a", "--root", "ns::b")
    estimate = project.json("check", "--graph", "opdeps-out")["estimate"]
    assert estimate["build"].startswith("own.so for arm64 and PyTorch 1.13.1")
    assert min(estimate["operators"][name] for name in ("ns::b", "aten::erfinv")) > 1000
    assert estimate["uncounted"] == []


def test_a_table_is_the_same_whatever_the_hash_seed(recorded):
    recorded.in_own_process.run("costs", "full.so", "-o", "again.xz", PYTHONHASHSEED="7")
    tables = (recorded.root / name for name in ("again.xz", "opdeps-costs.json.xz"))
    assert len({table.read_bytes() for table in tables}) == 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "not an intact cost table"),
        (lambda text: text.replace(b'"version":2', b'"version":3'), "upgrade opdeps"),
        (lambda text: text.replace(b'"keeps":[[', b'"keeps":[[],['), "an entry that it lacks"),
        (lambda text: text.replace(b"executorch-", b"torch-"), "has the costs of torch-"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(recorded, damage, message):
    text = lzma.decompress((recorded.root / "opdeps-costs.json.xz").read_bytes())
    (recorded.root / "bad.xz").write_bytes(lzma.compress(damage(text)))
    run = recorded.run("select", PROGRAMS / "half.pte", "--costs", "bad.xz", "-o", "never/a.txt")
    assert (run.code, message in run.stderr) == (2, True), run.stderr
    assert not (recorded.root / "never").exists()


def test_what_cannot_give_a_table_is_refused_and_no_other_file_is_replaced(recorded):
    native.zig("ar", "rcs", "a.a", "a.o", cwd=recorded.root)
    assert "is not linked" in recorded.run("costs", "a.a", "-o", os.devnull).stderr
    native.filler(recorded.root / "plain.so", 10)
    assert "cannot be broken down by operator" in recorded.run("costs", "plain.so").stderr
    assert "is not a cost table" in recorded.run("costs", "full.so", "-o", "full.so").stderr


def test_verify_reads_a_stripped_library_and_each_abi_of_a_package(recorded):
    names = api.ops(PROGRAMS / "half.pte")

    def library(operators):
        rows = "".join(f'{{"{name}", kernel<1, 0>}},' for name in operators)
        link(recorded, "ship", EXECUTORCH.format(kernels=KERNELS, rows=rows))
        options = ("-shared", "--strip-all", "a.o", "-o", "ship.so")
        native.zig("ld.lld", *options, cwd=recorded.root)
        return (recorded.root / "ship.so").read_bytes()

    with zipfile.ZipFile(recorded.root / "app.apk", "w") as package:
        package.writestr("lib/x86_64/libet.so", library(names[1:]))
        package.writestr("lib/arm64-v8a/libet.so", library(names))
    run = recorded.run("verify", PROGRAMS / "half.pte", "--binary", "ship.so")
    assert (run.code, "does not show which dtypes" in run.stdout) == (1, True)
    run = recorded.run("verify", PROGRAMS / "half.pte", "--binary", "app.apk")
    assert (run.code, f"{names[0]} is not in app.apk (x86_64)" in run.stdout) == (1, True)
    assert "(arm64-v8a)\n" not in run.stdout
    run = recorded.run("verify", PROGRAMS / "encoder_xnnpack.pte", "--binary", "ship.so")
    assert "XnnpackBackend is not in ship.so" in run.stdout
    native.filler(recorded.root / "other.so", 10)
    run = recorded.run("verify", PROGRAMS / "half.pte", "--binary", "other.so")
    assert (run.code, "has no runtime of ExecuTorch" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("lacking", "more", "status", "message"),
    [
        (None, "", 0, "will run"),
        ("schema", "", 1, "aten::mul.Tensor is not in lite.so (for aten::mul.Scalar)"),
        ("kernel", "", 1, "has schemas without kernels, such as aten::mul.Tensor"),
        (None, "' not selected for kernel tag ", 1, "also prunes dtypes, and does not say"),
    ],
)
def test_verify_needs_a_lite_operators_schema_and_kernel(project, lacking, more, status, message):
    rows = [f'm._def("{more}");']
    for name in api.select(roots="aten::mul.Scalar", runtime="torch-2.6.0").operators:
        is_lacking, short = name == "aten::mul.Tensor", name.removeprefix("aten::")
        if not (is_lacking and lacking == "schema"):
            rows.append(f'm._def("{short}(Tensor x) -> Tensor");')
        if not (is_lacking and lacking):
            rows.append(f'm._impl("{short}", nullptr);')
    link(project, "lite", LITE.format(kernels="", rows="".join(rows)))
    run = project.run(
        "verify",
        project.write("model.txt", "aten::mul.Scalar"),
        "--binary",
        "lite.so",
        "--runtime=2.6.0",
    )
    assert (run.code, message in run.stdout + run.stderr) == (status, True), run.stdout + run.stderr
