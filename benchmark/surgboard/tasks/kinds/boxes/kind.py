"""Boxes with one class or several, as for instruments and their actions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from surgboard.arrays import Array, IntArray, positions_in
from surgboard.errors import InputError
from surgboard.tasks.average_precision import mean_of_defined
from surgboard.tasks.checks import check_has_classes, check_same_form
from surgboard.tasks.kind import Prior, Size, TaskKind, moved_columns
from surgboard.tasks.kinds.boxes.boxes import Boxes
from surgboard.tasks.kinds.boxes.checks import check_boxes, check_padding, check_true_boxes
from surgboard.tasks.kinds.boxes.confusion import NO_BOX, NOTE, box_confusion
from surgboard.tasks.kinds.boxes.detection import Matches, class_ap, instances_of, match
from surgboard.tasks.kinds.boxes.mistakes import box_mistakes
from surgboard.tasks.labels import BoxLabels
from surgboard.tasks.metrics import SHARE, Metric, Scores
from surgboard.tasks.panels import Matrix, Mistake, Panel
from surgboard.tasks.task import Task

if TYPE_CHECKING:
    from surgboard.tasks.formats.format import Format
    from surgboard.tasks.formats.intake_rules import IntakeRules

METRICS = {
    "map": Metric(
        "mAP",
        "Each class's PASCAL VOC average precision at an IoU of 0.5, averaged over classes. The "
        "highest-scoring detection on a true box is its hit.",
        range=SHARE,
    ),
    "map_tapir": Metric(
        "TAPIR’s mAP",
        "The same, but the first detection in the file is the hit, as in the evaluator of TAPIR’s "
        "authors. It is the figure to set beside published ones, and depends on the order of rows.",
        range=SHARE,
        can_rank=False,
    ),
}


class BoxKind(TaskKind):
    """The kind "boxes", for detection. Labels are `BoxLabels`, and a prediction is `Boxes`.

    Its methods have the meanings that `TaskKind` gives them.
    """

    name = "boxes"
    metrics: Mapping[str, Metric] = METRICS
    """`map`, at an IoU of 0.5, and `map_tapir`, for comparing with TAPIR's published scores."""
    holder = BoxLabels
    instance_unit = "boxes"

    def tally(self, labels: BoxLabels, prediction: Boxes, task: Task) -> Matches:
        return match(labels, prediction)

    def score(self, tallies: Sequence[Matches], task: Task) -> Scores:
        by_class: dict[str, Any] = {
            "map": class_ap(tallies),
            "map_tapir": class_ap(tallies, first_claim_wins=True),
        }
        metrics = {name: mean_of_defined(values) for name, values in by_class.items()}
        return Scores(metrics, by_class, np.sum([tally.instances for tally in tallies], axis=0))

    def further_metrics(
        self, labels: Sequence[BoxLabels], predictions: Sequence[Boxes]
    ) -> dict[str, float]:
        """`coco_ap` and `coco_ap50`, from pycocotools."""
        from surgboard.tasks.kinds.boxes.coco_ap import coco_metrics

        return coco_metrics(labels, predictions)

    def panels(self, tallies: Mapping[str, Matches], task: Task) -> list[Panel]:
        by_surgery = [box_confusion(tally.truth, tally.found) for tally in tallies.values()]
        counts = np.sum(by_surgery, axis=0)
        return [Matrix("Confusion", [*task.classes, NO_BOX], counts.tolist(), NOTE)]

    def mistakes(self, labels: BoxLabels, prediction: Boxes, task: Task) -> Iterable[Mistake]:
        return box_mistakes(labels, prediction, task)

    def held(self, labels: Any) -> BoxLabels:
        if not isinstance(labels, BoxLabels):
            raise InputError(f"true boxes must be BoxLabels, not {type(labels).__name__}.")
        # Detections are looked up in the keyframes by bisection. In any other order, false ones
        # would be dropped as if their frames were not scored.
        keyframes = np.asarray(labels.keyframes)
        if len(wrong := np.flatnonzero(keyframes[1:] < keyframes[:-1])):
            raise InputError(
                f"BoxLabels.keyframes must be in rising order, but {keyframes[wrong[0] + 1]} comes "
                f"after {keyframes[wrong[0]]}. Sort them."
            )
        return labels

    def check_labels(self, labels: BoxLabels, task: Task, keyframes: IntArray, size: Size) -> None:
        check_has_classes(task)
        check_true_boxes(labels, task)

    def instances(self, labels: BoxLabels, task: Task) -> IntArray:
        return instances_of(labels.classes)

    def relabelled(self, labels: BoxLabels, positions: IntArray, task: Task) -> BoxLabels:
        """A box is dropped if `task` has none of its classes."""
        classes = moved_columns(labels.classes, positions, task)
        kept = classes.any(axis=1) | ~labels.classes.any(axis=1)
        return BoxLabels(labels.keyframes, labels.frame[kept], labels.xyxy[kept], classes[kept])

    def check(self, prediction: Any, task: Task, keyframes: IntArray, size: Size) -> Boxes:
        """Also drops the boxes on frames that are not keyframes."""
        if not isinstance(prediction, Boxes):
            raise InputError(f"{task.name} needs Boxes, not {type(prediction).__name__}.")
        boxes = check_boxes(prediction, task)
        return boxes[positions_in(keyframes, boxes.frame)[1]]

    def check_together(self, predictions: Sequence[Boxes], task: Task) -> None:
        """Refuses a mix of the two forms of `Boxes`, and one score padded to all classes."""
        scores = [boxes.scores for boxes in predictions if len(boxes)]
        check_same_form(scores, task)
        check_padding(scores)

    def doubts(self, given: Boxes, checked: Boxes, task: Task, size: Size) -> list[str]:
        """Warns if no box is on a keyframe, or if many lie outside the frame."""
        if len(given) and not len(checked):
            return ["no box is on a keyframe. Boxes.frame holds frame numbers."]
        if not (len(checked) and size):
            return []
        centres = (checked.xyxy[:, :2] + checked.xyxy[:, 2:]) / 2
        if ((centres < 0) | (centres > size)).any(axis=1).mean() <= 0.25:
            return []
        return [
            f"many boxes lie outside the {size[0]}×{size[1]} frame. Scale corners back to the "
            "full frame, video.size."
        ]

    def nothing(self, task: Task) -> Boxes:
        return Boxes.none()

    def select(self, prediction: Boxes, keyframes: IntArray, rows: IntArray) -> Boxes:
        return prediction[np.isin(prediction.frame, keyframes[rows])]

    def alike(self, first: Boxes, second: Boxes) -> bool:
        """In whatever order the boxes come."""
        if not len(first) and not len(second):
            return True
        pairs: list[tuple[Array, Array]] = [(first.frame, second.frame)]
        pairs += [(first.scores, second.scores), (first.xyxy / 100, second.xyxy / 100)]
        if first.labels is not None and second.labels is not None:
            pairs.append((first.labels, second.labels))
        for one, other in pairs:
            if not super().alike(np.sort(one, axis=0), np.sort(other, axis=0)):
                return False
        return True

    def to_arrays(self, prediction: Boxes) -> Iterable[tuple[str, Array]]:
        return prediction.arrays().items()

    def from_arrays(self, arrays: Mapping[str, Array]) -> Boxes:
        names = [field.name for field in fields(Boxes)]
        return Boxes(**{name: arrays[name] for name in names if name in arrays})

    def prior(self, labels: Sequence[BoxLabels], sizes: Sequence[Size], task: Task) -> Prior:
        """Each class's mean box on every keyframe, with that class's share as its score."""
        member = np.concatenate([boxes.classes for boxes in labels])
        relative = [boxes.xyxy / _scale(size) for boxes, size in zip(labels, sizes, strict=True)]
        counts = member.sum(axis=0)
        mean_boxes = member.T @ np.concatenate(relative) / np.maximum(counts, 1)[:, None]
        shares, seen = counts / max(len(member), 1), np.flatnonzero(counts)

        def predict(keyframes: IntArray, size: Size) -> Boxes:
            classes = np.tile(seen, len(keyframes))
            frame = np.repeat(keyframes, len(seen))
            return Boxes(frame, mean_boxes[classes] * _scale(size), shares[classes], classes)

        return predict

    def formats(self, task: Task) -> "Mapping[str, Format]":
        from surgboard.tasks.formats.table import table_format
        from surgboard.tasks.kinds.boxes.coco_results import COCO_BOXES
        from surgboard.tasks.kinds.boxes.table import BoxTable
        from surgboard.tasks.kinds.boxes.yolo_text import YOLO
        from surgboard.tasks.kinds.tapir_json import tapir_format

        return {
            "table": table_format(BoxTable()),
            "coco": COCO_BOXES,
            "yolo": YOLO,
            **tapir_format(task),
        }

    @property
    def intake(self) -> "IntakeRules":
        from surgboard.tasks.kinds.boxes.intake import BoxIntake

        return BoxIntake()


def _scale(size: Size) -> tuple[int, ...]:
    """What turns corners from 0 to 1 into pixels."""
    return (size or (1, 1)) * 2
