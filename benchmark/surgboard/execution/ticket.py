"""The files through which a job's process gets its inputs and hands back its outputs.

No test label is in any of them. Each task's test keyframes have a file of their own, which the
process opens only when it comes to that task.
"""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from surgboard.arrays import IntArray
from surgboard.data.frames.footage import Footage
from surgboard.files.digests import slug
from surgboard.methods.plugins.loading import PluginRef
from surgboard.methods.tracking.names import Roots
from surgboard.tasks.kinds.boxes.boxes import Proposals
from surgboard.tasks.labels import Labels
from surgboard.tasks.task import Task

Mode = Literal["fit", "predict", "features", "cost", "pace", "check"]
INPUTS = "inputs"
TICKET, TRAINING = f"{INPUTS}/ticket.msgpack", f"{INPUTS}/training.msgpack"
PROGRESS, JOURNAL, ERROR = "progress.json", "journal", "error.txt"
FITTED, OUTCOME = "fitted.json", "outcome.json"


def features_file(position: int) -> str:
    return f"features/{position}.npz"


def test_file(task: str) -> str:
    return f"{INPUTS}/test-{slug(task)}.msgpack"


def worker_lock(folder: Path) -> Path:
    return folder.parent / f"{folder.name}.worker"


class Need(Struct, frozen=True):
    declared_as: str
    method: str
    params: dict[str, Any]
    fold: str
    task: Task
    folder: str
    workdir: str


class Ticket(Struct, frozen=True, kw_only=True):
    mode: Mode
    plugin: PluginRef
    base: str
    method: str
    dataset: str
    fold: str
    seed: int
    tasks: list[Task]
    kinds: dict[str, PluginRef]
    """The plugin behind the kind of each task that it meets."""
    params: dict[str, Any]
    device: str
    workdir: str
    cache: str
    frame_cache: str
    frame_size: tuple[int, int] | None
    roots: Roots
    foreign: list[str] = []
    """Datasets, results and caches. What the job reads there is not among its own inputs."""
    files: dict[str, str] = {}
    needs: list[Need] = []


class Labelled(Struct, frozen=True):
    footage: Footage
    labels: dict[str, Labels]


class Unlabelled(Struct, frozen=True):
    footage: Footage
    keyframes: IntArray
    proposals: Proposals | None = None
    further: list[IntArray] = []
    """More series of keyframes, each to be predicted in a call of its own."""


class Training(Struct, frozen=True):
    train: list[Labelled]
    validation: list[Labelled] = []
    pretraining: dict[str, tuple[list[Task], list[Labelled]]] = {}
