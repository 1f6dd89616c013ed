"""TAPIR's and TAPIS's JSON: an object with one entry for each "surgery/frame.jpg"."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Raw, Struct

from surgboard.arrays import FloatArray, IntArray
from surgboard.datasets.coco import locate
from surgboard.datasets.dataset import Dataset
from surgboard.errors import InputError
from surgboard.files.text import decode_json
from surgboard.predictions.parsed import (
    FrameRows,
    Hints,
    Parsed,
    chosen_task,
    rows_by_surgery,
    split_rows,
)
from surgboard.tasks import BOX_TASKS, Boxes, Task

TAPIR_FIELDS = {
    "phase": "prob_phases",
    "step": "prob_steps",
    "instrument": "prob_tools",
    "action": "prob_actions",
}
Scores = list[float] | None


class Box(Struct, gc=False):
    bbox: tuple[float, float, float, float]
    prob_tools: Scores = None
    prob_actions: Scores = None
    instruments_score_dist: Scores = None
    actions_score_dist: Scores = None


class Entry(Struct, gc=False):
    prob_phases: Scores = None
    prob_steps: Scores = None
    phases_score_dist: Scores = None
    steps_score_dist: Scores = None
    bboxes: list[Box] | None = None  # TAPIR: corners from 0 to 1
    instances: list[Box] | None = None  # TAPIS: corners in pixels


def read_keyed(path: Path, text: str, dataset: Dataset, hints: Hints) -> list[Parsed]:
    entries = _entries(path, text)
    _refuse_repeated_keys(path, text, entries)
    found = [*_frame_tasks(path, entries, dataset), *_box_tasks(path, entries, dataset)]
    if found:
        return found
    if any(entry.bboxes != [] and entry.instances != [] for entry in entries.values()):
        raise InputError(
            f"{path}: found none of {', '.join(TAPIR_FIELDS.values())} or TAPIS's names."
        )
    surgeries = rows_by_surgery(path, dataset, _places(path, list(entries))[0])
    task = chosen_task(path, dataset, hints, BOX_TASKS)
    return [Parsed(path, task, dict.fromkeys(surgeries, Boxes.none()))]


def _entries(path: Path, text: str) -> dict[str, Entry]:
    try:
        return decode_json(path, text, dict[str, Entry])
    except InputError:
        # msgspec does not say under which key a value is wrong, so look for it one by one.
        unread: dict[str, Raw] = decode_json(path, text, dict[str, Raw])
        for key, entry in unread.items():
            decode_json(Path(f"{path}, {key}"), bytes(entry).decode(), Entry)
        raise


def _frame_tasks(path: Path, entries: dict[str, Entry], dataset: Dataset) -> Iterator[Parsed]:
    for name in ("phase", "step"):
        for field in (TAPIR_FIELDS[name], f"{name}s_score_dist"):
            given = {k: s for k, of in entries.items() if (s := getattr(of, field)) is not None}
            if given:
                task, keys = dataset.task(name), list(given)
                names, frames = _places(path, keys)
                scores = _matrix(path, task, keys, list(given.values()))
                yield split_rows(path, dataset, task, names, FrameRows(frames, scores))


def _box_tasks(path: Path, entries: dict[str, Entry], dataset: Dataset) -> Iterator[Parsed]:
    for holder in ("bboxes", "instances"):
        boxes = [(key, box) for key, of in entries.items() for box in getattr(of, holder) or ()]
        for name in BOX_TASKS:
            field = TAPIR_FIELDS[name] if holder == "bboxes" else f"{name}s_score_dist"
            scores = [getattr(box, field) for _, box in boxes]
            if all(row is None for row in scores):
                continue
            task, keys = dataset.task(name), [key for key, _ in boxes]
            names, frames = _places(path, keys)
            xyxy = np.array([box.bbox for _, box in boxes])
            rows = Boxes(frames, xyxy, _matrix(path, task, keys, [row or [] for row in scores]))
            parsed = split_rows(path, dataset, task, names, rows)
            yield _in_pixels(parsed, xyxy, dataset) if holder == "bboxes" else parsed


def _in_pixels(parsed: Parsed, xyxy: FloatArray, dataset: Dataset) -> Parsed:
    if np.abs(xyxy).max() > 3:
        raise InputError(
            f"{parsed.path}: corners reach {np.abs(xyxy).max():g}, so they look like pixels. In "
            "TAPIR's format they run from 0 to 1: divide by the frame's width and height."
        )
    scaled = {
        name: replace(boxes, xyxy=boxes.xyxy * ((dataset.by_name[name].size or (1, 1)) * 2))
        for name, boxes in parsed.surgeries.items()
        if isinstance(boxes, Boxes)
    }
    return replace(parsed, surgeries=scaled)


def _places(path: Path, keys: Sequence[str]) -> tuple[list[str], IntArray]:
    names, frames = [], []
    for key in keys:
        surgery, _, name = key.partition("/")
        digits = name.removesuffix(".jpg")
        plain = digits.isdecimal() and len(digits) < 16  # nearly always, and far quicker
        surgery, number = (surgery, int(digits)) if plain else locate(path, key)
        names.append(surgery)
        frames.append(number)
    return names, np.array(frames, dtype=np.int64)


def _matrix(path: Path, task: Task, keys: Sequence[str], rows: list[list[float]]) -> FloatArray:
    width = len(task.classes)
    if set(map(len, rows)) != {width}:
        key, row = next(pair for pair in zip(keys, rows, strict=True) if len(pair[1]) != width)
        raise InputError(
            f"{path}, {key}: {len(row)} {task.name} scores, expected {width}: one for each class "
            f"from {task.classes[0]} to {task.classes[-1]}."
        )
    flat = itertools.chain.from_iterable(rows)
    return np.fromiter(flat, dtype=np.float64, count=len(rows) * width).reshape(-1, width)


def _refuse_repeated_keys(path: Path, text: str, entries: dict[str, Entry]) -> None:
    """A JSON parser keeps the last of two equal keys, which would hide two rows for one frame."""
    boxes = sum(len(of.bboxes or ()) + len(of.instances or ()) for of in entries.values())
    if text.count("{") == 1 + len(entries) + boxes:
        return

    def refuse(pairs: list[tuple[str, Any]]) -> None:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise InputError(f"{path}: {key} occurs {count} times. Keep one entry for it.")

    json.loads(text, object_pairs_hook=refuse)
