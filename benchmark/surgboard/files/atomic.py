"""Files and folders that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from surgboard.errors import InputError


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Writes a file so that a crash never leaves half of it: `with replacing(path) as draft:`.

    Write a file or a folder at the path `draft`. When the block ends it is renamed to `path`, or
    after an error it is deleted. A folder cannot replace a folder that has files. With `durable`,
    the data is put on disk first, so that it also survives a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.draft{path.suffix}")
    try:
        yield draft
        if durable:
            flush(draft)
        draft.replace(path)
    finally:
        remove(draft)


def write_bytes(path: Path, data: bytes, *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as draft:
        draft.write_bytes(data)


def write_if_possible(path: Path, data: bytes) -> None:
    """For what can be worked out again, so that a read-only workspace can still be read."""
    with suppress(OSError):
        write_bytes(path, data)


def write_new(files: Mapping[Path, bytes]) -> list[Path]:
    """Writes all of them, unless one would overwrite something else."""
    for path, data in files.items():
        if path.exists() and path.read_bytes() != data:
            raise InputError(f"{path} exists, with other content. Choose another --out.")
    for path, data in files.items():
        write_bytes(path, data)
    return list(files)


def flush(path: Path) -> None:
    """Puts a file, or all the files of a folder, on disk before a rename makes them count."""
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as handle:
                os.fsync(handle.fileno())


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def readable_size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
