"""Saves the models that the tests read, with real torch."""

import zipfile

import flatbuffers
import torch
import torch.utils.bundled_inputs
from torch.jit.mobile import _backport_for_mobile


class OperatorGraph(torch.nn.Module):
    """It has overloads of one name, a branch, and a method that forward does not call."""

    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(3, 4, 3)
        self.linear = torch.nn.Linear(4, 2)

    def forward(self, x):
        y = self.conv(x).relu().mean([2, 3]) + 1
        if bool(y.sum() > 0):
            y = y + y
        return self.linear(y)

    @torch.jit.export
    def rescale(self, x):
        return x.erf() / x


class Branching(torch.nn.Module):
    def forward(self, x):
        y = torch.cond(x.sum() > 0, lambda t: t.sin(), lambda t: t.cos() + t, (x,))
        return y.reshape(x.shape[0] * 2, -1)


def save_all(folder):
    scripted = torch.jit.script(OperatorGraph().eval())
    scripted.save(str(folder / "graph.pt"))
    scripted._save_for_lite_interpreter(str(folder / "v8.ptl"))
    scripted._save_for_lite_interpreter(str(folder / "flat.ptl"), _use_flatbuffer=True)
    for version in (7, 6, 5, 4):
        assert _backport_for_mobile(
            str(folder / "v8.ptl"), str(folder / f"v{version}.ptl"), version
        )
    frozen = torch.jit.freeze(scripted)  # Its weights are constants in the bytecode.
    frozen._save_for_lite_interpreter(str(folder / "frozen.ptl"))
    torch.utils.bundled_inputs.augment_model_with_bundled_inputs(
        scripted, [(torch.ones(1, 3, 5, 5),)]
    )
    scripted._save_for_lite_interpreter(str(folder / "bundled.ptl"))

    linear = torch.nn.Sequential(torch.nn.Linear(4, 2)).eval()
    quantized = torch.jit.script(torch.ao.quantization.quantize_dynamic(linear))
    quantized._save_for_lite_interpreter(str(folder / "quantized.ptl"))
    quantized._save_for_lite_interpreter(str(folder / "quantized.ff"), _use_flatbuffer=True)

    shapes = [{0: torch.export.Dim.AUTO}]
    exported = torch.export.export(Branching(), (torch.ones(3, 4),), dynamic_shapes=shapes)
    torch.export.save(exported, folder / "branching.pt2")
    torch.save(linear.state_dict(), folder / "weights.pth")
    (folder / "program.pte").write_bytes(
        executorch_program(
            [("aten::add", "out"), ("executorch_prim::add", "Scalar")],
            [("aten::add", "out"), ("aten::convolution", "out")],
        )
    )


def executorch_program(*plans):
    """torch cannot save one, so this follows program.fbs. Each plan also has one delegate."""
    builder = flatbuffers.Builder()

    def table(fields):
        builder.StartObject(max(fields) + 1)
        for number, offset in fields.items():
            builder.PrependUOffsetTRelativeSlot(number, offset, 0)
        return builder.EndObject()

    def vector(offsets):
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    text = builder.CreateString
    tables = [
        table(
            {
                0: text("forward"),
                6: vector([table({0: text(name), 1: text(overload)}) for name, overload in plan]),
                7: vector([table({0: text("XnnpackBackend")})]),
            }
        )
        for plan in plans
    ]
    builder.Finish(table({1: vector(tables)}), b"ET12")
    return bytes(builder.Output())


def rewrite(source, target, changes):
    """Copy a zip model, with new content for the members whose names end as the keys do."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            changed = [data for end, data in changes.items() if name.endswith(end)]
            new.writestr(name, changed[0] if changed else old.read(name))
    return target
