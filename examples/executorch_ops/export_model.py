"""Exports a program that calls the custom operator, for each dtype that is named.

Usage: python export_model.py int16 [float32 ...]    writes gain_int16.pte, and so on
"""

import sys
from pathlib import Path

import torch
from executorch.exir import to_edge

library = torch.library.Library("audio", "DEF")
library.define("gain(Tensor samples, float gain, float limit) -> Tensor")
library.define("gain.out(Tensor samples, float gain, float limit, *, Tensor(a!) out) -> Tensor(a!)")


@torch.library.register_fake("audio::gain")
def gain(samples, gain, limit):
    return torch.empty_like(samples, dtype=torch.float32)


class Normalise(torch.nn.Module):
    def forward(self, samples):
        return torch.tanh(torch.ops.audio.gain(samples, 0.25, 1.0))


for name in sys.argv[1:]:
    example = torch.ones(4, dtype=getattr(torch, name))
    program = to_edge(torch.export.export(Normalise(), (example,))).to_executorch()
    Path(f"gain_{name}.pte").write_bytes(program.buffer)
