"""COCO results, and COCO annotation files that are offered as predictions."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from surgboard.arrays import IntArray
from surgboard.errors import InputError, first_few
from surgboard.files.coco import COCO_SHAPES, Annotation, CocoFile, ImageIds
from surgboard.files.image_names import Place
from surgboard.files.text import decode_json, read_json, unknown_fields
from surgboard.tasks.classes import class_named
from surgboard.tasks.formats.class_order import ClassOrder
from surgboard.tasks.formats.format import Destination
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.task import Task

_ANNOTATION_FILE = re.compile(r'\s*\{\s*"(info|licenses|images|annotations|\w*categories|type)"')
LIST_OF_ENTRIES = re.compile(r'\s*\[\s*\{\s*"[^"]*\d[^"]*"\s*:\s*\{')
"""The start of a list of objects whose keys are frame names. That is TAPIS's JSON, not COCO."""


def claims_coco(path: Path, reading: Reading) -> bool:
    if path.suffix.lower() != ".json":
        return False
    text = reading.text(path)
    if re.match(r"\s*\[", text):
        return not LIST_OF_ENTRIES.match(text)
    return bool(_ANNOTATION_FILE.match(text)) and '"images"' in text


def is_empty_list(text: str) -> bool:
    return bool(re.fullmatch(r"\s*\[\s*\]\s*", text))


@dataclass(frozen=True)
class CocoPredictions:
    path: Path
    reading: Reading
    rows: list[Annotation]
    places: list[Place]
    file: CocoFile | None
    """The whole file, if it is one of annotations."""

    @property
    def said_task(self) -> str | None:
        """surgboard's own exports say their task. A standard file does not."""
        return self.rows[0].task if self.rows else None

    def task(self, possible: Sequence[str]) -> Task:
        if self.said_task and self.reading.dataset.task(self.said_task).name in possible:
            return self.reading.dataset.task(self.said_task)
        return self.reading.task(self.path, possible)

    def labels(self, task: Task, numbers: Sequence[int]) -> tuple[IntArray, ClassOrder | None]:
        """Positions in `task.classes`, and the order in which the numbers were read.

        A file's own list of classes decides by its names, since ids differ by dataset.
        """
        order, ids = self.reading.order(task), np.array(numbers, dtype=object)
        listed = self.file.classes(task.name) if self.file else {}
        if not listed or order.is_stated:
            return order.labels(ids, str(self.path)), order
        positions = {id: class_named(task, name) for id, name in listed.items()}
        if strange := [id for id in ids if positions.get(id) is None]:
            name = listed.get(strange[0], "which it does not list")
            raise InputError(
                f"{self.path}: category {strange[0]} ({name}) is none of the {task.name} classes: "
                f"{first_few(task.classes, 25)}."
            )
        return np.array([positions[id] for id in ids], dtype=np.int64), None


def read_coco(path: Path, reading: Reading, *, needs: str) -> CocoPredictions:
    """`needs` is the field that every entry must have: bbox or segmentation."""
    text = reading.text(path)
    for name in unknown_fields(path, *COCO_SHAPES):
        reading.account.leave_out("fields", name)
    if re.match(r"\s*\[", text):
        rows: list[Annotation] = decode_json(path, text, list[Annotation])
        _check_entries(path, rows, needs)
        if unscored := [at for at, row in enumerate(rows) if row.score is None]:
            raise InputError(f"{path}: the detection at index {unscored[0]} has no score.")
        return CocoPredictions(path, reading, rows, _places(path, rows, reading), None)
    file: CocoFile = decode_json(path, text, CocoFile)
    _check_entries(path, file.annotations, needs)
    ids = file.image_places(path, reading.locate)
    places = [row.place(path, ids, reading.locate) for row in file.annotations]
    return CocoPredictions(path, reading, file.annotations, places, file)


def refuse_proposals(path: Path) -> InputError:
    return InputError(
        f"{path} holds the PSI-AVA authors' box proposals, not predictions: every label in it is "
        "copied from the ground truth. Score your model's own output."
    )


def _check_entries(path: Path, rows: list[Annotation], needs: str) -> None:
    for at, row in enumerate(rows):
        if row.is_proposal:
            raise refuse_proposals(path)
        names_no_image = (row.image_id, row.image_name, row.file_name) == (None, None, None)
        if not getattr(row, needs) or row.category_id is None or names_no_image:
            raise InputError(
                f"{path}: the entry at index {at} is not a COCO result. Each needs image_id, "
                f"category_id, {needs} and score."
            )


def result_entries(to: Destination) -> Callable[[str, int, int, float], dict[str, Any]]:
    """A function that makes a COCO result from a surgery, frame, class position and score.

    The caller adds the `bbox` or the `segmentation`.
    """
    places = [
        (name, number) for name, keyframes in to.keyframes.items() for number in keyframes.tolist()
    ]
    ids: dict[Place, int | str] = {place: id for id, place in to.image_ids.items()}
    if not ids.keys() >= set(places):
        ids = {place: id for id, place in enumerate(places, 1)}

    def entry(surgery: str, number: int, label: int, score: float) -> dict[str, Any]:
        return {
            "image_id": ids[surgery, number],
            "image_name": frame_name(surgery, number),
            "task": to.task.name,
            "category_id": to.task.ids[label],
            "score": score,
        }

    return entry


def frame_name(surgery: str, number: int) -> str:
    return f"{surgery}/{number:05d}.jpg"


def _places(path: Path, rows: list[Annotation], reading: Reading) -> list[Place]:
    """Each result's surgery and frame, from its image name or else its image id.

    An id that is text may be the name of the image's file, without the suffix.
    """
    known = {id for ids in reading.dataset.image_ids.values() for id in ids}
    by_name: dict[object, Place | None] = {}
    for row in rows:
        if (key := _image_key(row)) in by_name:
            continue
        if row.image_name:
            by_name[key] = reading.locate(path, row.image_name)
        else:
            stem = ""
            if isinstance(row.image_id, str) and row.image_id not in known:
                stem = row.image_id
            by_name[key] = reading.place(row.file_name or stem)
    unnamed = {row.image_id for row in rows if not by_name[_image_key(row)]}
    ids = _ids(path, unnamed, reading) if unnamed else {}
    return [by_name[_image_key(row)] or ids[row.image_id or 0] for row in rows]


def _image_key(row: Annotation) -> object:
    return row.image_name or row.file_name or (row.image_id,)


def _ids(path: Path, used: set[int | str | None], reading: Reading) -> ImageIds:
    """The table of image ids that these results use: that of `--images`, or of one fold."""
    dataset, hints = reading.dataset, reading.hints
    files = {Path(file): read_json(Path(file), CocoFile) for file in hints.images}
    known = {
        str(file): content.image_places(file, reading.locate) for file, content in files.items()
    }
    folds = [dataset.fold(hints.fold)] if hints.fold else dataset.folds
    known = known or {fold.name: ids for fold in folds if (ids := dataset.image_ids.get(fold.name))}
    if not known:
        raise InputError(
            f"{path}: {dataset.name} has no image ids of its own. Name the COCO file that these "
            "refer to with --images, or give each result an image_name such as seq1/00025.jpg."
        )
    pooled = {id: place for ids in known.values() for id, place in ids.items()}
    if len(pooled) == sum(map(len, known.values())):
        known = {" or ".join(known): pooled}
    fitting = [name for name, ids in known.items() if used <= ids.keys()]
    if not fitting:
        strange = sorted(used - next(iter(known.values())).keys(), key=str)
        raise InputError(
            f"{path}: {next(iter(known))} has no image with the id {first_few(strange)}. Name the "
            "COCO file that these ids refer to with --images."
        )
    named = [name for name in known if name in (path.stem, path.parent.name, *path.stem.split("_"))]
    chosen = named if len(named) == 1 and named[0] in fitting else fitting
    if len(chosen) > 1:
        raise InputError(
            f"{path}: its image ids occur in {' and '.join(chosen)}. Add --fold, or give one "
            "--images."
        )
    return known[chosen[0]]
