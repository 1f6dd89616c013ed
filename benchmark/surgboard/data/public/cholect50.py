"""CholecT50: action triplets and phases of 50 cholecystectomies, as a JSON file for each video."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from surgboard.data.dataset import Dataset, Fold, fold_among
from surgboard.data.public import camma, cholect
from surgboard.data.public.cholect import TRIPLET, names_of
from surgboard.data.reader import DatasetReader, DatasetSource, missing_surgeries
from surgboard.errors import Absent, InputError, first_few
from surgboard.files.text import read_json
from surgboard.tasks.kinds.cholec80_phases.kind import PHASES
from surgboard.tasks.labels import FrameLabels
from surgboard.tasks.task import Task

PHASE = Task("phase", PHASES)
VIDEOS_PER_FOLD = 10
NAMES = cholect.videos(VIDEOS_PER_FOLD)
VALIDATION_RELEASE = "challenge-validation"
SPLITS = {
    "rdv": ((6, 10, 14, 32, 42, 51, 73, 74, 80, 111), (8, 12, 29, 50, 78)),
    "challenge": ((92, 96, 103, 110, 111), (5, 18, 36, 65, 74)),
    VALIDATION_RELEASE: ((68, 70, 73, 74, 75), ()),
}
"""The test and the validation videos. The others are for training."""
_TRIPLET_AT, _PHASE_AT, _NONE = 0, 14, -1


class Options(Struct, forbid_unknown_fields=True):
    split: Literal["cross-validation", "rdv", "challenge"] | None = None


class _Info(Struct):
    dataset: str = ""


class _Categories(Struct):
    triplet: dict[int, str]


class _File(Struct):
    categories: _Categories
    annotations: dict[int, list[Annotated[list[float], Meta(min_length=15, max_length=15)]]]
    """For each frame, a vector for each of its triplets."""
    info: _Info | None = None


class _Video(Struct, frozen=True):
    labels: dict[str, FrameLabels]
    is_validation_release: bool


def label_files(root: Path) -> dict[str, Path]:
    return cholect.label_files(root, "labels", ".json", NAMES)


def read(source: DatasetSource) -> Dataset:
    stated, files = source.options(Options).split, label_files(source.path)
    if not files:
        raise Absent(f"{source.path} has no labels/VID01.json. {READER.how_to_get}")
    videos = {
        name: source.remember([path], partial(_video, path), _Video) for name, path in files.items()
    }
    split = _split(stated, videos)
    expected = names_of(SPLITS[split][0]) if split == VALIDATION_RELEASE else sorted(NAMES)
    triplet = TRIPLET.ranked_by("map_without_null") if split.startswith("challenge") else TRIPLET
    has_phases = any(PHASE.name in video.labels for video in videos.values())
    return Dataset(
        tasks=[triplet, PHASE] if has_phases else [triplet],
        surgeries=[
            cholect.surgery(name, videos[name].labels, path.parents[1] / "videos" / name)
            for name, path in files.items()
        ],
        folds=_folds(split, files),
        title=f"CholecT50, {split}",
        description="Laparoscopic cholecystectomies, with action triplets and Cholec80's phases.",
        terms=camma.TERMS,
        citation=cholect.CITATION,
        link="https://github.com/CAMMA-public/cholect50",
        edition={"split": split} | ({} if split == VALIDATION_RELEASE else {"rate": "1 fps"}),
        lacks=missing_surgeries(expected, files),
    )


def _split(stated: str | None, videos: dict[str, _Video]) -> str:
    """The challenge's validation release labels only some frames, so it has a board of its own."""
    sparse = [name for name, video in videos.items() if video.is_validation_release]
    if not sparse:
        return stated or "cross-validation"
    if len(sparse) < len(videos):
        raise InputError(
            f"the labels of {first_few(sparse)} are from the challenge's validation release, and "
            "the others are not. Unpack each release into a folder of its own."
        )
    if stated:
        raise InputError("the challenge's validation release is only a test set. Remove split.")
    return VALIDATION_RELEASE


def _folds(split: str, present: Collection[str]) -> list[Fold]:
    if split not in SPLITS:
        return cholect.official_folds(VIDEOS_PER_FOLD, present)
    test, validation = map(names_of, SPLITS[split])
    train = [name for name in sorted(NAMES) if name not in test + validation]
    return [fold_among(present, "test", train, test, validation)]


def _video(path: Path) -> _Video:
    file = read_json(path, _File)
    if file.categories.triplet != dict(enumerate(TRIPLET.classes)):
        raise InputError(f"{path} does not list CholecT50's 100 triplets. Copy it again.")
    numbers = sorted(file.annotations)
    present = np.zeros((len(numbers), len(TRIPLET.classes)), dtype=bool)
    phases: dict[int, int] = {}
    for row, number in enumerate(numbers):
        place, vectors = f"{path}, frame {number}", file.annotations[number]
        present[row, _classes(place, TRIPLET, {own[_TRIPLET_AT] for own in vectors})] = True
        for phase in _classes(place, PHASE, {own[_PHASE_AT] for own in vectors}):
            if phases.setdefault(number, phase) != phase:
                raise InputError(f"{place} has two phases. Copy the file again.")
    labels = {TRIPLET.name: FrameLabels(np.array(numbers, dtype=np.int64), present)}
    if phases:
        labels[PHASE.name] = FrameLabels(np.array(list(phases)), np.array(list(phases.values())))
    return _Video(labels, bool(file.info and VALIDATION_RELEASE in file.info.dataset))


def _classes(place: str, task: Task, given: set[float]) -> list[int]:
    if unknown := given - {_NONE, *task.ids}:
        raise InputError(f"{place}: {min(unknown):g} is no {task.name}. Copy the file again.")
    return [int(number) for number in given - {_NONE}]


READER = DatasetReader(
    name="cholect50",
    read=read,
    description="Laparoscopic cholecystectomy: action triplets, phases",
    recognises=lambda path: bool(label_files(path)),
    how_to_get=camma.HOW_TO_GET,
)
