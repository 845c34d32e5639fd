"""Saves a small keyword spotter, with random weights, that uses two of the library's operators.

Usage: python export_model.py LIBRARY MODEL.ptl

keyword_spotter.ptl, beside this file, is the same model without its debugging records.
"""

import sys

import torch


class KeywordSpotter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv1d(40, 16, kernel_size=3)
        self.classify = torch.nn.Linear(16, 4)

    def forward(self, samples):
        bands = torch.ops.audio.log_mel(torch.ops.audio.preemphasis(samples), 400, 40, 16000.0)
        return self.classify(self.conv(bands.transpose(1, 2)).relu().mean(2))


if __name__ == "__main__":
    library, output = sys.argv[1:]
    torch.ops.load_library(library)
    torch.manual_seed(0)
    torch.jit.trace(KeywordSpotter().eval(), torch.rand(1, 16000))._save_for_lite_interpreter(
        output
    )
