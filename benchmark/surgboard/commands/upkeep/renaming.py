"""`bench store rename`: another name for a row, in its runs and in `bench.toml`."""

from functools import partial
from typing import Any

import tomlkit
from msgspec.structs import replace

from surgboard.commands.setup.start import edit_settings
from surgboard.commands.upkeep.vouching import vouch
from surgboard.errors import Absent, InputError, suggestion
from surgboard.execution.drafts import read_draft, write_draft
from surgboard.execution.unfinished import is_running, unfinished_jobs
from surgboard.files.settings import FILE_NAME
from surgboard.methods.method import check_name
from surgboard.methods.row_names import overridden, split_overrides
from surgboard.methods.tracking.meaning import meaning_of, parsed_bytes
from surgboard.planning.changes import as_last_vouched
from surgboard.planning.plan import folder_name
from surgboard.planning.snapshot import Snapshot
from surgboard.planning.workspace import Workspace
from surgboard.records.amending import amend
from surgboard.records.manifest import Amendments, Manifest
from surgboard.records.runs import slot_of
from surgboard.results.indexing import index_runs

_NOT_INHERITED = ("title", "description")


def rename(snapshot: Snapshot, old: str, new: str) -> int:
    """Returns how many runs were renamed. After an interruption it can be repeated."""
    check_name(new)
    workspace = snapshot.workspace
    names = dict.fromkeys(run.method for run in snapshot.runs)
    if old not in names:
        raise InputError(f"No stored run matches {old!r}. {suggestion(old, names)}")
    if any(run.method == new and old not in run.amendments.names for run in snapshot.runs):
        raise InputError(f"{new} has results already. Choose another name.")
    runs = [run for run in snapshot.runs if run.method == old]
    if submitted := [run for run in runs if run.origin == "submitted"]:
        # Where a name is both submitted and a method's, the submissions make way.
        runs, rows = submitted, {old: new}
    else:
        rows = _rows_that_follow(snapshot, old, new)
        runs = [run for run in snapshot.runs if run.method in rows and run.recipe]
    jobs = [] if submitted else unfinished_jobs(workspace, snapshot.runs)
    jobs = [(folder, job) for folder, job in jobs if job.method in rows]
    if any(is_running(folder) for folder, _ in jobs):
        raise InputError(f"{old} is running. Wait for it: bench status")
    _update_settings(snapshot, [run for run in runs if run.method == old][-1], old, new)
    for run in runs:
        amend(workspace.store.runs / run.id, partial(_renamed, run=run, name=rows[run.method]))
    for folder, job in jobs:
        renamed = replace(read_draft(folder) or job, method=rows[job.method])
        write_draft(folder, renamed)
        suffix = folder.name.removeprefix(folder_name(slot_of(job)))
        if not (target := folder.with_name(folder_name(slot_of(renamed)) + suffix)).exists():
            folder.rename(target)
    _follow_the_plugin(index_runs(Workspace.find(workspace.root)), old, new)
    return len(runs)


def _rows_that_follow(snapshot: Snapshot, old: str, new: str) -> dict[str, str]:
    """The row itself, and those that `--set` made from it."""
    rows = {old: new}
    for name in {run.method for run in snapshot.runs}:
        base, overrides = split_overrides(name)
        if base == old:
            rows[name] = overridden(new, overrides)
    return rows


def _renamed(known: Amendments, run: Manifest, name: str) -> Amendments:
    return replace(known, names=[*(known.names or [run.method]), name])


def _is_a_method(workspace: Workspace, name: str) -> bool:
    try:
        workspace.variant(name)
    except Absent:
        return False
    return True


def _update_settings(snapshot: Snapshot, latest: Manifest, old: str, new: str) -> None:
    """So that the new name means what the old one did."""
    workspace = snapshot.workspace
    tables = workspace.settings.methods
    if _is_a_method(workspace, new):
        if not _is_renamed_already(snapshot, latest, new):
            raise InputError(f"{new} is the name of another method. Choose another name.")
    elif new in tables and old in tables:
        raise InputError(f"{FILE_NAME} has a table for {new} already. Choose another name.")
    elif latest.origin == "submitted":
        if old in tables and not _is_a_method(workspace, old):
            edit_settings(workspace.root, partial(_rename_table, old=old, new=new, keys=set()))
    elif old in tables and old not in workspace.catalogue.methods:
        keys = _parameters_that_name(snapshot, old)
        edit_settings(workspace.root, partial(_rename_table, old=old, new=new, keys=keys))
    else:
        base, overrides = split_overrides(old)
        table = {"base": base, **overrides}
        # A new row inherits all but these from its base.
        table |= {key: value for key, value in tables.get(old, {}).items() if key in _NOT_INHERITED}
        edit_settings(workspace.root, partial(_add_table, name=new, table=table))


def _is_renamed_already(snapshot: Snapshot, run: Manifest, new: str) -> bool:
    """Whether the user has given the same method its new name in the plugin or `bench.toml`."""
    was = as_last_vouched(run).recipe
    if was is None:
        return False
    if not _is_a_method(snapshot.workspace, run.method):
        return True
    now = snapshot.fits.get(new, snapshot.workspace.dataset(run.dataset), run.tasks).recipe
    return (now.base, now.params) == (was.base, was.params)


def _parameters_that_name(snapshot: Snapshot, row: str) -> set[str]:
    """The keys through which other methods say that they need this row."""
    recipes = [run.recipe for run in snapshot.runs if run.recipe]
    needing = [recipe for recipe in recipes if any(name == row for name, _ in recipe.needs)]
    return {
        key
        for recipe in needing
        for key, value in recipe.params.items()
        if value == row or (isinstance(value, list) and row in value)
    }


def _rename_table(document: Any, old: str, new: str, keys: set[str]) -> None:
    methods = document["methods"]
    methods[new] = methods.pop(old)
    for table in methods.values():
        inner = [*table.get("tasks", {}).values(), *table.get("datasets", {}).values()]
        for values in (table, *inner):
            for key in ({"base"} | keys) & values.keys():
                if values[key] == old:
                    values[key] = new
                elif isinstance(values[key], list) and old in values[key]:
                    values[key] = [new if name == old else name for name in values[key]]


def _add_table(document: Any, name: str, table: dict[str, Any]) -> None:
    methods = document.setdefault("methods", tomlkit.table(is_super_table=True))
    methods.setdefault(name, tomlkit.table()).update(table)


def _follow_the_plugin(snapshot: Snapshot, old: str, new: str) -> None:
    """Where the name was changed in the plugin's code and nothing else was, that is no edit."""
    for run in snapshot.runs:
        last = as_last_vouched(run)
        if (
            run.error
            or last.recipe is None
            or last.recipe.base != old
            or snapshot.freshness.is_fresh(run)
        ):
            continue
        fit = snapshot.fits.of_run(run)
        if fit is None or fit.recipe.base != new:
            continue
        edited = [name for name in last.sources if _is_renamed_only(snapshot, last, name, old, new)]
        others = {name: content for name, content in last.sources.items() if name not in edited}
        needs = [(new if row == old else row, task) for row, task in last.recipe.needs]
        recipe = replace(last.recipe, base=new, needs=needs)
        if not snapshot.freshness.changes(replace(last, recipe=recipe, sources=others)):
            vouchers = run.amendments.vouchers
            vouch(snapshot, run, fit, vouchers[-1].changes if vouchers else [])


def _is_renamed_only(snapshot: Snapshot, run: Manifest, name: str, old: str, new: str) -> bool:
    path = snapshot.sources.path(run, name)
    data = parsed_bytes(path) if path else None
    if data is None:
        return False
    for quote in "\"'":
        data = data.replace(f"{quote}{new}{quote}".encode(), f"{quote}{old}{quote}".encode())
    return name in run.meanings and meaning_of(name, data) == run.meanings[name]
