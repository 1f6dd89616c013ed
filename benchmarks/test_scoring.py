"""Scoring simulated predictions on PSI-AVA's real labels, beside its peers."""

import functools
import json
import subprocess
import sys

import numpy as np
import pytest

import peer_scorer
from support.needs import expected, shared
from support.workspace import Workspace
from surgboard import Bench, box_map, frame_map, score
from surgboard.files.account import Account
from surgboard.tasks.formats.intake import take_in
from surgboard.tasks.formats.parsed import Hints
from surgboard.tasks.kinds.boxes.detection import pool_boxes

COCO_GAP = 0.01
"""COCO samples the curve at 101 recalls, where the protocol takes all of it."""


def known(task, fold="fold2"):
    return expected("psi-ava simulated, seed 1")[task][fold]["map"]


@pytest.mark.parametrize("side", ["ours", "scikit-learn", "torchmetrics"])
def test_frame_map(race, simulated, side):
    import torch
    from torchmetrics.functional.classification import multiclass_average_precision

    given = json.loads((simulated / "fold2/epoch_preds_steps.json").read_text())
    labels, scores = peer_scorer.frame_arrays(
        peer_scorer.read_truth(shared("data/psi-ava"), "fold2")[0], given, "steps"
    )
    work = {
        "ours": lambda: frame_map(labels, scores).map,
        "scikit-learn": lambda: peer_scorer.frame_map(labels, scores),
        "torchmetrics": lambda: float(
            multiclass_average_precision(torch.from_numpy(scores), torch.from_numpy(labels), 21)
        ),
    }
    result = race("Frame mAP on arrays, 38,404 × 21", "4×", side, work[side], rounds=15)
    assert result == pytest.approx(known("step"), abs=1e-6)


@pytest.mark.parametrize("side", ["ours", "hotcoco"])
def test_box_map(race, psi_ava, simulated, side):
    file, dataset = (
        simulated / "fold2/epoch_preds_actions.json",
        Bench(psi_ava.root).dataset("psi-ava"),
    )
    (given,) = take_in([file], dataset, Hints(), Account())
    truth, found = pool_boxes(
        list(dataset.truth(given.fold, "action").values()), list(given.surgeries.values())
    )
    pair = peer_scorer.coco_pair(
        peer_scorer.read_truth(shared("data/psi-ava"), "fold2")[1],
        json.loads(file.read_text()),
        "actions",
    )
    work = {
        "ours": lambda: box_map(truth.frame, truth.xyxy, truth.classes, found).map,
        "hotcoco": lambda: peer_scorer.box_map(*pair),
    }
    result = race("Box mAP on arrays, one fold's actions", "2×", side, work[side], rounds=100)
    assert result == pytest.approx(known("action"), abs=COCO_GAP)


@pytest.mark.parametrize("side", ["ours", "json, scikit-learn and hotcoco"])
def test_whole_process(race, psi_ava, simulated, side):
    def ours():
        scores = psi_ava.scores(*simulated.glob("*/*.json"))
        return [scores[key] for key in sorted(scores, key=lambda key: key[1])]

    def peer():
        return json.loads(
            subprocess.check_output(
                [sys.executable, peer_scorer.__file__, shared("data/psi-ava"), simulated]
            )
        )

    result = race(
        "`bench score`, whole process, eight files",
        "2×",
        side,
        ours if side == "ours" else peer,
        rounds=7,
    )
    tasks = ("phase", "step", "instrument", "action")
    assert result == pytest.approx(
        [known(task, fold) for fold in ("fold1", "fold2") for task in tasks], abs=COCO_GAP
    )


def triplet_maps_by_scikit_learn(task, labels, scores):
    from sklearn.metrics import average_precision_score

    parts = np.array([name.split(",") for name in task.classes])
    found = {}
    for metric, columns in {
        "": [0, 1, 2],
        "_i": [0],
        "_v": [1],
        "_t": [2],
        "_iv": [0, 1],
        "_it": [0, 2],
    }.items():
        groups = np.unique(parts[:, columns], axis=0, return_inverse=True)[1]
        by_class = []
        for members in (groups == group for group in range(groups.max() + 1)):
            by_video = [
                average_precision_score(true, given[:, members].max(axis=1))
                for own, given in zip(labels, scores, strict=True)
                if (true := own[:, members].any(axis=1)).any()
            ]
            if by_video:
                by_class.append(np.mean(by_video))
        found[f"map{metric}"] = np.mean(by_class)
    return found


@pytest.mark.parametrize("side", ["ours", "scikit-learn, by video and class"])
def test_triplet_map(race, tmp_path, side):
    table = f'[datasets.cholect45]\npath = "{shared("data/cholect45")}"\npartial = true'
    dataset = Bench(Workspace(tmp_path, table).root).dataset("cholect45")
    task, rng = dataset.task("triplet"), np.random.default_rng(0)
    labels = [surgery.labels["triplet"].values for surgery in dataset.surgeries]
    scores = [(own + 2 * rng.random(own.shape)) / 3 for own in labels]
    peer = functools.partial(triplet_maps_by_scikit_learn, task, labels, scores)
    work = (lambda: score(task, labels, scores).metrics) if side == "ours" else peer
    found = race("Triplet mAP with all components, nine videos", "10×", side, work, rounds=7)
    assert all(found[name] == pytest.approx(value, abs=1e-9) for name, value in peer().items())
