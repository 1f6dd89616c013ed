"""The cache behind `run.cached`. An entry holds while the files that made it are unchanged."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from surgboard.arrays import Array, IntArray
from surgboard.errors import InputError
from surgboard.files.atomic import replacing, write_bytes
from surgboard.files.digests import digest, slug
from surgboard.methods.tracking.meaning import content_of, meaning_in
from surgboard.methods.tracking.names import Roots
from surgboard.methods.tracking.reads import read_journal

Inputs = dict[str, str]
"""The digest of each file, by its name."""


@dataclass
class FeatureCache:
    cache: Path
    journal: Path | None = None
    roots: Roots | None = None
    named_files: Mapping[str, str] = field(default_factory=dict)
    """The digest of each file that a parameter names, by that parameter and the file's name."""

    def get(self, video: str, key: object, compute: Callable[[], Array], own_code: bool) -> Array:
        with self._entry(video, key, own_code) as path:
            if not path.exists():
                self._save(path, np.asarray(compute()), own_code)
            return np.load(path, allow_pickle=False)

    def get_rows(
        self,
        video: str,
        key: object,
        numbers: IntArray,
        compute: Callable[[IntArray], Array],
        own_code: bool,
    ) -> Array:
        """The entry is a table of frames and their rows, which grows as more are asked for."""
        with self._entry(video, key, own_code) as path:
            known = [np.load(path, mmap_mode="r", allow_pickle=False)] if path.exists() else []
            missing = np.setdiff1d(numbers, known[0]["frame"] if known else [])
            if len(missing):
                rows = np.asarray(compute(missing))
                if rows.shape[:1] != missing.shape:
                    raise InputError(
                        f"run.cached_frames: compute was given {len(missing):,} frames, and "
                        f"returned the shape {rows.shape}. It must return one row for each frame."
                    )
                new = np.empty(len(rows), [("frame", "i8"), ("row", rows.dtype, rows.shape[1:])])
                new["frame"], new["row"] = missing, rows
                self._save(path, np.concatenate([*known, new]), own_code)
            table = np.load(path, mmap_mode="r", allow_pickle=False)
            order = np.argsort(table["frame"])
            return np.array(table["row"][order[np.searchsorted(table["frame"][order], numbers)]])

    @contextmanager
    def _entry(self, video: str, key: object, own_code: bool) -> Iterator[Path]:
        """Its file, under a lock. The file exists only if it still holds."""
        from filelock import FileLock

        code = self._read_before if own_code else {}
        name = digest(key, code, dict(self.named_files))
        path = self.cache / "features" / f"{slug(video)}-{name}.npy"
        note = path.with_suffix(".json")
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not (note.exists() and self._still_holds(note)):
                path.unlink(missing_ok=True)
            yield path

    def _save(self, path: Path, array: Array, own_code: bool) -> None:
        note = path.with_suffix(".json")
        note.unlink(missing_ok=True)
        with replacing(path) as draft:
            np.save(draft, array, allow_pickle=False)
        write_bytes(note, msgspec.json.encode(self._read_so_far() if own_code else {}))

    @cached_property
    def _read_before(self) -> Inputs:
        """What the job had read when it first asked for features. Other code gets other entries."""
        return self._read_so_far()

    def _read_so_far(self) -> Inputs:
        if self.journal is None or self.roots is None:
            return {}
        files = read_journal(self.journal, self.cache / "digests").files
        return {
            self.roots.name(path): read.meaning(path) or read.content
            for path, read in files.items()
        }

    def _still_holds(self, note: Path) -> bool:
        inputs = msgspec.json.decode(note.read_bytes(), type=Inputs)
        read = self._read_so_far() if inputs else {}
        return all((read.get(name) or self._read_now(name)) == was for name, was in inputs.items())

    def _read_now(self, name: str) -> str | None:
        """Opens the file, so that it counts as an input of this job too, as the features do."""
        path = self.roots.path(name) if self.roots else None
        if path is None or not path.is_file():
            return None
        with path.open("rb"):
            return meaning_in(path) or content_of(path, self.cache / "digests")
