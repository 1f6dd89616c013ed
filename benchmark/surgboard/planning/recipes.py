"""What a fit depends on and declares, worked out without running it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from surgboard.data.dataset import Dataset, Fold
from surgboard.data.frames.images import ImageFiles
from surgboard.data.transfer import can_teach, class_notes, training_for
from surgboard.errors import Absent, InputError, describe
from surgboard.files.digests import content_digest, digest
from surgboard.methods.known_weights import named_by
from surgboard.methods.method import Declared, T, declared
from surgboard.methods.plugins.loading import PluginRef
from surgboard.methods.regime import Regime
from surgboard.methods.row_names import overridden
from surgboard.methods.tracking.journal import HAND_WRITTEN_SUFFIXES
from surgboard.methods.tracking.meaning import meaning_of_path
from surgboard.methods.tracking.names import Roots
from surgboard.methods.variants import Variant, stated_settings
from surgboard.planning.training_data import training_fold
from surgboard.planning.workspace import Workspace
from surgboard.records.combining import (
    built_on,
    each_once,
    joined_pretraining,
    with_all_pretraining,
)
from surgboard.records.facts_note import facts_beside
from surgboard.records.format_1 import joint_fingerprint, usual_tasks
from surgboard.records.manifest import Facts, Manifest, Recipe, stored_lookahead
from surgboard.tasks.task import Task

FRAME_CONTENTS = "frame contents"
"""The part of a run's fingerprint that covers every byte of a dataset's image files."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A method on some tasks of a dataset, for any fold and seed."""

    workspace: Workspace
    variant: Variant
    dataset: Dataset
    """With only the surgeries that have labels for its tasks."""
    tasks: tuple[str, ...]
    frame_contents: Callable[[Dataset], str | None]

    @cached_property
    def params(self) -> dict[str, Any]:
        return self.variant.params(self.dataset.name, self.tasks)

    def declares(self, fact: Declared[T]) -> T:
        try:
            return declared(fact, self.params)
        except Exception as error:
            raise InputError(
                f"{self.variant.name}: a function in its Method(...) failed: {describe(error)}"
            ) from None

    @cached_property
    def needs(self) -> dict[tuple[str, str], str]:
        """The row behind each need. A method that names itself means its own variant."""
        method = self.variant.method
        return {
            (name, task): self.variant.name if name == method.name else self._trained_alike(name)
            for name, task in self._by_task(method.needs)
        }

    def _trained_alike(self, row: str) -> str:
        """The needed row, with this fit's training data. More labels there would be unfair."""
        if self.regime is None or self._other_source(row):
            return row
        alike = {"train_share": self.regime.train_share, "trained_on": self.regime.trained_on}
        try:
            own = self.workspace.variant(row).regime or Regime()
            differing = {key: value for key, value in alike.items() if getattr(own, key) != value}
            return self.workspace.variant(overridden(row, differing)).name
        except Absent:
            return overridden(row, self.regime.overrides())

    def _other_source(self, row: str) -> str | None:
        """The dataset that a needed row is trained on, if this one is not. That is pre-training."""
        source = stated_settings(self.workspace.settings.methods, row).trained_on
        return source if source and source != self.variant.settings.trained_on else None

    def _by_task(self, needs: Declared[Sequence[tuple[str, str]]]) -> list[tuple[str, str]]:
        pairs = self.declares(needs)
        return [
            (name, own) for name, task in pairs for own in (self.tasks if task == "*" else [task])
        ]

    @cached_property
    def starts_from(self) -> set[tuple[str, str]]:
        return set(self._by_task(self.variant.method.starts_from))

    @property
    def regime(self) -> Regime | None:
        return self.variant.regime

    @cached_property
    def source(self) -> Dataset | None:
        """The other dataset that it is trained on, if it has one and that is here."""
        return self.workspace.source_of(self.variant)

    @cached_property
    def training(self) -> Dataset:
        """The dataset of its training surgeries, with the classes of its own tasks."""
        return training_for(self.dataset, self.source) if self.source else self.dataset

    def fold(self, name: str, seed: int, *, validate: bool = False) -> Fold:
        """Its test surgeries are of `dataset`, and the others of `training`."""
        fold = self.dataset.fold(name, validate=validate)
        if self.regime is None:
            return fold
        if self.source:
            (offered,) = self.training.folds
            fold = Fold(name, offered.train, fold.test, offered.validation)
        return training_fold(fold, self.training, self.tasks, self.regime.train_share, seed)

    @cached_property
    def feature_folder(self) -> Path | None:
        given = self.declares(self.variant.method.feature_files)
        return self.workspace.path(str(given)) if given else None

    @property
    def needs_frames(self) -> bool:
        return self.variant.method.needs_frames and self.feature_folder is None

    @cached_property
    def pretrain_on(self) -> list[str]:
        return list(self.declares(self.variant.method.pretrain_on))

    @cached_property
    def recipe(self) -> Recipe:
        try:
            params = msgspec.json.decode(msgspec.json.encode(self.params))
        except TypeError as error:
            raise InputError(
                f"{self.variant.name}: parameters must be plain values: {error}"
            ) from None
        return Recipe(
            base=self.variant.method.name,
            version=str(self.variant.method.version),
            params=_portable(params),
            files={
                label: content_digest(path, self.workspace.cache / "digests")
                for label, path in self.named_paths.items()
            }
            | self._paths_that_name_no_file(),
            needs=[(row, task) for (_, task), row in self.needs.items()],
            regime=self.regime,
        )

    @cached_property
    def roots(self) -> Roots:
        return Roots(str(files_root(self.workspace, self.variant.plugin)), str(self.workspace.root))

    @cached_property
    def named_paths(self) -> dict[str, Path]:
        """The files and folders that its parameters name, by a label such as "weights (w.pt)"."""
        named: dict[str, Path] = {}
        for key, value in self.params.items():
            # Of several files with one name, the last has the plain label, as in format 1.
            paths = [path for text in _texts(value) if (path := self._named_file(text))]
            for path in reversed(paths):
                label = f"{key} ({path.name})"
                while label in named:
                    label = f"another {label}"
                named[label] = path
        folder = self.feature_folder
        if folder and folder.is_dir() and folder not in named.values():
            named[f"feature files ({folder.name})"] = folder
        return named

    @cached_property
    def settings_beside_plugin(self) -> dict[str, str]:
        """The parameters that name code or settings beside the plugin. They may change features."""
        return {
            f"{key} ({text})": ""
            for key, value in self.params.items()
            for text in _texts(value)
            if text.endswith(HAND_WRITTEN_SUFFIXES) and Path(self.roots.plugin, text).is_file()
        }

    def _paths_that_name_no_file(self) -> dict[str, str]:
        """A path such as "/features/{task}.npy" has no content, so its text gets the digest."""
        found = {}
        for key, value in self.params.items():
            paths = [self.workspace.path(text) for text in _texts(value) if _is_absolute(text)]
            absent = [str(path) for path in paths if not path.exists()]
            # A path inside the workspace stays the same when the workspace is moved.
            if absent := [path.removeprefix(str(self.workspace.root)) for path in absent]:
                found[f"{key} (its path)"] = digest(absent)
        return found

    @cached_property
    def meanings(self) -> dict[str, str]:
        """Of the named paths that hold code or settings."""
        memory = self.workspace.cache / "digests"
        found = {label: meaning_of_path(path, memory) for label, path in self.named_paths.items()}
        return {label: meaning for label, meaning in found.items() if meaning}

    @cached_property
    def data(self) -> dict[str, str]:
        """The fingerprint of all that it reads. A part that is not on this machine is left out."""
        parts: dict[str, str | None] = dict(self.dataset.fingerprint(self.tasks))
        if self.needs_frames:
            parts["frames"] = self.dataset.frames_fingerprint
            parts[FRAME_CONTENTS] = self.frame_contents(self.dataset)
        else:
            parts["frame times"] = self.dataset.timing_fingerprint
        if self.regime and not self.regime.trained_on:  # a share is drawn by group
            parts["groups"] = digest(self.dataset.groups)
        if self.source:
            parts |= self._source_data(self.source)
        for name in self.pretrain_on:
            other = self.workspace.dataset_if_present(name)
            if other and other.frames_fingerprint:
                usual = usual_tasks(other)
                further = {task.name for task in self.pretraining_tasks(other)} - set(usual)
                labels = joint_fingerprint(other, usual) | other.fingerprint(further)
                parts[f"pre-training data ({name})"] = digest(labels, other.frames_fingerprint)
                parts[f"{FRAME_CONTENTS} ({name})"] = self.frame_contents(other)
        return {part: value for part, value in parts.items() if value is not None}

    def _source_data(self, source: Dataset) -> dict[str, str | None]:
        labels = digest(source.fingerprint(self.training.task_names), source.groups)
        parts: dict[str, str | None] = {"training labels": labels}
        if self.needs_frames:
            parts["training frames"] = source.frames_fingerprint
            parts[FRAME_CONTENTS] = self.frame_contents(source)
        else:
            parts["training frame times"] = source.timing_fingerprint
        return {f"{part} ({source.name})": value for part, value in parts.items()}

    def data_for(self, run: Manifest) -> dict[str, str]:
        """`data`, with the other tasks whose labels an earlier run of this fit has read."""
        return self.dataset.fingerprint(run.tasks_read) | self.data

    def pretraining_tasks(self, other: Dataset) -> list[Task]:
        """Those of another dataset that it is given: PSI-AVA's four, and any of its own kinds."""
        kinds, usual = {self.dataset.task(name).kind for name in self.tasks}, usual_tasks(other)
        return [task for task in other.tasks if task.name in usual or task.kind in kinds]

    @property
    def is_possible(self) -> bool:
        """Whether its method would still fit these tasks together."""
        return self.tasks in self.variant.fits(self.dataset, self.tasks, self.source)

    @cached_property
    def facts(self) -> Facts:
        """Its own declarations. Those of its needs are added where results are read."""
        method, settings = self.variant.method, self.variant.settings
        known = named_by(self.params)
        facts = Facts(
            description=settings.description or method.description,
            link=settings.link or method.link,
            pretraining=self.declares(method.pretraining),
            has_seen=each_once(self._has_seen, *(weights.has_seen for weights in known)),
            lookahead=stored_lookahead(self.declares(method.lookahead)),
            saw_test_data=settings.saw_test_data or bool(self.declares(method.saw_test_data)),
            floor=method.floor,
            notes=[*self.declares(method.notes), *self._notes_on_training()],
        )
        if folder := self.feature_folder:
            encoders = [
                with_all_pretraining(facts_beside(folder / own.name), facts_beside(folder))
                for own in filter(None, [self.dataset, self.source])
            ]
            facts = built_on(facts, encoders, encoders)
        recognised = " + ".join(weights.name for weights in known) or None
        pretraining = settings.pretraining or facts.pretraining
        if recognised and pretraining in (None, "undisclosed"):
            pretraining = recognised
        further = [*self.pretrain_on, *filter(None, map(self._other_source, self.needs.values()))]
        return structs.replace(facts, pretraining=joined_pretraining([pretraining, *further]))

    @property
    def _has_seen(self) -> list[str]:
        own = self.declares(self.variant.method.has_seen)
        return [*([own] if isinstance(own, str) else own), *self.variant.settings.has_seen]

    def _notes_on_training(self) -> list[str]:
        """They stay with its predictions wherever those are taken."""
        notes = [f"It was {self.regime}."] if self.regime else []
        for task in map(self.dataset.task, self.tasks):
            if self.source and can_teach(self.source, task):
                notes += class_notes(self.source, task)
        return notes

    def _named_file(self, text: str) -> Path | None:
        path, beside_plugin = self.workspace.path(text), Path(self.roots.plugin, text)
        if path.exists():
            return path if self._can_be_an_input(path) else None
        # Python opens code and settings itself, so the job's journal has those that it reads.
        is_input = beside_plugin.is_file() and not text.endswith(HAND_WRITTEN_SUFFIXES)
        return beside_plugin if is_input else None

    def _can_be_an_input(self, path: Path) -> bool:
        """A folder that holds the results or the cache changes with every run."""
        kept = (self.workspace.store.runs, self.workspace.cache / "digests")
        return not any(place.resolve().is_relative_to(path.resolve()) for place in kept)


def files_root(workspace: Workspace, plugin: PluginRef) -> Path:
    """The folder from which the files that a plugin's jobs read are named."""
    return workspace.root if plugin.built_in else plugin.root()


def _texts(value: Any) -> Iterator[str]:
    """The texts in a parameter's value that could be paths."""
    if isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    elif isinstance(value, str) and 0 < len(value) < 250 and "\0" not in value:
        yield value


def _is_absolute(text: str) -> bool:
    return text.startswith(("/", "~/"))


def _portable(value: Any) -> Any:
    """Without absolute paths: a file counts by its name and content, not by where it lies."""
    if isinstance(value, dict):
        return {key: _portable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_portable(inner) for inner in value]
    if isinstance(value, str) and _is_absolute(value):
        return f"…/{Path(value).name}"
    return value


class Fits:
    """Makes each `Fit` once, since its fingerprints read files."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._made: dict[tuple[str, str, tuple[str, ...]], Fit] = {}
        self._contents: dict[tuple[str, ...], str | None] = {}

    def get(self, method: str, dataset: Dataset, tasks: tuple[str, ...]) -> Fit:
        key = (method, dataset.name, tasks)
        if key not in self._made:
            variant, part = self._workspace.variant(method), dataset.for_task(tasks[0])
            self._made[key] = Fit(self._workspace, variant, part, tasks, self._frame_contents)
        return self._made[key]

    def of_run(self, run: Manifest) -> Fit | None:
        """What its method is today. None for a submission, or without its plugin or dataset."""
        dataset = self._workspace.dataset_if_present(run.dataset)
        if run.recipe is None or dataset is None or not set(run.tasks) <= set(dataset.task_names):
            return None
        try:
            return self.get(run.method, dataset, run.tasks)
        except Absent:
            return None

    def covering(self, method: str, dataset: Dataset, task: str) -> Fit | None:
        """The fit of a method that includes a task."""
        fits = self._workspace.task_sets(method, dataset)
        return next((self.get(method, dataset, tasks) for tasks in fits if task in tasks), None)

    def _frame_contents(self, dataset: Dataset) -> str | None:
        key = (dataset.name, *dataset.by_name)
        if key not in self._contents:
            images = {
                surgery.name: surgery.frames.contents(self._workspace.cache / "digests")
                for surgery in ([] if dataset.without_frames() else dataset.surgeries)
                if isinstance(surgery.frames, ImageFiles)
            }
            self._contents[key] = digest(images) if images else None
        return self._contents[key]
