"""Cholec80: phases and tools of 80 cholecystectomies, one keyframe a second."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from surgboard.arrays import IntArray
from surgboard.data.dataset import Dataset, Surgery, fold_among
from surgboard.data.frames.images import ImageFiles
from surgboard.data.public import camma
from surgboard.data.public.phase_files import (
    FPS,
    Rows,
    doubt_rate,
    each_second,
    read_rows,
    surgery_at_25_fps,
    video_at,
)
from surgboard.data.reader import DatasetReader, DatasetSource, first_folder, missing_surgeries
from surgboard.errors import Absent, InputError
from surgboard.tasks.kinds.cholec80_phases.kind import PHASES, Cholec80PhasesKind
from surgboard.tasks.labels import FrameLabels
from surgboard.tasks.task import Task

PHASE = Task("phase", PHASES, kind=Cholec80PhasesKind())
TOOL = Task(
    "tool",
    ("Grasper", "Bipolar", "Hook", "Scissors", "Clipper", "Irrigator", "SpecimenBag"),
    kind="multi-label",
)
NAMES = [f"video{number:02d}" for number in range(1, 81)]


class Options(Struct, forbid_unknown_fields=True):
    split: Literal["40-40", "40-8-32"] = "40-40"
    fps: Literal[1, 25] | None = None
    """How many of the label files' frame numbers make a second."""


def label_files(root: Path, task: Task = PHASE) -> dict[str, Path]:
    folder = first_folder(root, f"{task.name}_annotations") or root
    paths = {name: folder / f"{name}-{task.name}.txt" for name in NAMES}
    return {name: path for name, path in paths.items() if path.is_file()}


def read(source: DatasetSource) -> Dataset:
    options, files = source.options(Options), label_files(source.path)
    split = options.split
    if not files:
        raise Absent(f"{source.path} has no phase_annotations. {READER.how_to_get}")
    source.account.say("Columns: frame from Frame, phase from Phase.")
    rows = {name: read_rows(source, path, PHASE) for name, path in files.items()}
    labels = {name: {"phase": each_second(own, options.fps)} for name, own in rows.items()}
    tools = _tools(source, {name: own["phase"] for name, own in labels.items()})
    for name, own in tools.items():
        labels[name]["tool"] = own
    first_test = 40 if split == "40-40" else 48
    fold = fold_among(
        files, "test", train=NAMES[:40], test=NAMES[first_test:], validation=NAMES[40:first_test]
    )
    return Dataset(
        tasks=[PHASE, TOOL] if tools else [PHASE],
        surgeries=[_surgery(source, name, labels[name], rows[name], options.fps) for name in files],
        folds=[fold] if fold.test else [],
        metric="accuracy",
        title=f"Cholec80, split {split}",
        description="Eighty laparoscopic cholecystectomies, with one keyframe a second.",
        terms=camma.TERMS,
        citation="A. P. Twinanda et al., EndoNet: A Deep Architecture for Recognition Tasks on "
        "Laparoscopic Videos, IEEE Transactions on Medical Imaging, 2017.",
        link=camma.LINK,
        edition={"split": split, "rate": "1 fps"},
        lacks=missing_surgeries(NAMES, files),
    )


def _surgery(
    source: DatasetSource, name: str, labels: dict[str, FrameLabels], rows: Rows, fps: int | None
) -> Surgery:
    video = video_at(source, (first_folder(source.path, "videos") or source.path) / f"{name}.mp4")
    frames = video or _extracted_frames(source, name, labels["phase"].keyframes)
    if fps is None:
        doubt_rate(source, rows, frames)
    return surgery_at_25_fps(name, labels, frames, camma.identity(NAMES.index(name) + 1))


def _tools(source: DatasetSource, phases: Mapping[str, FrameLabels]) -> dict[str, FrameLabels]:
    """The tool labels of all videos, or of none if a file is faulty. The phases are still used."""
    if not (files := label_files(source.path, TOOL)):
        return {}
    if missing := missing_surgeries(phases, files):
        source.account.say(f"There is no tool task, since {missing} among the tool files.")
        return {}
    try:
        return {name: _video_tools(source, files[name], own) for name, own in phases.items()}
    except InputError as error:
        source.account.say(f"There is no tool task: {error}")
        return {}


def _video_tools(source: DatasetSource, path: Path, phases: FrameLabels) -> FrameLabels:
    present, seconds = read_rows(source, path, TOOL).classes, len(phases.keyframes)
    # As released, the last keyframe of the phases has no row of tools.
    if len(present) not in (seconds, seconds - 1):
        raise InputError(
            f"{path} has {len(present):,} rows, and the phases last {seconds:,} seconds. It needs "
            "a row for each second. Copy it again."
        )
    return FrameLabels(phases.keyframes[: len(present)], present.astype(bool))


def _extracted_frames(source: DatasetSource, name: str, keyframes: IntArray) -> ImageFiles | None:
    """An image a second: CAMMA's, where video01_000001.png is frame 0, or named 0, 25, 50, …"""
    folder = first_folder(source.path, f"frames/{name}")
    if not folder or not (images := ImageFiles.in_folder(folder)).names:
        return None
    numbers = images.numbers
    if not (numbers % FPS).any():
        named = "by frame"
    elif (
        images.names[0].startswith(f"{name}_")
        and 1 <= numbers[0] <= numbers[-1] <= len(keyframes) + 1
    ):
        named, numbers = "by second from 1", (numbers - 1) * FPS
    else:
        source.account.say(
            "The images under frames/ are not read: they must be one a second, and be named as "
            "video01_000001.png for frame 0, or by frame as 0, 25, 50, …"
        )
        return None
    source.account.say(f"Frames: one image a second, numbered {named}.")
    names = images.names
    if numbers[-1] == keyframes[-1] - FPS:  # the last keyframe often has no image
        numbers, names = np.append(numbers, keyframes[-1]), [*names, names[-1]]
    return ImageFiles(images.folder, numbers, names)


READER = DatasetReader(
    name="cholec80",
    read=read,
    description="Laparoscopic cholecystectomy: phases, tools",
    recognises=lambda path: bool(label_files(path)),
    how_to_get=camma.HOW_TO_GET,
)
