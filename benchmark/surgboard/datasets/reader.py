"""What a plugin declares about a kind of dataset, and what it is given to read one."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from surgboard.datasets.dataset import Dataset, check_folds, check_surgery
from surgboard.errors import Absent, InputError, first_few
from surgboard.files import packing
from surgboard.files.atomic import write_bytes
from surgboard.files.digests import digest
from surgboard.settings import DatasetSettings, typed

T = TypeVar("T")


class NoOptions(Struct, forbid_unknown_fields=True):
    pass


@dataclass(frozen=True)
class DatasetSource:
    name: str
    path: Path
    settings: Mapping[str, Any]
    """The keys of its table in `bench.toml` that belong to the reader."""
    cache: Path

    def options(self, shape: type[T]) -> T:
        """The settings as a msgspec Struct."""
        return typed(self.settings, shape, f"datasets.{self.name}")

    def remember(self, files: Iterable[Path], compute: Callable[[], T], shape: type[T] | Any) -> T:
        """What `compute` derives from these files, worked out again only when they change."""
        stats = [(str(file), (stat := file.stat()).st_size, stat.st_ctime_ns) for file in files]
        note = self.cache / "labels" / f"{digest(stats, repr(shape))}.msgpack"
        if note.exists():
            return packing.unpack(note.read_bytes(), shape)
        value = compute()
        write_bytes(note, packing.pack(value))
        return value


@dataclass(frozen=True, kw_only=True)
class DatasetReader:
    name: str
    read: Callable[[DatasetSource], Dataset]
    description: str = ""
    recognises: Callable[[Path], bool] | None = None
    """Whether a folder holds this dataset, for `bench data add`."""
    how_to_get: str = ""


def read_dataset(
    reader: DatasetReader, source: DatasetSource, settings: DatasetSettings
) -> Dataset:
    """Reads a dataset, and refuses one on which a score would mean nothing."""
    if not source.path.exists():
        raise Absent(f"{source.path} does not exist. {reader.how_to_get}".strip())
    dataset = reader.read(source)
    if not dataset.tasks:
        raise InputError("its labels are empty, so it has no task.")
    # A partial copy with nothing to test on can still serve for pre-training.
    if not dataset.lacks and (empty := [fold.name for fold in dataset.folds if not fold.test]):
        raise InputError(f"{empty[0]} has no test surgery.")
    check_folds(dataset.folds, list(dataset.by_name))
    for surgery in dataset.surgeries:
        check_surgery(surgery, dataset.tasks)
    if dataset.lacks and not settings.partial:
        raise InputError(
            f"this is a partial copy: {dataset.lacks}. To use it all the same, on a board of "
            f"its own, set partial = true under [datasets.{source.name}]."
        )
    public = dataset.public_labels if settings.publish_labels is None else settings.publish_labels
    return replace(
        dataset,
        name=source.name,
        kind=reader.name,
        title=settings.title or dataset.title or source.name,
        public_labels=public,
        synthetic=dataset.synthetic or settings.synthetic,
    )


def first_folder(root: Path, *candidates: str) -> Path | None:
    """The first of these glob patterns that names a folder, in `root` or one level below it."""
    for pattern in [*candidates, *(f"*/{candidate}" for candidate in candidates)]:
        if found := sorted(path for path in root.glob(pattern) if path.is_dir()):
            return found[0]
    return None


def missing_surgeries(expected: Iterable[str], present: Collection[str]) -> str:
    """For `Dataset.lacks`."""
    missing = [name for name in expected if name not in present]
    return f"it lacks {first_few(missing)}" if missing else ""
