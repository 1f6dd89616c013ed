"""MISAW: phases and steps of micro-surgical anastomosis, labelled at 30 Hz."""

from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from natsort import natsorted

from surgboard.datasets.dataset import Dataset, Fold, Surgery
from surgboard.datasets.reader import DatasetReader, DatasetSource, first_folder
from surgboard.datasets.timelines import Clock, thinned
from surgboard.errors import Absent, InputError
from surgboard.files.classes import read_classes
from surgboard.files.tables import FRAME, files_in, read_table
from surgboard.frames.video_file import VideoFile
from surgboard.tasks import FrameLabels, Task

FPS = 30
TASKS = (
    Task("phase", ("Idle", "Suturing", "Knot tying")),
    Task(
        "step",
        (
            "Idle",
            "Needle holding",
            "Suture making",
            "Suture handling",
            "1 knot",
            "2 knot",
            "3 knot",
        ),
    ),
)
PARTS = {"train": (("MISAW-Training-data", "train"), 17), "test": (("MISAW-Test-data", "test"), 10)}
_SPELLINGS = {"idlestep": "Idle"} | {f"{n}oknot": f"{n} knot" for n in "123"}
_SUFFIX = "_annotation"


class Options(Struct, forbid_unknown_fields=True):
    rate: Annotated[float, Meta(gt=0, le=FPS)] = FPS


def label_files(root: Path, part: str) -> dict[str, Path]:
    folder = first_folder(root, *(f"{name}/Procedural de*cription" for name in PARTS[part][0]))
    files = files_in(folder, [".txt"], f"*{_SUFFIX}.*") if folder else []
    return {file.stem.removesuffix(_SUFFIX): file for file in natsorted(files)}


def read(source: DatasetSource) -> Dataset:
    rate = source.options(Options).rate
    files = {part: label_files(source.path, part) for part in PARTS}
    if not files["test"]:
        raise Absent(f"{source.path} has no MISAW-Test-data with labels. {READER.how_to_get}")
    short = [
        f"it has {len(files[part])} {part} cases, not {count}"
        for part, (_, count) in PARTS.items()
        if len(files[part]) != count
    ]
    return Dataset(
        tasks=TASKS,
        surgeries=[_surgery(source, *case, rate) for of in files.values() for case in of.items()],
        folds=[Fold("test", list(files["train"]), list(files["test"]))],
        title="MISAW",
        description="Micro-surgical anastomosis on artificial vessels, with both eyes side "
        "by side.",
        terms="As the MISAW challenge's organisers set them. The labels are their work.",
        citation="A. Huaulmé et al., MIcro-Surgical Anastomose Workflow recognition challenge "
        "report, Computer Methods and Programs in Biomedicine, 2021.",
        edition={"split": "official", "rate": f"{rate:g} fps"},
        lacks="; ".join(short),
    )


def _surgery(source: DatasetSource, name: str, path: Path, rate: float) -> Surgery:
    labels = source.remember([path], partial(_every_frame, path), dict[str, FrameLabels])
    numbers, video = labels["phase"].keyframes, path.parents[1] / "Video" / f"{name}.mp4"
    clock = Clock(numbers, numbers / FPS)
    return Surgery(
        name=name,
        numbers=numbers,
        times=clock.times,
        labels={task: thinned(of, clock, rate) for task, of in labels.items()},
        frames=VideoFile(str(video)) if video.is_file() else None,
        identity=f"misaw/{name}",
    )


def _every_frame(path: Path) -> dict[str, FrameLabels]:
    """The n-th row is frame n, whether or not the file numbers its rows, and from wherever."""
    table = read_table(path, ["Phase"])
    if not len(table):
        raise InputError(f"{path} has no rows.")
    column = table.find(*FRAME)
    if column is not None and len(jumps := np.flatnonzero(np.diff(table.frames(column)) != 1)):
        raise table.fault(jumps[0] + 1, "the frame numbers jump here. Each frame needs one row.")
    numbers = np.arange(len(table))
    return {
        task.name: FrameLabels(
            numbers, read_classes(table, table.require(task.name), task, _SPELLINGS)
        )
        for task in TASKS
    }


READER = DatasetReader(
    name="misaw",
    read=read,
    description="Micro-surgical anastomosis: phases, steps",
    recognises=lambda path: bool(label_files(path, "test")),
    how_to_get="Get it from the MISAW challenge's page on synapse.org, under its organisers' "
    "terms.",
)
