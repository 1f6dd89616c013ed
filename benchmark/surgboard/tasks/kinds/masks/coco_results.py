"""Instances with masks, as COCO results. They are painted into label maps, the best on top."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from surgboard.errors import InputError
from surgboard.files.coco import Annotation
from surgboard.tasks.archive import Keyed
from surgboard.tasks.formats.coco_files import claims_coco, is_empty_list, read_coco, result_entries
from surgboard.tasks.formats.format import Destination, Format, NamedFile
from surgboard.tasks.formats.parsed import FrameRows, Parsed
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.label_maps import LabelMaps, PaintedMap
from surgboard.tasks.task import Task

_HAS_A_MASK = re.compile(r'"segmentation"\s*:\s*(\{|\[\s*\[)')

Instances = dict[int, list[tuple[int, object]]]
"""By frame: each instance's label and segmentation, in the order in which they are painted."""


def _claims(path: Path, reading: Reading) -> bool:
    if not claims_coco(path, reading):
        return False
    if is_empty_list(text := reading.text(path)):
        possible = reading.tasks_read_by(COCO_MASKS)
        return reading.is_named_for(path, possible) or possible == list(reading.dataset.task_names)
    return bool(_HAS_A_MASK.search(text))


def _read(paths: Sequence[Path], reading: Reading) -> list[Parsed]:
    (path,) = paths
    file = read_coco(path, reading, needs="segmentation")
    task = file.task(reading.tasks_read_by(COCO_MASKS))
    labels, order = file.labels(task, [row.category_id or 0 for row in file.rows])
    surgeries = reading.tested(path, (surgery for surgery, _ in file.places))
    instances: dict[str, Instances] = {surgery: {} for surgery in surgeries.values()}
    for row in _painting_order(file.rows, labels.tolist()):
        surgery, number = file.places[row]
        on_frame = instances[surgeries[surgery]].setdefault(number, [])
        on_frame.append((int(labels[row]) + 1, file.rows[row].segmentation))
    painted = partial(_painted, path, task, reading)
    with_labels = reading.dataset.for_task(task.name).by_name
    rows = {name: painted(name, found) for name, found in instances.items() if name in with_labels}
    reading.account.say("Masks: COCO instances, painted with the highest score on top.")
    return [Parsed(str(path), task, rows, order, if_absent=lambda name: painted(name, {}))]


def _painting_order(rows: Sequence[Annotation], labels: Sequence[int]) -> list[int]:
    """Of equal scores the first class lies on top, so the order of the rows changes nothing."""

    def height(row: int) -> tuple[float, int]:
        score = rows[row].score
        return 1.0 if score is None else score, -labels[row]

    return sorted(range(len(rows)), key=height)


def _painted(path: Path, task: Task, reading: Reading, name: str, found: Instances) -> FrameRows:
    """A keyframe that has no instance is empty."""
    surgery = reading.dataset.by_name[name]
    keyframes = surgery.labels[task.name].keyframes.tolist()
    if found and keyframes and not found.keys() & set(keyframes):
        raise InputError(
            f"{path}: none of its frames of {name} is a keyframe. See which are with: "
            f"bench export --template --dataset {reading.dataset.name} --task {task.name}"
        )
    numbers = sorted({*keyframes, *found})
    size = surgery.size or (1, 1)
    maps = [
        PaintedMap(f"{path}, {name} frame {number}", size, found.get(number, []))
        for number in numbers
    ]
    return FrameRows(np.array(numbers, dtype=np.int64), LabelMaps(maps))


def _write(predictions: Keyed, to: Destination) -> Iterator[NamedFile]:
    """An instance for each class of each map."""
    from pycocotools import mask

    results, entry = [], result_entries(to)
    for name, (keyframes, maps) in predictions.items():
        for number, pixels in zip(keyframes.tolist(), maps, strict=True):
            for value in np.flatnonzero(np.bincount(pixels.ravel())[1:]).tolist():
                runs = mask.encode(np.asfortranarray(pixels == value + 1).view(np.uint8))
                segmentation = {"size": runs["size"], "counts": runs["counts"].decode()}
                results.append(entry(name, number, value, 1.0) | {"segmentation": segmentation})
    yield f"{to.stem}.json", msgspec.json.encode(results)


COCO_MASKS = Format(suffixes=[".json"], claims=_claims, read=_read, write=_write)
