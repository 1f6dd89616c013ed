"""What a recogniser is trained on: keyframes, and for box heads the boxes on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from surgboard import Boxes, BoxLabels, Run, Task, TrainingVideo, Video, best_overlaps

UNLABELLED = -100
"""The target that torch's cross-entropy ignores."""


@dataclass(frozen=True)
class Example:
    video: TrainingVideo
    keyframe: int
    frame_targets: Mapping[str, int]
    box_features: NDArray[np.float32]  # [boxes, width]
    box_targets: Mapping[str, NDArray[np.bool_]]  # [boxes, classes]


def confident_boxes(run: Run, video: Video) -> Boxes:
    """The detector's boxes that reach the threshold. Without features, their scores stand in."""
    detector = run.needs[run.params["detector"], "instrument"]
    boxes = detector.boxes(video)
    if boxes.features is None and len(boxes):
        scores = boxes.scores
        if boxes.labels is not None:
            scores = np.eye(len(detector.task.classes))[boxes.labels] * scores[:, None]
        boxes = replace(boxes, features=scores)
    return boxes[boxes.confidence >= run.params["threshold"]]


def training_examples(run: Run, train: Sequence[TrainingVideo]) -> list[Example]:
    if not any(task.has_boxes for task in run.tasks):
        no_boxes = np.empty((0, 0), dtype=np.float32)
        examples = []
        for video in train:
            by_keyframe = _frame_targets(run.tasks, video, video.keyframes(run.tasks[0]))
            for keyframe, targets in by_keyframe.items():
                examples.append(Example(video, keyframe, targets, no_boxes, {}))
        return examples
    found = {video.name: confident_boxes(run, video) for video in train}
    widths = [boxes.features.shape[1] for boxes in found.values() if boxes.features is not None]
    width = next(iter(widths), detector_width(run))
    return [
        example
        for video in train
        for example in _with_boxes(run.tasks, video, found[video.name], width)
    ]


def detector_width(run: Run) -> int:
    """The width of a box's feature, from the detector's parameters. It needs no detection."""
    detector = run.needs[run.params["detector"], "instrument"]
    return detector.params.get("width", len(detector.task.classes))


def _frame_targets(
    tasks: Sequence[Task], video: TrainingVideo, keyframes: NDArray[np.int64]
) -> dict[int, dict[str, int]]:
    labels = {
        task.name: dict(
            zip(video.keyframes(task).tolist(), video.frame_labels(task).tolist(), strict=True)
        )
        for task in tasks
        if not task.has_boxes
    }
    return {
        keyframe: {name: by_frame.get(keyframe, UNLABELLED) for name, by_frame in labels.items()}
        for keyframe in keyframes.tolist()
    }


def _with_boxes(
    tasks: Sequence[Task], video: TrainingVideo, found: Boxes, width: int
) -> list[Example]:
    """Examples whose boxes are both the true ones and the detected ones.

    A true box takes the feature of the detection that it overlaps most. A detection takes the label
    of the true box that it overlaps most. There is no minimum overlap and no background class.
    """
    truths = {task.name: video.box_labels(task) for task in tasks if task.has_boxes}
    truth: BoxLabels = next(iter(truths.values()))
    found = found[best_overlaps(found, truth) >= 0]
    detected = np.zeros((0, width)) if found.features is None else found.features
    # Row -1 is the zeros of a true box that has no detection on its frame.
    borrowed = np.vstack([detected, np.zeros(width)])[best_overlaps(truth, found)]
    features = np.vstack([borrowed, detected]).astype(np.float32)
    labelled_as = np.concatenate([np.arange(len(truth.frame)), best_overlaps(found, truth)])
    frames = truth.frame[labelled_as]
    examples = []
    for keyframe, targets in _frame_targets(tasks, video, np.unique(frames)).items():
        rows = np.flatnonzero(frames == keyframe)
        classes = {name: truth.classes[labelled_as[rows]] for name, truth in truths.items()}
        examples.append(Example(video, keyframe, targets, features[rows], classes))
    return examples
