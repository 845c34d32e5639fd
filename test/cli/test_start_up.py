"""Ctrl-C before a command has started its work."""

import os
import signal
import subprocess
import sys
import tomllib

import pytest
from harness import REPOSITORY

_SCRIPTS = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["scripts"]
# What pip writes into the script.
SCRIPT = "from {} import {} as main; main()".format(*_SCRIPTS["opdeps"].split(":"))
# Python imports this module first. It presses Ctrl-C when another module is about to be loaded.
PRESS = """
import os, signal, sys

def press(event, arguments):
    if event == "import" and arguments[0] == os.environ["MODULE"]:
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as error:
            raise ImportError("as from an extension module") from error

sys.addaudithook(press)
"""


def pressed(project, start, module, disposition=signal.SIG_DFL):
    site = project.write("site/sitecustomize.py", PRESS).parent
    done = subprocess.run(
        [sys.executable, *start, "runtimes"],
        env={**os.environ, "PYTHONPATH": str(site), "MODULE": module},
        preexec_fn=lambda: signal.signal(signal.SIGINT, disposition),
        capture_output=True,
        text=True,
    )
    return done.returncode, done.stderr


@pytest.mark.parametrize("start", [("-m", "opdeps"), ("-c", SCRIPT)], ids=["module", "script"])
@pytest.mark.parametrize("module", ["click", "opdeps.cli.console", "msgspec"])
def test_ctrl_c_during_an_import_shows_no_traceback(project, start, module):
    assert pressed(project, start, module) == (130, "opdeps: interrupted\n")


def test_a_background_job_still_ignores_ctrl_c(project):
    assert pressed(project, ("-m", "opdeps"), "click", signal.SIG_IGN) == (0, "")
