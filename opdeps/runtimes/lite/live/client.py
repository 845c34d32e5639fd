"""Starts `child`, so that a model or library that crashes torch spares us."""

import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from opdeps.support.errors import OpdepsError

_LACKING = re.compile(r"Unknown builtin op: (\w+::\w+)|Unknown type name '([\w.]+)'")


class Profile(NamedTuple):
    """`callers` maps each operator that ran to one that called it, or to an empty string."""

    torch_version: str
    callers: dict[str, str]


class Lacking(OpdepsError):
    """torch cannot load a model, because it does not have the operator or class `name`."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name


def is_available() -> bool:
    return importlib.util.find_spec("torch") is not None


def operator_names(model: Path, libraries: list[Path], schemas: Sequence[str] = ()) -> list[str]:
    """The root operators of a TorchScript model. `schemas` are defined first, with no kernels."""
    names: list[str] = _ask("names", model, libraries, schemas=list(schemas))
    return names


def profile(model: Path, loader: str, libraries: list[Path], inputs: list[str]) -> Profile:
    """Load and run a model. `loader` is lite, script or export. `inputs` are as in --input."""
    if not is_available():
        raise OpdepsError("running a model needs torch; run `pip install torch`, or drop --run")
    return Profile(*_ask("profile", model, libraries, loader=loader, inputs=inputs))


def _ask(task: str, model: Path, libraries: list[Path], **details: object) -> Any:
    request = {"task": task, "model": str(model), "libraries": list(map(str, libraries)), **details}
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.json")  # Models may print.
        done = subprocess.run(
            # -P keeps a torch.py or a `torch` folder in the current one from being imported.
            [sys.executable, "-P", str(Path(__file__).with_name("child.py")), str(answer)],
            input=json.dumps(request),
            env={"KINETO_LOG_LEVEL": "6", **os.environ},
            capture_output=True,
            text=True,
            errors="replace",
        )
        if not answer.is_file():
            last = (done.stderr.strip().splitlines() or ["no message"])[-1]
            raise OpdepsError(f"torch died on {model} with status {done.returncode}: {last}")
        reply = json.loads(answer.read_text())
    if "error" in reply:
        message, lacking = f"{model}: {reply['error']}", _LACKING.search(reply["error"])
        raise Lacking(message, lacking[1] or lacking[2]) if lacking else OpdepsError(message)
    return reply["result"]
