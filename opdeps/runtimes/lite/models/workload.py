"""What a model for the lite interpreter hands to a backend.

`optimize_for_mobile` replaces operators with a backend's own, and `to_backend` a whole module with
an object of a backend's class. Only their names are counted, and not how often each is called.
"""

from collections import Counter
from collections.abc import Iterable

from opdeps.core.delegation import Delegated, Workload
from opdeps.core.graph.model import CLASS_PREFIX
from opdeps.core.opname import OpName

_BY_NAMESPACE = {"prepacked": "XNNPACK", "vulkan_prepack": "Vulkan", "metal_prepack": "Metal"}
_LOWERED, _NNAPI = f"{CLASS_PREFIX}__backends__.", f"{CLASS_PREFIX}_nnapi."
# What `optimize_for_mobile` replaces for each of those. The other operators always stay.
_REPLACEABLE = frozenset(
    f"aten::{name}"
    for name in ("_convolution", "addmm", "conv1d", "conv2d", "conv_transpose2d", "linear")
)


def of(operators: Iterable[OpName], classes: Iterable[str]) -> Workload:
    names = sorted(set(operators), key=str)
    own = Counter(_BY_NAMESPACE[n.namespace] for n in names if n.namespace in _BY_NAMESPACE)
    backends = {name: Delegated(1, number) for name, number in own.items()}
    for name in classes:
        if name.startswith(_LOWERED):
            backends[name.removeprefix(_LOWERED)] = Delegated(1)
        elif name.startswith(_NNAPI):
            backends["nnapi"] = Delegated(1)
    kernels = {str(name): 1 for name in names if name.base in _REPLACEABLE}
    return Workload(dict(sorted(backends.items())), kernels)
