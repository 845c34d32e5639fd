"""Exports programs into the current folder, in one process, since importing ExecuTorch is slow."""

import pathlib

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools import BundledProgram
from executorch.devtools.bundled_program import serialize
from executorch.devtools.bundled_program.config import MethodTestCase, MethodTestSuite
from executorch.exir import EdgeCompileConfig, to_edge, to_edge_transform_and_lower
from executorch.exir.passes.external_constants_pass import delegate_external_constants_pass_unlifted
from executorch.runtime import Runtime


class Calls(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Branches(torch.nn.Module):
    def forward(self, flag, x):
        branches = lambda x: x.short().neg().float(), lambda x: x.double().neg().float()
        return torch.cond(flag, *branches, [x])


class Scaled(torch.nn.Module):
    def forward(self, x, factor):
        return x > factor.item()


def export_single_calls():
    """Each is run on the wheel's runtime, which has the optimized kernels."""
    for name, function, dtype in [
        ("log_softmax_float", lambda x: x.log_softmax(1), torch.float32),
        ("log_softmax_double", lambda x: x.log_softmax(1), torch.float64),
        ("relu_long", torch.relu, torch.int64),
        ("neg_complex", torch.neg, torch.complex64),
        ("mm_bool", lambda x: x @ x, torch.bool),
        ("mm_bool_empty", lambda x: x[:0] @ x, torch.bool),
        ("topk_bool", lambda x: x.topk(2)[0], torch.bool),
    ]:
        x = torch.ones(4, 4, dtype=dtype)
        exported = torch.export.export(Calls(function), (x,))
        edge = to_edge(exported, compile_config=EdgeCompileConfig(_check_ir_validity=False))
        data = edge.to_executorch().buffer
        pathlib.Path(f"{name}.pte").write_bytes(data)
        try:
            Runtime.get().load_program(data).load_method("forward").execute([x])
        except RuntimeError:
            pathlib.Path(f"{name}.fails").touch()


def export_external_weights():
    """A delegated program whose weights are in another file."""
    x = torch.ones(1, 4)
    module = torch.export.export(torch.nn.Linear(4, 4), (x,)).module()
    delegate_external_constants_pass_unlifted(module, gen_tag_fn=lambda node: "weights")
    lowered = to_edge_transform_and_lower(
        torch.export.export(module, (x,)), partitioner=[XnnpackPartitioner()]
    )
    pathlib.Path("external.pte").write_bytes(lowered.to_executorch().buffer)


def export_bundled():
    """A bundled program with two methods, one of which has branches."""
    x = torch.ones(2)
    methods = {
        "forward": torch.export.export(Branches(), (torch.tensor(True), x)),
        "scaled": torch.export.export(Scaled(), (x.int(), torch.tensor(0.5))),
    }
    program = to_edge(methods).to_executorch()
    suite = MethodTestSuite("forward", [MethodTestCase((torch.tensor(True), x), (-x,))])
    bundled = serialize.serialize_from_bundled_program_to_flatbuffer(
        BundledProgram(program, [suite])
    )
    pathlib.Path("both.bpte").write_bytes(bundled)


if __name__ == "__main__":
    export_single_calls()
    export_external_weights()
    export_bundled()
