"""Writes the programs beside it with ExecuTorch 1.4.1: one model, delegated in several ways."""

from pathlib import Path

import torch
from executorch.backends.vulkan.partitioner.vulkan_partitioner import VulkanPartitioner
from executorch.backends.xnnpack.partition.config import ALL_PARTITIONER_CONFIGS
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.exir.dialects._ops import ops


def xnnpack_without(operator: str) -> XnnpackPartitioner:
    return XnnpackPartitioner([c for c in ALL_PARTITIONER_CONFIGS if c.target_name != operator])


def main() -> None:
    torch.manual_seed(0)
    layers = torch.nn.Linear(4, 4), torch.nn.Sigmoid(), torch.nn.Linear(4, 4), torch.nn.Tanh()
    model = torch.nn.Sequential(*layers).eval()
    partitioners = {
        "xnnpack": XnnpackPartitioner(),
        "xnnpack_but_sigmoid": xnnpack_without("sigmoid.default"),
        "xnnpack_but_tanh": xnnpack_without("tanh.default"),
        "vulkan": VulkanPartitioner(),
        "vulkan_but_tanh": VulkanPartitioner(operator_blocklist=[ops.edge.aten.tanh.default]),
    }
    for name, partitioner in partitioners.items():
        exported = torch.export.export(model, (torch.ones(1, 4),))
        program = to_edge_transform_and_lower(exported, partitioner=[partitioner]).to_executorch()
        Path(__file__).with_name(f"{name}.pte").write_bytes(program.buffer)


if __name__ == "__main__":
    main()
