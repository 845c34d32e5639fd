"""The explanation of one failure in an app's log, and what is known when it is made."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.selection import Selection
from opdeps.core.why import CallChain


class Crash(NamedTuple):
    """A log, with the `models` and the `build` if the user gave them.

    A command that we suggest has to repeat the `flags`.
    """

    log: str
    graph: OperatorGraph
    build: Selection | None
    models: list[Input]
    flags: list[str]

    def select_command(self, *more: str) -> str:
        """The command that extends the build to the models."""
        paths = [str(each.path) for each in (self.build, *self.models) if each]
        if self.build and self.build.is_from_binary:  # `select` reads no binary.
            paths[0] = "THE_APPS_OTHER_MODELS"
        return shlex.join(["opdeps", "select", *paths, *more])


class Diagnosis(NamedTuple):
    """One failure: sentences on its `cause`, the calls that lead to it, and sentences on its `fix`.

    If it `is_only_a_code`, it comes from an error's number and not from a message. Any other
    diagnosis then replaces it, and verifying the models may say more.
    """

    cause: Sequence[str]
    fix: Sequence[str] = ()
    chain: CallChain | None = None
    is_only_a_code: bool = False
