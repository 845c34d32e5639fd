"""The backend for XNNPACK, which runs on the CPU."""

from opdeps.runtimes.executorch.backends.backend import ANDROID, APPLE, DESKTOP, Backend
from opdeps.runtimes.executorch.programs.payloads import Payload
from opdeps.runtimes.executorch.programs.program import Delegate

_HEADER, _FORMATS = b"XH00", (b"XN00", b"XN01")
_CONSTANTS, _KEY = 8, 2  # Field numbers of its schema.fbs.


class Xnnpack(Backend):
    def read(self, payload: Payload) -> Delegate:
        if not (graph := payload.flatbuffer(_HEADER, *_FORMATS)):
            return Delegate(parts=None)
        keys = {each.text(_KEY) for each in graph.root().tables(_CONSTANTS)}
        return Delegate(weight_keys=keys - {""})


XNNPACK = Xnnpack(
    "XnnpackBackend",
    "EXECUTORCH_BUILD_XNNPACK",
    (ANDROID, APPLE, DESKTOP),
    messages=(b"XNNCompiler::compileModel failed",),
)
