"""What true and predicted boxes must satisfy before they are scored."""

import numpy as np

from surgboard.arrays import FloatArray, positions_in
from surgboard.errors import InputError, counted
from surgboard.tasks.checks import check_array, class_positions, finite, numeric, whole
from surgboard.tasks.kinds.boxes.boxes import Boxes
from surgboard.tasks.labels import BoxLabels
from surgboard.tasks.task import Task

_ENOUGH_TO_TELL = 50


def check_true_boxes(labels: BoxLabels, task: Task) -> None:
    count = np.size(labels.frame)
    check_array(labels.frame, "iu", (count,), "frame")
    check_array(labels.xyxy, "iuf", (count, 4), "xyxy")
    check_array(labels.classes, "biu", (count, len(task.classes)), "classes")
    sizes = labels.xyxy[:, 2:] - labels.xyxy[:, :2]
    has_a_size = (np.isfinite(sizes) & (sizes >= 0)).all(axis=1)
    has_plain_classes = ((labels.classes == 0) | (labels.classes == 1)).all(axis=1)
    faults = {
        "is on a frame that is no keyframe": ~positions_in(labels.keyframes, labels.frame)[1],
        "ends before it starts; give corners as x1, y1, x2, y2": ~has_a_size,
        "has a class that is neither 0 nor 1": ~has_plain_classes,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"a true box of frame {labels.frame[rows][0]} {fault}.")


def check_boxes(boxes: Boxes, task: Task) -> Boxes:
    given = {name: numeric(values, f"Boxes.{name}") for name, values in boxes.arrays().items()}
    count = given["frame"].size
    if not count and not given["xyxy"].size:
        return Boxes.none()
    per_box = (count,) if "labels" in given else (count, len(task.classes))
    shapes = {"frame": (count,), "xyxy": (count, 4), "scores": per_box, "labels": (count,)}
    if "features" in given:
        shapes["features"] = (count, given["features"].shape[-1])
    for name, values in given.items():
        if values.shape != shapes[name]:
            raise InputError(
                f"{task.name} boxes: {name} has shape {values.shape}, expected {shapes[name]}. "
                "Give scores as [boxes, classes], or scores and labels as [boxes]."
            )
    frame = whole(given["frame"], "Boxes.frame")
    checked = Boxes(
        frame,
        finite(given["xyxy"].astype(np.float64), frame, "box corners"),
        finite(given["scores"], frame, f"{task.name} scores"),
        class_positions(given["labels"], task) if "labels" in given else None,
        given.get("features"),
    )
    _check_corners(checked.xyxy)
    check_padding([checked.scores])
    return checked


def _check_corners(xyxy: FloatArray) -> None:
    inverted = int(np.count_nonzero((xyxy[:, 2] < xyxy[:, 0]) | (xyxy[:, 3] < xyxy[:, 1])))
    if inverted > max(1, 0.05 * len(xyxy)) or inverted == len(xyxy):
        raise InputError(
            f"{inverted:,} of {counted(len(xyxy), 'box', 'boxes')} end before they start. They "
            "look like x, y, width, height; give corners: x1, y1, x2, y2."
        )
    if 0 < np.abs(xyxy).max() <= 2:
        raise InputError("the boxes run from 0 to 1, but pixels of the full frame are expected.")


def check_padding(parts: list[FloatArray]) -> None:
    """Refuses a single score for each box, with the same filler for all other classes."""
    parts = [scores for scores in parts if scores.ndim == 2 and scores.shape[1] > 1]
    if sum(map(len, parts)) < _ENOUGH_TO_TELL:
        return
    filler = parts[0][0].min()
    if any((np.count_nonzero(scores[:8] != filler, axis=1) > 1).any() for scores in parts):
        return  # the usual case, which the first few rows show quickly
    if any((np.count_nonzero(scores != filler, axis=1) > 1).any() for scores in parts):
        return
    if min(scores.min() for scores in parts) < filler:
        return
    top_scores = np.unique(np.concatenate([scores.max(axis=1) for scores in parts]))
    # True labels as 0 and 1, or a prior that is the same for every box, are not padding.
    if len(top_scores) > 1 or (filler == 0 and top_scores[0] not in (0, 1)):
        raise InputError(
            f"each box has one score, padded with {f'{filler:g}' if filler else 'zeros'}. That "
            "lets it find true boxes of the other classes and inflates AP. Give one label and "
            "one score per box instead: Boxes(labels=…), COCO results, or a table with label and "
            "score columns."
        )
