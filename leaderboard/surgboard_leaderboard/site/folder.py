"""Writing the site into a folder without touching any file that is someone else's."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from surgboard.errors import InputError, first_few
from surgboard.files.atomic import write_bytes
from surgboard.files.digests import bytes_digest
from surgboard.files.text import read_json

LEDGER = ".surgboard-site.json"
Ledger = dict[str, list[str]]
"""Each file that was written there, with the digests that it may have."""


def read_ledger(folder: Path) -> Ledger:
    return read_json(folder / LEDGER, Ledger) if (folder / LEDGER).exists() else {}


def write_site(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Returns the files that it would have deleted, had they not been edited."""
    ledger = read_ledger(folder)
    wanted = {name: bytes_digest(data) for name, data in files.items()}
    root = folder.resolve()
    inside = {name for name in {*files, *ledger} if (folder / name).resolve().is_relative_to(root)}
    found = {
        name: bytes_digest((folder / name).read_bytes())
        for name in inside
        if (folder / name).is_file()
    }
    ours = {
        name
        for name, digest in found.items()
        if digest in [*ledger.get(name, []), wanted.get(name)]
    }
    not_ours = found.keys() - ours
    if foreign := [name for name in files if name not in inside or name in not_ours]:
        raise InputError(
            f"{folder} has {first_few(foreign)}, which bench publish did not write, or which was "
            "edited since. Move that away, or choose another --out."
        )
    # Old and new digests are both noted first, so that an interrupted build can be finished.
    edited = {name: ledger[name] for name in not_ours}
    both = edited | {name: [found[name]] for name in ours}
    _note(folder, both | {name: [digest, *both.get(name, [])] for name, digest in wanted.items()})
    for name, data in files.items():
        if found.get(name) != wanted[name]:
            write_bytes(folder / name, data, durable=False)
    for name in ours - files.keys():
        (folder / name).unlink()
        for parent in Path(name).parents[:-1]:
            with contextlib.suppress(OSError):  # it is not empty
                (folder / parent).rmdir()
    _note(folder, edited | {name: [digest] for name, digest in wanted.items()})
    return sorted(folder / name for name in edited)


def _note(folder: Path, ledger: Ledger) -> None:
    write_bytes(folder / LEDGER, msgspec.json.encode(ledger, order="sorted"))
