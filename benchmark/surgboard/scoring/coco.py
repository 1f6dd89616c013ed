"""COCO-style AP, from pycocotools."""

import contextlib
import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from surgboard.arrays import FloatArray, IntArray
from surgboard.scoring.fold import pool_boxes
from surgboard.tasks import Boxes, Labels, Prediction


def coco_metrics(
    truth: Mapping[str, Labels], predictions: Mapping[str, Prediction]
) -> dict[str, float]:
    from pycocotools.cocoeval import COCOeval

    labels, found = pool_boxes(list(truth.values()), [predictions[name] for name in truth])
    if not labels.classes.any():
        return {}
    row, label = np.nonzero(labels.classes)
    true = Boxes(labels.frame[row], labels.xyxy[row], np.ones(len(row)), label)
    classes = labels.classes.shape[1]
    with contextlib.redirect_stdout(io.StringIO()):
        pair = [_as_coco(one_per_class(of), labels.keyframes, classes) for of in (true, found)]
        evaluation = COCOeval(*pair, iouType="bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return {"coco_ap": float(evaluation.stats[0]), "coco_ap50": float(evaluation.stats[1])}


def one_per_class(boxes: Boxes) -> Boxes:
    """The same detections with one row for each class in which a box competes."""
    if boxes.labels is not None:
        return boxes
    row, label = np.divmod(np.arange(boxes.scores.size), boxes.scores.shape[1])
    return Boxes(boxes.frame[row], boxes.xyxy[row], boxes.scores.reshape(-1), label)


def corner_and_size(xyxy: FloatArray) -> FloatArray:
    return np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])


def _as_coco(boxes: Boxes, keyframes: IntArray, classes: int) -> Any:
    from pycocotools.coco import COCO

    assert boxes.labels is not None
    images = np.searchsorted(keyframes, boxes.frame)
    columns = (images, boxes.labels, corner_and_size(boxes.xyxy), boxes.scores)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(keyframes))],
        "categories": [{"id": label} for label in range(classes)],
        "annotations": [
            # pycocotools takes an id of 0 for "not matched".
            {"id": number, "image_id": image, "category_id": label, "bbox": box, "score": score}
            | {"area": box[2] * box[3], "iscrowd": 0}
            for number, (image, label, box, score) in enumerate(rows, 1)
        ],
    }
    coco.createIndex()
    return coco
