"""Short digests of values and files, and file names made from users' text."""

import hashlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from surgboard.files import packing
from surgboard.files.atomic import write_if_possible

_LENGTH = 20
_WORTH_REMEMBERING = 8 * 2**20


def digest(*values: object) -> str:
    """Equal for equal plain values and arrays, whatever the order of mappings."""
    return bytes_digest(packing.pack(values, order="sorted"))


def bytes_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]


def content_digest(path: Path, memory: Path) -> str:
    """Digest of a file or folder."""
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    names = [str(file.relative_to(path)) for file in files]

    def compute() -> str:
        return digest(names, [file_digest(file) for file in files])

    return remembered(str(path), files, memory, compute)


def remembered(topic: str, files: Sequence[Path], memory: Path, compute: Callable[[], str]) -> str:
    """A digest of these files. Large ones are read again only after they have been touched."""
    stats = [file.stat() for file in files]
    if sum(stat.st_size for stat in stats) <= _WORTH_REMEMBERING:
        return compute()
    touched = [(stat.st_size, stat.st_ctime_ns, stat.st_ino) for stat in stats]
    return recalled(digest(topic, list(map(str, files)), touched), memory, compute)


def recalled(key: str, memory: Path, compute: Callable[[], str]) -> str:
    """The digest that was computed for this key before, or else a new one."""
    note = memory / f"{key}.json"
    if note.exists():
        return msgspec.json.decode(note.read_bytes(), type=str)
    result = compute()
    write_if_possible(note, msgspec.json.encode(result))
    return result


def slug(text: str) -> str:
    """A safe file name. Different texts get different names, even on a disk that ignores case."""
    plain = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:48]
    return plain if plain == text else f"{plain or 'x'}_{digest(text)[:8]}"
