"""Whether what a model has seen includes surgeries that a board tests on."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from surgboard.data.dataset import Dataset, Surgery
from surgboard.data.public.operations import OPERATIONS, test_set_of
from surgboard.errors import InputError, first_few, suggestion
from surgboard.files.digests import digest
from surgboard.files.names import folded, words
from surgboard.planning.workspace import Workspace

TRAINING_ONLY = ":train"
_FEWEST_CHANGES = 3
"""Two different operations do not change their labels on the very same frames this many times."""
_VIDEO_NUMBER = re.compile(r"(?:video|vid|case)[\W_]*(\d+)", re.IGNORECASE)


def shared_surgeries(
    workspace: Workspace,
    dataset: Dataset,
    tested: Iterable[str],
    other: Dataset,
    trained: Iterable[str],
) -> str:
    """In words: those of `tested` that are among the other dataset's `trained`. Empty if none."""
    lacks_frames = bool(dataset.without_frames() or other.without_frames())
    origins = {owner.name: _public_origins(workspace, owner) for owner in (dataset, other)}

    def marks(owner: Dataset, name: str) -> set[str]:
        """Texts that identify a surgery. Two surgeries that share any of them are the same."""
        surgery = owner.by_name[name]
        found = {_identity(owner, surgery), *_label_changes(owner, surgery)}
        if surgery.frames_fingerprint:
            found.add(surgery.frames_fingerprint)
        for kind in origins[owner.name]:
            found |= _as_operation_of(kind, owner, name)
        return found | _names_and_labels(owner, surgery) if lacks_frames else found

    seen = {mark: name for name in trained for mark in marks(other, name)}
    shared = {name: seen[mark] for name in tested for mark in seen.keys() & marks(dataset, name)}
    if not shared:
        return ""
    renamed = any(name != their_name for name, their_name in shared.items())
    their_names = f", as {first_few(shared.values())}" if renamed else ""
    return f"{first_few(shared)}, which {other.name} contains too{their_names}"


def _identity(dataset: Dataset, surgery: Surgery) -> str:
    return surgery.identity or f"{dataset.name}/{surgery.name}"


def _names_and_labels(dataset: Dataset, surgery: Surgery) -> set[str]:
    """Without frames, one surgery in two folders shows by having the same name and labels."""
    tasks = [task for task in dataset.tasks if task.rules.has_rows and task.name in surgery.labels]
    return {digest(surgery.name, task.name, surgery.labels[task.name]) for task in tasks}


def _label_changes(dataset: Dataset, surgery: Surgery) -> Iterator[str]:
    """A copy with resized frames or reordered classes keeps its name, and where labels change."""
    for task in dataset.tasks:
        if (
            task.rules.has_rows
            and (labels := surgery.labels.get(task.name))
            and len(labels.keyframes)
        ):
            rows = np.reshape(labels.values, (len(labels.keyframes), -1))
            changes = labels.keyframes[1:][(rows[1:] != rows[:-1]).any(axis=1)]
            if _FEWEST_CHANGES <= len(changes) < len(rows) / 2:
                yield digest(folded(surgery.name), changes.tolist())


def _public_origins(workspace: Workspace, dataset: Dataset) -> list[str]:
    """The public datasets that it comes from: its kind, or any in its name or its folder's."""
    if dataset.kind in OPERATIONS:
        return [dataset.kind]
    folder = Path(str(workspace.settings.datasets[dataset.name].get("path", "")))
    names = (dataset.name, folder.name)
    return [kind for kind in OPERATIONS if any(_mentions(name, kind) for name in names)]


def _as_operation_of(kind: str, dataset: Dataset, name: str) -> set[str]:
    """Which operations of a public dataset a surgery may be, going by its name."""
    operations = OPERATIONS[kind]
    if operations.numbered is None:
        return {f"{kind}/{folded(name)}"}
    if dataset.kind == kind:
        return set()  # its reader gave the surgery its identity
    # In "video41_25fps", the last number is not that of the video.
    for number in _VIDEO_NUMBER.findall(name):
        if (operation := operations.numbered(int(number))) in operations.whole:
            return {operation}
    numbers = re.findall(r"\d+", name)
    return {operations.numbered(int(numbers[-1]))} if numbers else set(operations.whole)


def check_has_seen(workspace: Workspace, has_seen: Iterable[str], place: str) -> None:
    """A misspelt name would leave a row unmarked."""
    known = [*workspace.settings.datasets, *workspace.catalogue.readers]
    known = [name for name in dict.fromkeys(known) if name != "custom"]
    for entry in has_seen:
        name = entry.removesuffix(TRAINING_ONLY)
        if folded(name) not in map(folded, known):
            raise InputError(
                f"{place}: has_seen names {entry!r}, and there is no such dataset. "
                f'{suggestion(name.lower(), known)} Add "{TRAINING_ONLY}" for its training set '
                "alone. Describe any other data in pretraining."
            )


class SeenTests:
    """Each answer is worked out once, since it may read the frames' fingerprints."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[tuple[str, str, str], bool] = {}

    def overlap(self, has_seen: Sequence[str], dataset: Dataset, tasks: Sequence[str]) -> bool:
        """Whether the test surgeries of these tasks may be among those that `has_seen` names."""
        asked = [(entry, dataset.name, task) for entry in has_seen for task in tasks]
        for entry, _, task in set(asked) - self._known.keys():
            self._known[entry, dataset.name, task] = self._overlaps(entry, dataset.for_task(task))
        return any(map(self._known.get, asked))

    def _overlaps(self, entry: str, dataset: Dataset) -> bool:
        name = folded(entry.removesuffix(TRAINING_ONLY))
        saw_all = not entry.endswith(TRAINING_ONLY)
        tested = self._tested(dataset)
        kinds_seen = {name}
        for other_name, table in self._workspace.settings.datasets.items():
            other_kind = folded(str(table.get("kind", other_name)))
            if name not in (folded(other_name), other_kind):
                continue
            other = self._workspace.dataset_if_present(other_name)
            if other is None:  # its files are on another machine, so only its kind is known
                kinds_seen.add(other_kind)
                continue
            seen = list(other.by_name) if saw_all else other.trained_surgeries
            if self._share(dataset, tested, other, seen):
                return True
        for kind, operations in OPERATIONS.items():
            seen_operations = operations.whole if saw_all else operations.training
            if folded(kind) in kinds_seen and tested & seen_operations:
                return True
        return saw_all and name == folded(dataset.kind)

    def _share(self, dataset: Dataset, tested: set[str], other: Dataset, seen: list[str]) -> bool:
        if dataset.kind in OPERATIONS and other.kind in OPERATIONS:  # frames would tell no more
            return any(_identity(other, other.by_name[name]) in tested for name in seen)
        return bool(
            shared_surgeries(self._workspace, dataset, dataset.tested_surgeries, other, seen)
        )

    def _tested(self, dataset: Dataset) -> set[str]:
        marks = {_identity(dataset, dataset.by_name[name]) for name in dataset.tested_surgeries}
        if dataset.kind in OPERATIONS:
            return marks | {test_set_of(dataset.kind)}
        for kind in _public_origins(self._workspace, dataset):
            marks |= OPERATIONS[kind].whole  # it may hold any of them
        return marks


def _mentions(text: str, name: str) -> bool:
    """Whether some neighbouring words of the text spell the name, as in "CholecT50-frames"."""
    parts = words(text)
    spans = itertools.combinations(range(len(parts) + 1), 2)
    return any("".join(parts[start:end]) == folded(name) for start, end in spans)
