"""Whether a stored run still stands for its method, and if not, which input changed."""

import os
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from surgboard.datasets.dataset import Dataset
from surgboard.errors import Absent, InputError
from surgboard.jobs.recipes import Fits, joined_pretraining
from surgboard.plugins.sources import source_digest
from surgboard.store.manifest import Facts, Manifest, Recipe
from surgboard.workspace import Workspace

Slot = tuple[str, str, str, int, bool, tuple[str, ...]]
"""Method, dataset, fold, seed, tuning, tasks: runs in one slot replace one another."""


def slot_of(run: Manifest) -> Slot:
    return run.method, run.dataset, run.cells[0].fold, run.seed, run.tuning, run.tasks


class Freshness:
    """What cannot be checked here, such as absent frames or plugins, counts as unchanged."""

    def __init__(self, workspace: Workspace, manifests: list[Manifest]) -> None:
        self.workspace, self.manifests = workspace, manifests
        self.fits = Fits(workspace)
        self.by_id = {run.id: run for run in manifests}
        self.slots: dict[Slot, list[Manifest]] = defaultdict(list)
        self._latest: dict[tuple[str, str, tuple[str, ...]], Manifest] = {}
        for run in (run for run in manifests if run.origin == "run"):
            self.slots[slot_of(run)].append(run)
            if not run.error and not run.tuning:
                self._latest[run.method, run.dataset, run.tasks] = run
        self._reasons: dict[str, list[str]] = {}
        self._digest = cache(_digest_if_present)
        self._root = cache(self._plugin_root)

    @classmethod
    def of(cls, workspace: Workspace) -> "Freshness":
        return cls(workspace, workspace.store.refresh(workspace.dataset_if_present))

    def current(self, slot: Slot) -> Manifest | None:
        """The first fresh run: a later one with the same inputs is no second chance."""
        return next((run for run in self.slots.get(slot, ()) if self.is_fresh(run)), None)

    def is_fresh(self, run: Manifest) -> bool:
        return not run.error and not self.reasons(run)

    def reasons(self, run: Manifest) -> list[str]:
        if run.id not in self._reasons:
            self._reasons[run.id] = ["it needs itself"]
            self._reasons[run.id] = list(dict.fromkeys(self._find_reasons(run)))
        return self._reasons[run.id]

    def not_counted(self, *, tuning: bool = False) -> list[Manifest]:
        """Stale and failed runs whose place no fresh one has taken."""

        def places(run: Manifest) -> set[object]:
            return {(run.method, run.dataset, run.seed, cell) for cell in run.cells}

        runs = [run for run in self.manifests if run.tuning == tuning]
        taken = {place for run in runs if self.is_fresh(run) for place in places(run)}
        return list({slot_of(run): run for run in runs if places(run) - taken}.values())

    def facts(self, run: Manifest) -> Facts:
        """As declared today, and no kinder than those of the runs that it rests on."""
        own = run.facts
        dataset = self.workspace.dataset_if_present(run.dataset)
        if run.recipe and dataset and self._is_known(run.method):
            own = self.fits.of(run.method, dataset, run.tasks).facts
        return combined_facts([own, *(self.facts(self.by_id[id]) for id in run.needs)])

    def _is_known(self, method: str) -> bool:
        try:
            self.workspace.variant(method)
        except Absent:
            return False
        return True

    def _find_reasons(self, run: Manifest) -> list[str]:
        dataset = self.workspace.dataset_if_present(run.dataset)
        if dataset is None:
            return [f"the dataset {run.dataset} is not here"]
        if run.recipe is None:
            return _data_changes(run.data, dataset.fingerprint)
        try:
            recipe, data = self._wanted(run, run.recipe, dataset)
        except InputError as error:
            return [str(error).rstrip(".")]
        reasons = _data_changes(run.data, data) + _recipe_changes(run.recipe, recipe)
        reasons += self.source_changes(run.recipe.base, run.sources, run.source_root)
        if not self._is_known(run.method):
            latest = self._latest.get((run.method, run.dataset, run.tasks), run).sources
            reasons += [
                f"{of} changed" for of, was in run.sources.items() if latest.get(of, was) != was
            ]
        for needed in map(self.by_id.get, run.needs):
            if needed is None:
                reasons.append("a run that it needs was removed")
            elif not self.is_fresh(needed):
                why = needed.error or self.reasons(needed)[0]
                reasons.append(f"it needs {needed.method}, which is stale: {why}")
        return reasons

    def _wanted(
        self, run: Manifest, own: Recipe, dataset: Dataset
    ) -> tuple[Recipe, Mapping[str, str]]:
        if self._is_known(run.method):
            fit = self.fits.of(run.method, dataset, run.tasks)
            if run.tasks not in fit.variant.fits(run.tasks):
                raise InputError("the method's tasks changed")
            return fit.recipe, fit.data
        # With no plugin to ask, the newest run says what the method is, so folds never mix.
        latest = self._latest.get((run.method, run.dataset, run.tasks), run)
        recipe, base = latest.recipe or own, self.workspace.catalogue.methods.get(own.base)
        if base and base.name == recipe.base:
            recipe = replace(recipe, version=str(base.version))
        return recipe, latest.data | dataset.fingerprint

    def source_changes(self, base: str, sources: Mapping[str, str], former_root: str) -> list[str]:
        root, changes = self._root(base), []
        for name, was in sources.items():
            here = f"{root or self.workspace.root / former_root}/{name}"
            now = self._digest(here) or self._digest(f"{self.workspace.root / former_root}/{name}")
            if now is None and root and not name.startswith(".."):
                changes.append(f"{self._shown(here, name)} was removed")
            elif now not in (None, was):
                changes.append(f"{self._shown(here, name)} changed")
        return changes

    def _shown(self, path: str, name: str) -> str:
        relative = os.path.relpath(path, self.workspace.root)
        return name if relative.startswith("..") else relative

    def _plugin_root(self, base: str) -> Path | None:
        owner = self.workspace.catalogue.owners.get(("method", base))
        return owner.root() if owner else None


def combined_facts(parts: list[Facts]) -> Facts:
    lookaheads = [part.lookahead for part in parts if part.lookahead is not None]
    return Facts(
        description=parts[0].description,
        link=parts[0].link,
        pretraining=joined_pretraining([part.pretraining for part in parts]),
        lookahead=max(lookaheads) if len(lookaheads) == len(parts) else None,
        saw_test_data=any(part.saw_test_data for part in parts),
        floor=parts[0].floor,
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _digest_if_present(path: str) -> str | None:
    return source_digest(Path(path).read_bytes()) if Path(path).is_file() else None


def _data_changes(was: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    changed = [part for part, value in now.items() if was.get(part) != value]
    return [f"the dataset's {' and '.join(changed)} changed"] if changed else []


def _recipe_changes(was: Recipe, now: Recipe) -> list[str]:
    if was == now:
        return []
    if was.base != now.base:
        return [f"its base changed from {was.base} to {now.base}"]
    changes = [
        f"{key} changed from {was.params.get(key, 'unset')!r} to {now.params.get(key, 'unset')!r}"
        for key in {**was.params, **now.params}
        if was.params.get(key, ...) != now.params.get(key, ...)
    ]
    changes += [
        f"the file for {of} changed" for of in now.files if was.files.get(of) != now.files[of]
    ]
    if was.version != now.version:
        changes.append(f"its version changed from {was.version} to {now.version}")
    if was.needs != now.needs:
        changes.append("the fits that it needs changed")
    return changes
