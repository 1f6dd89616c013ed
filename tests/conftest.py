import subprocess
import sys

import pytest
from hypothesis import settings

from support.needs import shared
from support.workspace import Workspace

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.register_profile("fuzz", deadline=None, max_examples=3000, database=None)
settings.load_profile("quick")


@pytest.fixture
def workspace(tmp_path):
    """With a small synthetic dataset."""
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def psi_ava(workspace):
    """With the real PSI-AVA labels."""
    workspace.configure(f'[datasets.psi-ava]\npath = "{shared("data/psi-ava")}"')
    return workspace


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Writes full-size simulated PSI-AVA predictions for a seed, once."""
    root = tmp_path_factory.mktemp("simulated")

    def folder(seed=1):
        tool, out = shared("tools/simulate_predictions.py"), root / str(seed)
        if not out.exists():
            command = [sys.executable, tool, shared("data/psi-ava"), out, "--seed", str(seed)]
            subprocess.run(command, check=True)
        return out

    return folder
