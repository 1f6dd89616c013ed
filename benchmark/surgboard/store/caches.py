"""Listing, moving and clearing the cache. Nothing in it is a result."""

import shutil
from pathlib import Path

from surgboard.errors import InputError
from surgboard.files.atomic import readable_size, remove, replacing, size_of
from surgboard.jobs.attempt import is_running
from surgboard.setup.start import edit_settings
from surgboard.workspace import Workspace

PARTS = {
    "frames": "resized frames",
    "features": "features of frozen backbones",
    "labels": "labels read from masks and long tables, and frame times",
    "digests": "digests of large files",
    "synthetic": "drawn frames",
}
"""The cache's folder may be shared with other things, so only these are ever touched."""


def cache_sizes(workspace: Workspace) -> dict[str, int]:
    return {
        part: size_of(workspace.cache / part) for part in PARTS if (workspace.cache / part).is_dir()
    }


def clear_cache(workspace: Workspace) -> None:
    _refuse_while_running(workspace)
    for part in cache_sizes(workspace):
        remove(workspace.cache / part)


def move_cache(workspace: Workspace, target: Path) -> None:
    """Copies, then switches `bench.toml` over, then deletes: a kill leaves one whole cache."""
    _refuse_while_running(workspace)
    target, sizes = target.resolve() / "surgboard-cache", cache_sizes(workspace)
    if target.is_relative_to(workspace.cache.resolve()) or any(target.glob("*")):
        raise InputError(f"{target} is in use. Choose another folder.")
    target.mkdir(parents=True, exist_ok=True)
    same_disk = bool(sizes) and target.stat().st_dev == workspace.cache.stat().st_dev
    if not same_disk and sum(sizes.values()) > shutil.disk_usage(target).free:
        raise InputError(f"{target} has no room for {readable_size(sum(sizes.values()))}.")
    for part in sizes:
        if same_disk:
            (workspace.cache / part).rename(target / part)
        else:
            with replacing(target / part) as draft:
                shutil.copytree(workspace.cache / part, draft)
    edit_settings(workspace.root, lambda document: document.update(cache=str(target)))
    clear_cache(workspace)


def _refuse_while_running(workspace: Workspace) -> None:
    if any(folder.is_dir() and is_running(folder) for folder in workspace.store.pending.glob("*")):
        raise InputError("A job is using the cache. Wait for it: bench status")
