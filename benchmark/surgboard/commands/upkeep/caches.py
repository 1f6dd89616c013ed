"""Listing, moving and clearing the cache. Nothing in it is a result.

The cache's folder may be shared with other things, even with a dataset that has its own `frames/`
and `labels/`. So only files with names of the form that surgboard gives them are ever touched.
"""

import contextlib
import os
import re
import shutil
import uuid
from pathlib import Path

from surgboard.commands.setup.start import edit_settings
from surgboard.errors import InputError
from surgboard.execution.unfinished import is_running, job_folders
from surgboard.files.atomic import readable_size, replacing, write_bytes
from surgboard.planning.places import CACHE_PARTS
from surgboard.planning.workspace import Workspace

_DIGEST, _DRAFT = "[0-9a-f]{20}", r"\.[0-9a-f]{12}\.draft[^/]*"
_ENTRIES = {
    "frames": rf"[a-z0-9_-]+-{_DIGEST}-\d+x\d+",
    "features": rf"[a-z0-9_-]+-{_DIGEST}\.(npy|json|lock)",
    "labels": rf"{_DIGEST}\.msgpack",
    "digests": rf"{_DIGEST}\.json",
    "synthetic": rf"drawn\d+-{_DIGEST}",
}
_IN_AN_ENTRY = re.compile(r"pixels|numbers|lock|\d{5,}\.jpg")
_MOVED_FROM = "moved-from.txt"
"""In the new folder, until the old one has been emptied."""


def cache_sizes(workspace: Workspace) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for entry in (
        own for cache in {workspace.cache, workspace.frame_cache} for own in _entries(cache)
    ):
        part = entry.parent.name
        sizes[part] = sizes.get(part, 0) + _size(entry)
    return sizes


def clear_cache(workspace: Workspace) -> None:
    _refuse_while_running(workspace)
    _finish_move(workspace.cache)
    _clear(workspace.cache)
    _clear(workspace.frame_cache)


def move_cache(workspace: Workspace, target: Path) -> None:
    """Copies, then switches `bench.toml` over, then deletes. After a kill it can be repeated."""
    _refuse_while_running(workspace)
    source, target = workspace.cache.resolve(), target.resolve() / "surgboard-cache"
    _finish_move(source)
    if target == source:
        return
    target.mkdir(parents=True, exist_ok=True)
    places = {entry: target / entry.relative_to(source) for entry in _entries(source)}
    places = {entry: place for entry, place in places.items() if not place.exists()}
    same_disk = source.exists() and target.stat().st_dev == source.stat().st_dev
    size = sum(map(_size, places))
    if not same_disk and size > shutil.disk_usage(target).free:
        raise InputError(f"{target} has no room for {readable_size(size)}.")
    for entry, place in places.items():
        if not re.fullmatch(_DRAFT, entry.name):
            _bring(entry, place, same_disk)
    write_bytes(target / _MOVED_FROM, bytes(source))
    edit_settings(workspace.root, lambda document: document.update(cache=str(target)))
    _finish_move(target)


def _bring(entry: Path, place: Path, same_disk: bool) -> None:
    """Each entry appears whole or not at all."""
    with replacing(place, durable=not same_disk) as draft:
        if entry.is_dir():
            draft.mkdir()
        for file in _files(entry):
            copy = draft / file.name if entry.is_dir() else draft
            try:
                copy.hardlink_to(file)
            except OSError:  # it is on another disk, or on one without links
                shutil.copy2(file, copy)


def _finish_move(cache: Path) -> None:
    note = cache / _MOVED_FROM
    if note.exists():
        former = Path(os.fsdecode(note.read_bytes()))
        if former != cache.resolve():
            _clear(former)
        note.unlink()


def _entries(cache: Path) -> list[Path]:
    return [
        entry
        for part in CACHE_PARTS
        for entry in sorted(cache.glob(f"{part}/*"))
        if re.fullmatch(f"{_ENTRIES[part]}|{_DRAFT}", entry.name) and not entry.is_symlink()
    ]


def _files(entry: Path) -> list[Path]:
    if not entry.is_dir():
        return [entry]
    return [file for file in entry.iterdir() if _IN_AN_ENTRY.fullmatch(file.name)]


def _size(entry: Path) -> int:
    return sum(file.stat().st_size for file in _files(entry))


def _clear(cache: Path) -> None:
    entries = _entries(cache)
    for entry in entries:
        # Renamed first, since half a folder of drawn frames would pass for a whole one.
        if entry.parent.name == "synthetic" and len(_files(entry)) == len(list(entry.glob("*"))):
            entry = entry.rename(entry.with_name(f".{uuid.uuid4().hex[:12]}.draft"))
        for file in _files(entry):
            file.unlink()
        with contextlib.suppress(OSError):  # it was a file, or something else is in it
            entry.rmdir()
    for part in {entry.parent for entry in entries}:
        with contextlib.suppress(OSError):
            part.rmdir()


def _refuse_while_running(workspace: Workspace) -> None:
    if any(map(is_running, job_folders(workspace.store.pending))):
        raise InputError("A job is using the cache. Wait for it: bench status")
