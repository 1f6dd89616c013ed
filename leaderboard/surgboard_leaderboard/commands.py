"""`bench publish`, `compare`, `table`, `figure` and `show`, found through an entry point."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surgboard.commands.cli import options
from surgboard.errors import InputError, counted

if TYPE_CHECKING:
    from surgboard_leaderboard.api import Leaderboard

app = typer.Typer()
SECTION = "See results"
Rows = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[ROW]...", help="Methods, in this order. A quoted one is reported:NAME."
    ),
]


def _leaderboard(context: typer.Context) -> "Leaderboard":
    from surgboard_leaderboard.api import Leaderboard

    leaderboard = Leaderboard(options.open_workspace(context))
    if left_out := leaderboard.results.left_out():
        options.warn(f"{counted(left_out, 'stale or failed run')} left out. See why: bench status")
    return leaderboard


@app.command(rich_help_panel=SECTION)
def compare(
    context: typer.Context,
    first: Annotated[str, typer.Argument(metavar="A", help="A method.")],
    second: Annotated[
        str, typer.Argument(metavar="B", help="Another method. A quoted one is reported:NAME.")
    ],
    datasets: options.Datasets = None,
    tasks: options.Tasks = None,
    metric: options.Metric = None,
    json: options.Json = False,
) -> None:
    """Say whether A is ahead of B, and where they differ."""
    from surgboard.commands.cli.terminal import print_rows
    from surgboard_leaderboard import comparison

    found = comparison.compare(
        _leaderboard(context).boards(datasets or (), metric), first, second, tasks or ()
    )
    if json:
        print_rows([pair.row() for pair in found], (), csv=False)
        return
    for pair in found:
        print(pair.sentence())
        if gaps := pair.largest_class_gaps():
            print("  Classes that differ most:", gaps)


@app.command(rich_help_panel=SECTION)
def table(
    context: typer.Context,
    rows: Rows = None,
    format: Annotated[str, typer.Option(metavar="NAME", help="latex, markdown or csv.")] = "latex",
    datasets: options.Datasets = None,
    tasks: options.Tasks = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric", metavar="NAME", help="Add a column for this metric. Can be repeated."
        ),
    ] = None,
    per_class: Annotated[
        bool, typer.Option("--per-class", help="Add a row for each class.")
    ] = False,
    spread: Annotated[
        str, typer.Option(metavar="OVER", help="What ± is over: folds, seeds, surgeries or none.")
    ] = "folds",
    titles: Annotated[
        list[str] | None,
        typer.Option(
            "--title", metavar="NAME=TITLE", help="Rename a row, task or metric. Can be repeated."
        ),
    ] = None,
    cross: Annotated[
        bool, typer.Option("--cross", help="Show each method on every dataset.")
    ] = False,
) -> None:
    """Print a table for a paper."""
    leaderboard = _leaderboard(context)
    text = leaderboard.table(
        format,
        datasets or (),
        rows=rows or (),
        tasks=tasks or (),
        metric=metrics,
        per_class=per_class,
        spread=spread,
        titles=titles or (),
        cross=cross,
    )
    print(text, end="")
    _say_what_was_withheld(leaderboard)


@app.command(rich_help_panel=SECTION)
def figure(
    context: typer.Context,
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND", help="timelines, confusion, classes, cost, ranks or train-share."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .pdf, .svg or .png file.")],
    rows: Rows = None,
    datasets: options.Datasets = None,
    task: options.OneTask = None,
    metric: options.Metric = None,
    surgeries: Annotated[
        list[str] | None,
        typer.Option(
            "--surgery", metavar="NAME", help="The surgery to draw, for timelines. Can be repeated."
        ),
    ] = None,
    cost: Annotated[
        str, typer.Option(metavar="NAME", help="For cost: macs, parameters or latency.")
    ] = "macs",
) -> None:
    """Draw a figure for a paper."""
    leaderboard = _leaderboard(context)
    path = leaderboard.figure(
        kind,
        out,
        rows or (),
        datasets=datasets or (),
        task=task,
        metric=metric,
        surgeries=surgeries or (),
        cost=cost,
    )
    print(path)
    _say_what_was_withheld(leaderboard)


@app.command(rich_help_panel=SECTION)
def show(
    context: typer.Context,
    run: options.OptionalRun = None,
    dataset: options.OneDataset = None,
    fold: options.OneFold = None,
    seed: options.OneSeed = None,
    task: options.OneTask = None,
    count: Annotated[
        int,
        typer.Option(min=1, max=500, metavar="N", help="How many keyframes to show for each task."),
    ] = 12,
    validate: options.Validate = False,
    key: Annotated[
        bool, typer.Option("--key", help="Instead, print which case is the site's Surgery 1, 2, …")
    ] = False,
) -> None:
    """Write a private page of a result's worst keyframes."""
    if key == bool(run):
        raise InputError("Give either a method or run, or --key.")
    if run:
        print(
            _leaderboard(context).show(
                run, dataset, fold, seed, task, count=count, validate=validate
            )
        )
    else:
        _print_key(context, dataset)


@app.command(rich_help_panel=SECTION)
def publish(
    context: typer.Context,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. By default, site in the workspace."),
    ] = None,
) -> None:
    """Write the static site."""
    leaderboard = _leaderboard(context)
    print(leaderboard.publish(out))
    _say_what_was_withheld(leaderboard)
    for page in leaderboard.left_behind:
        options.warn(f"{page} is no longer part of the site, but was edited, so it is still there.")


def _print_key(context: typer.Context, dataset: str | None) -> None:
    from surgboard.commands.cli.terminal import print_table
    from surgboard_leaderboard.api import Leaderboard

    if rows := Leaderboard(options.open_workspace(context)).key([dataset] if dataset else ()):
        print_table(
            "Private: do not publish this", ["dataset", "on the site", "case"], rows, left=3
        )
    else:
        print("No dataset here is private, so the site calls every case by its name.")


def _say_what_was_withheld(leaderboard: "Leaderboard") -> None:
    for line in leaderboard.withheld():
        print(f"Withheld {line}.", file=sys.stderr)
