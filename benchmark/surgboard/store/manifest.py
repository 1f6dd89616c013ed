"""`manifest.json`: what a run folder says about itself."""

import datetime
import uuid
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from surgboard.errors import InputError
from surgboard.files.digests import slug
from surgboard.files.text import SETTINGS_LIMIT, decode_json, read_text

FORMAT = 1
MANIFEST, LOG, WORKDIR, CURVE = "manifest.json", "log.txt", "work", "loss.csv"
PRUNED = "pruned"
"""An empty file that marks a run whose model has been deleted."""
RunId = Annotated[str, Meta(pattern=r"\A[a-z0-9][a-z0-9_-]*\Z")]


class NewerVersion(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} was written by a newer surgboard. Upgrade; nothing was changed.")


class Cell(Struct, frozen=True):
    """One task on one fold."""

    fold: str
    task: Annotated[str, Meta(pattern=r"\A(phase|step|instrument|action)\Z")]

    @property
    def file(self) -> str:
        return f"predictions/{slug(self.fold)}-{self.task}.npz"


def shared_file(task: str) -> str:
    return f"shared/{task}.npz"


class Recipe(Struct, frozen=True):
    """What is known of a fit beforehand, apart from its dataset, fold and seed."""

    base: str
    version: str
    params: dict[str, Any]
    files: dict[str, str]
    """The digest of each file that a parameter names."""
    needs: list[tuple[str, str]]


class Facts(Struct, frozen=True):
    """What a reader must know about a method."""

    description: str = ""
    link: str | None = None
    pretraining: str | None = None
    lookahead: float | None = None
    """Seconds; None is unlimited."""
    saw_test_data: bool = False
    floor: bool = False
    notes: list[str] = []


class StageCost(Struct, frozen=True):
    """Per keyframe."""

    stage: str
    parameters: int
    macs: int
    latency_ms: float
    latency_p95_ms: float
    per_second: float
    peak_memory: int
    device: str
    precision: str
    input_shape: str
    torch: str


class Progress(Struct, frozen=True):
    doing: str
    done: int
    total: int


class Pace(Struct, frozen=True):
    """A quick timing of one keyframe, for an estimate."""

    seconds: float
    parameters: int


class Outcome(Struct, frozen=True, omit_defaults=True):
    """What a job measured about itself."""

    training_seconds: float | None = None
    cost: list[StageCost] = []
    device: str = ""
    versions: dict[str, str] = {}
    pace: Pace | None = None
    problems: list[str] = []
    """These two come from `--dry-run` and `bench check`, and are in no stored run."""


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    id: RunId
    origin: Literal["run", "submitted"]
    created: str
    method: str
    dataset: str
    seed: int
    cells: Annotated[list[Cell], Meta(min_length=1)]
    data: dict[str, str]
    """The dataset's fingerprint, in parts."""
    facts: Facts
    tuning: bool = False
    error: str | None = None

    key: str = ""
    recipe: Recipe | None = None
    needs: list[RunId] = []
    sources: dict[str, str] = {}
    """The digest of each of the user's source files that the job ran, named from `source_root`."""
    source_root: str = ""
    outcome: Outcome = Outcome()

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(cell.task for cell in self.cells))


class _Versioned(Struct):
    format: int


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    text = read_text(path, SETTINGS_LIMIT)
    if decode_json(path, text, _Versioned).format > FORMAT:
        raise NewerVersion(path)
    return decode_json(path, text, Manifest)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))


def new_id(*parts: str) -> str:
    return "-".join([*map(slug, parts), uuid.uuid4().hex[:6]])


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds")


def read_curve(folder: Path) -> list[tuple[int, float]]:
    """A run's loss by step. Steps that were repeated after an interruption count once."""
    path = folder / WORKDIR / CURVE
    lines = path.read_text().splitlines() if path.exists() else []
    points = {}
    for line in lines:
        try:
            step, loss = line.split(",")
            points[int(step)] = float(loss)
        except ValueError:
            continue  # cut short by a kill
    return sorted(points.items())
