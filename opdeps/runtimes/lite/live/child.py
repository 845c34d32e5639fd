"""The only module that imports torch. It takes a request on stdin and writes JSON to a file."""

import importlib
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

torch: Any = importlib.import_module("torch")

_OPERATOR_SCOPE = 0
_TENSOR = re.compile(r"\[([\d, ]*)\](?::(\w+))?|(\d+(?:x\d+)+)(?::(\w+))?")
_LIBRARIES: list[Any] = []  # A definition lasts only as long as its library.


class _Refused(Exception):
    pass


@contextmanager
def _step(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except _Refused:
        raise
    except Exception as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [repr(error)]
        # After a TorchScript traceback, the cause comes last.
        cause = lines[-1] if "TorchScript interpreter" in lines[0] else lines[0]
        raise _Refused(f"torch cannot {what}: {cause}\n{remedy}") from error


def _load(path: str, loader: str) -> Any:
    remedy = (
        "name the library of any custom operator with --library; a model from optimize_for_mobile "
        "needs a torch that was built with XNNPACK"
    )
    with _step("load it", remedy):
        if loader == "export":
            with open(path, "rb") as file:  # Given a name, torch insists on its extension.
                return torch.export.load(file)
        if loader == "lite":
            return importlib.import_module("torch.jit.mobile")._load_for_lite_interpreter(path)
        return torch.jit.load(path, map_location="cpu")


def _argument(text: str) -> Any:
    with _step(f"make the input {text}", "write it like 1x3x224x224, [5]:int64, 0.5 or true"):
        match = _TENSOR.fullmatch(text)
        if not match:
            return json.loads(text)
        shape = [int(size) for size in re.findall(r"\d+", match[1] or match[3] or "")]
        dtype = getattr(torch, match[2] or match[4] or "float32")
        # Zero is the one integer that is valid as any index.
        is_real = dtype.is_floating_point or dtype.is_complex
        return torch.rand(shape, dtype=dtype) if is_real else torch.zeros(shape, dtype=dtype)


def _samples(model: Any, loader: str, given: list[str]) -> list[tuple[Any, Any]]:
    if given:
        return [([_argument(text) for text in given], {})]
    if loader == "export":
        return [model.example_inputs or ((), {})]
    bundled = "get_all_bundled_inputs"
    if loader == "lite" and model.find_method(bundled):
        return [(inputs, {}) for inputs in model.run_method(bundled)]
    if loader == "script" and hasattr(model, bundled):
        return [(inputs, {}) for inputs in getattr(model, bundled)()]
    return [((), {})]


@contextmanager
def _recording(callers: dict[str, str]) -> Iterator[None]:
    config = torch._C._profiler._ExperimentalConfig(capture_overload_names=True)
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU], experimental_config=config
    ) as profiler:
        yield
    known = set(torch._C._dispatch_get_all_op_names())
    running: list[tuple[str, int]] = []
    events = profiler.profiler.kineto_results.events()
    for event in sorted(events, key=lambda event: (event.start_ns(), -event.end_ns())):
        name = ".".join(filter(None, (event.name(), event.overload_name())))
        # The lite interpreter records its own steps too, under the same names with no overload.
        if name in known and event.scope() == _OPERATOR_SCOPE:
            running = [(caller, end) for caller, end in running if end > event.start_ns()]
            callers.setdefault(name, running[-1][0] if running else "")
            running.append((name, event.end_ns()))


def _profile(request: dict[str, Any]) -> Any:
    # As near to a phone as a desktop build gets. One thread keeps all calls on the profiled one.
    torch.set_num_threads(1)
    torch.backends.mkldnn.enabled = False
    torch.manual_seed(0)
    loader, callers = request["loader"], dict[str, str]()
    if loader == "lite":  # The other loaders do not run on a phone.
        with _recording(callers):
            model = _load(request["model"], loader)
    else:
        model = _load(request["model"], loader)
    samples = _samples(model, loader, request["inputs"])
    forward = model.module() if loader == "export" else model
    remedy = "give each argument of forward with --input, as in --input 1x3x224x224"
    unfused = torch.jit.optimized_execution(False)
    with _recording(callers), _step("run it", remedy), torch.no_grad(), unfused:
        for arguments, keywords in samples:
            forward(*arguments, **keywords)
    return str(torch.__version__).partition("+")[0], callers


def _define(schema: str) -> None:
    """A schema is all that the compiler needs of an operator. torch may have it already."""
    remedy = "correct it in the sources, or name a build of them with --library"
    with _step(f"define {schema}", remedy):
        parsed = torch._C.parse_schema(schema)
        known = torch._C._jit_get_schemas_for_operator(parsed.name)
        if all(each.overload_name != parsed.overload_name for each in known):
            namespace, _, unqualified = schema.partition("::")
            _LIBRARIES.append(library := torch.library.Library(namespace, "FRAGMENT"))
            # The compiler then drops no call as unused. torch refuses that with alias annotations.
            has_aliases = any(each.alias_info for each in (*parsed.arguments, *parsed.returns))
            library.define(unqualified, "FROM_SCHEMA" if has_aliases else "CONSERVATIVE")


def _answer(request: dict[str, Any]) -> Any:
    for library in request["libraries"]:
        with _step(f"load {library}", "build it for this machine, against the installed torch"):
            torch.ops.load_library(library)
    if request["task"] == "profile":
        with _step("profile it", "install a newer torch, whose profiler records overloads"):
            return _profile(request)
    for schema in request["schemas"]:
        _define(schema)
    model = _load(request["model"], "script")
    with _step("list its operators", "change the model so that it can be saved for mobile"):
        return torch.jit.export_opnames(model)


if __name__ == "__main__":
    try:
        reply = {"result": _answer(json.load(sys.stdin))}
    except _Refused as refusal:
        reply = {"error": str(refusal)}
    Path(sys.argv[1]).write_text(json.dumps(reply))
