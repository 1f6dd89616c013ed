"""What the readers of CholecT45 and CholecT50 share: the task, the videos and their folds."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from surgboard.data.dataset import Fold, Surgery, fold_among
from surgboard.data.frames.images import ImageFiles
from surgboard.data.public import camma
from surgboard.data.public.triplet_classes import TRIPLETS
from surgboard.tasks.kinds.triplets.kind import TripletKind
from surgboard.tasks.labels import FrameLabels
from surgboard.tasks.task import Task

TRIPLET = Task("triplet", TRIPLETS, kind=TripletKind())
FOLDS = {
    "fold1": (79, 2, 51, 6, 25, 14, 66, 23, 50, 111),
    "fold2": (80, 32, 5, 15, 40, 47, 26, 48, 70, 96),
    "fold3": (31, 57, 36, 18, 52, 68, 10, 8, 73, 103),
    "fold4": (42, 29, 60, 27, 65, 75, 22, 49, 12, 110),
    "fold5": (78, 43, 62, 35, 74, 1, 56, 4, 13, 92),
}
"""The test videos in the publisher's order. CholecT45 lacks the last of each fold."""
CITATION = (
    "C. I. Nwoye et al., Rendezvous: Attention Mechanisms for the Recognition of Surgical Action "
    "Triplets in Endoscopic Videos, Medical Image Analysis, 2022."
)


def names_of(numbers: Iterable[int]) -> list[str]:
    return [f"VID{number:02d}" for number in numbers]


def videos(per_fold: int) -> list[str]:
    """The names of all videos, fold by fold."""
    return names_of(number for test in FOLDS.values() for number in test[:per_fold])


def label_files(root: Path, folder: str, suffix: str, names: Sequence[str]) -> dict[str, Path]:
    found = [*root.glob(f"*/{folder}/VID*{suffix}"), *root.glob(f"{folder}/VID*{suffix}")]
    paths = {path.stem: path for path in sorted(found)}
    return {name: paths[name] for name in sorted(names) if name in paths}


def official_folds(per_fold: int, present: Collection[str]) -> list[Fold]:
    """As the publisher does, each fold validates on the last five of the other folds' videos."""
    folds = []
    for name, numbers in FOLDS.items():
        test = names_of(numbers[:per_fold])
        others = [video for video in videos(per_fold) if video not in test]
        folds.append(fold_among(present, name, others[:-5], test, others[-5:]))
    return [fold for fold in folds if fold.test]


def surgery(name: str, labels: dict[str, FrameLabels], frames: Path) -> Surgery:
    """Its frames are a second apart, and are numbered from 0."""
    images = ImageFiles.in_folder(frames) if frames.is_dir() else None
    numbers = labels[TRIPLET.name].keyframes
    return Surgery(
        name=name,
        numbers=numbers,
        times=numbers.astype(np.float64),
        labels=labels,
        frames=images if images and images.names else None,
        identity=camma.identity(int(name.removeprefix("VID"))),
    )
