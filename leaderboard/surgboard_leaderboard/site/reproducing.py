"""The settings and commands that give a row's scores in a fresh workspace."""

import shlex
from dataclasses import dataclass
from pathlib import PurePath

import tomlkit
from markupsafe import Markup, escape

from surgboard.files.settings import Table
from surgboard.results.interface import UNLIMITED, Reproduction, Results
from surgboard_leaderboard.boards import Row
from surgboard_leaderboard.privacy.gate import WITHHELD, Gate

DATA_FOLDER = "YOUR_COPY"


@dataclass(frozen=True)
class Steps:
    settings: Markup
    """A whole `bench.toml`."""
    commands: Markup
    needs: list[str]
    """What else must be at hand, in sentences."""


def steps_for(results: Results, row: Row, gate: Gate) -> Steps:
    found = results.reproduction(row.runs)
    files, needs = _plugins(found, gate)
    settings: Table = {"plugins": files} if files else {}
    for name in found.datasets:
        dataset = results.dataset(name) if name not in results.absent_datasets() else None
        # The table of a private dataset may name files of patients.
        if dataset is None or results.is_private(dataset):
            needs.append(
                f"The dataset {gate.text(name)} is not public. "
                "Copy its table from its owner's bench.toml."
            )
        else:
            settings.setdefault("datasets", {})[gate.text(name)] = dataset_table(
                results, name, gate
            )
    if any("path" in table for table in settings.get("datasets", {}).values()):
        needs.append(f"Put the folder of your own copy of the data in place of {DATA_FOLDER}.")
    for name, table in found.methods.items():
        settings.setdefault("methods", {})[gate.row(name)] = _method_table(table, gate)
    text, commands = tomlkit.dumps(settings).strip(), "\n".join(_commands(found, row, gate))
    if row.first.origin == "submitted":
        needs.append("FILES are its predictions, which its authors have.")
    folds = [fold for selection in found.selections for fold in selection.folds]
    if any(gate.name(fold, "the name of a fold") != fold for fold in folds):
        needs.append("The names of its folds are private. Ask its authors for those.")
    if any(sign in text + commands for sign in (WITHHELD, "…/")):
        needs.append(
            "Some values are withheld, and paths are cut short. Ask its authors for those."
        )
    return Steps(escape(text), escape(commands), list(map(gate.approve, needs)))


def dataset_table(results: Results, name: str, gate: Gate) -> Table:
    """A public dataset's table for `bench.toml`, without the path of its owner's copy."""
    table = {key: value for key, value in results.dataset_tables[name].items() if key != "title"}
    is_on_disk = table.pop("path", None) or results.dataset(name).kind != "synthetic"
    public = {key: gate.value(key, value) for key, value in table.items()}
    return ({"path": f"{DATA_FOLDER}/{gate.text(name)}"} if is_on_disk else {}) | public


def _method_table(table: Table, gate: Gate) -> Table:
    public = {
        gate.text(key): gate.value(key, value) for key, value in table.items() if key != "base"
    }
    return {"base": gate.row(table["base"]), **public} if "base" in table else public


def _plugins(found: Reproduction, gate: Gate) -> tuple[list[str], list[str]]:
    """Those to list in `bench.toml`, and a sentence on each."""
    files, needs = [], []
    for plugin in found.plugins:
        if isinstance(plugin, str):
            needs.append(f"Get the plugin that has {gate.text(plugin)} from its authors.")
        elif plugin.path:
            files.append(gate.text(PurePath(plugin.path).name))
            needs.append(
                f"Get the plugin {files[-1]} from its authors, and put it beside bench.toml."
            )
        else:
            needs.append(f"Install the plugin {gate.text(plugin.package)}.")
    return files, needs


def _commands(found: Reproduction, row: Row, gate: Gate) -> list[str]:
    name, dataset = row.first.public_method, gate.text(found.datasets[0])
    if row.first.origin == "submitted":
        seeds = sorted({seed for selection in found.selections for seed in selection.seeds})
        start = ["bench", "submit", "FILES", f"--dataset={dataset}", f"--method={name}"]
        return [shlex.join([*start, f"--seed={seed}", *_declared(row, gate)]) for seed in seeds]
    commands = []
    for selection in found.selections:
        options = [
            f"--dataset={dataset}",
            *(f"--task={gate.text(task)}" for task in selection.tasks),
        ]
        options += [f"--fold={gate.name(fold, 'the name of a fold')}" for fold in selection.folds]
        options += [f"--seed={seed}" for seed in selection.seeds]
        words = [*options, "--", name] if name.startswith("-") else [name, *options]
        commands.append(shlex.join(["bench", "run", *words]))
    return commands


def _declared(row: Row, gate: Gate) -> list[str]:
    """The options that give a submission its marks and its cost."""
    facts, cost = row.facts, row.cost
    values = {
        "pretraining": facts.pretraining and gate.text(facts.pretraining),
        "lookahead": "inf" if facts.lookahead == UNLIMITED else facts.lookahead,
        "parameters": cost.parameters if cost else None,
        "macs": cost.macs if cost else None,
    }
    options = [f"--{key}={value}" for key, value in values.items() if value is not None]
    options += [f"--has-seen={gate.text(name)}" for name in facts.has_seen]
    return [*options, "--saw-test-data"] if facts.saw_test_data else options
