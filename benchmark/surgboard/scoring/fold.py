"""The scores of one task on one fold's test surgeries."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import Struct

from surgboard.arrays import FloatArray, IntArray
from surgboard.scoring.average_precision import frame_ap, mean_over_classes
from surgboard.scoring.detection import box_ap, instances_of
from surgboard.scoring.top_class import TOP_CLASS_METRICS, top_class_metrics
from surgboard.tasks import Boxes, BoxLabels, FrameLabels, Labels, Prediction

METRICS = ("map", "map_tapir", *TOP_CLASS_METRICS, "accuracy_deviation")
_FRAMES_PER_VIDEO = 2**50


class Scores(Struct, frozen=True):
    metrics: dict[str, float]
    class_ap: list[float | None]
    """None for a class with no true instance; empty for hard labels."""
    instances: list[int]

    @property
    def classes_scored(self) -> int:
        return sum(count > 0 for count in self.instances)


def score_fold(
    truth: Mapping[str, Labels], predictions: Mapping[str, Prediction], classes: int
) -> Scores:
    """Both mappings go by surgery. The predictions must have passed `check_prediction`."""
    labels, found = list(truth.values()), [predictions[name] for name in truth]
    ap = class_ap(labels, found)
    metrics = {} if ap is None else {"map": mean_over_classes(ap)}
    if isinstance(labels[0], BoxLabels):
        pooled, boxes = pool_boxes(labels, found)
        metrics["map_tapir"] = mean_over_classes(box_ap(pooled, boxes, first_claim_wins=True))
        instances = instances_of(pooled.classes)
    else:
        metrics |= _averaged_over_videos(labels, found, classes)
        instances = np.bincount(np.concatenate([of.classes for of in labels]), minlength=classes)
    return Scores(
        {name: value for name, value in metrics.items() if not np.isnan(value)},
        [] if ap is None else [defined(value) for value in ap],
        instances.tolist(),
    )


def class_ap(labels: Sequence[Any], found: Sequence[Any]) -> FloatArray | None:
    """AP of each class with the videos pooled, or None for hard labels."""
    if isinstance(labels[0], BoxLabels):
        return box_ap(*pool_boxes(labels, found))
    if found[0].ndim == 1:
        return None
    return frame_ap(np.concatenate([of.classes for of in labels]), np.concatenate(found))


def pool_boxes(labels: Sequence[Any], found: Sequence[Any]) -> tuple[BoxLabels, Boxes]:
    """Several videos as one, with their frame numbers kept apart."""
    shifts = np.arange(len(labels)) * _FRAMES_PER_VIDEO
    truth = BoxLabels(
        np.concatenate([of.keyframes + shift for of, shift in zip(labels, shifts, strict=True)]),
        np.concatenate([of.frame + shift for of, shift in zip(labels, shifts, strict=True)]),
        np.concatenate([of.xyxy for of in labels]),
        np.concatenate([of.classes for of in labels]),
    )
    shifted = [
        replace(boxes, frame=boxes.frame + shift, features=None)
        for boxes, shift in zip(found, shifts, strict=True)
    ]
    return truth, Boxes.join(shifted)


def top_class(prediction: Any) -> IntArray:
    return prediction if prediction.ndim == 1 else prediction.argmax(axis=1)


def defined(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _averaged_over_videos(
    labels: Sequence[Labels], found: Sequence[Prediction], classes: int
) -> dict[str, float]:
    videos = [
        top_class_metrics(truth.classes, top_class(prediction), classes)
        for truth, prediction in zip(labels, found, strict=True)
        if isinstance(truth, FrameLabels) and len(truth.keyframes)
    ]
    means = {name: float(np.mean([video[name] for video in videos])) for name in TOP_CLASS_METRICS}
    if len(videos) > 1:
        means["accuracy_deviation"] = float(np.std([of["accuracy"] for of in videos], ddof=1))
    return means
