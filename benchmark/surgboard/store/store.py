"""A workspace's `results/` folder."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from surgboard.datasets.dataset import Dataset
from surgboard.errors import InputError
from surgboard.scoring import PROTOCOL
from surgboard.scoring.surgeries import Mistakes
from surgboard.store.database import query, writing
from surgboard.store.evaluation import Evaluation, evaluate, on_same_labels
from surgboard.store.manifest import Cell, Manifest, NewerVersion, read_manifest

_DECODER = msgspec.json.Decoder(Manifest)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.runs, self.pending = folder / "runs", folder / "pending"
        self.database = folder / "results.db"
        self.problems: dict[str, str] = {}
        """Folders that could not be read, by name."""

    def run_ids(self) -> list[str]:
        names = os.listdir(self.runs) if self.runs.is_dir() else []  # noqa: PTH208
        return sorted(name for name in names if not name.startswith("."))

    def read_folders(self, ids: Iterable[str]) -> list[Manifest]:
        """Straight from the folders, without the database."""
        manifests = []
        for id in ids:
            try:
                manifest = read_manifest(self.runs / id)
                if manifest.id != id:
                    raise InputError(f"{self.runs / id} should be named {manifest.id}.")
                manifests.append(manifest)
            except NewerVersion:
                raise
            except InputError as error:
                self.problems[id] = f"A run folder is ignored: {error}"
        return manifests

    def refresh(self, dataset_named: Callable[[str], Dataset | None]) -> list[Manifest]:
        """Indexes new folders and scores what lacks current scores. Returns all, oldest first."""
        indexed = dict(query(self.database, "select id, manifest from runs"))
        protocols = dict(query(self.database, "select run, protocol from evaluations"))
        if max(protocols.values(), default=0) > PROTOCOL:
            raise NewerVersion(self.database)
        ids = self.run_ids()
        new = self.read_folders(id for id in ids if id not in indexed)
        manifests = {id: _DECODER.decode(indexed[id]) for id in ids if id in indexed}
        manifests |= {manifest.id: manifest for manifest in new}
        rows = []
        for manifest in list(manifests.values()):
            if manifest.error or protocols.get(manifest.id) == PROTOCOL:
                continue
            dataset = dataset_named(manifest.dataset)
            if dataset and on_same_labels(manifest, dataset):
                try:
                    rows += evaluate(self.runs / manifest.id, manifest, dataset)
                except InputError as error:
                    manifests[manifest.id] = msgspec.structs.replace(manifest, error=str(error))
                    self.problems[manifest.id] = f"A run cannot be scored: {error}"
        gone = indexed.keys() - set(ids)
        if new or rows or gone:
            self._record(new, rows, gone)
        return sorted(manifests.values(), key=lambda manifest: (manifest.created, manifest.id))

    def _record(self, new: list[Manifest], rows: list[dict[str, object]], gone: set[str]) -> None:
        columns = ("id", "method", "dataset", "origin", "created", "error", "seed", "tuning")
        with writing(self.database) as db:
            for id in gone:
                db.table("runs").delete_where("id = ?", [id])
                db.table("evaluations").delete_where("run = ?", [id])
            db.table("runs").insert_all(
                (
                    {column: getattr(manifest, column) for column in columns}
                    | {"manifest": msgspec.json.encode(manifest).decode()}
                    for manifest in new
                ),
                replace=True,
            )
            db.table("evaluations").insert_all(rows, replace=True)

    def evaluations(self) -> dict[tuple[str, str, str], Evaluation]:
        """By run, fold and task."""
        sql = "select run, fold, task, scores, surgeries from evaluations where protocol = ?"
        return {row[:3]: Evaluation(*row[3:]) for row in query(self.database, sql, PROTOCOL)}

    def mistakes(self, run: str, cell: Cell) -> Mistakes | None:
        sql = "select mistakes from evaluations where run = ? and fold = ? and task = ?"
        ((text,),) = query(self.database, sql, run, cell.fold, cell.task)
        return msgspec.json.decode(text, type=Mistakes | None)
