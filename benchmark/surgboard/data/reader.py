"""What a plugin declares about a kind of dataset, and what it is given to read one."""

from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, structs

from surgboard.cores import usable_cores
from surgboard.data.dataset import Dataset, Surgery, folds_digest
from surgboard.data.frames.video_file import VideoFile
from surgboard.data.soundness import check_dataset_is_sound, split_groups
from surgboard.errors import Absent, InputError, first_few, look_up
from surgboard.files.account import Account, setting
from surgboard.files.remembering import read_once
from surgboard.files.settings import DatasetSettings, typed
from surgboard.tasks.kind import TaskKind
from surgboard.tasks.kinds.builtin import KINDS
from surgboard.tasks.task import Task

T = TypeVar("T")


class NoOptions(Struct, forbid_unknown_fields=True):
    pass


@dataclass(frozen=True)
class DatasetSource:
    """What a `DatasetReader` is given: where the dataset lies, and the user's settings for it."""

    name: str
    """The NAME of its table `[datasets.NAME]` in `bench.toml`."""
    path: Path
    """The dataset's folder. It is known to exist when the reader is called."""
    settings: Mapping[str, Any]
    """The keys of its table in `bench.toml` that belong to the reader. See `options`."""
    cache: Path
    """The workspace's cache folder, for files that can be made again."""
    partial: bool = False
    """Whether the user accepts an incomplete copy."""
    account: Account = field(default_factory=Account)
    """Tells the user how the files were read. `say(line)` notes a fact, `leave_out(what, name)`
    something that was not used, and `doubt(topic, message)` a possible misreading.
    `bench data add` refuses a dataset that has a doubt."""
    folds_with_results: Callable[[], Collection[str]] = tuple
    """Gives the digests of the folds for which the workspace has stored runs of this dataset."""
    kinds: Mapping[str, TaskKind] = field(default_factory=lambda: KINDS)
    """The kinds of task that the workspace knows, by name."""
    _plugin_digest: str = ""
    """Of the code and the settings of a reader that is not built in."""

    def options(self, shape: type[T]) -> T:
        """The settings as an instance of `shape`, which is a `msgspec.Struct` class.

        A value of the wrong type raises `InputError`. So does an unknown key, if the class has
        `forbid_unknown_fields=True`.
        """
        return typed(self.settings, shape, f"datasets.{self.name}")

    def remember(self, files: Iterable[Path], compute: Callable[[], T], shape: type[T] | Any) -> T:
        """The result of `compute()`, kept in the cache until one of `files` changes.

        `shape` is the result's type, such as `FrameLabels` or `list[int]`. It is computed again
        when the plugin's code or the dataset's settings change. Calls with the same `files` and
        `shape` must use different functions if they compute different things.
        """
        files = list(files)
        self.account.used.update(files)
        function = getattr(compute, "func", compute)  # that of a `partial`
        line = getattr(getattr(function, "__code__", None), "co_firstlineno", 0)
        topic = f"{self._plugin_digest} {line}" if self._plugin_digest else ""
        return read_once(self.cache, files, compute, shape, topic)

    def video(self, path: Path) -> VideoFile:
        """A `VideoFile` that keeps its list of frames in the cache, for later commands to reuse."""
        return VideoFile(str(path), str(self.cache))


@dataclass(frozen=True, kw_only=True)
class DatasetReader:
    """Reads one kind of dataset. A plugin returns it from the hook `surgboard_datasets`."""

    name: str
    """What users give as the dataset's `kind` in `bench.toml`."""
    read: Callable[[DatasetSource], Dataset]
    """Makes the dataset from its files. Most commands call it, so it should be quick: see
    `DatasetSource.remember`. It raises `InputError` for a fault that the user can fix."""
    description: str = ""
    """One line on what the dataset holds."""
    recognises: Callable[[Path], bool] | None = None
    """Whether a folder holds this dataset. With it, `bench data add` finds the `kind` by itself."""
    how_to_get: str = ""
    """A sentence on where to get the dataset. It is shown when the folder or frames are missing."""


def read_dataset(
    reader: DatasetReader,
    source: DatasetSource,
    settings: DatasetSettings,
    metrics: Mapping[str, str],
) -> Dataset:
    """Reads a dataset, and refuses one on which a score would mean nothing.

    `metrics` are those that the user chose to rank some tasks by.
    """
    if not source.path.exists():
        raise Absent(f"{source.path} does not exist. {reader.how_to_get}".strip())
    try:
        dataset = reader.read(source)
        dataset = replace(dataset, tasks=_with_kinds(dataset, source.kinds, metrics))
        check_dataset_is_sound(dataset)
    except InputError as error:
        # What was left out is often the cause.
        doubts = [doubt for doubt in source.account.doubts.values() if str(error) not in doubt]
        error.args = ("\n".join([str(error), *doubts]),)
        raise
    if leaks := split_groups(dataset):
        source.account.doubt("groups", leaks[0])
    if dataset.lacks and not settings.partial:
        raise InputError(
            f"this is a partial copy: {dataset.lacks}. To use it all the same, on a board of "
            f"its own, use {setting('partial', True)}."
        )
    if settings.partial:
        dataset = _where_frames_are(dataset, source)
    public = dataset.public_labels if settings.publish_labels is None else settings.publish_labels
    return replace(
        dataset,
        surgeries=[_with_cache(surgery, source.cache) for surgery in dataset.surgeries],
        account=source.account,
        name=source.name,
        kind=reader.name,
        title=settings.title or dataset.title or source.name,
        public_labels=public,
        synthetic=dataset.synthetic or settings.synthetic,
    )


def _where_frames_are(dataset: Dataset, source: DatasetSource) -> Dataset:
    """In a partial copy that has frames for some surgeries, the others drop out."""
    kept = [surgery for surgery in dataset.surgeries if surgery.frames]
    if len(kept) in (0, len(dataset.surgeries)):
        return dataset
    tasks = [task for task in dataset.tasks if any(task.name in own.labels for own in kept)]
    smaller = replace(dataset.with_only(kept), tasks=tasks)
    if not any(fold.train for fold in smaller.folds):  # nothing would be left to train on
        return dataset
    parts = [dataset, *map(dataset.for_task, dataset.task_names)]
    has_results = {folds_digest(part.folds) for part in parts} & set(source.folds_with_results())
    if has_results:  # stored results would no longer count
        return dataset
    source.account.say(
        f"Left out, since they have no frames: {first_few(dataset.without_frames())}."
    )
    lacks = f"only {len(kept):,} of its {len(dataset.surgeries):,} surgeries have frames"
    return replace(smaller, lacks="; ".join(filter(None, [dataset.lacks, lacks])))


def _with_kinds(
    dataset: Dataset, kinds: Mapping[str, TaskKind], metrics: Mapping[str, str]
) -> list[Task]:
    """The tasks, each tied to its kind, and with the metric that ranks it."""
    for name in metrics:
        look_up(name, dict.fromkeys(dataset.task_names), "task")
    tasks, possible = [], set[str]()
    for task in dataset.tasks:
        kind = look_up(task.scored_as, kinds, f"kind of task (for {task.name})")
        ranking = {name: metric for name, metric in kind.metrics.items() if metric.can_rank}
        if chosen := metrics.get(task.name, task.metric):
            look_up(chosen, ranking, f"metric that can rank {task.name}")
        tasks.append(task.with_rules(kind).ranked_by(kind.ranking_metric(chosen, dataset.metric)))
        possible |= ranking.keys()
    if dataset.metric and tasks:
        look_up(dataset.metric, dict.fromkeys(sorted(possible)), "ranking metric")
    return tasks


def _with_cache(surgery: Surgery, cache: Path) -> Surgery:
    labels = {task: own.remembered_in(cache) for task, own in surgery.labels.items()}
    frames = surgery.frames
    if isinstance(frames, VideoFile):
        frames = structs.replace(frames, cache=str(cache))
    return replace(surgery, labels=labels, frames=frames)


def index_videos(recordings: Iterable[object]) -> None:
    """Numbers the frames of several videos side by side, since some must be decoded for that."""
    videos = [video for video in recordings if isinstance(video, VideoFile)]
    with ThreadPoolExecutor(usable_cores()) as threads:
        list(threads.map(VideoFile.times, videos))


def first_folder(root: Path, *candidates: str) -> Path | None:
    """The first of these glob patterns that names a folder, in `root` or one level below it."""
    for pattern in [*candidates, *(f"*/{candidate}" for candidate in candidates)]:
        if found := sorted(path for path in root.glob(pattern) if path.is_dir()):
            return found[0]
    return None


def missing_surgeries(expected: Iterable[str], present: Collection[str]) -> str:
    """A phrase for `Dataset.lacks`, which is empty if no surgery is missing."""
    missing = [name for name in expected if name not in present]
    return f"it lacks {first_few(missing)}" if missing else ""
