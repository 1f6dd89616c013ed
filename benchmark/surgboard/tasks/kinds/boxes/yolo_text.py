"""Detections as YOLO text: a file for each image."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from surgboard.errors import InputError, first_few
from surgboard.files import yolo
from surgboard.files.image_names import Place
from surgboard.tasks.formats.class_order import ClassOrder, StatedClasses
from surgboard.tasks.formats.format import Format
from surgboard.tasks.formats.parsed import Parsed
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.kinds.boxes.boxes import Boxes
from surgboard.tasks.kinds.boxes.reading import box_task, in_pixels
from surgboard.tasks.task import Task


def _place(path: Path, reading: Reading) -> Place | None:
    return reading.place(f"{path.parent.name}/{path.name}")


def _claims(path: Path, reading: Reading) -> bool:
    if path.suffix.lower() != ".txt" or reading.names.same_name(path.stem):
        return False
    if not (_place(path, reading) and path.is_file()):
        return False
    return path.stat().st_size < 3 or yolo.looks_like_yolo(path)


def _read(paths: Sequence[Path], reading: Reading) -> list[Parsed]:
    by_folder: dict[Path, list[tuple[Path, Place]]] = {}
    for path in paths:
        if place := _place(path, reading):
            by_folder.setdefault(path.parent, []).append((path, place))
    return [_read_folder(folder, files, reading) for folder, files in by_folder.items()]


def _read_folder(folder: Path, files: Sequence[tuple[Path, Place]], reading: Reading) -> Parsed:
    task = box_task(folder, reading, reading.tasks_read_by(YOLO))
    order, is_named = _class_order(folder, task, reading)
    seen: dict[Place, Path] = {}
    names, parts = [], []
    for path, place in files:
        if seen.setdefault(place, path) != path:
            raise InputError(f"{seen[place]} and {path} are both frame {place[1]}. Keep one.")
        rows = yolo.read_boxes(path, with_scores=True)
        labels = order.labels(rows[:, 0].astype(np.int64), str(path))
        parts.append(Boxes(np.full(len(rows), place[1]), rows[:, 1:5], rows[:, 5], labels))
        names += [place[0]] * len(rows)
    reading.account.say("Boxes: YOLO text, with class, centre, size and confidence.")
    parsed = reading.parsed(folder, task, names, Boxes.join(parts), None if is_named else order)
    without_boxes = dict.fromkeys(
        reading.tested(folder, (name for name, _ in seen)).values(), Boxes.none()
    )
    surgeries = {**without_boxes, **in_pixels(parsed, reading).surgeries}
    return Parsed(parsed.place, task, surgeries, parsed.order)


def _class_order(folder: Path, task: Task, reading: Reading) -> tuple[ClassOrder, bool]:
    """The order, and whether a list of names beside the files gave it."""
    order = reading.order(task, first=0)
    if order.is_stated or not (listed := yolo.class_names(folder)):
        return order, False
    (path, *_), names = listed
    stated = StatedClasses(names, None)
    if misfit := stated.misfit(task):
        raise InputError(
            f"{path} lists {first_few(names)}, but {misfit} Correct it, or use --classes."
        )
    order = ClassOrder(task, range(len(names)), stated.positions(task))
    reading.account.used.add(path)
    reading.account.say(f"From {path.name}: {order.described()}")
    return order, True


YOLO = Format(suffixes=[".txt"], claims=_claims, read=_read, together=True)
