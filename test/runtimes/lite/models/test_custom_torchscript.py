"""A TorchScript model with custom operators is read with no build of them for this machine."""

import io
import zipfile

import pytest
import torch
from harness import Project

from opdeps import api
from opdeps.runtimes.lite.models import script_code, source_schemas
from opdeps.runtimes.lite.models.archive import Archive

SOURCE = r"""
Tensor scale(const Tensor& x, double by) { return x.sin(); }
Tensor scale_each(const Tensor& x, const Tensor& by) { return x.cos(); }
int64_t frames(const Tensor& x, std::string unit) { return 1; }
Tensor inferred(const Tensor& x) { return x.tan(); }
void raw(Tensor& x) {}
#define MORE "[]"
struct Filter : torch::CustomClassHolder { Tensor run(Tensor x) { return x.erf(); } };
TORCH_LIBRARY(standin, m) {
  m.def("scale(Tensor x, float by) -> Tensor", scale);
  m.def(
      TORCH_SELECTIVE_SCHEMA(  // "scale.each(int x) -> int"; is not it.
          "standin::scale.each(Tensor x, "
          "Tensor by) -> Tensor"), scale_each);
  m.def("frames(Tensor x, str unit=\"ms\") -> int", frames).def(R"(raw(Tensor(a!) x) -> ())", raw);
  m.def("inferred", inferred);
  m.def("pieced(Tensor x) -> Tensor" MORE);
  m.class_<Filter>("Filter").def(torch::init<>()).def("run", &Filter::run);
}
"""
SCHEMAS = {
    "standin::scale": "standin::scale(Tensor x, float by) -> Tensor",
    "standin::scale.each": "standin::scale.each(Tensor x, Tensor by) -> Tensor",
    "standin::frames": 'standin::frames(Tensor x, str unit="ms") -> int',
    "standin::raw": "standin::raw(Tensor(a!) x) -> ()",
}
LIBRARY = torch.library.Library("standin", "FRAGMENT")
for schema in (*SCHEMAS.values(), "inferred(Tensor x) -> Tensor"):
    LIBRARY.define(schema.removeprefix("standin::"))


class Written(torch.nn.Module):
    def forward(self, x):
        torch.ops.standin.raw(x)
        # Only the schema says that this adds two integers.
        return torch.ops.standin.scale(x, 2.0).repeat(torch.ops.standin.frames(x) + 1)


class Inferred(torch.nn.Module):
    def forward(self, x, sizes: dict[str, int], extra: torch.Tensor | None):
        first, second = torch.ops.standin.inferred(x).max(0)
        if extra is not None and not (sizes["a"] == len(x.size())) and bool(second):  # noqa: SIM201
            print("torch.erfc(", str(float(first)))
            del sizes["a"]
            return extra.narrow(0, second, 1) / int(first)
        return first + x.shape[0]


@pytest.fixture(scope="module")
def app(tmp_path_factory, cache_dir):
    """The two models, and the graph that `analyze` wrote when it was given the first."""
    project = Project(tmp_path_factory.mktemp("app"), cache_dir)
    project.source("#include <torch/custom_class.h>\n" + SOURCE)
    torch.jit.script(Written()).save(project.root / "written.pt")
    torch.jit.script(Inferred()).save(project.root / "inferred.pt")
    run = project.analyze("--model", "written.pt")
    assert run.code == 0, run.stderr
    return project


def compiled(model):
    return set(torch.jit.export_opnames(torch.jit.script(model)))


def with_code(app, name, old, new):
    """A copy of written.pt, with something else in its source text."""
    with zipfile.ZipFile(app.root / "written.pt") as a, zipfile.ZipFile(app.root / name, "w") as b:
        for member in a.namelist():
            data = a.read(member)
            b.writestr(member, data.replace(old, new) if member.endswith(".py") else data)
    return name


pytestmark = pytest.mark.xdist_group("custom_torchscript")


def test_only_a_schema_that_is_written_out_is_read_from_the_sources(app):
    graph = api.load_graph(app.root / "opdeps-out")._graph
    names = [*SCHEMAS, "standin::inferred", "standin::pieced"]
    assert source_schemas.of_operators(graph, names) == SCHEMAS


def test_the_sources_schemas_give_the_compilers_own_overloads(app):
    roots = (app.root / "opdeps-out/selected_ops.yaml").read_text().splitlines()
    roots = {line.split(": ")[0].strip() for line in roots if line.endswith("# in written.pt")}
    assert roots == compiled(Written()) | {"standin::scale.each"}
    assert "aten::add.int" in roots
    assert set(app.run("ops", "written.pt").stdout.split()) == roots


def test_with_no_schema_every_overload_is_kept_with_a_warning(app):
    run = app.run("ops", "inferred.pt")
    assert "no schema in one string for standin::inferred" in run.stderr
    assert compiled(Inferred()) - set(run.stdout.split()) == set()
    assert "aten::erfc" not in run.stdout.split()
    run = app.run("select", "inferred.pt", "-o", "wide.yaml")
    assert (run.code, "cannot load inferred.pt" in run.stderr) == (0, False), run.stderr
    assert "aten::tan:" in (app.root / "wide.yaml").read_text()
    report = app.json("verify", "inferred.pt", "--selection", "wide.yaml", "--runtime", "2.6.0")
    (finding,) = report["verdicts"][0]["findings"]
    assert "has to be converted first" in finding["message"]
    run = app.run("verify", "inferred.pt")
    assert (run.code, "inferred.pt will not load" in run.stdout) == (1, True)


def test_check_and_diff_read_such_a_model(app):
    gate = Project(app.root / "gate", app.cache_dir)
    gate.write("opdeps.toml", 'sources = ["../src"]\nmodels = ["../inferred.pt"]')
    assert gate.run("check", "--update").code == 0
    assert "standin::inferred" in (gate.root / "opdeps-baseline.json").read_text()
    assert (
        "standin::inferred" in app.run("diff", "opdeps-out/selected_ops.yaml", "inferred.pt").stdout
    )


def test_a_custom_class_keeps_what_its_methods_call(app):
    made = b"(__torch__.torch.classes.standin.Filter.__new__(Filter)).run("
    run = app.run("select", with_code(app, "class.pt", b"ops.standin.scale(", made), "-o-")
    assert (run.code, "aten::erf:" in run.stdout) == (0, True), run.stderr
    assert "without the code of __torch__.torch.classes.standin.Filter" in run.stderr


def test_an_operator_that_no_source_defines_is_an_error(app):
    run = app.run("select", with_code(app, "other.pt", b"standin.scale", b"other.scale"), "-o-")
    assert run.code == 2
    assert "nothing registers other::scale" in run.stderr
    assert "run `opdeps analyze` on its sources" in run.stderr


def test_the_text_names_all_that_the_compiler_finds(saved):
    file = io.BytesIO((saved / "graph.pt").read_bytes())
    named = script_code.read(Archive(file))
    file.seek(0)
    found = {name.partition(".")[0] for name in torch.jit.export_opnames(torch.jit.load(file))}
    assert found - named.operators - named.primitives == set()
