"""`manifest.json`: what a run folder says about itself."""

import datetime
import math
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta, Struct

from surgboard.data.dataset import fingerprint_parts
from surgboard.errors import InputError
from surgboard.files.digests import slug
from surgboard.files.text import JSON_LIMIT, decode_json, read_text
from surgboard.methods.regime import Regime

FORMAT = 2
JOINT_PARTS = ("keyframes", "labels", "folds")
"""The fingerprint of format 1, which is of all a dataset's tasks together."""
MANIFEST, LOG, WORKDIR = "manifest.json", "log.txt", "work"
PRUNED = "pruned"
"""An empty file that marks a run whose model has been deleted."""
AMENDMENTS, SHARED = "amendments.json", "shared"
MODEL_FILES = "model-files.json"
"""Lists what was in the workdir when training ended."""
UNLIMITED: Final = "unlimited"
Lookahead = float | Literal["unlimited"] | None
"""Seconds. None is undisclosed."""
RunId = Annotated[str, Meta(pattern=r"\A[a-z0-9][a-z0-9_-]*\Z")]


class NewerVersion(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} was written by a newer surgboard. Upgrade; nothing was changed.")


class Cell(Struct, frozen=True):
    """One task on one fold."""

    fold: str
    task: str

    @property
    def file(self) -> str:
        return f"predictions/{slug(self.fold)}-{slug(self.task)}.npz"


def shared_file(task: str) -> str:
    return f"{SHARED}/{slug(task)}.npz"


def asked_file(task: str) -> str:
    """All of a job's test predictions, including those for frames that have no label."""
    return f"{SHARED}/{slug(task)}.test.npz"


def stored_lookahead(seconds: float | None) -> Lookahead:
    """JSON has no infinity."""
    if seconds is None:
        return None
    return float(seconds) if math.isfinite(seconds) else UNLIMITED


class Recipe(Struct, frozen=True, omit_defaults=True):
    """What is known of a fit beforehand, apart from its dataset, fold and seed."""

    base: str
    version: str
    params: dict[str, Any]
    files: dict[str, str]
    """The digest of each file that a parameter names."""
    needs: list[tuple[str, str]]
    regime: Regime | None = None

    @property
    def set_params(self) -> dict[str, Any]:
        """None means unset, so a method can gain such a parameter and keep its runs."""
        return {key: value for key, value in self.params.items() if value is not None}


class Facts(Struct, frozen=True):
    """What a reader must know about a method."""

    description: str = ""
    link: str | None = None
    pretraining: str | None = None
    lookahead: Lookahead = None
    saw_test_data: bool = False
    floor: bool = False
    notes: list[str] = []
    one_file: bool = False
    """One submitted file covered several folds, so one model may have predicted them all."""
    has_seen: list[str] = []
    """The datasets that its weights have seen."""
    has_seen_tested: bool = False
    """Whether those may include surgeries that this run is tested on."""
    parameters: float | None = None
    macs: float | None = None
    """These two are what a submission declares of its whole pipeline, for one keyframe."""
    regime: Regime | None = None
    """What submitted predictions were trained on, where their files say so."""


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


class Voucher(Struct, frozen=True):
    """The user's word that a run also stands for these later inputs."""

    changes: list[str]
    recipe: Recipe
    data: dict[str, str]
    sources: dict[str, str]
    meanings: dict[str, str]


class Amendments(Struct, frozen=True, omit_defaults=True):
    """What was learnt or decided after a run was stored. Its manifest never changes."""

    names: list[str] = []
    """Every name that its row has had, if it was renamed. The last is the present one."""
    facts: Facts | None = None
    vouchers: list[Voucher] = []
    replaced: list[Cell] = []
    """The parts of a submission that a later one replaced."""
    removed_settings: dict[str, list[str]] = {}
    """By task: settings of its method that were scored on the test set, and then removed."""
    removed_seeds: list[int] = []
    """Other seeds of its row that were run, and then removed."""
    meanings: dict[str, str] = {}
    data: dict[str, str] = {}
    dataset_tasks: list[str] = []
    """These three are what format 1 lacks, taken while the run's inputs were unchanged."""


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
    """In parts: the fingerprint of its tasks, of others whose labels it read, and of the frames."""
    dataset_tasks: list[str] = []
    """All the tasks that the dataset had at the time."""
    facts: Facts
    validate: bool = msgspec.field(default=False, name="tuning")
    """Whether it is scored on held-out training surgeries, and not on the test set."""
    error: str | None = None

    key: str = ""
    recipe: Recipe | None = None
    needs: list[RunId] = []
    sources: dict[str, str] = {}
    """The digest of each of the user's files that the job read, named from the plugin's folder."""
    meanings: dict[str, str] = {}
    """For code and settings, also those in `recipe.files`: without comments and formatting."""
    training: dict[str, str] | None = None
    """The digests of the sources that the model follows from, where possible without `predict`."""
    wrote: list[str] = []
    """The job's own files inside the folders that its parameters name."""
    saved: list[str] | None = None
    """The names in its workdir when it finished. None for format 1, or if they are too many."""
    source_root: str = ""
    """The plugin's folder, from the workspace."""
    ran_in: str = ""
    """The plugin's folder as an absolute path, for outside files after the workspace has moved."""
    uses: list[RunId] | None = None
    """The needed runs whose predictions it used to predict. Format 1 does not say."""
    held_out: list[str] = []
    """The surgeries on which a `--validate` run is scored."""
    trained_with: list[str] = []
    """The surgeries that it was trained on, if its recipe has a regime."""
    trained_before: list[str] = []
    """Changes made after its training began, which the user said do not affect the model."""
    outcome: Outcome = Outcome()
    amendments: Amendments = Amendments()
    """From their own file. The fields of the same names then include them."""

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(cell.task for cell in self.cells))

    @property
    def tasks_read(self) -> list[str]:
        """Its own, and the others whose labels it depends on."""
        others = [task for task in self.dataset_tasks if fingerprint_parts(task)[0] in self.data]
        return list(dict.fromkeys([*self.tasks, *others]))

    def fingerprint_of(self, task: str) -> tuple[str | None, ...]:
        """Equal for two runs that are scored against the same labels."""
        parts = fingerprint_parts(task) if self.dataset_tasks else JOINT_PARTS
        return tuple(map(self.data.get, parts))


class _Versioned(Struct):
    format: int


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    text = read_text(path, JSON_LIMIT)
    if decode_json(path, text, _Versioned).format > FORMAT:
        raise NewerVersion(path)
    return decode_json(path, text, Manifest)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    fields = msgspec.to_builtins(manifest)
    del fields["amendments"]
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(fields)))


def new_id(*parts: str) -> str:
    return "-".join([*map(slug, parts), uuid.uuid4().hex[:6]])


def now(after: Sequence[str] = ()) -> str:
    """Later than these times too, which another machine's clock may have given."""
    moment = datetime.datetime.now(datetime.UTC)
    for other in map(datetime.datetime.fromisoformat, after):
        moment = max(moment, other + datetime.timedelta(microseconds=1))
    return moment.isoformat(timespec="microseconds")
