"""Every method at full size, through a few real steps, prediction and scoring."""

import csv
import pkgutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from support import authors, generated, publishers
from support.needs import shared
from support.workspace import Workspace

pytestmark = [pytest.mark.full, pytest.mark.timeout(3600)]

SIZES = {
    ("tapir", "video"): (36.31e6, 70.60e9),
    ("tapir-vst", "video"): (87.66e6, 65.61e9),
    ("slowfast", "video"): (33.67e6, 13.90e9),
    ("slowfast", "detector"): (41.38e6, 206e9),
    ("tapir", "detector"): (40.71e6, 195e9),
}
PUBLISHERS = {
    "tapir": publishers.mvit,
    "tapir-vst": publishers.swin,
    "slowfast": publishers.slowfast,
    "deformable-detr": publishers.deformable_detr,
    "faster-rcnn": publishers.faster_rcnn,
}
ON_TAPIR = ["tapir-frcnn", "tapir-no-box-features", "tapir-joint"]


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    del workspace.environment["OMP_NUM_THREADS"]
    return workspace


def few_steps(workspace, methods):
    """Settings that start from weights in each publisher's format, and take three steps."""
    tables = []
    for method in methods:
        weights = PUBLISHERS[method](workspace.root)[1] if method in PUBLISHERS else "none"
        video = (
            "threshold = 0.0\nbatch = 2"
            if "det" not in method and method != "faster-rcnn"
            else "detections = 4\nbatch = 1"
        )
        tables.append(
            f'[methods.{method}]\nweights = "{weights}"\nmax_steps = 3\nwarmup_epochs = 0\n{video}\n'
        )
    return "".join(tables)


def assert_all_was_trained(workspace):
    """Builds each run's model as its job did, and compares it with what the job saved."""

    from surgboard import Bench
    from surgboard_baselines import declarations, weights
    from surgboard_baselines.detectors import deformable_detr, faster_rcnn
    from surgboard_baselines.video.heads import Recogniser

    bench = Bench(workspace.root)
    for run in workspace.manifests():
        folder, params, name = (
            workspace.root / "results/runs" / run["id"],
            run["recipe"]["params"],
            run["method"],
        )
        tasks = [bench.dataset(run["dataset"]).task(cell["task"]) for cell in run["cells"]]
        torch.manual_seed(0)
        if "short_side" in params:
            build = (
                faster_rcnn.faster_rcnn
                if name == "faster-rcnn"
                else deformable_detr.deformable_detr
            )
            model = pretrained = build(params, len(tasks[0].classes))
        else:
            backbone = pkgutil.resolve_name(
                declarations.BACKBONES.get(name, declarations.BACKBONES["tapir"])
            )
            model = Recogniser(
                backbone(params), tasks, params, int((folder / "work/box_width.txt").read_text())
            )
            pretrained = model.backbone
        if run["needs"]:
            model.load_state_dict(
                load_file(folder.parent / run["needs"][0] / "work" / weights.MODEL_FILE),
                strict=False,
            )
        else:
            pretrained.load_pretrained(str(workspace.root / params["weights"]))
        saved = load_file(folder / "work" / weights.MODEL_FILE)
        unchanged = {
            key for key, weight in model.named_parameters() if torch.equal(weight, saved[key])
        }
        assert unchanged == {
            key for key, weight in model.named_parameters() if not weight.requires_grad
        }, run["id"]
        assert all("backbone" in key and ("layer1" in key or "conv1" in key) for key in unchanged)
        assert run["outcome"]["cost"]


def test_cost_gives_the_known_sizes(workspace):
    rows = {
        (row["method"], row["stage"]): row
        for row in workspace.rows("cost", "tapir", "tapir-vst", "slowfast")
    }
    for key, sizes in SIZES.items():
        assert (rows[key]["parameters"], rows[key]["macs"]) == pytest.approx(sizes, rel=0.01), key


def test_phases_on_real_frames(workspace):
    methods = ["tapir", "tapir-vst", "slowfast"]
    dataset = (
        f'[datasets.cholec]\npath = "{shared("data/cholec80-frames")}"\nfps = 25\nrate = 0.005\n'
    )
    workspace.configure(dataset + few_steps(workspace, methods))
    workspace.bench("run", *methods, "--fold", "fold1")
    assert len(workspace.results()) == 3
    assert_all_was_trained(workspace)


def test_boxes_on_full_size_frames(workspace):
    dataset = "[datasets.synthetic]\nsurgeries = 2\nseconds = 8\nsize = [1280, 800]\n"
    workspace.configure(dataset + few_steps(workspace, [*PUBLISHERS, *ON_TAPIR]))
    workspace.bench(
        "run", *PUBLISHERS, *ON_TAPIR, "--fold", "fold1", "--task", "instrument", "--task", "action"
    )
    assert {method for method, task, _ in workspace.results() if task == "instrument"} == {
        *PUBLISHERS,
        *ON_TAPIR,
    }
    assert_all_was_trained(workspace)


def test_the_released_checkpoints_are_scored_without_a_rank(workspace):
    generated.psi_ava(workspace.root / "psi", seconds=8, cases=1)
    rows = list(
        csv.reader(
            next(workspace.root.glob("psi/**/fold1/*/val_preds.csv")).read_text().splitlines()
        )
    )
    features = [
        {
            "file_name": f"{row[0]}/{int(row[1]):05d}.jpg",
            "bboxes": [
                {
                    " ".join(f"{float(cell):.2f}" for cell in row[3:7]): torch.randn(
                        256, requires_grad=True
                    )
                }
            ],
        }
        for row in rows
    ]
    (workspace.root / "features/fold1/val").mkdir(parents=True)
    torch.save({"features": features}, workspace.root / "features/fold1/val/bbox_features.pth")
    for task in authors.TASKS:
        authors.write_checkpoint(workspace.root / "models", task)
    workspace.configure(
        '[datasets.psi-ava]\npath = "psi"\npartial = true\n[methods.tapir-released]\n'
    )
    assert "TAPIR_trained_models" in workspace.refusal("run", "tapir-released")
    workspace.configure(workspace.settings + 'checkpoints = "models"\nbox_features = "features"')
    workspace.bench("run", "tapir-released", "--fold", "fold1")
    assert len(workspace.results()) == 4 and all(
        manifest["facts"]["saw_test_data"] for manifest in workspace.manifests()
    )
    stored = np.load(next(workspace.root.glob("results/runs/*/predictions/fold1-action.npz")))
    assert len(stored["0.frame"]) == sum(float(row[13]) >= 0.75 for row in rows) > 0
