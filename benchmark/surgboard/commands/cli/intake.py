"""The options with which `bench score` and `bench submit` are told how to read files."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surgboard.commands.cli.options import warn

if TYPE_CHECKING:
    from surgboard.data.dataset import Dataset
    from surgboard.tasks.formats.alignment import FoldPredictions
    from surgboard.tasks.formats.parsed import Hints

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files, or folders of them.")]
Fold = Annotated[
    str | None,
    typer.Option("--fold", metavar="FOLD", help="The fold, if the files do not show it."),
]
Task = Annotated[
    str | None,
    typer.Option("--task", metavar="TASK", help="The task, if the files do not show it."),
]
Numbering = Annotated[
    str | None,
    typer.Option(
        metavar="HOW",
        help="How files number frames: frame, second, keyframe or a rate such as 5fps. Each can "
        "end in -from-1.",
    ),
]
Images = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A COCO file that image ids refer to. Can be repeated."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="ROLE=NAME", help="What a column is, as in frame=idx. Can be repeated."
    ),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A column, sheet or file to leave out. Can be repeated."),
]
Classes = Annotated[
    str | None,
    typer.Option(metavar="A,B,C", help="The classes in the order in which the files number them."),
]


def read_and_report(
    files: list[Path], dataset: "Dataset", hints: "Hints", *, for_script: bool = False
) -> "list[FoldPredictions]":
    """Reads the files and says how. With `for_script`, standard output stays free for the rows."""
    from surgboard.commands.run_folders import read_prediction_files
    from surgboard.files.account import Account

    account = Account()
    given = read_prediction_files(files, dataset, hints, account)
    for line in account.lines():
        print(line, file=sys.stderr if for_script else sys.stdout)
    for predictions in given:
        for note in predictions.notes:
            warn(note)
    return given
