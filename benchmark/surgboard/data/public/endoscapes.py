"""Endoscapes: the critical view of safety in 201 cholecystectomies, and masks in 50 of them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
from msgspec import Meta, Struct

from surgboard.data.dataset import Dataset, Fold, Surgery
from surgboard.data.frames.images import ImageFiles, image_names
from surgboard.data.public import camma
from surgboard.data.reader import DatasetReader, DatasetSource, NoOptions
from surgboard.errors import Absent, InputError, first_few
from surgboard.files.text import read_json
from surgboard.tasks.label_maps import IGNORED, MapFile
from surgboard.tasks.labels import FrameLabels, Labels, MaskLabels
from surgboard.tasks.task import Task

T = TypeVar("T")
FPS = 25
SIZE = (854, 480)
CVS = Task("cvs", ("Two structures", "Hepatocystic triangle", "Cystic plate"), kind="multi-label")
SEGMENTATION = Task(
    "segmentation",
    ("Cystic plate", "Calot triangle", "Cystic artery", "Cystic duct", "Gallbladder", "Tool"),
    kind="masks",
)
VIDEOS = {"train": range(1, 121), "test": range(162, 202), "val": range(121, 162)}
KEYFRAMES = {CVS.name: 11_090, SEGMENTATION.name: 493}
LABELS = "annotation_ds_coco.json"
_STRAY_VALUES = {"153_32700.png": {value: value for value in (*range(7), IGNORED)} | {7: IGNORED}}
_NAME = re.compile(r"(\d{1,9})_(\d{1,9})\.\w+")


class _Image(Struct):
    file_name: str
    ds: Annotated[list[Annotated[float, Meta(ge=0, le=1)]], Meta(min_length=3, max_length=3)]
    """For each criterion, the mean of three raters' 0 or 1."""
    is_ds_keyframe: bool = True


class _File(Struct):
    images: list[_Image]


def dataset_folder(root: Path) -> Path | None:
    for pattern in (f"{above}{part}/{LABELS}" for above in ("", "*/") for part in VIDEOS):
        if found := sorted(root.glob(pattern)):
            return found[0].parents[1]
    return None


def read(source: DatasetSource) -> Dataset:
    source.options(NoOptions)
    if (folder := dataset_folder(source.path)) is None:
        raise Absent(f"{source.path} has no test/{LABELS}. {READER.how_to_get}")
    source.account.say("Criteria: from ds, where two of three raters make a criterion true.")
    masks = _files_by_video(folder / "semseg")
    parts = {part: _surgeries(source, folder, part, masks) for part in VIDEOS}
    surgeries = [surgery for part in parts.values() for surgery in part]
    has_masks = any(SEGMENTATION.name in surgery.labels for surgery in surgeries)
    tasks = [CVS, SEGMENTATION] if has_masks else [CVS]
    names = {part: [surgery.name for surgery in parts[part]] for part in parts}
    return Dataset(
        tasks=tasks,
        surgeries=sorted(surgeries, key=lambda surgery: int(surgery.name)),
        folds=[Fold("test", names["train"], names["test"], names["val"])],
        title="Endoscapes",
        description="The three criteria of the critical view of safety in laparoscopic "
        "cholecystectomies, and masks of anatomy and tools in some of them.",
        terms=camma.TERMS,
        citation="A. Murali et al., The Endoscapes Dataset for Surgical Scene Segmentation, Object "
        "Detection, and Critical View of Safety Assessment, arXiv 2312.12429.",
        link="https://github.com/CAMMA-public/Endoscapes",
        edition={"split": "official"},
        lacks=_lacking(tasks, surgeries),
    )


def _surgeries(
    source: DatasetSource, folder: Path, part: str, masks: dict[int, dict[int, str]]
) -> list[Surgery]:
    if not (path := folder / part / LABELS).is_file():
        return []
    source.account.used.add(path)
    criteria, images = _criteria(path), _files_by_video(path.parent)
    if strangers := sorted(criteria.keys() - VIDEOS[part]):
        raise InputError(
            f"{path} lists video {first_few(strangers)}, and the official {part} set is videos "
            f"{VIDEOS[part][0]} to {VIDEOS[part][-1]}. Use the files as they were released."
        )
    surgeries = []
    for video, by_frame in criteria.items():
        keyframes, met = np.array(list(by_frame)), np.array(list(by_frame.values())) > 0.5
        labels: dict[str, Labels] = {CVS.name: FrameLabels(keyframes, met)}
        if video in masks:
            labels[SEGMENTATION.name] = _masks(source, folder / "semseg", masks[video])
        surgeries.append(_surgery(video, labels, path.parent, images.get(video, {})))
    return surgeries


def _criteria(path: Path) -> dict[int, dict[int, list[float]]]:
    images = read_json(path, _File).images
    rated = [(image.file_name, image.ds) for image in images if image.is_ds_keyframe]
    return _by_video(path, rated)


def _masks(source: DatasetSource, folder: Path, names: dict[int, str]) -> MaskLabels:
    paths = [folder / name for name in names.values()]
    source.account.used.update(paths)
    return MaskLabels(
        np.array(list(names)), [MapFile(str(path), _STRAY_VALUES.get(path.name)) for path in paths]
    )


def _surgery(video: int, labels: dict[str, Labels], folder: Path, names: dict[int, str]) -> Surgery:
    shown = np.array(list(names), dtype=np.int64)
    numbers = np.unique(np.concatenate([shown, *(own.keyframes for own in labels.values())]))
    return Surgery(
        name=str(video),
        numbers=numbers,
        times=numbers / FPS,
        labels=labels,
        frames=ImageFiles(str(folder), shown, list(names.values())) if names else None,
        size=SIZE,
        identity=camma.endoscapes_identity(video),
    )


def _files_by_video(folder: Path) -> dict[int, dict[int, str]]:
    names = image_names(folder) if folder.is_dir() else []
    return _by_video(folder, ((name, name) for name in names))


def _by_video(place: Path, named: Iterable[tuple[str, T]]) -> dict[int, dict[int, T]]:
    """By video and then by rising frame, from names such as 4_22450.jpg."""
    found: dict[int, dict[int, T]] = {}
    for name, value in named:
        if not (match := _NAME.fullmatch(name)):
            raise InputError(f"{place}: {name} is not named as VIDEO_FRAME, like 4_22450.jpg.")
        frames = found.setdefault(int(match[1]), {})
        if int(match[2]) in frames:
            raise InputError(f"{place} has frame {match[2]} of video {match[1]} twice. Keep one.")
        frames[int(match[2])] = value
    return {video: dict(sorted(found[video].items())) for video in sorted(found)}


def _lacking(tasks: list[Task], surgeries: list[Surgery]) -> str:
    short = []
    for task in (task.name for task in tasks):
        count = sum(len(own.labels[task].keyframes) for own in surgeries if task in own.labels)
        if count != KEYFRAMES[task]:
            short.append(f"it has {count:,} {task} keyframes, not {KEYFRAMES[task]:,}")
    return "; ".join(short)


READER = DatasetReader(
    name="endoscapes",
    read=read,
    description="Laparoscopic cholecystectomy: critical view of safety, segmentation",
    recognises=lambda path: dataset_folder(path) is not None,
    how_to_get="It is linked from github.com/CAMMA-public/Endoscapes, for non-commercial use.",
)
