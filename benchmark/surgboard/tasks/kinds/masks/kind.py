"""A label map for each keyframe, as for instrument and anatomy segmentation."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from surgboard.arrays import Array, IntArray, Pixels
from surgboard.errors import InputError, counted
from surgboard.files.digests import digest
from surgboard.tasks.average_precision import mean_of_defined
from surgboard.tasks.checks import check_has_classes
from surgboard.tasks.kind import Prior, Size, TaskKind
from surgboard.tasks.kinds.masks.overlap import (
    Overlaps,
    count_overlaps,
    no_such_value,
    score_overlaps,
)
from surgboard.tasks.kinds.masks.predicted_maps import (
    MapInMemory,
    archived_maps,
    checked_maps,
    png_of,
)
from surgboard.tasks.label_maps import IGNORED, LabelMaps, RelabelledMap, as_label_map, in_threads
from surgboard.tasks.labels import MapSurvey, MaskLabels
from surgboard.tasks.metrics import SHARE, Metric, Scores
from surgboard.tasks.panels import Matrix, Mistake, Panel
from surgboard.tasks.task import Task

if TYPE_CHECKING:
    from surgboard.tasks.formats.format import Format
    from surgboard.tasks.formats.intake_rules import IntakeRules

METRICS = {
    "pooled_class_iou": Metric(
        "pooled class IoU",
        "For each class, all its intersections over all its unions; then the mean over classes.",
        range=SHARE,
    ),
    "iou": Metric(
        "IoU",
        "The mean IoU of the classes that are true or predicted in a frame, averaged over frames.",
        range=SHARE,
    ),
    "challenge_iou": Metric(
        "challenge IoU",
        "The mean IoU of the classes that are true in a frame, averaged over frames. A false "
        "class costs little.",
        range=SHARE,
    ),
    "class_iou": Metric(
        "class IoU",
        "A class's mean IoU over the frames where it is true or predicted, averaged over classes.",
        range=SHARE,
    ),
}
_ENCODED_AT_ONCE = 64


class MaskKind(TaskKind):
    """The kind "masks", for segmentation. Labels and predictions have a map for each keyframe.

    A label map holds whole numbers, [height, width], at the size of the full frame. 0 is
    background, and class i is i + 1. In the labels, 255 marks pixels that are not scored. The
    methods have the meanings that `TaskKind` gives them.
    """

    name = "masks"
    metrics: Mapping[str, Metric] = METRICS
    """Four ways to average IoU: `pooled_class_iou`, `iou`, `challenge_iou` and `class_iou`."""
    holder = MaskLabels
    first_id = 1
    """Classes are numbered from 1, since 0 is background."""

    def tally(self, labels: LabelMaps, prediction: LabelMaps, task: Task) -> Overlaps:
        return count_overlaps(labels, prediction, task)

    def score(self, tallies: Sequence[Overlaps], task: Task) -> Scores:
        return score_overlaps(tallies)

    def panels(self, tallies: Mapping[str, Overlaps], task: Task) -> list[Panel]:
        counts = np.sum([tally.confusion for tally in tallies.values()], axis=0)
        note = (
            "The percentage of each true class's pixels (row) that was given each class (column)."
        )
        return [Matrix("Confusion", ["Background", *task.classes], counts.tolist(), note)]

    def mistakes(self, labels: LabelMaps, prediction: LabelMaps, task: Task) -> Iterable[Mistake]:
        iou = count_overlaps(labels, prediction, task).iou()
        means = mean_of_defined(iou.T)
        for row in np.flatnonzero(means < 1).tolist():
            classes = zip(task.classes, iou[row].tolist(), strict=True)
            listed = ", ".join(f"{name} {100 * value:.0f}" for name, value in classes if value >= 0)
            maps = labels.sources[row], prediction.sources[row]
            yield Mistake(row, 1 - float(means[row]), f"IoU: {listed}.", maps=maps)

    def held(self, labels: Any) -> MaskLabels:
        if isinstance(labels, MaskLabels):
            return labels
        sources: Any = (
            labels.sources
            if isinstance(labels, LabelMaps)
            else [MapInMemory(as_label_map(pixels)) for pixels in labels]
        )
        return MaskLabels(np.arange(len(sources)), sources)

    def check_labels(self, labels: LabelMaps, task: Task, keyframes: IntArray, size: Size) -> None:
        """Reads no pixels, since that is slow. Each map is checked when it is first read."""
        check_has_classes(task)
        if len(task.classes) >= IGNORED:
            raise InputError(f"label maps can hold {IGNORED - 1} classes at most.")
        if len(labels) != len(keyframes):
            raise InputError(
                f"it has {counted(len(labels), 'label map')} for "
                f"{counted(len(keyframes), 'keyframe')}."
            )

    def instances(self, labels: MaskLabels, task: Task) -> IntArray:
        """For each class, the number of keyframes whose map holds it."""
        counts = _checked_survey(labels, task).keyframes_with
        return np.array([counts.get(value, 0) for value in range(1, len(task.classes) + 1)])

    def relabelled(self, labels: MaskLabels, positions: IntArray, task: Task) -> MaskLabels:
        """Pixels of a class that `task` lacks become 255, so they are ignored."""
        values = np.full(256, IGNORED, dtype=np.uint8)
        values[: len(positions) + 1] = [0, *np.where(positions >= 0, positions + 1, IGNORED)]
        return MaskLabels(labels.keyframes, [RelabelledMap(old, values) for old in labels.maps])

    def digest(self, labels: MaskLabels, task: Task, size: Size) -> str:
        """A hash of the keyframes and the pixels. Refuses a map whose size is not `size`."""
        survey = _checked_survey(labels, task)
        if size and (wrong := [found for found in survey.sizes if found != size]):
            raise InputError(
                f"a label map beside {labels.maps[0]} is {wrong[0][0]}×{wrong[0][1]}, and this "
                f"surgery's frames are {size[0]}×{size[1]}. Give every map the frames' size."
            )
        return digest(labels.keyframes, survey.digest)

    def check(self, prediction: Any, task: Task, keyframes: IntArray, size: Size) -> LabelMaps:
        """Takes a list, an array or a generator of maps. A generator's maps are kept on disk."""
        return checked_maps(prediction, task, keyframes, size)

    def nothing(self, task: Task) -> LabelMaps:
        return LabelMaps([])

    def alike(self, first: LabelMaps, second: LabelMaps) -> bool:
        """Up to 0.1% of a map's pixels may differ, since rounding can change their class."""
        pairs = zip(first, second, strict=True)
        return all(np.mean(one != other) <= 1e-3 for one, other in pairs)

    def to_arrays(self, prediction: LabelMaps) -> Iterable[tuple[str, Array]]:
        """Each map as the bytes of a PNG file."""
        for start in range(0, len(prediction), _ENCODED_AT_ONCE):
            files = in_threads(png_of, prediction.sources[start : start + _ENCODED_AT_ONCE])
            for position, data in enumerate(files, start):
                yield f"map{position}", np.frombuffer(data, dtype=np.uint8)

    def from_arrays(self, arrays: Mapping[str, Array]) -> LabelMaps:
        return archived_maps(arrays)

    def prior(self, labels: Sequence[LabelMaps], sizes: Sequence[Size], task: Task) -> Prior:
        """Predicts each pixel's most frequent value in training, which may be background."""
        counts = None
        for pixels in itertools.chain.from_iterable(labels):
            if counts is None:
                counts = np.zeros((len(task.classes) + 1, *pixels.shape), dtype=np.uint32)
            pixels = _resized(pixels, (counts.shape[2], counts.shape[1]))
            for value in range(len(counts)):
                if (is_value := pixels == value).any():
                    counts[value] += is_value
        if counts is None:
            raise InputError(f"no training video has a {task.name} keyframe.")
        usual = counts.argmax(axis=0).astype(np.uint8)
        return lambda keyframes, size: itertools.repeat(_resized(usual, size), len(keyframes))

    def formats(self, task: Task) -> "Mapping[str, Format]":
        from surgboard.tasks.kinds.masks.coco_results import COCO_MASKS
        from surgboard.tasks.kinds.masks.png_files import PNG_FILES

        return {"png": PNG_FILES, "coco": COCO_MASKS}

    @property
    def intake(self) -> "IntakeRules":
        from surgboard.tasks.kinds.masks.intake import MaskIntake

        return MaskIntake()


def _checked_survey(labels: MaskLabels, task: Task) -> MapSurvey:
    survey = labels.survey
    for value, position in survey.first_with.items():
        if len(task.classes) < value < IGNORED:
            raise no_such_value(labels.maps[position], value, len(task.classes))
    return survey


def _resized(pixels: Pixels, size: Size) -> Pixels:
    """Each pixel takes the value of the nearest one."""
    if size is None or pixels.shape == (size[1], size[0]):
        return pixels
    rows = (np.arange(size[1]) + 0.5) * pixels.shape[0] / size[1]
    columns = (np.arange(size[0]) + 0.5) * pixels.shape[1] / size[0]
    return pixels[np.ix_(rows.astype(int), columns.astype(int))]
