"""What `bench list` says of a workspace's methods and datasets."""

from dataclasses import dataclass

from surgboard.errors import InputError, counted
from surgboard.execution.devices import find_gpus
from surgboard.planning.plan import Plan, Request, make_plan
from surgboard.planning.workspace import Workspace
from surgboard.results.indexing import index_runs


@dataclass(frozen=True)
class ListedMethod:
    name: str
    tasks: list[str]
    runs_on: list[str]
    """The datasets on which it can run here."""
    description: str
    """Or else what is wrong with its settings."""
    only_when_named: bool = False


@dataclass(frozen=True)
class ListedDataset:
    name: str
    tasks: list[str]
    description: str
    """Or else why it cannot be read."""


def plan_for_everything(workspace: Workspace) -> Plan:
    """On the datasets that can be read."""
    readable = [name for name in workspace.settings.datasets if _listed(workspace, name).tasks]
    if not readable:
        return Plan()
    request = Request(datasets=readable, only_looking=True)
    return make_plan(index_runs(workspace), request, has_gpu=bool(find_gpus().visible))


def listed_methods(workspace: Workspace, plan: Plan) -> list[ListedMethod]:
    listed = []
    for name in workspace.method_names():
        try:
            variant = workspace.variant(name)
        except InputError as error:
            listed.append(ListedMethod(name, [], [], str(error)))
            continue
        method, fits = variant.method, [job.fit for job in plan.todo + plan.fresh]
        runs_on = dict.fromkeys(fit.dataset.name for fit in fits if fit.variant.name == name)
        description = variant.settings.description or method.description
        only_when_named = method.opt_in and name not in workspace.settings.methods
        listed.append(
            ListedMethod(name, method.answered, list(runs_on), description, only_when_named)
        )
    return listed


def listed_datasets(workspace: Workspace) -> list[ListedDataset]:
    return [_listed(workspace, name) for name in workspace.settings.datasets]


def _listed(workspace: Workspace, name: str) -> ListedDataset:
    try:
        dataset = workspace.dataset(name)
    except InputError as error:
        return ListedDataset(name, [], str(error))
    facts = [
        counted(len(dataset.surgeries), "surgery", "surgeries"),
        counted(len(dataset.folds), "fold"),
        "no frames" if dataset.without_frames() else "with frames",
    ]
    return ListedDataset(dataset.label, list(dataset.task_names), ", ".join(facts))
