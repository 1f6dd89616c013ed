"""Installing as a stranger would, in clean environments outside the checkout."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from support import generated
from support.needs import ROOT
from support.workspace import Workspace

pytestmark = [pytest.mark.packaging, pytest.mark.timeout(3600)]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True
    )
    return next(folder.glob("*.whl"))


@pytest.fixture
def install(tmp_path):
    """Installs into a new environment, and gives a workspace that uses its `bench`."""
    environment = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)

    def installed(*requirements):
        subprocess.run([environment / "bin/pip", "install", "-q", *requirements], check=True)
        return Workspace(tmp_path / "workspace", None, str(environment / "bin/bench"))

    installed.python = environment / "bin/python"
    yield installed
    shutil.rmtree(environment)  # with torch it takes gigabytes


@pytest.fixture(params=["wheel", "git"])
def source(request, wheel):
    return wheel.as_uri() if request.param == "wheel" else f"git+file://localhost{ROOT}"


def test_without_torch_it_runs_the_floors_and_publishes_beside_the_paper(install, source):
    workspace = install(f"surgboard @ {source}", ROOT / "plugins/example")
    workspace.bench("init", "--github")
    workspace.bench("new", "mine")
    workspace.write(
        "bench.toml",
        (workspace.root / "bench.toml").read_text() + '[datasets.grasp]\npath = "grasp"',
    )
    generated.grasp(workspace.root / "grasp")
    assert "needs torch" in workspace.bench("run", "--all").stdout
    assert {"my-prior", "mine", "class-prior"} <= {method for method, _, _ in workspace.results()}
    workspace.bench("publish")
    assert "TAPIS" in (workspace.root / "site/index.html").read_text()
    installed = next(
        install.python.parents[1].glob("lib/*/site-packages/surgboard_example/__init__.py")
    )
    installed.write_text(installed.read_text() + "# edited")
    assert "surgboard_example/__init__.py changed" in workspace.bench("status").stdout


def test_with_the_baselines_it_trains_and_the_plugins_install(install, source):
    workspace = install(
        f"surgboard[baselines] @ {source}", ROOT / "plugins/temporal", ROOT / "plugins/detectron2"
    )
    workspace.bench("init")
    small = "temporal-online[backbone=test_resnet,weights=none,side=32]"
    workspace.bench("run", "tapir-tiny", small, "--fold", "fold1", "--task", "phase")
    workspace.bench("publish")
    assert len(workspace.results()) == 2 and "detectron2-frcnn" in workspace.bench("list").stdout


def test_the_lowest_declared_versions_pass_the_tests(install):
    assert f">={sys.version_info.major}.{sys.version_info.minor}" == PROJECT["requires-python"]
    declared = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["baselines"]
    lowest = [re.sub(r">=([^,]+).*", r"==\1", requirement) for requirement in declared]
    install(f"{ROOT}[baselines,dev]", *lowest)
    subprocess.run(
        [install.python, "-m", "pytest", "-q", "-n", "2", "--dist", "worksteal"],
        cwd=ROOT,
        check=True,
    )
