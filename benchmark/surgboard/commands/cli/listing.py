"""What `bench list` prints."""

import json

from surgboard.commands.cli.plans import print_skipped
from surgboard.commands.cli.terminal import print_table
from surgboard.commands.overview import listed_datasets, listed_methods, plan_for_everything
from surgboard.planning.workspace import Workspace


def print_everything(workspace: Workspace) -> None:
    plan = plan_for_everything(workspace)
    methods = listed_methods(workspace, plan)
    rows = [
        [method.name, ", ".join(method.tasks), ", ".join(method.runs_on) or "–", method.description]
        for method in methods
        if not method.only_when_named
    ]
    print_table("Methods", ["name", "tasks", "can run on", ""], rows, left=4)
    if on_request := [method.name for method in methods if method.only_when_named]:
        print(f"Only when named, or listed in bench.toml: {', '.join(on_request)}")
    if datasets := listed_datasets(workspace):
        rows = [[own.name, ", ".join(own.tasks), own.description] for own in datasets]
        print_table("Datasets", ["name", "tasks", ""], rows, left=3)
    print(f"\nKinds of dataset that can be added: {', '.join(workspace.catalogue.readers)}")
    print(f"Kinds of task: {', '.join(workspace.catalogue.kinds)}")
    print_skipped(plan)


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
