"""Tiny models learn the synthetic data, and the linear probe learns real frames."""

import csv
import shutil
import statistics

import pytest

from support import generated
from support.needs import ROOT, backbone_download, shared
from support.workspace import Workspace, wait_until

DEMO = ["tapir-tiny", "tapir-vst-tiny", "slowfast-tiny"]
ABLATIONS = ["tapir-frcnn-tiny", "tapir-no-box-features-tiny", "tapir-joint-tiny"]


def assert_all_beat_the_prior(workspace, methods):
    scores = workspace.results()
    assert {method for method, _, _ in scores} >= set(methods)
    for method, task, _ in (key for key in scores if key[0] != "class-prior"):
        means = [
            statistics.fmean(v for key, v in scores.items() if key[:2] == (scored, task))
            for scored in (method, "class-prior")
        ]
        assert means[0] >= means[1] + 0.1, (method, task)


@pytest.mark.full
def test_the_demos_methods_learn_and_can_be_applied_to_a_new_video(workspace):
    workspace.configure("[datasets.synthetic]")
    workspace.bench("run", "class-prior", *DEMO, "--fold", "fold1")
    assert_all_beat_the_prior(workspace, DEMO)
    assert len(workspace.runs("deformable-detr*")) == 1
    # No single frame shows these two, and a head that guessed would get about a half.
    for method in ("tapir-tiny", "slowfast-tiny"):  # the tiny Swin does not learn them
        rows = workspace.rows("results", method, "--per-class")
        assert (
            statistics.fmean(
                row["value"] for row in rows if row.get("class") in ("Still", "Travel")
            )
            > 0.7
        )

    moments, frames = generated.drawn("new", 60)
    generated.write_video(
        workspace.root / "new.mp4", [frame for frame in frames for _ in range(5)], 5
    )
    workspace.bench("predict", "slowfast-tiny", "new.mp4")
    read = {
        path.stem: list(csv.DictReader(path.read_text().splitlines()))
        for path in workspace.root.glob("new-predictions/*")
    }
    spans = [row for row in read["timeline"] if row["task"] == "phase"]
    said = [
        next(span["class"] for span in reversed(spans) if float(span["start"]) <= at)
        for at in range(60)
    ]
    assert (
        sum(
            generated.scene.PHASES[moment.phase] == name
            for moment, name in zip(moments, said, strict=True)
        )
        > 42
    )
    assert len(read["instrument"]) == len(read["action"]) > 60

    workspace.bench("publish")
    page = (workspace.root / "site/datasets/synthetic/run/tapir-tiny.html").read_text()
    assert "Training loss" in page and "detector" in page


@pytest.mark.full
def test_the_ablations_learn(workspace):
    workspace.configure("[datasets.synthetic]")
    workspace.bench("run", "class-prior", *ABLATIONS, "--jobs", "2")
    assert_all_beat_the_prior(workspace, ABLATIONS)
    assert len(workspace.runs("tapir-tiny*")) == 4  # step and action, in two folds


@pytest.mark.full
def test_the_linear_probe_and_the_temporal_plugin_on_real_frames(workspace):
    backbone_download()
    workspace.configure(f'[datasets.cholec]\npath = "{shared("data/cholec80-frames")}"\nfps = 25')
    workspace.list_plugin(ROOT / "plugins/temporal/surgboard_temporal")
    workspace.bench("run", "class-prior", "linear-probe", "smoothed-probe", "temporal-online")
    scores = workspace.results()
    for fold in ("fold1", "fold2"):
        assert (
            0.38 < scores["linear-probe", "phase", fold] < scores["smoothed-probe", "phase", fold]
        )
        assert scores["temporal-online", "phase", fold] > scores["class-prior", "phase", fold] + 0.1
    assert len(list(workspace.root.glob("results/cache/features/*.npy"))) == 2
    workspace.bench("publish")
    assert "linear-probe" in (workspace.root / "site/index.html").read_text()


def test_a_killed_job_ends_with_the_predictions_of_an_undisturbed_one(tmp_path):
    settings = (
        "[datasets.synthetic]\nsurgeries = 2\nseconds = "
        "40\n[methods.tapir-tiny]\nepochs = 40\nmicro_batch = 6\ndrop_path = 0.2"
    )
    calm, killed = (Workspace(tmp_path / name, settings) for name in ("calm", "killed"))
    command = ("run", "tapir-tiny", "--task", "phase", "--fold", "fold1")
    process = killed.start(*command)
    wait_until(lambda: list(killed.root.glob("results/pending/*/work/[!.]*.checkpoint")))
    process.kill()
    process.communicate()
    for workspace in (calm, killed):
        workspace.bench(*command)
        workspace.bench("export", "tapir-tiny")
    assert "Going on from step" in killed.bench("logs").stdout
    assert (calm.root / "export/fold1/phase.csv").read_text() == (
        killed.root / "export/fold1/phase.csv"
    ).read_text()


def test_all_fills_every_cell_of_table_3(workspace):
    generated.misaw(workspace.root / "MISAW", cases=(1, 1), seconds=8)
    generated.endovis2017(workspace.root / "endovis", frames=1)
    for sequence in (3, 5, 6, 7, 8, 4):  # two folds of the four keep this quick
        shutil.rmtree(next(workspace.root.glob(f"endovis/*/instrument_dataset_{sequence}")))
    tiny = ("tapir", "slowfast", "faster-rcnn", "deformable-detr")
    workspace.configure(
        '[datasets.misaw]\npath = "MISAW"\npartial = true\n[datasets.endovis2017]\npath = "endovis"\npartial = true\n'
        '[methods.linear-probe]\nbackbone = "test_resnet"\nweights = "none"\nside = 32\n'
        + "".join(f"[methods.{name}-tiny]\nmax_steps = 2\n" for name in tiny)
    )
    said = workspace.bench("run", "--all", "--debug").stdout  # one process imports torch once
    assert "needs a fit of the step task, which endovis2017 lacks" in said
    cells = {
        (row["method"].removesuffix("-tiny"), row["dataset"], row["task"])
        for row in workspace.rows("results")
    }
    assert cells >= {(method, "misaw", task) for method in tiny[:2] for task in ("phase", "step")}
    assert cells >= {(method, "endovis2017", "instrument") for method in tiny[2:]}


def test_a_detector_is_pretrained_on_other_datasets_but_never_on_its_test_surgeries(workspace):
    generated.psi_ava(workspace.root / "psi", cases=1)
    generated.grasp(workspace.root / "grasp")
    datasets = (
        workspace.settings
        + '[datasets.psi-ava]\npath = "psi"\npartial = true\n[datasets.grasp]\npath = "grasp"\n'
    )
    command = ("run", "faster-rcnn-tiny", "--dataset", "psi-ava", "--fold", "fold1")
    workspace.configure(
        datasets + '[methods.faster-rcnn-tiny]\nmax_steps = 2\npretrain_on = ["grasp"]'
    )
    assert "fold1 tests CASE002, which grasp contains too" in workspace.refusal(*command)
    workspace.configure(workspace.settings.replace('["grasp"]', '["synthetic"]'))
    workspace.bench(*command)
    assert workspace.manifests()[0]["facts"]["pretraining"] == "synthetic"
    assert (workspace.runs()[0] / "work/pretrained.safetensors").exists()
    workspace.configure(workspace.settings.replace("seconds = 24", "seconds = 25"))
    assert "pre-training data (synthetic) changed" in workspace.bench("status").stdout
