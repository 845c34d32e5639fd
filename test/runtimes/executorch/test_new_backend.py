"""A new backend is one module and one entry in the catalogue, and every command then handles it."""

import json
import shutil

import native
import pytest
from harness import TESTS
from toy_backend import TOY

from opdeps.runtimes.executorch.backends import catalogue

DELEGATED = (TESTS / "input_cases/et-empty-list/delegated.pte").read_bytes()
CLAMP_BYTES = 20_000
RUNTIME_SOURCE = """
struct Kernel { const char* name; void (*function)(); };
extern "C" void register_kernels(const Kernel*);
static void add() {}
static const Kernel table[] = {{"aten::add.out", add}, {"executorch_prim::none", nullptr}};
static int registered = (register_kernels(table), 0);
extern "C" void register_backend(const char*, const char*);
static int backend = (register_backend("ToyTestBackend", "14ToyTestBackend"), 0);
"""
PART_SOURCE = """
extern "C" void register_part(const void*);
extern const char {symbol}[] = {{1, [{size} - 1] = 1}};
static int registered = (register_part({symbol}), 0);
"""
PART_SIZES = {"14ToyTestBackend": 100, "toy_gemm": 5_000, "toy_clamp": CLAMP_BYTES}
PART_SIZES |= dict.fromkeys(("toy_Conv", "toy_Linear", "toy_Relu"), 100)


def write_program(project, name, nodes):
    """A real program, with the toy's name and payload in place of XNNPACK's."""
    data = bytearray(DELEGATED.replace(b"XnnpackBackend", TOY.name.encode()))
    start, payload = data.index(b"XH00") - 4, f"{nodes}\0".encode()
    data[start : start + len(payload)] = payload
    (project.root / name).write_bytes(data)


@pytest.fixture
def app(project, monkeypatch):
    monkeypatch.setattr(catalogue, "BACKENDS", (*catalogue.BACKENDS, TOY))
    project.write("opdeps.toml", 'runtime = "executorch-1.4.1"')
    write_program(project, "conv.pte", "Conv")
    write_program(project, "both.pte", "Conv Relu")
    write_program(project, "later.pte", "Attention")
    assert project.run("select", "conv.pte").code == 0
    return project


@pytest.fixture
def full_library(app):
    """A library with every part of the toy, each registered by a file of its own."""
    sources = [PART_SOURCE.format(symbol=f"_{name}", size=n) for name, n in PART_SIZES.items()]
    flags = ("-target", "aarch64-linux-gnu", "-Os", "-g0", "-fPIC", "-fvisibility=hidden", "-w")
    objects = []
    for number, text in enumerate([RUNTIME_SOURCE, *sources]):
        source = app.write(f"{number}.cpp", text)
        objects.append(source.with_suffix(".o"))
        native.zig("cc", *flags, "-fno-sanitize=all", "-c", source, "-o", objects[-1])
    native.zig("ld.lld", "-shared", "--eh-frame-hdr", *objects, "-o", "full.so", cwd=app.root)
    return "full.so"


def parts(app, *inputs):
    run = app.run("select", *inputs, "--format", "parts", "-o", "-")
    return [line.replace("\t", " ") for line in run.stdout.splitlines() if "toy" in line.lower()]


def findings(report):
    return [(each["answer"], each["message"]) for each in report["verdicts"][0]["findings"]]


def test_select_lists_its_parts_and_tells_the_build(app):
    assert parts(app, "conv.pte") == ["backend ToyTestBackend", "toy-kernel gemm", "toy-node Conv"]
    assert "1 backend, 2 toy kernels, 2 toy nodes and" in app.run("select", "both.pte").stdout
    code = (app.root / "opdeps-out/selected_ops.cmake").read_text()
    assert "set(OPDEPS_TOY_KERNELS\n  [[clamp]]\n  [[gemm]])" in code
    assert "list(APPEND OPDEPS_OPTIONS EXECUTORCH_BUILD_TOY)" in code


def test_an_earlier_selection_passes_its_parts_on(app):
    write_program(app, "relu.pte", "Relu")
    assert parts(app, "opdeps-out/selected_ops.txt", "relu.pte") == parts(app, "both.pte")


def test_a_delegate_that_is_not_understood_keeps_the_backend_whole(app):
    report = app.json("verify", "later.pte")
    assert (report["answer"], "may need any part" in findings(report)[0][1]) == ("unknown", True)
    assert "ToyTestBackend stays whole" in app.run("select", "conv.pte", "later.pte").stderr
    code = (app.root / "opdeps-out/selected_ops.cmake").read_text()
    assert "set(OPDEPS_TOY_KERNELS [[ALL]])" in code
    assert app.run("verify", "both.pte").code == 0


def test_why_leads_from_a_kernel_to_the_program(app):
    assert app.run("why", "gemm").stdout.splitlines() == [
        "The toy kernel gemm is for the toy node Conv:",
        "    toy/nodes.cpp:10  defineConv",
        "The toy node Conv is in conv.pte.",
    ]
    assert app.run("why", TOY.name).stdout == "The backend ToyTestBackend is in conv.pte.\n"


def test_verify_names_the_parts_that_a_build_lacks(app):
    assert app.run("verify", "conv.pte").code == 0
    assert findings(app.json("verify", "both.pte")) == [
        ("fail", "the toy node Relu is not selected"),
        ("fail", "the toy kernel clamp is not selected"),
    ]


def test_a_binary_does_not_pass_for_parts_that_it_does_not_show(app, full_library):
    assert findings(app.json("verify", "conv.pte", "--binary", full_library)) == [
        ("unknown", "full.so does not show which parts of ToyTestBackend it has")
    ]


def test_a_selection_from_before_its_parts_were_known_has_them_all(app, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(type(TOY), "kinds", frozenset())
        app.run("select", "conv.pte", "-o", "old/selected_ops.txt")
    assert app.run("verify", "both.pte", "--selection", "old/selected_ops.txt").code == 0
    assert parts(app, "old/selected_ops.txt", "conv.pte") == ["backend ToyTestBackend"]
    changes = app.json("diff", "old/selected_ops.txt", "conv.pte")
    assert changes["added"]["parts"] == []
    assert changes["removed"]["whole_kinds"] == ["toy-kernel", "toy-node"]


def test_diff_and_the_estimate_count_its_parts(app, full_library):
    assert app.run("costs", full_library, "-o", "costs.xz").code == 0
    report = app.json("diff", "conv.pte", "both.pte", "--costs", "costs.xz")
    assert [(each["kind"], each["name"]) for each in report["added"]["parts"]] == [
        ("toy-kernel", "clamp"),
        ("toy-node", "Relu"),
    ]
    assert report["estimate"]["change"] == pytest.approx(CLAMP_BYTES, rel=0.05)
    whole = app.json("diff", "conv.pte", "later.pte", "--costs", "costs.xz")["estimate"]
    assert whole["change"] > report["estimate"]["change"]


def test_only_the_bundled_table_has_the_stock_builds_interfaces_added(app, full_library):
    assert app.run("costs", full_library, "-o", "costs.xz").code == 0
    bundled, own = (app.run("select", "conv.pte", *more) for more in ((), ("--costs", "costs.xz")))
    assert "adds the JNI layer" in bundled.stdout + bundled.stderr
    assert "Compressed in a package" in own.stdout + own.stderr
    assert "adds the JNI layer" not in own.stdout + own.stderr


def test_check_records_its_parts_and_fails_on_more(app):
    app.write("opdeps.toml", 'runtime = "executorch-1.4.1"\nmodels = ["model.pte"]')
    shutil.copyfile(app.root / "conv.pte", app.root / "model.pte")
    assert app.run("check", "--update").code == app.run("check").code == 0
    recorded = json.loads((app.root / "opdeps-baseline.json").read_text())["parts"]
    assert recorded["toy-node"] == {"Conv": "in model.pte"}
    for program, message in [("both.pte", "a new toy node, Relu"), ("later.pte", "every toy node")]:
        shutil.copyfile(app.root / program, app.root / "model.pte")
        run = app.run("check")
        assert (run.code, message in run.stdout) == (1, True)


def test_check_notices_a_saved_selection_that_lacks_a_part(app):
    app.run("check", "--update")
    app.write("opdeps.toml", 'runtime = "executorch-1.4.1"\nmodels = ["both.pte"]')
    run = app.run("check", "--selection", "opdeps-out/selected_ops.txt")
    assert (run.code, "the toy node Relu is not selected" in run.stdout) == (1, True)


def test_the_report_lists_its_parts(app):
    assert app.run("report").code == 0
    page = (app.root / "opdeps-out/report.html").read_text()
    assert "<td><code>gemm</code></td><td>toy kernel</td>" in page


def test_explain_knows_its_log_line(app):
    app.write("crash.log", "E toy: no kernel clamp\nE load_method failed with error 0x20\n")
    assert app.run("explain", "crash.log", "--model", "both.pte").stdout.splitlines() == [
        "The build of ToyTestBackend lacks the toy kernel clamp.",
        "Build again from `opdeps select both.pte`.",
        "For programs that come after the build, select with `--with all-toy`.",
    ]
