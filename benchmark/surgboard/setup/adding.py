"""`bench data add`: recognising a folder, and writing its entry once it has been read."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from surgboard.datasets import custom
from surgboard.datasets.dataset import Dataset
from surgboard.errors import InputError
from surgboard.setup.start import edit_settings
from surgboard.workspace import Workspace


def add_dataset(
    workspace: Workspace, path: Path, name: str | None, given: Mapping[str, Any]
) -> Dataset:
    if not path.is_dir():
        raise InputError(f"{path} is not a folder.")
    table = _recognised(workspace, path, given.get("kind")) | dict(given)
    own_name = re.sub(r"\s+", "-", path.resolve().name)
    name = name or (own_name if table["kind"] == "custom" else table["kind"])
    if name in workspace.settings.datasets:
        raise InputError(f"bench.toml already has a dataset {name}. Give another name with --name.")
    if table["kind"] == name:
        del table["kind"]
    trial = Workspace(
        workspace.root, msgspec.structs.replace(workspace.settings, datasets={name: table})
    )
    try:
        dataset = trial.dataset(name)
    except InputError as error:
        raise InputError(
            f"{error}\nNothing was written. Give a setting here as --set KEY=VALUE."
        ) from None
    if dataset.kind == "custom":
        table = _spelt_out(dataset) | table if "folds" in given else table | _spelt_out(dataset)

    def add(document: tomlkit.TOMLDocument) -> None:
        document.setdefault("datasets", tomlkit.table(is_super_table=True))[name] = table

    edit_settings(workspace.root, add)
    return dataset


def _recognised(workspace: Workspace, path: Path, kind: str | None) -> dict[str, Any]:
    readers = workspace.catalogue.readers.values()
    kinds = [kind] if kind else [of.name for of in readers if of.recognises and of.recognises(path)]
    if len(kinds) > 1:
        raise InputError(f"{path} holds {' and '.join(kinds)}. Add each one's own folder.")
    inside = path.absolute().is_relative_to(workspace.root) or not path.is_absolute()
    place = {"path": os.path.relpath(path.absolute(), workspace.root) if inside else str(path)}
    if kinds and kinds != ["custom"]:
        return {"kind": kinds[0], **place}
    return {"kind": "custom", **place, **custom.guess_settings(path)}


def _spelt_out(dataset: Dataset) -> dict[str, Any]:
    """Written down, a typo shows among the classes, and a new surgery reshuffles no fold."""
    named = [of for of in dataset.tasks if not of.has_boxes and of.ids == tuple(range(len(of.ids)))]
    folds = {fold.name: list(fold.test) for fold in dataset.folds}
    classes = {task.name: list(task.classes) for task in named}
    return {"folds": folds} | ({"classes": classes} if classes else {})
