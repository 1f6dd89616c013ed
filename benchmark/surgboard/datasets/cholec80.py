"""Cholec80: phases of 80 cholecystectomies, one keyframe a second."""

from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from surgboard.datasets.dataset import Dataset, Fold, Surgery
from surgboard.datasets.reader import DatasetReader, DatasetSource, first_folder, missing_surgeries
from surgboard.datasets.timelines import frame_by_frame
from surgboard.errors import Absent, InputError, first_few
from surgboard.files.tables import FRAME, read_table
from surgboard.frames.video_file import VideoFile
from surgboard.tasks import FrameLabels, Task

FPS = 25
PHASE = Task(
    "phase",
    (
        "Preparation",
        "CalotTriangleDissection",
        "ClippingCutting",
        "GallbladderDissection",
        "GallbladderPackaging",
        "CleaningCoagulation",
        "GallbladderRetraction",
    ),
)
NAMES = [f"video{number:02d}" for number in range(1, 81)]


class Options(Struct, forbid_unknown_fields=True):
    split: Literal["40-40", "40-8-32"] = "40-40"


def label_files(root: Path) -> dict[str, Path]:
    folder = first_folder(root, "phase_annotations") or root
    return {name: path for name in NAMES if (path := folder / f"{name}-phase.txt").is_file()}


def read(source: DatasetSource) -> Dataset:
    split, files = source.options(Options).split, label_files(source.path)
    if not files:
        raise Absent(f"{source.path} has no phase_annotations. {READER.how_to_get}")
    videos = first_folder(source.path, "videos") or source.path
    first_test = 40 if split == "40-40" else 48
    parts = (NAMES[:40], NAMES[first_test:], NAMES[40:first_test])
    fold = Fold("test", *([name for name in part if name in files] for part in parts))
    return Dataset(
        tasks=[PHASE],
        surgeries=[_surgery(source, name, path, videos) for name, path in files.items()],
        folds=[fold] if fold.test else [],
        metric="accuracy",
        title=f"Cholec80, split {split}",
        description="Eighty laparoscopic cholecystectomies, with one keyframe a second.",
        terms="Non-commercial. The videos and labels are CAMMA's, at the University of Strasbourg.",
        citation="A. P. Twinanda et al., EndoNet: A Deep Architecture for Recognition Tasks on "
        "Laparoscopic Videos, IEEE Transactions on Medical Imaging, 2017.",
        edition={"split": split, "rate": "1 fps"},
        lacks=missing_surgeries(NAMES, files),
    )


def _surgery(source: DatasetSource, name: str, path: Path, videos: Path) -> Surgery:
    labels = source.remember([path], lambda: _each_second(path), FrameLabels)
    numbers, video = np.arange(labels.keyframes[-1] + 1), videos / f"{name}.mp4"
    return Surgery(
        name=name,
        numbers=numbers,
        times=numbers / FPS,
        labels={"phase": labels},
        frames=VideoFile(str(video)) if video.is_file() else None,
        identity=f"cholec80/{name}",
    )


def _each_second(path: Path) -> FrameLabels:
    labels = frame_by_frame(read_table(path, FRAME, bare=("frame", "phase")), PHASE)
    expected = np.arange(0, labels.keyframes.max(initial=0) + 1, FPS)
    if len(gaps := np.setdiff1d(expected, labels.keyframes)):
        raise InputError(f"{path} has no row for frame {first_few(gaps)}.")
    steps = np.unique(np.diff(labels.keyframes)).tolist()
    if steps not in ([], [1], [FPS]):
        raise InputError(f"{path} needs a row for every frame, or for frames 0, 25, 50, …")
    return FrameLabels(expected, labels.classes[labels.keyframes % FPS == 0])


READER = DatasetReader(
    name="cholec80",
    read=read,
    description="Laparoscopic cholecystectomy: phases",
    recognises=lambda path: bool(label_files(path)),
    how_to_get="Ask CAMMA (University of Strasbourg) for it, for non-commercial use, at "
    "camma.unistra.fr/datasets.",
)
