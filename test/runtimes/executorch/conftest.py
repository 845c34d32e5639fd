import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def exported(made_once):
    """A folder with the programs of export_programs.py."""
    command = [sys.executable, Path(__file__).with_name("export_programs.py")]
    return made_once("exported", lambda folder: subprocess.run(command, cwd=folder, check=True))
