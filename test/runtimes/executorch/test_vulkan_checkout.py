"""Deriving Vulkan's table from a checkout, and pruning a real build by it."""

import shutil

import native
import pytest
import small_checkout
import small_vulkan_checkout
import vulkan_programs as vk
from small_checkout import call, configure
from vulkan_programs import BUFFER, FLOAT, HALF, TEXTURE, Tensor

from opdeps.runtimes.executorch.backends.vulkan import sources

CHECKOUT = ("--runtime", "executorch")
OPERATORS = "runtime/graph/ops/impl/Operators.cpp"
OWN_OPERATOR = """
#include <executorch/backends/vulkan/runtime/graph/ops/OperatorRegistry.h>
using namespace vkcompute;
void blur(ComputeGraph& graph, const Refs& args) {
  VK_KERNEL_FROM_STR("blur");
  VK_GET_OP_FN("small.copy.default")(graph, args);
}
REGISTER_OPERATORS { VK_REGISTER_OP(my.blur.default, blur); }
"""


@pytest.fixture
def app(project, monkeypatch):
    small_checkout.write(project, monkeypatch)
    small_vulkan_checkout.add_backend(project.root / "executorch", monkeypatch)
    build = f"{small_checkout.BUILD}add_subdirectory({sources.BACKEND})\n"
    project.write("executorch/CMakeLists.txt", build)
    return project


def backend_file(app, name):
    return app.root / "executorch" / sources.BACKEND / name


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def program(app, operator, datatype=FLOAT, storage=TEXTURE):
    payload = vk.payload((operator, Tensor(datatype, storage), 2))
    (app.root / "model.pte").write_bytes(vk.program(payload))
    return "model.pte"


def select(app, *arguments):
    run = app.run("select", *arguments, *CHECKOUT, "--format", "parts", "-o", "-")
    assert run.code == 0, run.stderr
    lines = (line.split("\t") for line in run.stdout.splitlines())
    return {name for kind, name in lines if kind.startswith("vulkan-")}, run.stderr


def build(app, *options):
    code, log = configure(app, *options)
    assert code == 0, log
    code, output = call(app, "ninja", "-Cbuild", "app")
    assert code == 0, output
    return log + output


def load(app, operator, datatype=FLOAT, storage=TEXTURE, *, is_mali=False):
    words = map(str, (operator, datatype, storage, 1, int(is_mali)))
    return call(app, f"build/{sources.BACKEND}/app", *words)


def test_a_build_has_only_what_the_program_reaches_and_explain_names_the_rest(app):
    assert (
        app.run("select", program(app, "small.scale.default", FLOAT, BUFFER), *CHECKOUT).code == 0
    )
    build(app)
    loaded = "stage_float scale_mali_float copy_float copy_row_float"
    assert load(app, "small.scale.default", FLOAT, BUFFER, is_mali=True) == (0, loaded)
    symbols = native.call("nm", "-C", app.root / "build" / sources.BACKEND / "app")
    assert ("vkcompute::scale(" in symbols, "vkcompute::fill(" in symbols) == (True, False)
    compiled = {file.stem for file in (app.root / "build").rglob("*.spv")}
    assert compiled == {*loaded.split(), "scale_float"}
    assert "no work to do" in call(app, "ninja", "-Cbuild", "app")[1]
    assert not list((app.root / "executorch").rglob("__pycache__"))

    for arguments, part in [
        (("small.fill.default",), "operator small.fill.default"),
        (("small.copy.default", HALF), "shader stage_half"),
    ]:
        code, log = load(app, *arguments)
        explained = app.run("explain", app.write("log", log), *CHECKOUT).stdout
        assert (code, f"lacks the vulkan {part}." in explained) == (1, True)

    # Once the shaders or the code are others than were analysed, nothing of them is dropped.
    shutil.copy(*(backend_file(app, f"runtime/graph/ops/glsl/{n}.glsl") for n in ("fill", "new")))
    assert "every Vulkan shader stays" in build(app)
    assert load(app, "small.copy.default", HALF)[0] == 0
    edit(backend_file(app, OPERATORS), '"fill"', '"new"')
    assert "Vulkan stays whole" in build(app)
    assert load(app, "small.fill.default") == (0, "stage_float new")


def test_the_table_follows_the_checkouts_own_sources(app):
    model, half = program(app, "small.copy.default"), {"stage_half", "copy_half", "copy_row_half"}
    exact = {"small.copy.default", "stage_float", "copy_float", "copy_row_float"}
    assert select(app, model)[0] == exact
    assert select(app, program(app, "small.copy.default", HALF))[0] == exact | half

    parts, notes = select(app, program(app, "small.scale.default", HALF))
    assert ("small.copy.default" in parts, "scale_mali_float" in parts) == (False, True)
    assert "is_made_by_arm() is true" in notes
    assert "has no shader scale_mali_half" in notes

    # With a loader that is new, nothing is known about the arguments.
    model = program(app, "small.copy.default")
    edit(backend_file(app, "runtime/VulkanBackend.cpp"), "add_scalar(2)", "add_scalar(3)")
    assert select(app, model)[0] == exact | half

    for file, old, new, cause in [
        (
            OPERATORS,
            "  graph.nodes.",
            "  void other(ComputeGraph&); other(graph); graph.nodes.",
            "other",
        ),
        ("runtime/api/ShaderRegistry.h", "bool has_shader(", "bool find(", "a new way into"),
        (OPERATORS, '"fill");', '"fill")', "does not parse"),
    ]:
        edit(backend_file(app, file), old, new)
        if cause == "a new way into":
            edit(
                backend_file(app, OPERATORS),
                "Refs&) { VK",
                'Refs&) { api::shader_registry().find(""); VK',
            )
        parts, notes = select(app, model)
        assert (parts, "stays whole" in notes, cause in notes) == (set(), True, True), notes

    shutil.rmtree(backend_file(app, "third-party"))
    assert "lacks the submodules in backends/vulkan/third-party" in select(app, model)[1]


@pytest.mark.parametrize(
    ("code", "effect"),
    [
        ('struct Hash { void operator()(int) const { VK_KERNEL_FROM_STR("fill"); } };', "fill"),
        (
            "#ifdef WIDE\nusing Count = int;\n#else\nusing Count = char;\n#endif",
            "the type of Count",
        ),
        ('#ifdef OTHER\n#include "other.h"\n#endif', "includes under an #if"),
    ],
    ids=["hash function", "type", "header"],
)
def test_what_no_parsed_call_shows_counts_for_every_program(app, code, effect):
    edit(backend_file(app, OPERATORS), "void copy(", f"\n{code}\nvoid copy(")
    parts, notes = select(app, program(app, "small.copy.default"))
    assert effect in parts or (not parts and effect in notes)


def test_a_function_with_two_definitions_keeps_it_whole(app):
    weak = '__attribute__((weak)) std::string shader() { return "blur"; }\nvoid blur('
    operator = OWN_OPERATOR.replace('("blur")', "(shader())").replace("void blur(", weak)
    headers = OWN_OPERATOR.partition("void blur(")[0]
    app.write("gpu/weak.cpp", operator)
    app.write("gpu/strong.cpp", headers + 'std::string shader() { return "fill"; }')
    app.write("gpu/shaders/blur.glsl", "void main() {}")
    app.run("analyze", "gpu", *CHECKOUT)
    parts, notes = select(app, program(app, "my.blur.default"))
    assert (parts, "shader is defined in both" in notes) == (set(), True), notes


def test_an_apps_own_operator_keeps_it_whole_until_that_is_analysed(app):
    model = program(app, "my.blur.default")
    parts, notes = select(app, model)
    assert (parts, "has no operator my.blur.default" in notes) == (set(), True)

    app.write("gpu/blur.cpp", OWN_OPERATOR)
    app.write("gpu/shaders/blur.glsl", "void main() {}")
    run = app.run("analyze", "gpu", *CHECKOUT)
    assert run.code == 0, run.stderr
    assert select(app, model)[0] == {
        *("my.blur.default", "small.copy.default"),
        *("blur", "stage_float", "copy_float", "copy_row_float"),
    }
    assert app.run("select", model, *CHECKOUT).code == 0
    assert "blur.cpp:5  blur" in app.run("why", "copy_float", *CHECKOUT).stdout

    edit(app.root / "gpu/blur.cpp", '"blur"', '"fill"')
    assert "have changed since they were analysed" in configure(app)[1]
