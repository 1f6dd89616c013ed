"""`bench data add`: recognising a folder, and writing its entry once it has been read."""

import copy
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from surgboard.commands.setup.start import edit_settings
from surgboard.commands.setup.survey import account_for_files
from surgboard.data.custom.layout import guess_settings
from surgboard.data.custom.options import Options, as_list
from surgboard.data.custom.proposals import propose_tasks
from surgboard.data.dataset import Dataset
from surgboard.errors import InputError
from surgboard.files.account import settings_as_options
from surgboard.files.foreign import refuse_foreign
from surgboard.files.settings import DatasetSettings, split_table, typed
from surgboard.planning.workspace import Workspace, ranking_metrics


def parse_settings(options: Iterable[str]) -> dict[str, Any]:
    """From each `--set KEY=VALUE`, which is a line of TOML whose text may lack its quotes."""
    settings: dict[str, Any] = {}
    for text in options:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals or not re.fullmatch(r"[^.]+(\.[^.]+)*", key):
            raise InputError(f"{text!r} is no setting. Write it as KEY=VALUE.")
        try:
            parsed = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError as error:
            if value.startswith(("[", "{")):
                raise InputError(
                    f"--set {key}: {error}. Text needs double quotes, and the whole setting single "
                    'ones, as in --set \'classes.phase=["Cut", "Sew"]\'.'
                ) from None
            parsed = value
        parsed = parsed if isinstance(parsed, str | int | float | list | dict) else value
        for part in reversed(key.split(".")):
            parsed = {part.strip(" \"'"): parsed}
        _merge(settings, parsed)
    return settings


def _merge(settings: dict[str, Any], more: Mapping[str, Any]) -> None:
    for key, value in more.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict):
            _merge(settings[key], value)
        elif key in ("ignore", "accept", "sheets") and key in settings:
            settings[key] = list(dict.fromkeys([*as_list(settings[key]), *as_list(value)]))
        elif settings.setdefault(key, value) != value:
            raise InputError(f"--set gives {key} twice: {settings[key]!r} and {value!r}. Keep one.")


def add_dataset(
    workspace: Workspace, path: Path, name: str | None, given: Mapping[str, Any]
) -> Dataset:
    if not path.is_dir():
        refuse_foreign(path)
        raise InputError(f"{path} is not a folder. Give the folder that holds the dataset.")
    table = _recognised(workspace, path, given) | dict(given)
    own_name = re.sub(r"\s+", "-", path.resolve().name)
    name = name or (own_name if table["kind"] == "custom" else table["kind"])
    if name in workspace.settings.datasets:
        raise InputError(f"bench.toml already has a dataset {name}. Give another name with --name.")
    if table["kind"] == name:
        del table["kind"]
    try:
        table, dataset = _read_with_proposals(workspace, name, table, given)
    except InputError as error:
        raise InputError(
            f"{settings_as_options(str(error))}\n"
            "Nothing was written. Any setting can be given as --set KEY=VALUE."
        ) from None
    if dataset.kind == "custom":
        table = _spelt_out(dataset, table)

    def add(document: tomlkit.TOMLDocument) -> None:
        document.setdefault("datasets", tomlkit.table(is_super_table=True))[name] = table

    edit_settings(workspace.root, add)
    return dataset


def _read_with_proposals(
    workspace: Workspace, name: str, table: dict[str, Any], given: Mapping[str, Any]
) -> tuple[dict[str, Any], Dataset]:
    """A lab's folder gets a task for each further column of labels, and for a folder of masks."""
    proposed = _proposed_tasks(workspace, name, table) if table.get("kind") == "custom" else {}
    if not proposed:
        return table, _read_without_doubt(workspace, name, table, given)
    with_tasks = table | {"tasks": copy.deepcopy(proposed)}
    _merge(with_tasks, {"tasks": table.get("tasks", {})})
    try:
        dataset = _read_without_doubt(workspace, name, with_tasks, given)
    except InputError as error:
        try:
            dataset = _read_without_doubt(workspace, name, table, given)
        except InputError:
            raise error from None
        dataset.account.say(f"No task was made of {', '.join(proposed)}: {error}")
        return table, dataset
    dataset.account.say(
        f"Proposed tasks: {', '.join(proposed)}. Rename or remove them in bench.toml before you "
        "run anything."
    )
    return with_tasks, dataset


def _proposed_tasks(workspace: Workspace, name: str, table: Mapping[str, Any]) -> dict[str, Any]:
    place = f"datasets.{name}"
    _, settings = ranking_metrics(split_table(table, DatasetSettings, place)[1])
    options = typed(settings, Options, place)
    # A task that the user has given no kind may be one that is about to be proposed.
    options.tasks = {task: own for task, own in options.tasks.items() if own.kind}
    return propose_tasks(workspace.path(table["path"]), options, workspace.catalogue.kinds)


def _read_without_doubt(
    workspace: Workspace, name: str, table: dict[str, Any], given: Mapping[str, Any]
) -> Dataset:
    settings = msgspec.structs.replace(workspace.settings, datasets={name: table})
    dataset = Workspace(workspace.root, settings).dataset(name)
    dataset.fingerprint(dataset.task_names)  # this reads and checks every label map
    root = workspace.path(table["path"])
    labels_folder = None
    if dataset.kind == "custom":
        # Where the user said where the labels are, other folders raise no question.
        stated = given.get("labels") or given.get("boxes")
        labels_folder = root / Path(stated).expanduser() if stated else root
    account_for_files(dataset, root, labels_folder)
    if doubts := list(dataset.account.doubts.values()):
        raise InputError("\n".join([f"Dataset {name} may be misread.", *doubts]))
    return dataset


def _recognised(workspace: Workspace, path: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    readers = workspace.catalogue.readers.values()
    kinds = [reader.name for reader in readers if reader.recognises and reader.recognises(path)]
    kinds = [given["kind"]] if "kind" in given else kinds
    if len(kinds) > 1:
        raise InputError(f"{path} holds {' and '.join(kinds)}. Add each one's own folder.")
    inside = path.absolute().is_relative_to(workspace.root) or not path.is_absolute()
    place = {"path": os.path.relpath(path.absolute(), workspace.root) if inside else str(path)}
    if kinds and kinds != ["custom"]:
        return {"kind": kinds[0], **place}
    guessed = guess_settings(path, as_list(given.get("ignore", [])))
    if given.keys() & {"frames", "videos"}:
        guessed = {key: guessed[key] for key in guessed if key not in ("frames", "videos")}
    return {"kind": "custom", **place, **guessed}


def _spelt_out(dataset: Dataset, table: Mapping[str, Any]) -> dict[str, Any]:
    """Written down, a typo shows among the classes, and a new surgery reshuffles no fold."""
    spelt_out = copy.deepcopy(dict(table))
    for task in dataset.tasks:
        is_from_zero = task.ids == tuple(range(len(task.ids))) and not table.get("first_class")
        if not (task.rules.labels_name_classes and is_from_zero):
            continue
        own = spelt_out.get("tasks", {}).get(task.name, {})
        if "kind" in own and task.name not in table.get("classes", {}):
            own.setdefault("classes", list(task.classes))
        else:
            spelt_out.setdefault("classes", {}).setdefault(task.name, list(task.classes))
    if not isinstance(table.get("folds"), dict):
        spelt_out["folds"] = {fold.name: list(fold.test) for fold in dataset.folds}
    return spelt_out
