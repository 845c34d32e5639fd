"""Deriving the table from a checkout, and pruning a real build by it.

The checkout has the miniature of the backend and of XNNPACK in small_xnnpack/.
"""

import re
import shutil
from pathlib import Path

import msgspec
import native
import pytest
import small_checkout
import xnnpack_programs as xnn
from small_checkout import call, configure
from xnnpack_programs import ADD, FP16, FP32, SIGMOID

from opdeps.core.graph.model import Graph
from opdeps.runtimes import catalogue
from opdeps.runtimes.executorch import digests
from opdeps.runtimes.executorch.backends.tables import Tables
from opdeps.runtimes.executorch.backends.xnnpack import sources, table
from opdeps.runtimes.executorch.backends.xnnpack.analysis import subgraph

NOT_SUPPORTED = 0x10
ALIAS = 'void other(void) __attribute__((alias("xnn_define_add")));'
CHECKOUT = ("--runtime", "executorch")


@pytest.fixture
def app(project, monkeypatch):
    small_checkout.write(project, monkeypatch)
    backend = project.root / "executorch" / sources.BACKEND
    shutil.copytree(Path(__file__).with_name("small_xnnpack"), backend)
    build = f"{small_checkout.BUILD}add_subdirectory({sources.BACKEND})\n"
    project.write("executorch/CMakeLists.txt", build)
    optimiser = [library_file(project, name) for name in subgraph.OPTIMISER_FILES[:2]]
    monkeypatch.setattr(subgraph, "REVIEWED", (digests.of_files(optimiser),))
    (project.root / "add.pte").write_bytes(xnn.program(xnn.binary(ADD)))
    return project


def library_file(app, name):
    return app.root / "executorch" / sources.LIBRARY / name


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def select(app):
    run = app.run("select", "add.pte", *CHECKOUT, "--format", "parts", "-o", "-")
    assert run.code == 0, run.stderr
    return set(re.findall(r"xnnpack-config\t(\w+)", run.stdout)), run.stderr


def build(app, *options):
    code, log = configure(app, *options)
    assert code == 0, log
    code, output = call(app, "ninja", "-Cbuild", "app", "app_that_uses_xnnpack")
    assert code == 0, output
    return log


def load(app, tag, datatype, second_input=1, program="app"):
    return call(app, f"build/{sources.BACKEND}/{program}", *map(str, (tag, datatype, second_input)))


def kernels_in(app):
    symbols = native.call("nm", app.root / "build" / sources.BACKEND / "app")
    return set(re.findall(r" (\w+)_kernel$", symbols, re.MULTILINE)), symbols


def test_a_build_keeps_what_the_program_reaches_and_refuses_the_rest_by_name(app):
    assert app.run("select", "add.pte", *CHECKOUT).code == 0
    build(app)
    kernels, symbols = kernels_in(app)
    assert kernels == {"f32_vadd", "f32_vadd_other_cpu", "twice_reference"}
    assert "opdeps_whole_defineSigmoidNode" not in symbols
    assert load(app, ADD, FP32) == (0, "f32_vadd")
    assert load(app, ADD, FP32, second_input=0) == (0, "twice_reference")

    for tag, datatype, part in [
        (SIGMOID, FP32, "node XNNSigmoid"),
        (ADD, FP16, "operation XNNAdd(fp16,fp16)->fp16"),
    ]:
        code, log = load(app, tag, datatype)
        assert (code, log) == (NOT_SUPPORTED, f"opdeps: this build lacks the xnnpack {part}")
        assert f"lacks the xnnpack {part}." in app.run("explain", app.write("log", log)).stdout

    assert load(app, ADD, FP32, program="app_that_uses_xnnpack") == (0, "f16_sigmoid f32_vadd")
    assert "no work to do" in call(app, "ninja", "-Cbuild", "app")[1]

    # Once XNNPACK is another than was analysed, nothing of it is dropped.
    edit(library_file(app, "src/subgraph/nodes.c"), "== xnn_datatype_fp16;", "!= 0;")
    assert "XNNPACK stays whole" in build(app)
    assert load(app, ADD, FP32) == (0, "f16_vadd")


def test_selecting_again_keeps_it_whole_if_that_was_asked_for(app):
    app.run("select", "add.pte", "--with", "all-xnnpack", *CHECKOUT)
    (app.root / "add.pte").write_bytes(xnn.program(xnn.binary(ADD, FP16)))
    assert "selecting again" in build(app)
    assert load(app, SIGMOID, FP32) == (0, "sigmoid_reference")


def test_the_table_follows_the_checkouts_own_sources(app):
    assert select(app)[0] == {"f32_vadd", "unary_reference"}
    compiler = app.root / "executorch" / sources.COMPILER

    edit(compiler, "xnn_create_runtime(subgraph, 0)", "xnn_create_runtime(subgraph, 1)")
    assert select(app)[0] == {"f32_vadd", "f16_vadd", "unary_reference"}

    edit(compiler, "xnn_create_runtime(subgraph, 1)", "xnn_create_runtime(subgraph, 0)")
    nodes, write = library_file(app, "src/subgraph/nodes.c"), "subgraph->values[a].datatype = 2;"
    skipped = f"\n#ifdef OTHER_BUILD\n{write}\n#endif\n"
    edit(nodes, "node->inputs[0] = a;", f"node->inputs[0] = a;{skipped}")
    assert "f16_vadd" in select(app)[0]

    edit(nodes, skipped, "")
    edit(library_file(app, "src/subgraph.c"), "#include <stdlib.h>", "#include <stdlib.h> // New.")
    assert select(app)[0] == {
        "f32_vadd",
        "f16_vadd",
        "unary_reference",
    }  # No datatype is relied on.

    for file, old, new, cause in [
        (compiler, "return xnn_datatype_fp16", "return xnn_datatype_fp32", "a tensor of fp16"),
        (nodes, "static void create_add", f"{ALIAS} static void create_add", "a second name"),
        (library_file(app, "src/runtime.c"), "flags);", "flags)", "does not parse"),
    ]:
        edit(file, old, new)
        configs, notes = select(app)
        assert (configs, "stays whole" in notes, cause in notes) == (set(), True, True)

    shutil.rmtree(library_file(app, ""))
    assert "lacks the sources in" in select(app)[1]


def test_a_checkout_without_xnnpack_takes_the_bundled_table_for_the_commit_that_it_pins(app):
    checkout = app.root / "executorch"
    shutil.rmtree(library_file(app, ""))
    (newest,) = table.STORE.of_graph(
        catalogue.BUNDLED["executorch-1.4.1"].bundled_graph(set())
    ).tables
    digest = sources.digest(checkout, sources.BACKEND_FILES)
    same_backend = msgspec.structs.replace(newest, backend_digest=digest)
    bundled = table.STORE.into_graph(Graph(), Tables([newest, same_backend]))
    native.call("git", "init", cwd=checkout)
    for commit, expected in [(newest.library_commit, [same_backend]), ("1" * 40, [])]:
        entry = f"160000,{commit},{sources.LIBRARY}"
        native.call("git", "update-index", "--add", "--cacheinfo", entry, cwd=checkout)
        assert sources.tables_for(checkout, bundled) == expected
