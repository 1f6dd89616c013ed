"""The keyframes on which confident boxes are missing or false."""

from collections.abc import Iterator

import numpy as np

from surgboard.arrays import BoolArray
from surgboard.tasks.kinds.boxes.boxes import Boxes
from surgboard.tasks.kinds.boxes.confusion import CONFIDENT, confident_boxes
from surgboard.tasks.kinds.boxes.detection import best_of_each, find_claims
from surgboard.tasks.labels import BoxLabels
from surgboard.tasks.panels import DrawnBox, Mistake
from surgboard.tasks.task import Task


def box_mistakes(truth: BoxLabels, boxes: Boxes, task: Task) -> Iterator[Mistake]:
    found, true = confident_boxes(boxes), truth.classes.astype(bool)
    claims, is_missed = find_claims(truth, found), true.copy()
    is_missed[claims.truth, claims.label] = False
    is_false = np.ones(len(found), dtype=bool)
    winners = best_of_each(claims.truth * true.shape[1] + claims.label, claims.score)
    is_false[claims.detection[winners]] = False
    for position, number in enumerate(truth.keyframes.tolist()):
        rows, on_frame = np.flatnonzero(truth.frame == number), found.frame == number
        missed, false = int(is_missed[rows].sum()), int(is_false[on_frame].sum())
        if missed or false:
            drawn = [_true_box(truth, row, is_missed[row], task) for row in rows.tolist()]
            drawn += _false_boxes(found[on_frame & is_false], task)
            text = f"{missed} missed and {false} false, among scores of {CONFIDENT} or more."
            yield Mistake(position, missed + false, text, drawn)


def _true_box(truth: BoxLabels, row: int, is_missed: BoolArray, task: Task) -> DrawnBox:
    names = np.array(task.classes)
    parts = {"Missed": is_missed, "Found": truth.classes[row].astype(bool) & ~is_missed}
    text = ". ".join(
        f"{word}: {', '.join(names[chosen])}" for word, chosen in parts.items() if chosen.any()
    )
    return DrawnBox(truth.xyxy[row].tolist(), text, is_true=True, is_wrong=bool(is_missed.any()))


def _false_boxes(boxes: Boxes, task: Task) -> list[DrawnBox]:
    """A box that has several classes is drawn once."""
    assert boxes.labels is not None
    texts: dict[tuple[float, ...], list[str]] = {}
    for xyxy, label, score in zip(boxes.xyxy.tolist(), boxes.labels, boxes.scores, strict=True):
        texts.setdefault(tuple(xyxy), []).append(f"{task.classes[label]} ({score:.2f})")
    return [
        DrawnBox(xyxy, f"False: {', '.join(text)}", is_true=False, is_wrong=True)
        for xyxy, text in texts.items()
    ]
