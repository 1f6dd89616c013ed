"""Finding an earlier training that a job can go on from. No training is ever deleted here."""

import os
import shutil
from pathlib import Path

import msgspec
from msgspec.structs import replace

from surgboard.execution import ticket as files
from surgboard.execution.drafts import as_it_stands, write_draft
from surgboard.execution.unfinished import (
    FORMAT_1_NOTE,
    carry_over,
    format_1_job,
    job_folders,
    set_aside,
)
from surgboard.files.atomic import replacing
from surgboard.files.digests import slug
from surgboard.planning.changes import Sources, fit_changes
from surgboard.planning.plan import Job
from surgboard.planning.recipes import Fit
from surgboard.records.manifest import (
    LOG,
    MODEL_FILES,
    PRUNED,
    WORKDIR,
    Cell,
    Manifest,
    new_id,
    now,
)
from surgboard.records.runs import former_names, slot_of


def new_manifest(job: Job) -> Manifest:
    """All that is known of a job before it runs."""
    fit = job.fit
    return Manifest(
        id=new_id(fit.variant.name, fit.dataset.name, job.fold.name, job.key[:8]),
        origin="run",
        created=now(),
        method=fit.variant.name,
        dataset=fit.dataset.name,
        seed=job.seed,
        cells=[Cell(job.fold.name, task) for task in fit.tasks],
        data=fit.data,
        dataset_tasks=list(fit.dataset.task_names),
        facts=fit.facts,
        validate=job.validate,
        key=job.key,
        recipe=fit.recipe,
        needs=[needed.run.id for needed in job.needs.values() if needed.run],
        meanings=fit.meanings,
        source_root=os.path.relpath(fit.roots.plugin, fit.workspace.root),
        ran_in=fit.roots.plugin,
        held_out=list(job.fold.test) if job.validate else [],
        trained_with=list(job.fold.train) if fit.regime else [],
    )


class Resumer:
    def __init__(self, job: Job) -> None:
        self.job, self.workspace = job, job.fit.workspace
        self.draft, self.sources = new_manifest(job), Sources(self.workspace)
        store = self.workspace.store
        start = "-".join(map(slug, (job.fit.variant.name, job.fit.dataset.name)))
        # With another dataset to train on, every fold has the same training.
        shares_training = job.fit.source is not None and not job.needs
        if not shares_training:
            start += f"-{slug(job.fold.name)}"
        known = {run.id for run in job.earlier}  # a renamed run has its old name in its id
        ids = [id for id in store.run_ids() if id.startswith(start) or id in known]
        runs = store.read_folders(id for id in ids if id not in store.problems)
        self.runs = [run for run in runs if run.recipe and slot_of(run) == job.slot]
        self.other_folds = [
            replace(run, cells=self.draft.cells, held_out=self.draft.held_out)
            for run in (runs if shares_training else [])
            if run.recipe
            and (run.method, run.dataset, run.seed, run.tasks)
            == (self.draft.method, self.draft.dataset, job.seed, job.fit.tasks)
            and run.validate == job.validate
        ]

    def finished_meanwhile(self) -> Manifest | None:
        """By another `bench`, since the plan was made."""
        return next((run for run in self.runs if not run.error and self._is_current(run)), None)

    def prepare(self, folder: Path) -> None:
        """Leaves in the job's folder a training that it can go on from, or else a new draft."""
        store = self.workspace.store
        earlier = self._unfinished(folder)
        if earlier and (folder / files.OUTCOME).exists() and self._is_current(earlier):
            write_draft(folder, earlier)  # an earlier `bench` ended just before its commit
            return
        if earlier is None or not self._trains_alike(earlier):
            set_aside(store, folder)
            earlier = self._bring_back(folder)
        if earlier is None:
            write_draft(folder, self.draft)
        else:
            carry_over(folder, earlier, self.job.fit)

    def _bring_back(self, folder: Path) -> Manifest | None:
        store = self.workspace.store
        for aside in job_folders(store.set_aside):
            earlier = self._unfinished(aside) if aside.name.startswith(folder.name) else None
            if earlier and self._trains_alike(earlier):
                aside.rename(folder)
                return earlier
        for run in reversed([*self.other_folds, *self.runs]):
            if can_predict_again(run, self.job.fit) and self._trains_alike(run):
                copy_model(store.runs / run.id, run, folder)
                return run
        return None

    def _unfinished(self, folder: Path) -> Manifest | None:
        found = as_it_stands(self.workspace, folder)
        if found or not (folder / FORMAT_1_NOTE).exists():
            return found
        return format_1_job(folder, [*self.runs, replace(self.draft, key=self.job.format_1_key)])

    def _same_fit(self, run: Manifest) -> bool:
        renamed = former_names([need.run for need in self.job.needs.values() if need.run])
        return run.needs == self.draft.needs and not fit_changes(run, self.job.fit, renamed)

    def _is_current(self, run: Manifest) -> bool:
        return self._same_fit(run) and not self.sources.changes(run)

    def _trains_alike(self, run: Manifest) -> bool:
        return self._same_fit(run) and self.sources.trains_alike(run)


def can_predict_again(run: Manifest, fit: Fit) -> bool:
    """Whether a finished run's model can be loaded."""
    pruned = (fit.workspace.store.runs / run.id / PRUNED).exists()
    return not run.error and not pruned and fit.variant.method.load is not None


def copy_model(source: Path, run: Manifest, folder: Path) -> None:
    """Makes `folder` that of a job which has trained this run's model, and has yet to predict."""
    with replacing(folder) as draft:
        draft.mkdir()
        if (source / WORKDIR).is_dir():
            shutil.copytree(source / WORKDIR, draft / WORKDIR, symlinks=True)
        if (source / MODEL_FILES).exists():
            shutil.copyfile(source / MODEL_FILES, draft / MODEL_FILES)
        (draft / files.FITTED).write_bytes(msgspec.json.encode(run.outcome.training_seconds))
        (draft / LOG).write_text(
            f"Predicting with the model of {run.id}, whose log has its training.\n"
        )
        write_draft(draft, replace(run, uses=None))
