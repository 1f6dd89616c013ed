"""What `bench list` prints."""

import json

from surgboard.commands.cli.plans import print_skipped
from surgboard.commands.cli.terminal import print_table
from surgboard.errors import InputError, counted
from surgboard.execution.devices import find_gpus
from surgboard.planning.plan import Plan, Request, make_plan
from surgboard.planning.workspace import Workspace
from surgboard.results.indexing import index_runs


def print_everything(workspace: Workspace) -> None:
    plan = Plan()
    readable = [name for name in workspace.settings.datasets if _dataset_row(workspace, name)[1]]
    if readable:
        request = Request(datasets=readable, only_looking=True)
        plan = make_plan(index_runs(workspace), request, has_gpu=bool(find_gpus().visible))
    _print_methods(workspace, plan)
    if workspace.settings.datasets:
        rows = [_dataset_row(workspace, name) for name in workspace.settings.datasets]
        print_table("Datasets", ["name", "tasks", ""], rows, left=3)
    print(f"\nKinds of dataset that can be added: {', '.join(workspace.catalogue.readers)}")
    print(f"Kinds of task: {', '.join(workspace.catalogue.kinds)}")
    print_skipped(plan)


def _print_methods(workspace: Workspace, plan: Plan) -> None:
    runs_on: dict[str, dict[str, None]] = {}
    for job in plan.todo + plan.fresh:
        runs_on.setdefault(job.fit.variant.name, {})[job.fit.dataset.name] = None
    rows, on_request = [], []
    for name in workspace.method_names():
        try:
            variant = workspace.variant(name)
        except InputError as error:
            rows.append([name, "", "", str(error)])
            continue
        method, where = variant.method, ", ".join(runs_on.get(name, "–"))
        if method.opt_in and name not in workspace.settings.methods:
            on_request.append(name)
        else:
            about = variant.settings.description or method.description
            rows.append([name, ", ".join(method.answered), where, about])
    print_table("Methods", ["name", "tasks", "can run on", ""], rows, left=4)
    if on_request:
        print(f"Only when named, or listed in bench.toml: {', '.join(on_request)}")


def _dataset_row(workspace: Workspace, name: str) -> list[str]:
    try:
        dataset = workspace.dataset(name)
    except InputError as error:
        return [name, "", str(error)]
    facts = [
        counted(len(dataset.surgeries), "surgery", "surgeries"),
        counted(len(dataset.folds), "fold"),
    ]
    facts.append("no frames" if dataset.without_frames() else "with frames")
    return [dataset.label, ", ".join(dataset.task_names), ", ".join(facts)]


def print_method(workspace: Workspace, name: str) -> None:
    variant = workspace.variant(name)
    method = variant.method
    names = [*method.tasks, *method.task_params] if method.per_task else []
    fits = {task: variant.params("", (task,)) for task in names}
    if not method.per_task or method.kinds:
        fits["other tasks" if fits else "value"] = variant.params("", ("",))
    keys = dict.fromkeys(key for params in fits.values() for key in params)
    rows = [
        [key, *(json.dumps(params[key]) if key in params else "" for params in fits.values())]
        for key in keys
    ]
    title = f"{variant.name}: {variant.method.description}".removesuffix(": ")
    print_table(title, ["parameter", *fits], rows, left=1 + len(fits))
