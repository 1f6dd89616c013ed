"""The benchmark and leaderboard for surgical scene understanding.

These are the public names. Each is imported on first use, so that `bench --help` starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surgboard.commands.api import Bench as Bench
    from surgboard.commands.kit.checking import check_plugin as check_plugin
    from surgboard.cores import usable_cores as usable_cores
    from surgboard.data.dataset import Dataset as Dataset
    from surgboard.data.dataset import Fold as Fold
    from surgboard.data.dataset import Surgery as Surgery
    from surgboard.data.frames.images import ImageFiles as ImageFiles
    from surgboard.data.frames.tensor_file import read_tensors as read_tensors
    from surgboard.data.frames.video_file import VideoFile as VideoFile
    from surgboard.data.reader import DatasetReader as DatasetReader
    from surgboard.data.reader import DatasetSource as DatasetSource
    from surgboard.errors import InputError as InputError
    from surgboard.errors import JobFailed as JobFailed
    from surgboard.files.atomic import replacing as replacing
    from surgboard.methods.hooks import hookimpl as hookimpl
    from surgboard.methods.method import Method as Method
    from surgboard.methods.method import Params as Params
    from surgboard.methods.method import Stage as Stage
    from surgboard.methods.precision import autocast as autocast
    from surgboard.methods.run import Run as Run
    from surgboard.methods.video import TrainingVideo as TrainingVideo
    from surgboard.methods.video import Video as Video
    from surgboard.tasks.kind import TaskKind as TaskKind
    from surgboard.tasks.kinds.boxes.boxes import Boxes as Boxes
    from surgboard.tasks.kinds.boxes.detection import best_overlaps as best_overlaps
    from surgboard.tasks.kinds.boxes.kind import BoxKind as BoxKind
    from surgboard.tasks.kinds.masks.kind import MaskKind as MaskKind
    from surgboard.tasks.kinds.multi_class.kind import MultiClassKind as MultiClassKind
    from surgboard.tasks.kinds.multi_label.kind import MultiLabelKind as MultiLabelKind
    from surgboard.tasks.kinds.pooled import box_map as box_map
    from surgboard.tasks.kinds.pooled import frame_map as frame_map
    from surgboard.tasks.labels import BoxLabels as BoxLabels
    from surgboard.tasks.labels import FrameLabels as FrameLabels
    from surgboard.tasks.labels import MaskLabels as MaskLabels
    from surgboard.tasks.metrics import Metric as Metric
    from surgboard.tasks.metrics import Scores as Scores
    from surgboard.tasks.panels import Bars as Bars
    from surgboard.tasks.panels import Matrix as Matrix
    from surgboard.tasks.panels import Mistake as Mistake
    from surgboard.tasks.panels import Timelines as Timelines
    from surgboard.tasks.scoring import score as score
    from surgboard.tasks.task import Task as Task

_HOMES = {
    "commands.api": ["Bench"],
    "commands.kit.checking": ["check_plugin"],
    "cores": ["usable_cores"],
    "data.dataset": ["Dataset", "Fold", "Surgery"],
    "data.frames.images": ["ImageFiles"],
    "data.frames.tensor_file": ["read_tensors"],
    "data.frames.video_file": ["VideoFile"],
    "data.reader": ["DatasetReader", "DatasetSource"],
    "errors": ["InputError", "JobFailed"],
    "files.atomic": ["replacing"],
    "methods.hooks": ["hookimpl"],
    "methods.method": ["Method", "Params", "Stage"],
    "methods.precision": ["autocast"],
    "methods.run": ["Run"],
    "methods.video": ["TrainingVideo", "Video"],
    "tasks.kind": ["TaskKind"],
    "tasks.kinds.boxes.boxes": ["Boxes"],
    "tasks.kinds.boxes.detection": ["best_overlaps"],
    "tasks.kinds.boxes.kind": ["BoxKind"],
    "tasks.kinds.masks.kind": ["MaskKind"],
    "tasks.kinds.multi_class.kind": ["MultiClassKind"],
    "tasks.kinds.multi_label.kind": ["MultiLabelKind"],
    "tasks.kinds.pooled": ["box_map", "frame_map"],
    "tasks.labels": ["BoxLabels", "FrameLabels", "MaskLabels"],
    "tasks.metrics": ["Metric", "Scores"],
    "tasks.panels": ["Bars", "Matrix", "Mistake", "Timelines"],
    "tasks.scoring": ["score"],
    "tasks.task": ["Task"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _HOMES.values() for name in names)
