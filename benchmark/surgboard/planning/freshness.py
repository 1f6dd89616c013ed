"""Whether a stored run still stands for its method, and if not, which input changed."""

from msgspec.structs import replace

from surgboard.data.dataset import Dataset
from surgboard.errors import InputError
from surgboard.planning.changes import (
    HELD_OUT_CHANGED,
    Sources,
    as_last_vouched,
    as_vouched,
    changes_between,
    data_changes,
    fit_changes,
)
from surgboard.planning.recipes import Fits
from surgboard.planning.workspace import Workspace
from surgboard.records.evaluation import on_same_surgeries
from surgboard.records.format_1 import has_joint_fingerprint, joint_fingerprint, usual_tasks
from surgboard.records.manifest import Manifest, Voucher
from surgboard.records.runs import Runs, Slot, former_names, slot_of


class Freshness:
    """What cannot be checked here, such as absent frames or plugins, counts as unchanged."""

    def __init__(self, workspace: Workspace, runs: Runs, fits: Fits, sources: Sources) -> None:
        self._workspace, self._runs, self._fits, self._sources = workspace, runs, fits, sources
        self._reasons: dict[str, list[str]] = {}
        self._joint_fingerprints: dict[str, dict[str, str]] = {}
        self._latest = {
            (run.method, run.dataset, run.tasks): run
            for run in runs
            if run.origin == "run" and not run.error and not run.validate
        }

    def current(self, slot: Slot) -> Manifest | None:
        """The first fresh run counts, so that repeating a run cannot pick a luckier score."""
        return next((run for run in self._runs.slots.get(slot, ()) if self.is_fresh(run)), None)

    def is_fresh(self, run: Manifest) -> bool:
        return not run.error and not self.reasons(run)

    def reasons(self, run: Manifest) -> list[str]:
        if run.id not in self._reasons:
            self._reasons[run.id] = ["it needs itself"]  # seen only if its needs form a circle
            found = self.own_changes(run) + self.need_changes(run)
            self._reasons[run.id] = list(dict.fromkeys(found))
        return self._reasons[run.id]

    def voucher_of(self, run: Manifest) -> Voucher | None:
        """The voucher that keeps the run fresh, if it needs one."""
        return self._with_vouchers(run)[1] if run.amendments.vouchers else None

    def not_counted(self, *, validate: bool = False) -> list[Manifest]:
        """Stale and failed runs whose place no fresh one has taken."""

        def places(run: Manifest) -> set[object]:
            return {(run.method, run.dataset, run.seed, cell) for cell in run.cells}

        runs = [run for run in self._runs if run.validate == validate]
        taken = {place for run in runs if self.is_fresh(run) for place in places(run)}
        return list({slot_of(run): run for run in runs if places(run) - taken}.values())

    def own_changes(self, run: Manifest) -> list[str]:
        """The changes to its own inputs, since it ran or was last vouched for."""
        return self._with_vouchers(run)[0]

    def changes(self, run: Manifest) -> list[str]:
        """The changes to its own inputs, including those that the user has vouched for."""
        dataset = self._workspace.dataset_if_present(run.dataset)
        if dataset is None:
            return [f"the dataset {run.dataset} is not here"]
        if has_joint_fingerprint(run):  # had it matched, it would have been translated
            if dataset.name not in self._joint_fingerprints:
                fingerprint = joint_fingerprint(dataset, usual_tasks(dataset))
                self._joint_fingerprints[dataset.name] = fingerprint
            found = data_changes(run.data, self._joint_fingerprints[dataset.name])
            return found or ["it has not been indexed yet"]
        if gone := [task for task in run.tasks if task not in dataset.task_names]:
            return [f"the dataset has no {gone[0]} task any more"]
        if run.recipe is None:
            return data_changes(run.data, dataset.fingerprint(run.tasks))
        try:
            return self._recipe_changes(run, dataset) + self._sources.changes(run)
        except InputError as error:
            return [str(error).rstrip(".")]

    def need_changes(self, run: Manifest) -> list[str]:
        found = []
        for needed in map(self._runs.by_id.get, run.needs):
            if needed is None:
                found.append("a run that it needs was removed")
            elif not self.is_fresh(needed):
                why = needed.error or self.reasons(needed)[0]
                found.append(f"it needs {needed.method}, which is stale: {why}")
        return found

    def _with_vouchers(self, run: Manifest) -> tuple[list[str], Voucher | None]:
        found = self.changes(run)
        for voucher in run.amendments.vouchers if found else []:
            found = self.changes(as_vouched(run, voucher))
            if not found:
                return [], voucher
        return found, None

    def _recipe_changes(self, run: Manifest, dataset: Dataset) -> list[str]:
        renamed = former_names([self._runs.by_id[id] for id in run.needs if id in self._runs.by_id])
        if fit := self._fits.of_run(run):
            if not fit.is_possible:
                return ["the method's tasks changed"]
            return fit_changes(run, fit, renamed)
        # With no plugin to ask, the newest run says what the method is, so folds never mix.
        latest = as_last_vouched(self._latest.get((run.method, run.dataset, run.tasks), run))
        assert latest.recipe is not None
        if base := self._workspace.catalogue.methods.get(latest.recipe.base):
            latest = replace(latest, recipe=replace(latest.recipe, version=str(base.version)))
        found = changes_between(
            run, replace(latest, data=latest.data | dataset.fingerprint(run.tasks_read)), renamed
        )
        if not found and not on_same_surgeries(run, dataset):
            return [HELD_OUT_CHANGED]
        return found
