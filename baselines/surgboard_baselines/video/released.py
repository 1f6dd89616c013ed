"""`tapir-released`: the authors' checkpoints and box features, with no training."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from surgboard import (
    Boxes,
    InputError,
    Run,
    Stage,
    Task,
    TrainingVideo,
    Video,
    best_overlaps,
    read_tensors,
)
from surgboard_baselines.recipes import BOX_HEAD
from surgboard_baselines.video.fitting import stages_of
from surgboard_baselines.video.heads import Recogniser
from surgboard_baselines.video.mvit import mvit_b
from surgboard_baselines.video.predictor import Predictor
from surgboard_baselines.weights import load_weights, read_weights, renamed

_THEIR_TASKS = {"phase": "phases", "step": "steps", "instrument": "tools", "action": "actions"}
_BOX_WIDTH = 256
_BACKBONE_NAMES = {
    "^cls_token": "pos_encoding.class_token",
    "^pos_embed_(spatial|temporal|class)": r"pos_encoding.\1_pos",
    r"^patch_embed\.proj": "conv_proj",
    r"attn\.pool_([qkv])": r"attn.pool_\1.pool",
    r"attn\.norm_([qkv])": r"attn.pool_\1.norm_act.0",
    r"attn\.proj\.": "attn.project.0.",
    r"(blocks\.\d+)\.proj\.": r"\1.project.",
    r"mlp\.fc1": "mlp.0",
    r"mlp\.fc2": "mlp.3",
    "^(?!extra_heads)": "backbone.network.",
}


def fit(train: list[TrainingVideo], run: Run) -> Predictor:
    (task,) = run.tasks
    folder = (
        Path(run.params["checkpoints"]).expanduser()
        / f"{task.name.upper()}S"
        / run.fold.capitalize()
    )
    model = released_model(folder / f"checkpoint_best_{_THEIR_TASKS[task.name]}.pyth", task)
    return Predictor(model, run, partial(_proposals_with_features, run))


def stages(run: Run) -> list[Stage]:
    """Their detector is not released, so the cost of a box task's pipeline is unknown."""
    return [] if run.tasks[0].has_boxes else stages_of(_untrained(run.tasks[0]), run)


def released_model(path: Path, task: Task) -> Recogniser:
    head = f"^extra_heads_{_THEIR_TASKS[task.name]}"
    heads = {
        rf"{head}\.projection": f"heads.{task.name}.classify",
        rf"{head}\.mlp": f"heads.{task.name}.project",
    }
    state = renamed(read_weights(str(path)), _BACKBONE_NAMES | heads)
    state |= {key: tensor.squeeze() for key, tensor in state.items() if "pos_encoding" in key}
    model = _untrained(task)
    load_weights(model, state, str(path), new=["extra_heads"])
    return model


def _untrained(task: Task) -> Recogniser:
    return Recogniser(mvit_b({"drop_path": 0.0}), [task], BOX_HEAD | {"side": 224}, _BOX_WIDTH)


def _proposals_with_features(run: Run, video: Video) -> Boxes:
    if video.proposals is None:
        raise InputError(
            "The authors' val_preds.csv, which has their boxes, is not in the dataset."
        )
    boxes = Boxes(video.proposals.frame, video.proposals.xyxy, video.proposals.scores)
    if not len(boxes):
        return Boxes.none()
    folder = Path(run.params["box_features"]).expanduser() / run.fold / "val"
    path = min(folder.glob("*box_features.pth"), default=folder / "box_features.pth")
    if not (listed := _read_features(path).get(video.name)):
        raise InputError(f"{path} has no features of {video.name}. Is it of {run.fold}?")
    frame, corners, features = (np.array(column) for column in zip(*listed, strict=True))
    stored = Boxes(frame, corners * np.array(video.size * 2), np.ones(len(listed)))
    # As in the authors' loader, a box takes the feature of the one that it overlaps most, and
    # row -1 is the zeros of a box whose frame has none.
    rows = best_overlaps(boxes, stored)
    if lacking := int((rows < 0).sum()):
        run.warn(f"{path} has no feature for {lacking:,} boxes of {video.name}, so they get zeros.")
    features = np.vstack([features, np.zeros(features.shape[1])])[rows]
    return Boxes(boxes.frame, boxes.xyxy, boxes.scores, features=features)


@cache
def _read_features(path: Path) -> dict[str, list[tuple[int, list[float], np.ndarray]]]:
    """Frame, corners and feature of each box, by surgery. An image's first table alone counts."""
    tables: dict[str, Any] = {}
    for entry in read_tensors(path)["features"]:
        tables.setdefault(entry["file_name"], next(iter(entry["bboxes"]), {}))
    found: dict[str, list[tuple[int, list[float], np.ndarray]]] = {}
    for name, table in tables.items():
        image = Path(name)
        for corners, given in table.items():
            feature = torch.as_tensor(given).detach().float().numpy().reshape(-1)
            row = int(image.stem), list(map(float, corners.split())), feature
            found.setdefault(image.parent.name, []).append(row)
    return found
