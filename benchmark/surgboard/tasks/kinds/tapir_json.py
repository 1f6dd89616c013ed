"""TAPIR's and TAPIS's JSON: an object with one entry for each "surgery/frame.jpg"."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw, Struct

from surgboard.arrays import FloatArray, IntArray
from surgboard.errors import InputError, Unrecognised, first_few
from surgboard.files.text import decode_json, unknown_fields
from surgboard.tasks.archive import Keyed
from surgboard.tasks.formats.class_order import ClassOrder
from surgboard.tasks.formats.coco_files import LIST_OF_ENTRIES, claims_coco, frame_name
from surgboard.tasks.formats.format import Destination, Format, NamedFile
from surgboard.tasks.formats.parsed import FrameRows, Parsed
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.kinds.boxes.boxes import Boxes
from surgboard.tasks.kinds.boxes.reading import in_pixels
from surgboard.tasks.task import USUAL_KINDS, Task

TAPIR_FIELDS = {
    "phase": "prob_phases",
    "step": "prob_steps",
    "instrument": "prob_tools",
    "action": "prob_actions",
}
_FRAME_TASKS, _BOX_TASKS = ("phase", "step"), ("instrument", "action")
_KNOWN_FIELD = re.compile(r'"(prob_(phases|steps)|(phases|steps)_score_dist|bboxes|instances)"')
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


def _claims(path: Path, reading: Reading) -> bool:
    return path.suffix.lower() == ".json" and not claims_coco(path, reading)


def _read(paths: Sequence[Path], reading: Reading) -> list[Parsed]:
    (path,) = paths
    text = reading.text(path)
    as_list = bool(LIST_OF_ENTRIES.match(text))  # as TAPIS's README shows it
    if not _KNOWN_FIELD.search(text) and not re.fullmatch(r"\s*\{\s*\}\s*", text):
        raise Unrecognised(
            f"{path}: found none of {', '.join(TAPIR_FIELDS.values())} or TAPIS's names. "
            f"Its fields are {first_few(unknown_fields(path), 8) or 'none that have a name'}."
        )
    entries = _listed_entries(path, text) if as_list else _entries(path, text)
    if not as_list:
        _refuse_repeated_keys(path, text, entries)
    for name in unknown_fields(path, Entry, Box):
        reading.account.leave_out("fields", name)
    if found := [*_frame_tasks(path, entries, reading), *_box_tasks(path, entries, reading)]:
        return found
    if any(entry.bboxes != [] and entry.instances != [] for entry in entries.values()):
        raise InputError(
            f"{path}: found none of {', '.join(TAPIR_FIELDS.values())} or TAPIS's names."
        )
    surgeries = reading.tested(path, _places(path, list(entries), reading)[0]).values()
    task = reading.task(path, [name for name in _BOX_TASKS if name in reading.dataset.task_names])
    return [Parsed(str(path), task, dict.fromkeys(surgeries, Boxes.none()))]


def _entries(path: Path, text: str) -> dict[str, Entry]:
    try:
        return decode_json(path, text, dict[str, Entry])
    except InputError:
        # msgspec does not say under which key a value is wrong, so look for it one by one.
        unread: dict[str, Raw] = decode_json(path, text, dict[str, Raw])
        for key, entry in unread.items():
            decode_json(Path(f"{path}, {key}"), bytes(entry).decode(), Entry)
        raise


def _listed_entries(path: Path, text: str) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    listed: list[dict[str, Entry]] = decode_json(path, text, list[dict[str, Entry]])
    for key, entry in (pair for item in listed for pair in item.items()):
        if entries.setdefault(key, entry) is not entry:
            raise InputError(f"{path}: {key} occurs more than once. Keep one entry for it.")
    return entries


def _frame_tasks(path: Path, entries: dict[str, Entry], reading: Reading) -> Iterator[Parsed]:
    for name in _FRAME_TASKS:
        for field in (TAPIR_FIELDS[name], f"{name}s_score_dist"):
            given = {
                key: row
                for key, entry in entries.items()
                if (row := getattr(entry, field)) is not None
            }
            if given:
                order, keys = _order(path, name, reading), list(given)
                names, frames = _places(path, keys, reading)
                rows = FrameRows(frames, _matrix(path, order, keys, list(given.values())))
                reading.account.say(f"Fields: {name} scores from {field}.")
                yield reading.parsed(path, order.task, names, rows, order)


def _box_tasks(path: Path, entries: dict[str, Entry], reading: Reading) -> Iterator[Parsed]:
    for holder in ("bboxes", "instances"):
        boxes = [
            (key, box) for key, entry in entries.items() for box in getattr(entry, holder) or ()
        ]
        for name in _BOX_TASKS:
            field = TAPIR_FIELDS[name] if holder == "bboxes" else f"{name}s_score_dist"
            scores = [getattr(box, field) for _, box in boxes]
            if all(row is None for row in scores):
                continue
            order = _order(path, name, reading)
            keys = [key for key, _ in boxes]
            names, frames = _places(path, keys, reading)
            xyxy = np.array([box.bbox for _, box in boxes])
            rows = Boxes(frames, xyxy, _matrix(path, order, keys, [row or [] for row in scores]))
            parsed = reading.parsed(path, order.task, names, rows, order)
            reading.account.say(f"Fields: {name} scores from {field}, in {holder}.")
            if holder == "bboxes":
                _refuse_pixels(path, xyxy)
                parsed = in_pixels(parsed, reading)
            yield parsed


def _order(path: Path, name: str, reading: Reading) -> ClassOrder:
    task = reading.dataset.task(name)
    if task.kind != USUAL_KINDS[name]:
        raise InputError(f"{path}: TAPIR's format cannot hold a {name} task of {task.kind}.")
    return reading.order(task, first=0)


def _refuse_pixels(path: Path, xyxy: FloatArray) -> None:
    if np.abs(xyxy).max() > 3:
        raise InputError(
            f"{path}: corners reach {np.abs(xyxy).max():g}, so they look like pixels. In TAPIR's "
            "format they run from 0 to 1: divide by the frame's width and height."
        )


def _places(path: Path, keys: Sequence[str], reading: Reading) -> tuple[list[str], IntArray]:
    names, frames = [], []
    for key in keys:
        surgery, _, name = key.partition("/")
        digits = name.removesuffix(".jpg")
        plain = digits.isdecimal() and len(digits) < 16  # nearly always, and far quicker
        surgery, number = (surgery, int(digits)) if plain else reading.locate(path, key)
        names.append(surgery)
        frames.append(number)
    return names, np.array(frames, dtype=np.int64)


def _matrix(
    path: Path, order: ClassOrder, keys: Sequence[str], rows: list[list[float]]
) -> FloatArray:
    width = len(order.numbers)
    if set(map(len, rows)) != {width}:
        key, row = next(pair for pair in zip(keys, rows, strict=True) if len(pair[1]) != width)
        raise InputError(f"{path}, {key}: {order.wrong_count(len(row))}")
    flat = np.fromiter(itertools.chain.from_iterable(rows), np.float64, count=len(rows) * width)
    return order.scores(flat.reshape(-1, width), str(path))


def _refuse_repeated_keys(path: Path, text: str, entries: dict[str, Entry]) -> None:
    """A JSON parser keeps the last of two equal keys, which would hide two rows for one frame."""
    boxes = sum(len(entry.bboxes or ()) + len(entry.instances or ()) for entry in entries.values())
    if text.count("{") == 1 + len(entries) + boxes:
        return

    def refuse(pairs: list[tuple[str, Any]]) -> None:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise InputError(f"{path}: {key} occurs {count} times. Keep one entry for it.")

    json.loads(text, object_pairs_hook=refuse)


def _write(predictions: Keyed, to: Destination) -> Iterator[NamedFile]:
    task = to.task
    field, entries = TAPIR_FIELDS[task.name], dict[str, Any]()
    for name, (keyframes, found) in predictions.items():
        if len(found) and (found.scores if isinstance(found, Boxes) else found).ndim == 1:
            raise InputError(
                f"TAPIR's format needs a score for every class, and these {task.name} predictions "
                "have one class each. Padding them would change the score. Use --format table."
            )
        keys = [frame_name(name, number) for number in keyframes.tolist()]
        if not isinstance(found, Boxes):
            entries |= {key: {field: row} for key, row in zip(keys, found.tolist(), strict=True)}
            continue
        entries |= {key: {"bboxes": []} for key in keys}
        corners = found.xyxy / ((to.sizes[name] or (1, 1)) * 2)
        for number, box, row in zip(
            found.frame, corners.tolist(), found.scores.tolist(), strict=True
        ):
            entries[frame_name(name, number)]["bboxes"].append({"bbox": box, field: row})
    yield f"{to.stem}.json", msgspec.json.encode(entries)


_TAPIR = Format(suffixes=[".json"], claims=_claims, read=_read, write=_write)


def tapir_format(task: Task) -> dict[str, Format]:
    """TAPIR's format by its name, or nothing unless the task is one of PSI-AVA's four."""
    return {"tapir": _TAPIR} if USUAL_KINDS.get(task.name) == task.kind else {}
