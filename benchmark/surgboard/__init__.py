"""The benchmark and leaderboard for surgical scene understanding.

These are the public names. Each is imported on first use, so that `bench --help` starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surgboard.api import Bench as Bench
    from surgboard.datasets.dataset import Dataset as Dataset
    from surgboard.datasets.dataset import Fold as Fold
    from surgboard.datasets.dataset import Surgery as Surgery
    from surgboard.datasets.reader import DatasetReader as DatasetReader
    from surgboard.datasets.reader import DatasetSource as DatasetSource
    from surgboard.errors import InputError as InputError
    from surgboard.errors import JobFailed as JobFailed
    from surgboard.frames.images import ImageFiles as ImageFiles
    from surgboard.frames.video_file import VideoFile as VideoFile
    from surgboard.hooks import hookimpl as hookimpl
    from surgboard.kit.checking import check_plugin as check_plugin
    from surgboard.method import Method as Method
    from surgboard.method import Params as Params
    from surgboard.method import Stage as Stage
    from surgboard.run import Run as Run
    from surgboard.scoring.arrays import box_map as box_map
    from surgboard.scoring.arrays import frame_map as frame_map
    from surgboard.scoring.detection import best_overlaps as best_overlaps
    from surgboard.tasks import Boxes as Boxes
    from surgboard.tasks import BoxLabels as BoxLabels
    from surgboard.tasks import FrameLabels as FrameLabels
    from surgboard.tasks import Task as Task
    from surgboard.video import TrainingVideo as TrainingVideo
    from surgboard.video import Video as Video

_HOMES = {
    "api": ["Bench"],
    "datasets.dataset": ["Dataset", "Fold", "Surgery"],
    "datasets.reader": ["DatasetReader", "DatasetSource"],
    "errors": ["InputError", "JobFailed"],
    "frames.images": ["ImageFiles"],
    "frames.video_file": ["VideoFile"],
    "hooks": ["hookimpl"],
    "kit.checking": ["check_plugin"],
    "method": ["Method", "Params", "Stage"],
    "run": ["Run"],
    "scoring.arrays": ["box_map", "frame_map"],
    "scoring.detection": ["best_overlaps"],
    "tasks": ["Boxes", "BoxLabels", "FrameLabels", "Task"],
    "video": ["TrainingVideo", "Video"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _HOMES.values() for name in names)
