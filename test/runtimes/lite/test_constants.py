"""The dtypes, layouts and devices that a model passes to its operators, in each container."""

import re
from typing import Optional

import pytest
import torch
import yaml
from torch.jit.mobile import _backport_for_mobile

from opdeps.runtimes.lite.conditions import arguments

FORMS = ("zip", "flatbuffer", "version 5")


class Child(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.size, self.dtype = 12, torch.int16

    def forward(self, x):
        return x.to(self.dtype).repeat(self.size)


class Casts(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.child = Child()

    def forward(self, x, y):
        chosen = torch.uint8 if x.dim() > 12 else torch.bfloat16
        largest, _indices = (x * 13).max(0)
        total = torch.sum(largest, [0], dtype=torch.int8, out=y)
        for _ in range(x.size(0)):
            total = total.half() + torch.ones(2, dtype=y.dtype, layout=y.layout, device=y.device)
        return self.child(x), x.to(chosen), total, x.to("cpu")


class Factory(torch.nn.Module):
    def forward(self, n: int):
        return torch.zeros(n)


class Computed(torch.nn.Module):
    def forward(self, x, dtype: Optional[torch.dtype]):  # noqa: UP045
        return x.softmax(0, dtype)


class Imaginary(torch.nn.Module):
    def forward(self, x):
        return (x * 1j).abs()


class Quantized(torch.nn.Module):
    def forward(self, n: int):
        return torch.empty(n, dtype=torch.qint8)


class Sparse(torch.nn.Module):
    def forward(self, n: int):
        return torch.zeros([n, n], layout=torch.sparse_coo)


class ToSparse(torch.nn.Module):
    def forward(self, x):
        return x.to_sparse()


class SometimesSparse(torch.nn.Module):
    def forward(self, x, is_sparse: bool):
        return x.to_sparse() if is_sparse else x


class Meta(torch.nn.Module):
    def forward(self, n: int):
        return torch.ones(n, device="meta")


def save(project, module, form="zip"):
    path = str(project.root / "model.ptl")
    torch.jit.script(module)._save_for_lite_interpreter(path, _use_flatbuffer=form == "flatbuffer")
    if form == "version 5":
        assert _backport_for_mobile(path, path + ".old", 5)
        return path + ".old"
    return path


def select(project, model, *options):
    run = project.run("select", model, "-o", "-", *options)
    assert run.code == 0, run.stderr
    return run


def conditions(run):
    return set(re.search(r"Conditions[^:]*: (.*)\.", run.stdout)[1].split(", "))


def kept_dtypes(run):
    return set().union(*yaml.safe_load(run.stdout)["kernel_metadata"].values())


@pytest.mark.parametrize("form", FORMS)
def test_casts_keep_their_dtypes_and_other_numbers_keep_none(project, form):
    run = select(project, save(project, Casts(), form), "--dtypes", "float32")
    internal = {"Int", "Long", "Double", "Bool"}
    assert kept_dtypes(run) == internal | {"Float", "Byte", "BFloat16", "Char", "Half", "Short"}
    assert not conditions(run) & {"quantized", "complex"}
    if form != "version 5":  # It does not count the arguments, so some of them are lost.
        assert not conditions(run) & {"sparse", "device"}
        assert "warning" not in run.stderr


def test_a_factory_with_no_dtype_makes_float32(project):
    assert "Float" in kept_dtypes(select(project, save(project, Factory()), "--dtypes", "float16"))


@pytest.mark.parametrize("form", FORMS)
def test_a_computed_dtype_is_reported_under_dtypes_and_otherwise_may_be_any(project, form):
    model = save(project, Computed(), form)
    stated = select(project, model, "--dtypes", "float32")
    assert "warning: a dtype is only known at run time" in stated.stderr
    assert "aten::softmax.int" in stated.stderr
    assert "quantized" not in conditions(stated)
    assert "quantized" in conditions(select(project, model))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("module", "condition"),
    [(Imaginary, "complex"), (Quantized, "quantized"), (Sparse, "sparse"), (Meta, "device")],
)
def test_a_constant_turns_its_condition_on(project, form, module, condition):
    model = save(project, module(), form)
    run = select(project, model, "--assume", "no-complex", "--allow-incomplete")
    assert condition in conditions(run)


@pytest.mark.parametrize(
    ("module", "word"), [(Sparse, "sparse"), (ToSparse, "sparse"), (Meta, "meta")]
)
def test_a_model_that_needs_a_kernel_that_no_phone_has_will_not_run(project, module, word):
    model = save(project, module())
    run = project.run("select", model, "-o", "chosen.yaml")
    assert (run.code, "cannot run on a phone" in run.stderr) == (1, True)
    project.run("select", model, "-o", "chosen.yaml", "--allow-incomplete")
    run = project.run("verify", model, "--selection", "chosen.yaml")
    assert run.code == 1
    assert word in run.stdout
    assert "will run" not in run.stdout


def test_such_a_need_on_one_branch_can_be_selected_but_does_not_pass(project):
    model = save(project, SometimesSparse())
    project.run("select", model, "-o", "chosen.yaml")
    run = project.run("verify", model, "--selection", "chosen.yaml")
    assert run.code == 1
    assert "on a branch, it calls aten::to_sparse" in run.stdout
    assert "will run" not in run.stdout


def test_the_kinds_of_arguments_agree_with_torchs_own_parser():
    letters = {"ScalarType": "d", "Layout": "l", "Device": "v"}
    for schema in torch._C._jit_get_all_schemas():
        found = arguments.of_schema(str(schema)).replace("f", "d")
        types = [
            str(each.real_type).removeprefix("Optional[").rstrip("]") for each in schema.arguments
        ]
        for position, (argument, name) in enumerate(zip(schema.arguments, types, strict=True)):
            if name in letters and not argument.is_out:
                assert found[position : position + 1] == letters[name], str(schema)
