"""Bytecode 4 and 5 record no argument counts. Real torch says which of these models can run."""

import pickle
import zipfile

import models
import pytest
import torch
from torch.jit.mobile import _backport_for_mobile, _load_for_lite_interpreter

X = torch.ones(2, 4)


@torch.jit.interface
class Layer(torch.nn.Module):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        pass


class Busy(torch.nn.Module):
    """It has every kind of statement, and operators with no, several and any number of results."""

    layer: Layer

    def __init__(self):
        super().__init__()
        self.layer, self.calls = torch.nn.Linear(4, 4), 0

    def forward(self, x):
        if x.dim() != 2:
            raise ValueError(f"{x.dim()} dimensions")
        self.calls += 1
        values, indices = self.layer.forward(x).topk(2)
        rows, columns = x.shape
        found: dict[str, torch.Tensor] = {"first": values}
        pieces, count = [values], rows
        for row in range(rows):
            if row > columns:
                break
            while count > 0:
                count -= 1
                pieces.append(values * row if count % 2 == 0 else indices.float())
        numbers: list[int] = indices[0].tolist()
        pair = self.ends(pieces)
        first, last = pair
        if isinstance(pair, torch.Tensor) or len(numbers) > 2:
            print(numbers)
        pieces.clear()
        return first + last + found["first"], pair

    def ends(self, pieces: list[torch.Tensor]):
        return (pieces[0], pieces[-1]) if len(pieces) > 1 else (pieces[0], pieces[0])


class Attends(torch.nn.Module):
    """2.0 takes six arguments for this, 2.4 seven and 2.6 eight."""

    def forward(self, x):
        y = x.relu()
        return torch.nn.functional.scaled_dot_product_attention(y, y, y).relu()


class Gelu(torch.nn.Module):
    def forward(self, x):
        return torch.nn.functional.gelu(x)


def save(project, module, version=5):
    new, old = str(project.root / "new.ptl"), str(project.root / "old.ptl")
    torch.jit.script(module)._save_for_lite_interpreter(new)
    assert _backport_for_mobile(new, old, version)
    return project.root / "old.ptl"


def as_first_exported(path, operator_version):
    """Leave out the model's one constant, which is `approximate`, as PyTorch before 1.11 did."""

    def without_constant(value):
        if not isinstance(value, tuple):
            return value
        return tuple(without_constant(each) for each in value if each != ("LOADC", 0, 0))

    with zipfile.ZipFile(path) as archive:
        (name,) = (each for each in archive.namelist() if each.endswith("bytecode.pkl"))
        bytecode = pickle.dumps(without_constant(pickle.loads(archive.read(name))), protocol=2)
    changes = {"bytecode.pkl": bytecode, "/version": b"%d\n" % operator_version}
    return models.rewrite(path, path.with_name("first.ptl"), changes)


def verify(project, path, version):
    runtime = ("--runtime", f"torch-{version}")
    selected = project.run("select", path, *runtime, "--allow-incomplete")
    assert selected.code == 0, selected.stderr
    return project.run("verify", path)


@pytest.mark.parametrize("bytecode", [4, 5])
@pytest.mark.parametrize("version", ["1.13.1", "2.6.0", "any"])
def test_a_model_whose_schemas_are_the_runtimes_passes(project, bytecode, version):
    path = save(project, Busy(), bytecode)
    assert _load_for_lite_interpreter(str(path))(X)[0].shape == (2, 2)
    run = verify(project, path, version)
    assert run.code == 0, run.stdout


@pytest.mark.parametrize(("version", "code"), [("2.0.0", 1), ("2.4.0", 1), ("2.6.0", 0)])
def test_a_backport_passes_every_argument_of_the_exporters_schema(project, version, code):
    path = save(project, Attends())
    run = verify(project, path, version)
    blamed = "the exporter's number of arguments to aten::scaled_dot_product_attention, and"
    assert (run.code, blamed in run.stdout) == (code, bool(code))
    assert project.run("select", path, "--runtime", f"torch-{version}").code == code


def test_too_few_arguments_fail_on_every_version(project):
    path = as_first_exported(save(project, Gelu()), operator_version=10)
    with pytest.raises(RuntimeError):
        _load_for_lite_interpreter(str(path))(X)
    run = project.run("select", path)
    assert (run.code, "number of arguments to aten::gelu, and" in run.stderr) == (1, True)


def test_a_version_that_is_not_bundled_is_not_judged_by_the_others_schemas(project):
    path = as_first_exported(save(project, Gelu()), operator_version=10)
    run = verify(project, path, "1.9.0")
    assert (run.code, run.stdout.count("cannot be verified")) == (1, 1)
    assert "takes another number" not in run.stdout


def test_an_upgrader_takes_the_arguments_of_its_day(project):
    path = as_first_exported(save(project, Gelu()), operator_version=3)
    assert torch.equal(_load_for_lite_interpreter(str(path))(X), Gelu()(X))
    assert verify(project, path, "2.6.0").code == 0


@pytest.mark.stand_in_torch
@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ('"scale(Tensor x, float by) -> Tensor"', "will run"),
        ('"scale(Tensor x, float by, int axis=0) -> Tensor"', "arguments to old::scale, and"),
        ('"scale"', "does not say how many arguments it gives old::scale"),
    ],
)
def test_an_operator_of_the_users_goes_by_its_schema(project, definition, expected):
    class Scales(torch.nn.Module):
        def forward(self, x):
            return torch.ops.old.scale(x, 2.0)

    with torch.library._scoped_library("old", "DEF") as library:
        library.define("scale(Tensor x, float by) -> Tensor")
        path = save(project, Scales())
    kernel = "[](Tensor x, double by) { return x; }"
    project.source(f"TORCH_LIBRARY(old, m) {{ m.def({definition}, {kernel}); }}")
    project.analyze("--runtime", "torch-2.6.0")
    run = project.run("verify", path)
    assert (run.code, expected in run.stdout) == (int(expected != "will run"), True), run.stdout
