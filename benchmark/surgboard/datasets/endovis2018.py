"""EndoVis 2018 with ISINet's instrument labels."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from surgboard.datasets.dataset import Dataset, Fold, Surgery
from surgboard.datasets.masks import Found, box_labels
from surgboard.datasets.reader import (
    DatasetReader,
    DatasetSource,
    NoOptions,
    first_folder,
    missing_surgeries,
)
from surgboard.errors import Absent, InputError, first_few
from surgboard.files.tables import files_in
from surgboard.frames.images import ImageFiles, read_image
from surgboard.tasks import Task

INSTRUMENT = Task(
    "instrument",
    (
        "Bipolar Forceps",
        "Prograsp Forceps",
        "Large Needle Driver",
        "Monopolar Curved Scissors",
        "Ultrasound Probe",
        "Suction Instrument",
        "Clip Applier",
    ),
    tuple(range(1, 8)),
)
TRAIN = [f"seq{number}" for number in (1, 3, 4, 6, 7, 10, 11, 12, 13, 14, 16)]
TEST = [f"seq{number}" for number in (2, 5, 9, 15)]
FRAMES, SIZE = 149, (1280, 1024)
SMALLEST_REGION = 1000
"""Pixels. Below this a region is taken for stray pixels."""
_MASK = re.compile(r"(seq_?(\d+)_)frame(\d+)")


def mask_files(root: Path) -> dict[str, dict[int, Path]]:
    """By sequence and frame."""
    found: dict[str, dict[int, Path]] = {}
    for folder in filter(
        None, (first_folder(root, f"{of}/annotations") for of in ("train", "val"))
    ):
        for file in files_in(folder, [".png"]):
            if match := _MASK.fullmatch(file.stem):
                found.setdefault(f"seq{int(match[2])}", {})[int(match[3])] = file
    return found


def read(source: DatasetSource) -> Dataset:
    source.options(NoOptions)
    masks = {name: files for name, files in mask_files(source.path).items() if name in TRAIN + TEST}
    if not masks:
        raise Absent(f"{source.path} has no train/annotations. {READER.how_to_get}")
    short = [name for name, files in masks.items() if len(files) < FRAMES]
    return Dataset(
        tasks=[INSTRUMENT],
        surgeries=[_surgery(source, name, masks[name]) for name in TRAIN + TEST if name in masks],
        folds=[Fold("test", *([name for name in part if name in masks] for part in (TRAIN, TEST)))],
        title="EndoVis 2018",
        description="Fifteen sequences of robotic surgery on pigs. Each connected region of one "
        f"class with at least {SMALLEST_REGION:,} pixels gives a box; that rule is surgboard's.",
        terms="As the EndoVis 2018 organisers set them. The instrument types are by ISINet's "
        "authors.",
        citation="M. Allan et al., 2018 Robotic Scene Segmentation Challenge, arXiv 2001.11190; "
        "C. González et al., ISINet, MICCAI 2020.",
        edition={"split": "ISINet's", "rate": "1 fps"},
        lacks=missing_surgeries(TRAIN + TEST, masks)
        or (f"{first_few(short)} have fewer than {FRAMES} frames" if short else ""),
    )


def _surgery(source: DatasetSource, name: str, masks: dict[int, Path]) -> Surgery:
    found = source.remember(masks.values(), partial(_all_boxes, masks), list[Found])
    labels, first = box_labels(INSTRUMENT, masks, found), next(iter(masks.values()))
    folder, prefix = first.parents[1] / "images", first.name.partition("frame")[0]
    images = ImageFiles.in_folder(folder, prefix=prefix) if folder.is_dir() else None
    return Surgery(
        name=name,
        numbers=labels.keyframes,
        times=labels.keyframes.astype(np.float64),
        labels={"instrument": labels},
        frames=images if images and images.names else None,
        size=SIZE,
        identity=f"endovis2018/{name}",
    )


def _all_boxes(masks: dict[int, Path]) -> list[Found]:
    with ThreadPoolExecutor() as threads:
        return [box for boxes in threads.map(_boxes, masks, masks.values()) for box in boxes]


def _boxes(frame: int, path: Path) -> list[Found]:
    import cv2

    mask = read_image(path, unchanged=True)
    mask = mask if mask.ndim == 2 else mask[..., 0]
    if mask.shape != SIZE[::-1] or mask.max() > len(INSTRUMENT.classes):
        raise InputError(
            f"{path} is not one of ISINet's masks, which are 1280×1024 with values 0 to 7. The "
            "official labels have no instrument types."
        )
    found: list[Found] = []
    for value in np.flatnonzero(np.bincount(mask.ravel())[1:]) + 1:
        regions = cv2.connectedComponentsWithStats((mask == value).view(np.uint8), connectivity=8)[
            2
        ]
        for x, y, width, height, pixels in regions[1:].tolist():
            if pixels >= SMALLEST_REGION:
                found.append((frame, (x, y, x + width, y + height), int(value) - 1))
    return found


READER = DatasetReader(
    name="endovis2018",
    read=read,
    description="Robotic surgery on pigs, with ISINet's labels: instruments",
    recognises=lambda path: bool(mask_files(path)),
    how_to_get="Register for the 2018 Robotic Scene Segmentation challenge on grand-challenge.org, "
    "whose organisers set the terms; the instrument labels are at github.com/BCV-Uniandes/ISINet.",
)
