"""Options that several commands share, and the workspace that they act on."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from surgboard.planning.workspace import Workspace


def _several(flag: str, metavar: str, help: str) -> object:
    return typer.Option(flag, metavar=metavar, help=f"{help} Can be repeated.")


Methods = Annotated[
    list[str] | None,
    typer.Argument(metavar="[METHOD]...", help="Methods, by the names in bench list."),
]
Datasets = Annotated[list[str] | None, _several("--dataset", "NAME", "Only this dataset.")]
Tasks = Annotated[list[str] | None, _several("--task", "TASK", "Only this task.")]
Folds = Annotated[list[str] | None, _several("--fold", "FOLD", "Only this fold.")]
Seeds = Annotated[
    list[int] | None,
    typer.Option("--seed", metavar="N", min=0, max=2**32 - 1, help="This seed. Can be repeated."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a parameter. That makes a new row. Repeat a key to try several values.",
    ),
]
Devices = Annotated[
    list[str] | None, _several("--device", "NAME", "cpu, cuda or cuda:N; by default every GPU.")
]
OneDataset = Annotated[
    str | None,
    typer.Option("--dataset", metavar="NAME", help="The dataset, if there are several."),
]
OnlyDataset = Annotated[
    str | None, typer.Option("--dataset", metavar="NAME", help="Only this dataset.")
]
OneFold = Annotated[str | None, typer.Option("--fold", metavar="FOLD", help="Only this fold.")]
OneTask = Annotated[str | None, typer.Option("--task", metavar="TASK", help="Only this task.")]
OneSeed = Annotated[
    int | None, typer.Option("--seed", metavar="N", help="The seed, if the result has several.")
]
Run = Annotated[str, typer.Argument(metavar="RUN", help="A method, or the folder of one run.")]
OptionalRun = Annotated[
    str | None, typer.Argument(metavar="[RUN]", help="A method, or the folder of one run.")
]
Validate = Annotated[
    bool,
    typer.Option(
        "--validate",
        help="For tuning: score on held-out training surgeries, not on the test set.",
    ),
]
Metric = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Use this metric. Tasks that lack it are left out."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV, for spreadsheets.")]
PerClass = Annotated[bool, typer.Option("--per-class", help="Add the scores of each class.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")]
Out = Annotated[Path, typer.Option("--out", metavar="PATH", help="Where to write.")]


def open_workspace(context: typer.Context, *, required: bool = True) -> "Workspace":
    """When the command ends, whatever went wrong without stopping it is reported."""
    from surgboard.planning.workspace import Workspace

    workspace = Workspace.find(context.obj, required=required)

    def report() -> None:
        for problem in workspace.problems:
            warn(problem)

    context.call_on_close(report)
    return workspace


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def print_written(paths: list[Path]) -> None:
    """A folder that has a file for each frame takes one line."""
    by_folder: dict[Path, list[Path]] = {}
    for path in paths:
        by_folder.setdefault(path.parent, []).append(path)
    for folder, files in by_folder.items():
        if len(files) > 5 and files[0].stem.isdecimal():
            print(f"{folder}/ ({len(files):,} files)")
        else:
            print(*files, sep="\n")


def with_overrides(methods: list[str], overrides: list[str] | None) -> list[str]:
    from surgboard.methods.row_names import grid_of, rows_on_grid

    return rows_on_grid(methods, grid_of(overrides or []))
