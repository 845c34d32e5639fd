"""A selection as ExecuTorch's build reads it."""

from opdeps.select.formats import Format
from opdeps.select.selection import Selection


def _operator_list(selection: Selection, _comments: list[str]) -> list[str]:
    return [",".join(selection.operators)]


LIST = "executorch"
FORMATS = {
    LIST: Format(
        "selected_ops.txt",
        _operator_list,
        (
            "Configure ExecuTorch with:",
            '    -DEXECUTORCH_SELECT_OPS_LIST="$(cat {path})"',
            "Configure again whenever a model changes: the build does not notice.",
        ),
        accepts_dtypes=False,
    ),
}
