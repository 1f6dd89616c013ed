"""Which jobs a request needs, in dependency order, and why."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from surgboard.data.dataset import Dataset, Fold
from surgboard.errors import Absent, InputError, first_few, look_up
from surgboard.files.digests import digest, slug
from surgboard.methods.row_names import rows_on_grid
from surgboard.methods.variants import Variant
from surgboard.planning.obstacles import (
    obstacle,
    refuse_pretraining_on_test,
    refuse_pretraining_on_withheld,
    tested_in_source,
)
from surgboard.planning.overlap import check_has_seen
from surgboard.planning.recipes import FRAME_CONTENTS, Fit
from surgboard.planning.snapshot import Snapshot
from surgboard.records.format_1 import joint_fingerprint, usual_tasks
from surgboard.records.manifest import PRUNED, Manifest
from surgboard.records.runs import Slot
from surgboard.tasks.task import USUAL_KINDS

NO_GPU = "full-size training needs a GPU, and there is none. Name the method to run it on the CPU."


@dataclass(frozen=True)
class Request:
    """Whatever is left empty means all of it, or for seeds those in `bench.toml`."""

    methods: Sequence[str] = ()
    datasets: Sequence[str] = ()
    tasks: Sequence[str] = ()
    folds: Sequence[str] = ()
    seeds: Sequence[int] = ()
    validate: bool = False
    train_shares: Sequence[float] = ()
    trained_on: Sequence[str] = ()
    """Each method gets a row for each of these shares and datasets."""
    only_looking: bool = False
    """A job that would be refused is then listed as skipped, so that the rest can be shown."""


@dataclass(eq=False)
class Job:
    fit: Fit
    fold: Fold
    seed: int
    validate: bool
    needs: dict[tuple[str, str], "Job"] = field(default_factory=dict)
    run: Manifest | None = None
    """Its fresh run, once there is one."""
    reason: str = ""
    earlier: list[Manifest] = field(default_factory=list)
    """The stale and failed runs in its slot."""

    @property
    def slot(self) -> Slot:
        fit = self.fit
        return (
            fit.variant.name,
            fit.dataset.name,
            self.fold.name,
            self.seed,
            self.validate,
            fit.tasks,
        )

    @cached_property
    def key(self) -> str:
        return self._key(self.fit.data, [job.key for job in self.needs.values()])

    @property
    def format_1_key(self) -> str:
        """By which an unfinished job of that format is known."""
        dataset, own = self.fit.dataset, self.fit.dataset.fingerprint(self.fit.tasks)
        data = {part: value for part, value in self.fit.data.items() if part not in own}
        data |= joint_fingerprint(dataset, usual_tasks(dataset))
        return self._key(data, [job.format_1_key for job in self.needs.values()])

    def _key(self, data: Mapping[str, str], needs: list[str]) -> str:
        parts = {part: data[part] for part in data if not part.startswith(FRAME_CONTENTS)}
        return digest(self.slot, self.fit.recipe, parts, needs)

    @property
    def folder_name(self) -> str:
        return folder_name(self.slot)

    def __str__(self) -> str:
        fit = self.fit
        parts = [fit.variant.name, fit.dataset.name, "+".join(fit.tasks), self.fold.name]
        if self.seed:
            parts.append(f"seed {self.seed}")
        if self.validate:
            parts.append("validation")
        return ", ".join(parts)


def folder_name(slot: Slot) -> str:
    return f"{slug(slot[0])}-{digest(slot)[:10]}"


@dataclass
class Plan:
    todo: list[Job] = field(default_factory=list)
    fresh: list[Job] = field(default_factory=list)
    skipped: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """The methods that were left out, by dataset and reason."""

    def skip(self, dataset: str, reason: str, method: str) -> None:
        methods = self.skipped.setdefault((dataset, reason), [])
        if method not in methods:
            methods.append(method)


class _Skip(InputError):
    pass


def make_plan(snapshot: Snapshot, request: Request, *, has_gpu: bool) -> Plan:
    workspace = snapshot.workspace
    planner = _Planner(snapshot, request, spare_cpu=not has_gpu and not request.methods)
    if not workspace.settings.datasets:
        workspace.reader("")  # raises, and says how to add a dataset
    datasets = planner.datasets()
    for task in request.tasks:
        known = [*USUAL_KINDS, *(name for dataset in datasets for name in dataset.task_names)]
        look_up(task, dict.fromkeys(known), "task")
    for name in request.folds:
        look_up(name, {fold.name: fold for dataset in datasets for fold in dataset.folds}, "fold")
    methods = planner.methods()
    for dataset in datasets:
        for method in methods:
            planner.add(method, dataset)
    plan = planner.plan
    planned = {job.fit.variant.name for job in plan.todo + plan.fresh}
    unplanned = [method for method in methods if method not in planned]
    if request.methods and unplanned:
        method = unplanned[0]
        reasons = [
            f"On {dataset_name}: {reason}"
            for (dataset_name, reason), skipped in plan.skipped.items()
            if method in skipped or "" in skipped  # "" means that the whole dataset is skipped
        ]
        raise InputError("\n".join([f"{method} cannot run.", *reasons]))
    return plan


class _Planner:
    def __init__(self, snapshot: Snapshot, request: Request, spare_cpu: bool) -> None:
        self.snapshot, self.request, self.spare_cpu = snapshot, request, spare_cpu
        self.workspace = snapshot.workspace
        self.plan = Plan()
        self.jobs: dict[Slot, Job] = {}

    def datasets(self) -> list[Dataset]:
        found = []
        for name in dict.fromkeys(self.request.datasets or self.workspace.settings.datasets):
            try:
                found.append(self.workspace.dataset(name))
            except Absent as error:
                if self.request.datasets:
                    raise
                self.plan.skip(name, str(error).removeprefix(f"Dataset {name}: "), "")
        return found

    def methods(self) -> list[str]:
        asked = {"train_share": self.request.train_shares, "trained_on": self.request.trained_on}
        grid = {key: values for key, values in asked.items() if values}
        methods = self.request.methods or self._all_methods()
        for method in methods:
            if clashes := grid.keys() & self.workspace.variant(method).method.params.keys():
                raise InputError(
                    f"{method} has a parameter {min(clashes)} of its own, which clashes with "
                    "the option of that name. Rename the parameter."
                )
        rows = rows_on_grid(methods, grid)
        return list(dict.fromkeys(self.workspace.variant(row).name for row in rows))

    def _all_methods(self) -> list[str]:
        found = []
        submitted = {run.method for run in self.snapshot.runs if run.origin == "submitted"}
        for name in self.workspace.method_names():
            if name in self.snapshot.runs.renamed:
                continue  # its results stand under another name now
            try:
                if (
                    not self.workspace.variant(name).method.opt_in
                    or name in self.workspace.settings.methods
                ):
                    found.append(name)
            except Absent as error:
                if name not in submitted:  # such a row has a table only for its title or facts
                    self.plan.skip("any dataset", str(error), name)
        return found

    def add(self, method: str, dataset: Dataset) -> None:
        request, variant = self.request, self.workspace.variant(method)
        if not (fits := self._fits(method, dataset, request.tasks)):
            self.plan.skip(dataset.name, _no_task_in_common(variant, dataset, request), method)
        for fit in fits:
            for seed in dict.fromkeys(request.seeds or self.workspace.settings.seeds):
                for fold in fit.dataset.folds:
                    if not request.folds or fold.name in request.folds:
                        self._add_job(fit, fold.name, seed)

    def _fits(self, method: str, dataset: Dataset, wanted: Sequence[str] = ()) -> list[Fit]:
        planned = self.workspace.task_sets(method, dataset, wanted)
        fresh = {
            (run.tasks, tuple(run.dataset_tasks))
            for run in self.snapshot.runs.rows.get((method, dataset.name), [])
            if run.origin == "run"
            and run.validate == self.request.validate
            and self.snapshot.freshness.is_fresh(run)
        }
        fits = [tasks for together in planned for tasks in _as_fitted(together, fresh)]
        return [self.snapshot.fits.get(method, dataset, tasks) for tasks in dict.fromkeys(fits)]

    def _add_job(self, fit: Fit, fold: str, seed: int) -> None:
        new: dict[Slot, Job] = {}
        try:
            self._job(fit, fold, seed, new, ())
        except InputError as skip:
            if not (isinstance(skip, _Skip) or self.request.only_looking):
                raise
            self.plan.skip(fit.dataset.name, str(skip), fit.variant.name)
            return
        self.jobs |= new
        for job in new.values():
            (self.plan.fresh if job.run else self.plan.todo).append(job)

    def _job(
        self, fit: Fit, fold: str, seed: int, new: dict[Slot, Job], above: tuple[Fit, ...]
    ) -> Job:
        if fit in above:
            raise InputError(f"{fit.variant.name} needs itself, through the fits that it needs.")
        validate = self.request.validate
        job = Job(fit, fit.fold(fold, seed, validate=validate), seed, validate)
        if known := self.jobs.get(job.slot) or new.get(job.slot):
            return known
        job.run = self.snapshot.freshness.current(job.slot)
        if job.run is None:
            needed = {need: self._needed_fit(job, row, need[1]) for need, row in fit.needs.items()}
            self._check_runnable(job)
            job.needs = {
                at: self._job(other, fold, seed, new, (*above, fit)) for at, other in needed.items()
            }
            for run in (needed.run for needed in job.needs.values() if needed.run):
                if (self.workspace.store.runs / run.id / PRUNED).exists():
                    raise _Skip(
                        "it needs a pruned model. So that it is trained again, run: "
                        f"bench store remove {run.id}"
                    )
            job.earlier = self.snapshot.runs.slots.get(job.slot, [])
            job.reason = self._reason(job)
        new[job.slot] = job
        return job

    def _needed_fit(self, job: Job, method: str, task: str) -> Fit:
        fit, method = job.fit, self.snapshot.runs.renamed.get(method, method)
        try:
            needed = next(
                (own for own in self._fits(method, fit.dataset) if task in own.tasks), None
            )
        except Absent as error:
            raise _Skip(f"it needs {method}. {error}") from None
        if needed is None:
            lacking = method if task in fit.dataset.task_names else fit.dataset.name
            which = "+".join(fit.tasks)
            raise _Skip(f"its {which} fit needs a fit of the {task} task, which {lacking} lacks.")
        has_the_fold = job.fold.name in [fold.name for fold in needed.dataset.folds]
        # With other surgeries, the needed fit could train on those that this one leaves out.
        leaves_some_out = job.validate or (fit.regime and fit.regime.train_share < 1)
        if needed.dataset is not fit.dataset and (leaves_some_out or not has_the_fold):
            raise _Skip(
                f"it needs a fit of the {task} task, which is labelled on other surgeries than "
                "its own tasks are."
            )
        return needed

    def _check_runnable(self, job: Job) -> None:
        name = job.fit.variant.name
        row = self.snapshot.runs.rows.get((name, job.fit.dataset.name), [])
        if any(run.origin == "submitted" for run in row):
            raise _Skip(
                "submitted predictions have this name, and one row cannot mean both. Rename "
                f"them with: bench store rename {shlex.quote(name)} NEW"
            )
        check_has_seen(self.workspace, job.fit.facts.has_seen, name)
        if reason := obstacle(job.fit) or tested_in_source(job.fit, job.fold):
            raise _Skip(reason)
        if self.spare_cpu and job.fit.variant.method.needs_gpu:
            raise _Skip(NO_GPU)
        if not job.fold.train or not job.fold.test:
            left = " left once some are held out" if job.validate else ""
            raise _Skip(
                f"{job.fold.name} has no {'test' if job.fold.train else 'training'} surgery{left}."
            )
        for fold in (job.fold, job.fit.dataset.fold(job.fold.name)):
            refuse_pretraining_on_test(job.fit, fold)
        refuse_pretraining_on_withheld(job.fit)

    def _reason(self, job: Job) -> str:
        earlier = job.earlier
        if earlier and earlier[-1].error:
            return f"failed: {earlier[-1].error}"
        if earlier:
            return f"stale: {'; '.join(self.snapshot.freshness.reasons(earlier[-1]))}"
        return "unfinished" if (self.workspace.store.pending / job.folder_name).exists() else "new"


def widest(fits: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """The fit that has the most tasks."""
    return max(fits, key=lambda tasks: (len(tasks), tasks))


def _as_fitted(
    tasks: tuple[str, ...], fresh: set[tuple[tuple[str, ...], tuple[str, ...]]]
) -> list[tuple[str, ...]]:
    """The fits that cover these tasks, keeping those that have fresh runs.

    `fresh` pairs the tasks of each such run with all the tasks that the dataset had at the time.
    """
    if wider := [fitted for fitted, _ in fresh if set(tasks) <= set(fitted)]:
        return [widest(wider)]
    # Tasks that the dataset has gained since get a fit of their own, so that nothing is run again.
    whole = [fitted for fitted, known in fresh if set(fitted) == set(tasks) & set(known)]
    if not whole:
        return [tasks]
    gained = tuple(task for task in tasks if task not in widest(whole))
    return [widest(whole), *_as_fitted(gained, fresh)]


def _no_task_in_common(variant: Variant, dataset: Dataset, request: Request) -> str:
    if any(map(variant.method.answers, dataset.tasks)) and not request.tasks:
        return "feature files serve only tasks that have a label for each frame."
    unknown = [task for task in variant.method.tasks if task not in USUAL_KINDS]
    if request.tasks or not (unknown or request.methods):
        return "no task in common."
    tasks = first_few((f"{task.name} ({task.kind})" for task in dataset.tasks), 12)
    return f"no task in common. It answers {', '.join(variant.method.answered)}, not {tasks}."
