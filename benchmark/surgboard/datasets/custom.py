"""A lab's own surgeries, described in `bench.toml`."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from natsort import natsorted

from surgboard.arrays import FloatArray
from surgboard.datasets import timelines
from surgboard.datasets.coco import CocoLabels
from surgboard.datasets.custom_labels import frame_tasks, read_label_tables
from surgboard.datasets.dataset import Dataset, Fold, Surgery, cross_validation
from surgboard.datasets.reader import DatasetReader, DatasetSource
from surgboard.datasets.timelines import Clock
from surgboard.errors import InputError, look_up
from surgboard.files.digests import digest
from surgboard.files.names import VIDEO_SUFFIXES, SurgeryNames
from surgboard.files.tables import TABLES, Table, files_in
from surgboard.frames.images import ImageFiles
from surgboard.frames.video_file import VideoFile
from surgboard.tasks import BOX_TASKS, FrameLabels, Labels, Task
from surgboard.video import FrameSource

Rate = Annotated[float, Meta(gt=0, le=1000)]


class Split(Struct, forbid_unknown_fields=True):
    test: list[str]
    train: list[str] | None = None


class Options(Struct, forbid_unknown_fields=True):
    folds: Annotated[int, Meta(ge=2)] | dict[str, list[str] | Split] = 2
    seed: int = 0
    frames: str | None = None
    videos: str | None = None
    labels: str | None = None
    boxes: str | None = None
    fps: Rate | None = None
    rate: Rate | None = None
    classes: dict[Literal["phase", "step"], list[str]] = {}
    first_class: int = 0
    first_frame: int = 0
    gaps: str | None = None
    metric: Literal["map", "accuracy"] = "map"
    description: str = ""
    terms: str = ""
    citation: str = ""


def read(source: DatasetSource) -> Dataset:
    options = source.options(Options)
    recordings = _recordings(source.path, options)
    table_path = _given(source.path, options.labels, "labels")
    box_path = _given(source.path, options.boxes, "boxes.json")
    if not (table_path or box_path):
        raise InputError("it has no labels. Set labels (a table, or a folder of them) or boxes.")
    tables = read_label_tables(table_path, list(recordings)) if table_path else {}
    tasks = frame_tasks(
        tables, {str(k): v for k, v in options.classes.items()}, options.first_class
    )
    coco = CocoLabels.read(box_path) if box_path else None
    box_tasks = coco.tasks(*BOX_TASKS) if coco else []
    boxes, sizes = (coco.boxes(box_tasks, empty_images=True), coco.sizes()) if coco else ({}, {})
    spelt = SurgeryNames([*recordings, *tables])
    in_coco = {spelt.find(name) or name: name for name in boxes}
    folds = _folds(options, natsorted({*tables, *in_coco}))
    surgeries = [
        _surgery(
            source,
            options,
            name,
            recordings.get(name),
            {task: table for task in tasks if (table := tables.get(name, {}).get(task.name))},
            dict(boxes.get(in_coco.get(name, ""), {})),
            sizes.get(in_coco.get(name, "")),
        )
        for name in natsorted({*tables, *in_coco})
        if any(name in (*fold.train, *fold.test) for fold in folds)
    ]
    ids = {id: (spelt.find(of) or of, n) for id, (of, n) in coco.ids.items()} if coco else {}
    return Dataset(
        tasks=tasks + box_tasks,
        surgeries=surgeries,
        folds=folds,
        metric=options.metric,
        description=options.description,
        terms=options.terms,
        citation=options.citation,
        edition={"rate": f"{options.rate:g} fps"} if options.rate else {},
        image_ids={f.name: {id: at for id, at in ids.items() if at[0] in f.test} for f in folds},
    )


def _given(root: Path, setting: str | None, usual: str) -> Path | None:
    path = root / Path(setting or usual).expanduser()
    if setting and not path.exists():
        raise InputError(f"{path} does not exist.")
    return path if path.exists() else None


def _recordings(root: Path, options: Options) -> dict[str, FrameSource]:
    if options.frames and options.videos:
        raise InputError("it has both frames and videos. Keep one.")
    if not options.videos and (folder := _given(root, options.frames, "frames")):
        sources = {of.name: ImageFiles.in_folder(of) for of in folder.iterdir() if of.is_dir()}
        return {name: images for name, images in sources.items() if images.names}
    folder = _given(root, options.videos, "videos")
    files = files_in(folder, VIDEO_SUFFIXES) if folder else []
    if len({file.stem for file in files}) < len(files):
        raise InputError(f"{folder} has two videos of one name. Keep one.")
    return {file.stem: VideoFile(str(file)) for file in files}


def _surgery(
    source: DatasetSource,
    options: Options,
    name: str,
    frames: FrameSource | None,
    tables: dict[Task, Table],
    labels: dict[str, Labels],
    size: tuple[int, int] | None,
) -> Surgery:
    spans = {task: table for task, table in tables.items() if timelines.has_spans(table)}
    for task in tables.keys() - spans.keys():
        labels[task.name] = timelines.frame_by_frame(tables[task], task, options.first_frame)
    if spans and frames is None:
        raise InputError(f"{name} has start and end times, but no video or frames to time.")
    clock = _clock(source, options, name, frames, labels)
    for task_name, of in labels.items():
        if isinstance(of, FrameLabels) and options.rate:
            labels[task_name] = timelines.thinned(of, clock, options.rate)
    for task, table in spans.items():
        numbered = {label: index for index, label in enumerate(task.classes)}
        gaps = look_up(options.gaps, numbered, f"{task.name} class") if options.gaps else None
        rate, first = options.rate or 1.0, options.first_frame
        labels[task.name] = timelines.from_spans(table, task, clock, rate, gaps, first)
    return Surgery(
        name=name, numbers=clock.numbers, times=clock.times, labels=labels, frames=frames, size=size
    )


def _clock(
    source: DatasetSource,
    options: Options,
    name: str,
    frames: FrameSource | None,
    labels: dict[str, Labels],
) -> Clock:
    labelled = np.unique(np.concatenate([[], *(of.keyframes for of in labels.values())])).astype(
        int
    )
    if isinstance(frames, VideoFile):
        times = source.remember([Path(frames.path)], frames.times, FloatArray)
        if len(labelled) and labelled[-1] >= len(times):
            from_one = labelled[0] == 1 and labelled[-1] == len(times)
            hint = " They seem to count from 1: set first_frame = 1." if from_one else ""
            raise InputError(f"{name}: {frames.problems(labelled)[0]}{hint}")
        return Clock(np.arange(len(times)), times)
    if options.fps is None:
        raise InputError(
            "set fps to how many frame numbers make one second: 25 if frames are numbered as in "
            "a 25 fps video, 1 if by second."
        )
    numbers = labelled if frames is None else np.union1d(frames.numbers, labelled)
    return Clock(numbers, numbers / options.fps)


def _folds(options: Options, names: list[str]) -> list[Fold]:
    if isinstance(count := options.folds, int):
        if count > len(names):
            raise InputError(f"{count} folds need as many surgeries, and it has {len(names)}.")
        shuffled = sorted(names, key=lambda name: digest(options.seed, name))
        groups = natsorted((natsorted(shuffled[at::count]) for at in range(count)), key=str)
        return cross_validation({f"fold{at}": test for at, test in enumerate(groups, 1)}, names)
    spelt = SurgeryNames(names)

    def known(listed: list[str]) -> list[str]:
        return [spelt.find(name) or name for name in listed]

    folds = []
    for name, split in count.items():
        split = Split(split) if isinstance(split, list) else split
        others = [of for of in names if of not in known(split.test)]
        folds.append(
            Fold(name, others if split.train is None else known(split.train), known(split.test))
        )
    return folds


def guess_settings(path: Path) -> dict[str, str]:
    """Where a folder seems to keep its recordings and labels, if not under the usual names."""
    settings = {}
    if not (path / "videos").is_dir() and files_in(path, VIDEO_SUFFIXES):
        settings["videos"] = "."
    if (path / "labels").is_dir() or (path / "boxes.json").exists():
        return settings
    tables, coco = files_in(path, TABLES), files_in(path, [".json"])
    if tables:
        settings["labels"] = tables[0].name if len(tables) == 1 else "."
    if len(coco) == 1:
        settings["boxes"] = coco[0].name
    return settings


READER = DatasetReader(
    name="custom", read=read, description="Your own frames or videos, with tables or COCO boxes"
)
