"""All that the leaderboard knows of a workspace. Nothing here writes to it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from surgboard.data.dataset import Dataset
from surgboard.errors import Absent
from surgboard.files.settings import SiteSettings, Table
from surgboard.methods.curves import LOSS
from surgboard.methods.regime import Regime, regime_order, with_regime
from surgboard.methods.row_names import overridden, split_overrides
from surgboard.planning.places import CACHE_PARTS, dataset_folders, recordings
from surgboard.planning.snapshot import Snapshot
from surgboard.planning.workspace import Workspace
from surgboard.records.combining import combined_facts
from surgboard.records.evaluation import stored_predictions
from surgboard.records.manifest import UNLIMITED, Facts, Lookahead, Manifest, StageCost
from surgboard.results.choosing import chosen_results
from surgboard.results.cost import MACS_NOTE, Cost, dearest
from surgboard.results.indexing import index_runs
from surgboard.results.reported import PAPER, QuotedFigure, Reported, paper_validation, reported_on
from surgboard.results.reproducing import Reproduction, reproduction
from surgboard.results.rows import ONE_FILE, readable_time, seed_count
from surgboard.results.standings import (
    Result,
    Standing,
    Summary,
    current_standings,
    place_among,
    seeds_in_words,
)
from surgboard.tasks.kind import Prediction
from surgboard.tasks.metrics import DASH
from surgboard.tasks.panels import Panel, Segments
from surgboard.tasks.scoring import PROTOCOL

__all__ = [
    "DASH",
    "LOSS",
    "MACS_NOTE",
    "ONE_FILE",
    "PAPER",
    "PROTOCOL",
    "UNLIMITED",
    "Cost",
    "Facts",
    "Lookahead",
    "Manifest",
    "Panel",
    "QuotedFigure",
    "Regime",
    "Reported",
    "Reproduction",
    "Result",
    "Results",
    "Segments",
    "SiteSettings",
    "StageCost",
    "Standing",
    "Summary",
    "Workspace",
    "combined_facts",
    "dearest",
    "open_results",
    "overridden",
    "place_among",
    "readable_time",
    "regime_order",
    "seed_count",
    "seeds_in_words",
    "split_overrides",
    "with_regime",
]


def open_results(folder: str | Path | Workspace) -> "Results":
    """Indexes and scores any new runs first."""
    workspace = folder if isinstance(folder, Workspace) else Workspace.find(folder)
    return Results(index_runs(workspace))


class Results:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._workspace = snapshot, snapshot.workspace
        self.root = self._workspace.root
        self.private_folder = self._workspace.store.private
        self.site: SiteSettings = self._workspace.settings.site
        self.dataset_tables: Mapping[str, Table] = self._workspace.settings.datasets
        self.method_tables: Mapping[str, Table] = self._workspace.settings.methods

    def dataset(self, name: str) -> Dataset:
        return self._workspace.dataset(name)

    def datasets(self) -> list[Dataset]:
        return self._workspace.present_datasets()

    def absent_datasets(self) -> dict[str, Absent]:
        absent = {}
        for name in self._workspace.settings.datasets:
            try:
                self.dataset(name)
            except Absent as error:
                absent[name] = error
        return absent

    def has_runs(self, dataset: str) -> bool:
        """On its test sets, whether or not they count today."""
        runs = self._snapshot.runs
        return any(run.dataset == dataset and not (run.error or run.validate) for run in runs)

    def standings(self, metric: str | None = None) -> list[Standing]:
        """With a `metric`: only on the tasks that have it, and ranked by it."""
        return current_standings(self._snapshot, metric=metric)

    def reported(self, dataset: Dataset, metric: str | None = None) -> list[Reported]:
        return reported_on(self._workspace, dataset, metric)

    def left_out(self) -> int:
        """How many stale or failed runs no table shows."""
        return len(self._snapshot.freshness.not_counted())

    def paper_validation(self, metric: str | None = None) -> list[tuple[Dataset, list[Reported]]]:
        return paper_validation(self._workspace, metric)

    def chosen(self, name: str, **which: Any) -> list[Result]:
        """`which` takes `dataset`, `fold`, `seed`, `task` and `validate`."""
        return chosen_results(self._snapshot, name, **which)

    def predictions(self, result: Result) -> dict[str, Prediction]:
        folder, dataset = self._workspace.store.runs / result.run.id, result.run.dataset
        return stored_predictions(folder, result.run, result.cell, self.dataset(dataset))

    def reproduction(self, runs: Sequence[Manifest]) -> Reproduction:
        return reproduction(self._snapshot, runs)

    def is_private(self, dataset: Dataset) -> bool:
        """Case names are known to be safe only in the public datasets that surgboard reads."""
        if dataset.public_labels:
            return False
        built_in = self._workspace.catalogue.owners["dataset", dataset.kind].built_in
        said_so = "publish_labels" in self._workspace.settings.datasets[dataset.name]
        return said_so or not built_in or dataset.kind == "custom"

    def private_places(self) -> dict[Path, str]:
        """Where frames and labels lie, each with what it holds."""
        workspace = self._workspace
        places = {workspace.store.folder: "the results and their cached frames"}
        places |= {workspace.cache / part: "the cache" for part in CACHE_PARTS}
        places |= dict.fromkeys(dataset_folders(workspace), "a dataset")
        for dataset in self.datasets():
            places |= dict.fromkeys(recordings(dataset), f"a recording of {dataset.name}")
        return places
