"""COCO results, and COCO annotation files offered as predictions."""

from pathlib import Path

import numpy as np

from surgboard.datasets.coco import Annotation, CocoFile, CocoLabels, locate
from surgboard.datasets.dataset import Dataset, ImageIds
from surgboard.errors import InputError, first_few
from surgboard.files.names import folded
from surgboard.files.text import decode_json
from surgboard.predictions.parsed import Hints, Parsed, corners, refuse_proposals, split_rows
from surgboard.tasks import Boxes, Task


def read_results(path: Path, text: str, dataset: Dataset, hints: Hints) -> list[Parsed]:
    rows: list[Annotation] = decode_json(path, text, list[Annotation])
    _check(path, rows)
    if unscored := [at for at, row in enumerate(rows) if row.score is None]:
        raise InputError(f"{path}: the detection at index {unscored[0]} has no score.")
    unnamed = {row.image_id for row in rows if not row.image_name}
    ids = _ids(path, unnamed, dataset, hints) if unnamed else {}
    places = [
        locate(path, of.image_name) if of.image_name else ids[of.image_id or 0] for of in rows
    ]
    said = rows[0].task if rows else None  # our own exports say it; a standard file does not
    task = dataset.task("action" if (said or hints.task) == "action" else "instrument")
    return [_parsed(path, dataset, task, rows, places, [[row.category_id] for row in rows], None)]


def read_annotations(path: Path, text: str, dataset: Dataset, hints: Hints) -> list[Parsed]:
    file: CocoFile = decode_json(path, text, CocoFile)
    rows, coco = file.annotations, CocoLabels.of(path, file)
    _check(path, rows)
    places = [coco.place(row) for row in rows]
    given: dict[str, list[list[int | None]]] = {"instrument": [[of.category_id] for of in rows]}
    if any(row.action_ids for row in rows) and "action" in dataset.task_names:
        given["action"] = [list(row.action_ids) for row in rows]
    return [
        _parsed(path, dataset, dataset.task(name), rows, places, classes, file.task(name))
        for name, classes in given.items()
    ]


def _check(path: Path, rows: list[Annotation]) -> None:
    for at, row in enumerate(rows):
        if row.is_proposal:
            raise refuse_proposals(path)
        if (
            row.bbox is None
            or row.category_id is None
            or (row.image_id, row.image_name) == (None, None)
        ):
            raise InputError(
                f"{path}: the entry at index {at} is no COCO result. Each needs image_id, "
                "category_id, bbox and score."
            )


def _ids(path: Path, used: set[int | str | None], dataset: Dataset, hints: Hints) -> ImageIds:
    dataset.task("instrument")
    known = {str(file): CocoLabels.read(file).ids for file in hints.images}
    folds = [dataset.fold(hints.fold)] if hints.fold else dataset.folds
    known = known or {of.name: ids for of in folds if (ids := dataset.image_ids.get(of.name))}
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


def _parsed(
    path: Path,
    dataset: Dataset,
    task: Task,
    rows: list[Annotation],
    places: list[tuple[str, int]],
    classes: list[list[int | None]],
    listed: Task | None,
) -> Parsed:
    """`listed` is the file's own list of classes. Its names decide, since ids differ by dataset."""
    by_name = {folded(name): at for at, name in enumerate(task.classes)}
    position: dict[int | None, int | None] = {id: at for at, id in enumerate(task.ids)}
    if listed:
        position = {
            id: by_name.get(folded(n)) for id, n in zip(listed.ids, listed.classes, strict=True)
        }
    flat = [(at, id) for at, ids in enumerate(classes) for id in ids]
    if strange := [id for _, id in flat if position.get(id) is None]:
        raise InputError(
            f"{path}: category {strange[0]} is no {task.name} of {dataset.name}, whose ids run "
            f"from {min(task.ids)} ({task.classes[0]}) to {max(task.ids)} ({task.classes[-1]})."
        )
    boxes = Boxes(
        np.array([places[at][1] for at, _ in flat], dtype=np.int64),
        corners(np.array([rows[at].bbox for at, _ in flat]).reshape(-1, 4)),
        np.array([1.0 if rows[at].score is None else rows[at].score for at, _ in flat]),
        np.array([position[id] for _, id in flat], dtype=np.int64),
    )
    return split_rows(path, dataset, task, [places[at][0] for at, _ in flat], boxes)
