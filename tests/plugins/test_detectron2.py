"""Real detectron2, in the environment that `make test-detectron2` builds."""

import subprocess

import pytest

from support.needs import ROOT, require

pytestmark = [pytest.mark.detectron2, pytest.mark.timeout(1800)]
ENVIRONMENT = ROOT / ".envs/detectron2"

ZOO_FILE = """
import os, pickle, sys, torch
from detectron2 import model_zoo
from detectron2.modeling import build_model
config = model_zoo.get_config("COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml")
config.MODEL.DEVICE = "cpu"
model = build_model(config)
state = {key: of.numpy() * (0.1 if key.endswith("conv3.norm.weight") else 1) for key, of in model.state_dict().items()}
state["backbone.bottom_up.stem.conv1.norm.weight"] /= 57
class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)
for name, content in {"zoo.pkl": state, "bad.pkl": Payload()}.items():
    pickle.dump({"model": content, "__author__": "Detectron2 Model Zoo"}, open(name, "wb"), protocol=2)
"""


@pytest.fixture
def with_detectron2(workspace):
    require(ENVIRONMENT.exists(), "make test-detectron2 builds the environment")
    workspace.list_plugin(ROOT / "plugins/detectron2/surgboard_detectron2")
    return workspace


def test_it_learns_alone_and_under_slowfast(with_detectron2):
    workspace = with_detectron2
    assert "needs detectron2" in workspace.refusal("run", "detectron2-frcnn-tiny")
    workspace.configure(
        f"""
        [datasets.synthetic]
        [methods.detectron2-frcnn-tiny]
        python = "{ENVIRONMENT}"
        [methods.slowfast-tiny]
        detector = "detectron2-frcnn-tiny"
        """
    )
    workspace.bench("run", "class-prior", "slowfast-tiny", "--jobs", "2")
    scores = workspace.results()
    for method, task, fold in (key for key in scores if key[0] != "class-prior"):
        assert scores[method, task, fold] > scores["class-prior", task, fold] + 0.1
    assert (
        len(scores) == 18
        and "detectron2" in workspace.manifests("detectron2*")[0]["outcome"]["versions"]
    )


def test_at_full_size_it_starts_from_a_zoo_file_that_runs_no_code(with_detectron2):
    workspace = with_detectron2
    subprocess.run([ENVIRONMENT / "bin/python", "-c", ZOO_FILE], cwd=workspace.root, check=True)
    workspace.configure(
        f"""
        [datasets.synthetic]
        surgeries = 2
        seconds = 8
        size = [640, 400]
        [methods.detectron2-frcnn]
        python = "{ENVIRONMENT}"
        short_side = 400
        max_steps = 2
        batch = 1
        """
    )
    workspace.bench("run", "detectron2-frcnn[weights=zoo.pkl]", "--fold", "fold1")
    assert workspace.manifests()[0]["outcome"]["cost"][0]["parameters"] == pytest.approx(
        41.3e6, rel=0.01
    )
    assert (
        "it would call"
        in workspace.bench(
            "run", "detectron2-frcnn[weights=bad.pkl]", "--fold", "fold1", status=1
        ).stdout
    )
    assert not (workspace.root / "ran").exists()
