"""Finding each surgery's feature file, and the frame that each of its rows is of."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from surgboard.arrays import IntArray
from surgboard.data.dataset import Dataset, Surgery
from surgboard.data.frames.feature_file import FRAMES, SUFFIXES, FeatureFile, read_features
from surgboard.errors import InputError, counted, first_few
from surgboard.files.surgery_names import SurgeryNames


def feature_paths(folder: Path, dataset: Dataset, names: Iterable[str]) -> dict[str, Path]:
    """In the dataset's own subfolder if there is one. Reads no file."""
    if not folder.is_dir():
        raise InputError(f"its feature files should be in {folder}, which is not a folder.")
    if (folder / dataset.name).is_dir():
        folder = folder / dataset.name
    finder, wanted = SurgeryNames((dataset.whole or dataset).by_name), list(names)
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() not in SUFFIXES or path.name.startswith("."):
            continue
        name = finder.find(path.stem) or finder.find_within(path.stem)
        if name in wanted and found.setdefault(name, path) != path:
            raise InputError(f"{found[name]} and {path.name} are both for {name}. Keep one.")
    if missing := [name for name in wanted if name not in found]:
        raise InputError(
            f"{folder} has no features for {first_few(missing)}. Name each file after its "
            f"surgery, as {missing[0]}.npy, or with {', '.join(SUFFIXES[1:])}."
        )
    return found


def feature_files(
    surgeries: Iterable[tuple[Path, Surgery]], tasks: Sequence[str]
) -> list[FeatureFile]:
    """Each file is read, and must have a row for each keyframe of these tasks."""
    files, widths = [], {}
    for path, surgery in surgeries:
        rows, frames = read_features(path)
        if frames is None:
            frames = _keyframes_by_count(path, rows.shape, surgery, tasks)
        for task in (task for task in tasks if task in surgery.labels):
            _check_covered(path, frames, surgery, task)
        files.append(FeatureFile(str(path), frames))
        widths[path] = rows.shape[1]
    if len(set(widths.values())) > 1:
        usual = Counter(widths.values()).most_common(1)[0][0]
        odd = next(path for path, width in widths.items() if width != usual)
        raise InputError(
            f"{odd} has {widths[odd]:,} numbers in a row, and other files have {usual:,}. All "
            "must come from one encoder."
        )
    return files


def _keyframes_by_count(
    path: Path, shape: tuple[int, ...], surgery: Surgery, tasks: Sequence[str]
) -> IntArray:
    """Rows with no frame numbers are a task's keyframes, if they are just as many."""
    keyframes = {task: labels.keyframes for task, labels in surgery.labels.items()}
    fitting = [task for task in keyframes if len(keyframes[task]) == shape[0]]
    if len({keyframes[task].tobytes() for task in fitting}) == 1:
        return keyframes[fitting[0]]
    task = next(task for task in tasks if task in keyframes)
    count = len(keyframes[task])
    fault = f"and {surgery.name} has {counted(count, f'{task} keyframe')}"
    if fitting:
        fault = f"which could be the keyframes of {' or of '.join(fitting)}"
    advice = (
        f'Save a row for each keyframe, or add their frame numbers as "{FRAMES}" in an .npz file.'
    )
    if not fitting and shape[1] == count:
        advice = f"Its shape is {shape}: if each column is a keyframe, transpose it."
    raise InputError(f"{path} has {counted(shape[0], 'row')}, {fault}. {advice}")


def _check_covered(path: Path, frames: IntArray, surgery: Surgery, task: str) -> None:
    keyframes = surgery.labels[task].keyframes
    if len(missing := np.setdiff1d(keyframes, frames)):
        given = first_few(np.sort(frames), 3)
        raise InputError(
            f"{path} has {counted(len(frames), 'row')}, for frames {given}. "
            f"Of the {counted(len(keyframes), f'{task} keyframe')} of {surgery.name}, it lacks "
            f"{len(missing):,}: {first_few(missing, 3)}. Give each a row, under its frame number."
        )
