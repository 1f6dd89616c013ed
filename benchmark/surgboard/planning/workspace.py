"""A folder with a `bench.toml`: its settings, plugins, datasets and results."""

import contextlib
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from surgboard.data.dataset import Dataset
from surgboard.data.reader import DatasetReader, DatasetSource, read_dataset
from surgboard.errors import Absent, InputError, describe, look_up, suggestion
from surgboard.files.digests import digest, file_digest
from surgboard.files.settings import (
    FILE_NAME,
    DatasetSettings,
    Settings,
    Table,
    read_settings,
    split_table,
)
from surgboard.methods.plugins.catalogue import Catalogue, load_catalogue
from surgboard.methods.plugins.loading import imported
from surgboard.methods.variants import Variant, resolve
from surgboard.records.store import Store

_DESCRIBES_OWN_DATA = {"labels", "boxes", "frames", "videos", "folds", "fps"}


class Workspace:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.root, self.settings = root, settings
        self.store = Store(root / "results")
        self.cache = self.path(settings.cache)
        self._datasets: dict[str, Dataset | InputError] = {}
        self._variants: dict[str, Variant] = {}

    @classmethod
    def find(cls, start: Path | str = ".", *, required: bool = True) -> "Workspace":
        """The workspace that holds this folder."""
        start = Path(start).expanduser().resolve()
        for folder in (start, *start.parents):
            if (folder / FILE_NAME).is_file():
                return cls(folder, read_settings(folder / FILE_NAME))
        if required:
            raise InputError(f"There is no {FILE_NAME} in {start} or above. Make one: bench init")
        return cls(start, Settings())

    @property
    def frame_cache(self) -> Path:
        """Where `frames/` lies on this machine. A variable that is not set here means `cache`."""
        given = os.path.expandvars(self.settings.frame_cache)
        return self.path(given) if given and "$" not in given else self.cache

    def path(self, given: str) -> Path:
        return self.root / os.path.expanduser(given)  # noqa: PTH111  (pathlib raises on "~text")

    @cached_property
    def catalogue(self) -> Catalogue:
        return load_catalogue(self.root, self.settings.plugins)

    @property
    def problems(self) -> list[str]:
        """What went wrong without stopping the command."""
        plugins = self.catalogue.problems if "catalogue" in vars(self) else []
        doubts = [
            f"Dataset {name} may be misread: {doubt}"
            for name, dataset in self._datasets.items()
            if isinstance(dataset, Dataset)
            for doubt in dataset.account.doubts.values()
        ]
        return [*plugins, *doubts, *self.store.problems.values()]

    def method_names(self) -> list[str]:
        return list({**self.catalogue.methods, **self.settings.methods})

    def variant(self, name: str) -> Variant:
        if name not in self._variants:
            variant = resolve(name, self.catalogue, self.settings.methods)
            for dataset in variant.settings.datasets:
                look_up(dataset, self.settings.datasets, f"dataset (methods.{name}.datasets)")
            if variant.regime and variant.regime.trained_on:
                look_up(
                    variant.regime.trained_on, self.settings.datasets, "dataset to train on", Absent
                )
            self._variants[name] = variant
        return self._variants[name]

    def source_of(self, variant: Variant) -> Dataset | None:
        """The other dataset that a row is trained on, if it has one and that is here."""
        name = variant.settings.trained_on
        return self.dataset_if_present(name) if name else None

    def task_sets(
        self, method: str, dataset: Dataset, wanted: Sequence[str] = ()
    ) -> list[tuple[str, ...]]:
        """The tasks of each fit that a row has on a dataset."""
        variant = self.variant(method)
        return variant.fits(dataset, wanted, self.source_of(variant))

    def dataset(self, name: str) -> Dataset:
        if name not in self._datasets:
            try:
                self._datasets[name] = self._read(name)
            except InputError as error:
                self._datasets[name] = error
        if isinstance(found := self._datasets[name], InputError):
            raise found
        return found

    def dataset_if_present(self, name: str) -> Dataset | None:
        try:
            return self.dataset(name)
        except Absent:
            return None

    def reader(self, name: str) -> DatasetReader:
        readers = self.catalogue.readers
        if not self.settings.datasets:
            raise Absent(f"{FILE_NAME} has no dataset yet. Add one with: bench data add PATH")
        table = look_up(name, self.settings.datasets, f"dataset in {FILE_NAME}", Absent)
        is_custom = name not in readers and table.keys() & _DESCRIBES_OWN_DATA
        kind = str(table.get("kind", "custom" if is_custom else name))
        if kind not in readers:
            raise (Absent if self.catalogue.problems else InputError)(
                f"{FILE_NAME}, datasets.{name}: no plugin reads the kind {kind!r}. Set kind. "
                f"{suggestion(kind, readers)}"
            )
        return readers[kind]

    def _read(self, name: str) -> Dataset:
        reader = self.reader(name)
        table, place = self.settings.datasets[name], f"datasets.{name}"
        settings, options = split_table(table, DatasetSettings, place)
        metrics, options = ranking_metrics(options)
        source = DatasetSource(
            name,
            self.path(settings.path),
            options,
            self.cache,
            settings.partial,
            folds_with_results=partial(self._folds_with_results, name),
            kinds=self.catalogue.kinds,
        )
        owner = self.catalogue.owners["dataset", reader.name]
        try:
            # Imported again, so that its reader can import its neighbours while it reads.
            with contextlib.redirect_stdout(sys.stderr), imported(owner) as plugin:
                reader = next(own for own in plugin.readers() if own.name == reader.name)
                if not owner.built_in:
                    code = [file_digest(Path(file)) for file in plugin.files]
                    source = replace(source, _plugin_digest=digest(code, repr(options)))
                return read_dataset(reader, source, settings, metrics)
        except InputError as error:
            names_its_place = str(error).startswith(FILE_NAME)
            raise error if names_its_place else type(error)(f"Dataset {name}: {error}") from None
        except (Exception, SystemExit) as error:
            if owner.built_in:
                raise
            raise InputError(f"Dataset {name}: its plugin failed: {describe(error)}") from None

    def _folds_with_results(self, dataset: str) -> set[str]:
        runs = self.store.read_folders(self.store.run_ids())
        own = [run.data for run in runs if run.dataset == dataset]
        return {value for data in own for part, value in data.items() if part.startswith("folds")}

    def kind_digest(self, name: str) -> str:
        return self.catalogue.kind_digests[name]

    def present_datasets(self) -> list[Dataset]:
        """Those that are on this machine, in the order of `bench.toml`."""
        return list(filter(None, map(self.dataset_if_present, self.settings.datasets)))

    def only_dataset(self, name: str | None) -> Dataset:
        """The named dataset, or the only one that there is."""
        names = list(self.settings.datasets)
        if name is None and len(names) > 1:
            raise InputError(f"Say which dataset, with --dataset: {', '.join(names)}.")
        return self.dataset(name or next(iter(names), ""))


def ranking_metrics(options: Table) -> tuple[dict[str, str], Table]:
    """Any dataset may have `tasks.NAME.metric`. Returns those, and the options for its reader."""
    tables = options.get("tasks")
    if not isinstance(tables, dict) or not all(isinstance(own, dict) for own in tables.values()):
        return {}, options
    metrics = {task: str(table["metric"]) for task, table in tables.items() if "metric" in table}
    rest = {
        task: {key: value for key, value in table.items() if key != "metric"}
        for task, table in tables.items()
        if table.keys() != {"metric"}
    }
    others = {key: value for key, value in options.items() if key != "tasks"}
    return metrics, others | {"tasks": rest} if rest else others
