"""Every built-in method on CUDA: training, an interruption, prediction and cost.

`make test-gpu` runs these with no download and no ../shared. `make test-full` runs them with the
CPU in the card's place, which tests these tests.
"""

import os
import shutil

import numpy as np
import pytest
import torch

from support import authors, generated
from support.needs import ROOT
from support.workspace import Workspace, wait_until
from surgboard_baselines.plugin import surgboard_methods

METHODS = {method.name: method for method in surgboard_methods()}
TEMPORAL = ["temporal-online", "tecno"]
PAPER = [name for name in METHODS if f"{name}-tiny" in METHODS]
STAND_INS = ["class-prior", "linear-probe", "tecno", "slowfast-tiny", "deformable-detr"]
ENCODER = 'backbone = "resnet18"\nweights = "none"\nside = 64\n'
# So that every training has a checkpoint, and waits there until it is killed.
PAUSE = """
import os, time
from surgboard_baselines.training.checkpoint import Checkpoint

def save_and_pause(self, step, save=Checkpoint.save_if_due):
    if step == 2 and os.path.exists("pause"):
        self.due = 0
        save(self, step)
        os.rename("pause", "paused")
        time.sleep(600)

Checkpoint.save_if_due = save_and_pause
"""


def on_each_device(names):
    """The CPU takes only one method of each family."""
    on_cuda = [pytest.param("cuda", name, marks=pytest.mark.gpu) for name in names]
    quick = [name for name in names if name in STAND_INS]
    on_cpu = [pytest.param("cpu", name, marks=pytest.mark.full) for name in quick]
    return pytest.mark.parametrize(("device", "method"), on_cuda + on_cpu)


def settings():
    tables = ["[datasets.synthetic]\nsurgeries = 2\nseconds = 12\nsize = [384, 240]\n"]
    for name in PAPER:
        is_detector = METHODS[name].tasks == ["instrument"]
        own = "short_side = 240\ndetections = 4" if is_detector else "threshold = 0.0"
        # Compiling takes minutes at full size, so one tiny model stands for that.
        compiles = "" if is_detector else "compile = false\n"
        tables.append(
            f'[methods.{name}]\nweights = "none"\nbatch = 2\nmax_steps = 4\n{compiles}{own}\n'
        )
        tables.append(f"[methods.{name}-tiny]\nmax_steps = 6\n{'' if is_detector else own}\n")
    tables += [f"[methods.{name}]\n{ENCODER}" for name in ("linear-probe", "temporal-online")]
    tables += [f"[methods.fine-tune]\n{ENCODER}max_steps = 6\n"]
    tables += ['[methods.compiled]\nbase = "tapir-tiny"\ncompile = true\n']
    return "".join(tables)


@pytest.fixture
def workspace(tmp_path, device):
    assert device == "cpu" or torch.cuda.is_available(), (
        "make test-gpu needs a GPU that torch can use"
    )
    workspace = Workspace(tmp_path / "workspace", settings())
    workspace.forks, workspace.environment = False, dict(os.environ, OMP_NUM_THREADS="2")
    workspace.list_plugin(ROOT / "plugins/temporal/surgboard_temporal")
    return workspace


def interrupt_the_first_training(workspace, command):
    """Python runs `sitecustomize` in each process, and only a job's one may import torch."""
    workspace.write(
        "../hook/sitecustomize.py",
        f"import sys\nif 'surgboard.execution.worker' in sys.orig_argv:\n    exec({PAUSE!r})",
    )
    workspace.write("pause", "")
    usual = workspace.environment
    paths = [str(workspace.root.parent / "hook"), *filter(None, [usual.get("PYTHONPATH")])]
    workspace.environment = usual | {"PYTHONPATH": os.pathsep.join(paths)}
    process = workspace.start(*command)
    wait_until(lambda: (workspace.root / "paused").exists() or process.poll() is not None, 300)
    assert process.poll() is None, process.communicate()
    process.kill()
    process.communicate()
    workspace.environment = usual


def predicted(workspace, method, device):
    """By file and array, from the trained models, on frames that they have not seen."""
    folder = workspace.root / "new"
    if not folder.exists():
        shutil.copytree(next(workspace.root.glob("results/cache/synthetic/*")), folder)
    out = workspace.root / f"on-{device}-{len(list(workspace.root.glob('on-*')))}"
    workspace.bench("predict", method, folder, "--fps=1", f"--device={device}", f"--out={out}")
    tables = {path.stem: path for path in out.glob("*.csv") if path.stem != "timeline"}
    return {task: np.genfromtxt(path, delimiter=",", names=True) for task, path in tables.items()}


def assert_alike(found, expected):
    """Reduced precision may reorder boxes of nearly equal score, so those are compared as sets."""
    assert found.keys() == expected.keys() and found
    for task, table in found.items():
        assert table.shape == expected[task].shape, task
        for column in set(table.dtype.names) - {"video", "x1", "y1", "x2", "y2", "label", task}:
            pair = [own[column] for own in (table, expected[task])]
            if "x1" in table.dtype.names:
                pair = [np.sort(values) for values in pair]
            assert np.isfinite(pair[0]).all() and np.abs(pair[0] - pair[1]).mean() < 0.02, (
                task,
                column,
            )


TRAINED = [name for name in METHODS if name != "tapir-released" and not METHODS[name].floor]


@on_each_device([*TRAINED, *TEMPORAL, "compiled"])
def test_it_trains_goes_on_after_a_kill_and_predicts_as_on_the_cpu(workspace, device, method):
    tasks = METHODS.get(method, METHODS["fine-tune"]).tasks or ["phase"]
    chosen = [f"--task={task}" for task in ("phase", "action") if task in tasks]
    command = ("run", method, "--fold=fold1", f"--device={device}", *chosen)
    has_checkpoints = method != "linear-probe"
    if has_checkpoints:
        interrupt_the_first_training(workspace, command)
    said = workspace.bench(*command).stdout
    assert "Warning" not in said
    logs = "".join((run / "log.txt").read_text() for run in workspace.runs())
    assert ("Going on from step 2" in logs) == has_checkpoints and "Traceback" not in logs
    for run in workspace.manifests():
        assert run["outcome"]["device"] == device
        for cost in run["outcome"]["cost"]:
            assert cost["macs"] > 0 and cost["latency_ms"] > 0 and cost["peak_memory"] > 0
            assert device == "cpu" or cost["device"] == torch.cuda.get_device_name()
    assert_alike(predicted(workspace, method, device), predicted(workspace, method, "cpu"))


@on_each_device([name for name in METHODS if METHODS[name].floor])
def test_a_floor_does_not_mind_the_device(workspace, device, method):
    for seed, own in enumerate([device, "cpu"]):
        workspace.bench("run", method, "--task=phase", f"--seed={seed}", f"--device={own}")
    scores = [row["value"] for row in workspace.rows("results", "--metric=map")]
    assert len(scores) == 4 and len(set(scores)) <= 2


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"])
def test_the_released_checkpoints_score_as_on_the_cpu(workspace, device):
    generated.psi_ava(workspace.root / "psi", seconds=8, cases=1)
    authors.write_checkpoint(workspace.root / "models", "phase")
    workspace.configure(
        '[datasets.psi-ava]\npath = "psi"\npartial = true\n[methods.tapir-released]\ncheckpoints = "models"'
    )
    for seed, own in enumerate([device, "cpu"]):
        workspace.bench(
            "run",
            "tapir-released",
            "--fold=fold1",
            "--task=phase",
            f"--seed={seed}",
            f"--device={own}",
        )
    first, second = (dict(np.load(run / "predictions/fold1-phase.npz")) for run in workspace.runs())
    for name in (name for name in first if first[name].dtype.kind == "f"):
        np.testing.assert_allclose(first[name], second[name], atol=2e-3)
