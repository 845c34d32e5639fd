"""The `details` of the selections that ExecuTorch's own tools write, and opdeps does not."""

from dataclasses import dataclass


@dataclass
class SelectedOperators:
    """The details of a selected_operators.yaml: the dtypes of each operator that limits them.

    `whole` has the tags of the other operators.
    """

    dtypes: dict[str, set[str]]
    whole: set[str]


class KernelLibrary:
    """The details of a kernel YAML, which brings a kernel for each of its operators."""
