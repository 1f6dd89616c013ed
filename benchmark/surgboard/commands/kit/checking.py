"""`bench check`: a plugin on a few synthetic seconds, with every problem listed at once."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from surgboard.commands.kit.trial_data import with_tasks_of
from surgboard.commands.setup.checking import check_dataset
from surgboard.data.dataset import Dataset
from surgboard.errors import Absent, InputError, JobFailed, suggestion
from surgboard.execution.devices import Device
from surgboard.execution.inputs import write_job
from surgboard.execution.local import Report, run_plan
from surgboard.execution.process import Watch, run_worker
from surgboard.files.settings import Settings
from surgboard.methods.method import Method, declared
from surgboard.methods.variants import Layer, Variant, resolve
from surgboard.planning.plan import Job, Plan, Request, make_plan
from surgboard.planning.snapshot import Snapshot
from surgboard.planning.workspace import Workspace
from surgboard.records.store import Store

_DATASET = "synthetic"
_CPU = Device("cpu", {"CUDA_VISIBLE_DEVICES": ""})
"""Where sums come out the same each time."""


def check_plugin(
    name: str, plugins: Sequence[str | Path] = (), workspace: str | Path = "."
) -> list[str]:
    """As `bench check`: the problems of a method or a kind of dataset, for use in your tests.

    `plugins` are files to load beside those in `bench.toml`. `name` may carry settings, as in
    "my-method[lr=0.1]".
    """
    found = Workspace.find(workspace, required=False)
    listed = [*found.settings.plugins, *(str(Path(path).resolve()) for path in plugins)]
    return find_problems(
        Workspace(found.root, msgspec.structs.replace(found.settings, plugins=listed)), name
    )


def find_problems(workspace: Workspace, name: str) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        trial = _TrialWorkspace(workspace, Path(scratch))
        if name in workspace.catalogue.readers or name in workspace.settings.datasets:
            trial.settings.datasets = {name: workspace.settings.datasets.get(name, {})}
            return _dataset_problems(trial, name)
        try:
            variant = trial.variant(name)
        except Absent:
            if workspace.catalogue.problems:
                return workspace.catalogue.problems
            raise
        return _method_problems(trial, variant)


class _TrialWorkspace(Workspace):
    """The user's plugins and methods with their quick settings, and a store that is thrown away."""

    def __init__(self, real: Workspace, scratch: Path) -> None:
        own = Settings(
            plugins=real.settings.plugins,
            methods=real.settings.methods,
            cache=str(scratch / "cache"),
        )
        super().__init__(real.root, own)
        self.catalogue, self.store = real.catalogue, Store(scratch / "results")
        self.real = real

    def add_tasks_of(self, method: Method) -> None:
        """Gives the synthetic dataset the tasks of the real datasets that the method answers."""
        synthetic, tasks = self.dataset(_DATASET), []
        drawn = {*synthetic.task_names, *(task.kind for task in synthetic.tasks)}
        if not {*method.tasks, *method.kinds} <= drawn:
            for dataset in self.real.present_datasets():
                tasks += [(dataset, task) for task in dataset.tasks if method.answers(task)]
        self._datasets[_DATASET] = with_tasks_of(synthetic, tasks)

    def variant(self, name: str) -> Variant:
        variant = resolve(name, self.catalogue, self.settings.methods)
        quick = (*variant.layers, Layer(dict(variant.method.check_params)))
        usual = msgspec.structs.replace(variant.settings, trained_on=None, train_share=None)
        return replace(variant, layers=quick, settings=usual)


def _dataset_problems(workspace: Workspace, name: str) -> list[str]:
    try:
        return check_dataset(workspace.dataset(name), decode=False).problems
    except InputError as error:
        return [str(error)]


def _method_problems(workspace: _TrialWorkspace, variant: Variant) -> list[str]:
    lookaheads = [
        declared(variant.method.lookahead, variant.params(_DATASET, (task,)))
        for task in variant.method.tasks or [""]
    ]
    limited = [seconds for seconds in lookaheads if seconds and math.isfinite(seconds)]
    seconds = 24 + min(2000, math.ceil(2 * max(limited, default=0)))
    workspace.settings.datasets = {_DATASET: {"surgeries": 4, "seconds": seconds}}
    workspace.add_tasks_of(variant.method)
    if unmet := _unmet(variant.method, workspace.dataset(_DATASET)):
        return unmet
    if declared(variant.method.feature_files, variant.params(_DATASET, ("phase",))):
        return ["not checked: it reads feature files, and the trial's drawn surgeries have none."]
    request = Request([variant.name], folds=["fold1"], seeds=[0])
    plan = make_plan(Snapshot(workspace, []), request, has_gpu=False)
    needed = {need for job in plan.todo for need in job.needs.values()}
    report = Report()
    run_plan(Plan([job for job in plan.todo if job in needed]), [_CPU], report)
    problems = [f"not checked: {reason}" for _, reason in plan.skipped]
    for job in (job for job in plan.todo if job.fit.variant.name == variant.name):
        if lost := [need for need in job.needs.values() if not need.run]:
            cause = report.failed.get(lost[0], "it did not run.")
            problems.append(
                f"{'+'.join(job.fit.tasks)}: not checked, since it needs {lost[0]}: {cause}"
            )
        else:
            problems += _try_out(job)
    return list(dict.fromkeys(problems))


def _unmet(method: Method, dataset: Dataset) -> list[str]:
    """Its tasks and kinds that no dataset has, which are often misspelt."""
    kinds = [name for task in dataset.tasks for name in (task.kind, task.scored_as)]
    wanted = [("task", method.tasks, dataset.task_names), ("kind of task", method.kinds, kinds)]
    return [
        f"not checked: no dataset here has the {what} {name!r}. "
        + suggestion(name, dict.fromkeys(known))
        for what, names, known in wanted
        for name in names
        if name not in (*known, "*")
    ]


def _try_out(job: Job) -> list[str]:
    folder = job.fit.workspace.store.pending / f"trial-{job.folder_name}"
    write_job(job, folder, _CPU, mode="check")
    try:
        return run_worker(job.fit.workspace, job.fit.variant, folder, _CPU, Watch()).problems
    except JobFailed as failure:
        return [f"{'+'.join(job.fit.tasks)}: {failure}"]
