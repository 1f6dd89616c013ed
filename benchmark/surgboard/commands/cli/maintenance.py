"""`bench store` and `bench cache`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from surgboard.commands.cli import options
from surgboard.commands.cli.options import open_workspace, warn
from surgboard.errors import counted, first_few

app = typer.Typer()
store = typer.Typer(no_args_is_help=True, help="Merge, keep, rename, remove or prune results.")
cache = typer.Typer(no_args_is_help=True, help="List, move or clear cached frames and features.")
app.add_typer(store, name="store", rich_help_panel="Maintain")
app.add_typer(cache, name="cache", rich_help_panel="Maintain")


@store.command()
def merge(
    context: typer.Context,
    sources: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Workspaces or run folders.")
    ],
) -> None:
    """Copy in runs from another machine. They are checked and scored again."""
    from surgboard.commands.upkeep import keeping

    merged = keeping.merge(open_workspace(context), sources)
    print(f"Merged {counted(len(merged.added), 'run')}; {len(merged.known):,} were here already.")
    if merged.unscorable:
        warn(f"left out {first_few(merged.unscorable)}, whose dataset is absent or differs here.")


@store.command()
def rebuild(context: typer.Context) -> None:
    """Build the database again from the run folders."""
    from surgboard.commands.upkeep import keeping

    print(f"Indexed {counted(keeping.rebuild(open_workspace(context)), 'run')}.")


@store.command()
def remove(
    context: typer.Context,
    run: options.Run,
    dataset: options.OnlyDataset = None,
    yes: options.Yes = False,
) -> None:
    """Delete a method's results, or one run, for good."""
    from surgboard.commands.upkeep import keeping
    from surgboard.results.indexing import index_runs

    snapshot = index_runs(open_workspace(context))
    runs = keeping.runs_named(snapshot, run, dataset)
    ids = {run.id for run in runs}
    print(*sorted(ids), sep="\n")
    if resting := {
        run.method for run in snapshot.runs if run.id not in ids and ids & set(run.needs)
    }:
        print(f"Runs of {first_few(sorted(resting))} need these, and will become stale.")
    if yes or typer.confirm(f"Delete {counted(len(runs), 'run')} for good?", abort=True):
        keeping.remove_runs(snapshot, runs)


@store.command()
def keep(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The name of a row.")],
    dataset: options.OnlyDataset = None,
    models: Annotated[
        bool, typer.Option("--models", help="Keep only the trained models, and predict again.")
    ] = False,
) -> None:
    """Keep stale runs, if your edit cannot have changed their results."""
    from surgboard.commands.upkeep import vouching
    from surgboard.results.indexing import index_runs

    kept = vouching.keep(index_runs(open_workspace(context)), name, dataset, models=models)
    finished = sum(training.finished for training in kept)
    changes = dict.fromkeys(change for training in kept for change in training.changes)
    print(
        f"You vouch for {name} across these changes, and its page will say so:",
        *changes,
        sep="\n  ",
    )
    if finished:
        print(f"Kept {counted(finished, 'run')}.")
    if finished < len(kept):
        trainings = counted(len(kept) - finished, "training")
        print(f"Kept {trainings}. Go on with: bench run {shlex.quote(name)}")


@store.command()
def rename(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The name of a row.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new name.")],
) -> None:
    """Rename a row, here and in bench.toml. Nothing is run again."""
    from surgboard.commands.upkeep import renaming
    from surgboard.results.indexing import index_runs

    count = renaming.rename(index_runs(open_workspace(context)), old, new)
    print(f"Renamed {counted(count, 'run')} from {old} to {new}.")


@store.command()
def prune(
    context: typer.Context,
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Also delete the checkpoints of interrupted jobs.")
    ] = False,
    yes: options.Yes = False,
) -> None:
    """Delete the models of stale runs and of outdated trainings. Predictions stay."""
    from surgboard.commands.upkeep import keeping
    from surgboard.files.atomic import readable_size, size_of
    from surgboard.results.indexing import index_runs

    workspace = open_workspace(context)
    paths = keeping.prunable(index_runs(workspace), unfinished=unfinished)
    print("\n".join(str(path.relative_to(workspace.root)) for path in paths) or "Nothing to prune.")
    size = readable_size(sum(map(size_of, paths)))
    if paths and (yes or typer.confirm(f"Delete these {size} for good?", abort=True)):
        keeping.prune(workspace, paths)


@cache.command("list")
def list_cache(context: typer.Context) -> None:
    """Show what the cache holds."""
    from surgboard.commands.cli.terminal import print_table
    from surgboard.commands.upkeep.caches import cache_sizes
    from surgboard.files.atomic import readable_size
    from surgboard.planning.places import CACHE_PARTS

    workspace = open_workspace(context)
    rows = [
        [part, CACHE_PARTS[part], readable_size(size)]
        for part, size in cache_sizes(workspace).items()
    ]
    print_table(str(workspace.cache), ["part", "", "size"], rows, left=2)


@cache.command()
def move(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The new place, best on a fast disk.")
    ],
) -> None:
    """Move the cache, and note its place in bench.toml."""
    from surgboard.commands.upkeep.caches import move_cache

    move_cache(open_workspace(context), folder)
    print(f"The cache is now under {folder}.")


@cache.command()
def clear(context: typer.Context) -> None:
    """Delete the cache. It is built again when it is needed."""
    from surgboard.commands.upkeep.caches import clear_cache

    clear_cache(open_workspace(context))
    print("The cache is empty.")
