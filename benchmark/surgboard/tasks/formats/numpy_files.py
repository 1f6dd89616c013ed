"""Predictions as `.npy` and `.npz` files: an array for each surgery."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from surgboard.arrays import Array
from surgboard.errors import InputError, Unrecognised, first_few
from surgboard.files.account import option
from surgboard.files.columns import FRAME, VIDEO, is_similar_title
from surgboard.files.names import frame_number, matches
from surgboard.files.text import JSON_LIMIT, MIB, check_size
from surgboard.tasks.classes import class_named, no_such_class
from surgboard.tasks.formats.class_order import ClassOrder, StatedClasses, refuse_other_class_list
from surgboard.tasks.formats.format import Format
from surgboard.tasks.formats.parsed import FrameRows, Parsed
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.task import Task

ARRAY_SUFFIXES = (".npy", ".npz")


def _read(paths: Sequence[Path], reading: Reading) -> list[Parsed]:
    """A file is named after its surgery, or its arrays are, or one array lists the surgeries."""
    (path,) = paths
    surgery = reading.surgery_of(path)
    if surgery is None and path.suffix.lower() == ".npy":
        raise _not_named(path, reading)
    arrays = _load(path, reading)
    if arrays and not reading.naming.columns and all(map(reading.names.find_within, arrays)):
        reading.account.say("Arrays: one for each surgery.")
        for name in list(filter(reading.titles.names_truth, arrays)):
            reading.account.leave_out("arrays", name)
            del arrays[name]
        if not arrays:
            raise Unrecognised(f"{path}: its arrays are named as true labels.")
        return [
            _parsed(
                path,
                f"{path}, array {name}",
                reading,
                array,
                [str(reading.names.find_within(name))],
            )
            for name, array in arrays.items()
        ]
    videos, frames = (_take(arrays, role, reading) for role in ("video", "frame"))
    if videos is None and surgery is None:
        raise _not_named(path, reading)
    listed = _take_class_list(arrays, reading)
    name = _prediction(path, arrays, reading)
    if name:
        reading.account.say(f"Arrays: the prediction from {name}.")
    for other in arrays.keys() - {name}:
        reading.account.leave_out("arrays", other)
        if frames is None and _may_be_frames(arrays[other], len(arrays[name])):
            raise InputError(
                f"{path}: if the array {other} holds the frame numbers, add "
                f"{option('--column', f'frame={other}')}. If not, add {option('--ignore', other)}."
            )
    names = [str(surgery)] if videos is None else [str(video) for video in videos.ravel().tolist()]
    parsed = [_parsed(path, str(path), reading, arrays[name], names, frames)]
    for other, classes in listed.items():
        reading.account.leave_out("arrays", other)
        refuse_other_class_list(f"{path}, array {other}", classes, [file.order for file in parsed])
    return parsed


def _take_class_list(arrays: dict[str, Array], reading: Reading) -> dict[str, list[str]]:
    """Removes and returns the arrays that name each class of a task once."""
    lists = {}
    for name, values in list(arrays.items()):
        if values.dtype.kind == "U" and values.ndim == 1 and len(arrays) > 1:
            listed = StatedClasses(values.tolist(), None)
            if not all(map(listed.misfit, reading.dataset.tasks)):
                lists[name] = arrays.pop(name).tolist()
    return lists


def _may_be_frames(values: Array, rows: int) -> bool:
    """Whole numbers that are all different, and do not just count the rows."""
    if values.shape != (rows,) or values.dtype.kind not in "iu":
        return False
    return len(np.unique(values)) == rows and not np.array_equal(values, np.arange(rows))


def _not_named(path: Path, reading: Reading) -> Unrecognised:
    return Unrecognised(
        f"{path} is not named after a surgery ({first_few(reading.dataset.by_name)}). Save an "
        "array for each surgery, under its name."
    )


def _load(path: Path, reading: Reading) -> dict[str, Array]:
    check_size(path, JSON_LIMIT)
    try:
        # Mapped, so that a header which claims more than the file holds costs no memory.
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"": np.array(loaded)}
        with loaded:
            if sum(member.file_size for member in loaded.zip.infolist()) > JSON_LIMIT:
                raise InputError(f"{path} unpacks beyond the limit of {JSON_LIMIT // MIB:,} MiB.")
            arrays = {}
            for name in loaded:
                if matches(name, reading.naming.ignore):
                    reading.account.leave_out("arrays", name)
                else:
                    arrays[name] = np.asarray(loaded[name])
            return arrays
    except (ValueError, EOFError, OSError, MemoryError, zipfile.BadZipFile) as error:
        cause = str(error).rstrip(".")
        if "pickle" in cause.lower() or "objects" in cause:
            cause = "it holds pickled objects, which could run code, or is not a NumPy file"
        raise InputError(
            f"{path}: {cause}. Save plain arrays of numbers with numpy.save."
        ) from None


def _take(arrays: dict[str, Array], role: str, reading: Reading) -> Array | None:
    if (stated := reading.naming.columns.get(role)) in arrays:
        reading.stated_roles.add(role)
        return arrays.pop(str(stated))
    usual = VIDEO if role == "video" else FRAME
    plural = [f"{title}s" for title in usual]
    found = [name for name in arrays if is_similar_title(name, [*usual, *plural])]
    return arrays.pop(found[0]) if len(found) == 1 else None


def _prediction(path: Path, arrays: dict[str, Array], reading: Reading) -> str:
    """The name of the array that holds the prediction."""
    for role in ("scores", "prediction"):
        if (stated := reading.naming.columns.get(role)) in arrays:
            reading.stated_roles.add(role)
            return str(stated)
    possible = [
        name for name in arrays if not reading.titles.names_truth(name) and arrays[name].size > 1
    ]
    possible = possible or [name for name in arrays if not reading.titles.names_truth(name)]
    outputs = [name for name in possible if reading.titles.suggests_model_output(name)]
    if len(possible) == 1:
        return possible[0]
    others_are_labels = all(
        reading.titles.names_label(name) for name in possible if name not in outputs
    )
    if others_are_labels and len(outputs) == 1:
        (output,) = outputs
        if reading.titles.names_prediction(output) or output in ("scores", "probs"):
            return output
    shapes = first_few((f"{name} {arrays[name].shape}" for name in arrays), 12) or "none"
    advice = option("--column", f"prediction={outputs[0] if len(outputs) == 1 else 'NAME'}")
    raise InputError(
        f"{path}: cannot tell which of its arrays is the prediction, and true labels must not be "
        f"scored. Its arrays are {shapes}. Say which with {advice}."
    )


def _parsed(
    path: Path,
    place: str,
    reading: Reading,
    values: Array,
    names: list[str],
    frames: Array | None = None,
) -> Parsed:
    while values.ndim > 1 and 1 in values.shape and (values.ndim > 2 or values.shape[1] == 1):
        values = values.squeeze(axis=values.shape.index(1))
    if values.ndim == 2 and len(values) == 1 and _is_labels(values):
        values = values[0]
    if values.ndim not in (1, 2) or values.dtype.kind not in "biufU":
        raise InputError(
            f"{place} holds {values.dtype} of the shape {values.shape}. Give scores as [keyframes, "
            "classes], or labels as [keyframes]."
        )
    read = _labels if values.ndim == 1 else _scores
    task, values, order = read(path, place, reading, values)
    names = names * len(values) if len(names) == 1 else names
    if len(names) != len(values) or (frames is not None and frames.shape != (len(values),)):
        raise InputError(f"{place}: its arrays of predictions, videos and frames differ in length.")
    if frames is not None and frames.dtype.kind == "U":
        frames = np.array([frame_number(name) for name in frames.tolist()], dtype=np.float64)
    if frames is not None and not _is_labels(frames):
        raise InputError(f"{place}: its frame numbers must be whole numbers.")
    rows = FrameRows(None if frames is None else frames.astype(np.int64), values)
    return reading.parsed(place, task, names, rows, order)


def _is_labels(values: Array) -> bool:
    if values.dtype.kind != "f":
        return values.dtype.kind in "biuU"
    return bool((np.isfinite(values) & (values == np.round(values))).all())


def _labels(
    path: Path, place: str, reading: Reading, values: Array
) -> tuple[Task, Array, ClassOrder | None]:
    tasks = [reading.dataset.task(name) for name in reading.tasks_read_by(ARRAYS)]
    with_one_number = [task.name for task in tasks if len(task.classes) <= 1]
    with_labels = [task.name for task in tasks if task.rules.intake.takes_labels]
    possible = [*with_labels, *with_one_number] if _is_labels(values) else with_one_number
    if not possible:
        raise InputError(
            f"{place} has one number in each row, and no label can be read from it. Give a "
            "score for each class, as [keyframes, classes]."
        )
    task = reading.task(path, list(dict.fromkeys(possible)))
    if task.name in with_one_number and values.dtype.kind != "U" and task.name not in with_labels:
        return task, values.astype(np.float64), None
    if values.dtype.kind != "U":
        order = reading.order(task)
        return task, order.labels(values.astype(np.int64), place), order
    names, rows = np.unique(values, return_inverse=True)
    positions = [class_named(task, name) for name in names.tolist()]
    if None in positions:
        raise InputError(f"{place}: {no_such_class(task, str(names[positions.index(None)]))}")
    return task, np.array(positions, dtype=np.int64)[rows], None


def _scores(
    path: Path, place: str, reading: Reading, values: Array
) -> tuple[Task, Array, ClassOrder | None]:
    if values.dtype.kind == "U":
        raise InputError(f"{place} holds text where scores are expected.")
    possible = reading.tasks_read_by(ARRAYS)
    possible = [name for name in possible if reading.dataset.task(name).classes]
    counts = {len(reading.order(reading.dataset.task(name)).numbers) for name in possible}
    if values.shape[1] not in counts and values.shape[0] in counts and not _is_labels(values):
        reading.account.say("The arrays have a row for each class, and a column for each frame.")
        values = values.T
    task = reading.task_with(path, possible, values.shape[1])
    order = reading.order(task, first=0)
    return task, order.scores(values.astype(np.float64), place), order


ARRAYS = Format(
    suffixes=ARRAY_SUFFIXES,
    claims=lambda path, _: path.suffix.lower() in ARRAY_SUFFIXES,
    read=_read,
)
