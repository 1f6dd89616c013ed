"""`bench init` and `bench data`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surgboard.commands.cli.options import open_workspace
from surgboard.errors import InputError, counted

if TYPE_CHECKING:
    from surgboard.data.dataset import Dataset

app = typer.Typer()
data = typer.Typer(no_args_is_help=True, help="Add, check or fetch a dataset.")
app.add_typer(data, name="data", rich_help_panel="Set up")


@app.command(rich_help_panel="Set up")
def init(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The folder. By default, this one.")
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Add tiny models to train.")] = False,
    github: Annotated[
        bool, typer.Option("--github", help="Add a GitHub workflow that scores pull requests.")
    ] = False,
) -> None:
    """Start a workspace. No existing file is changed."""
    from surgboard.commands.setup.start import start_workspace

    written = start_workspace(folder or context.obj, demo=demo, github=github)
    print("\n".join(f"Wrote {path}" for path in written) or "It is set up already.")
    print("Next, in that folder: bench data add PATH, or bench run --all")


@data.command()
def add(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="The folder as you unpacked it.")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Its name in this workspace.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="A setting, such as fps=25. Can be repeated."
        ),
    ] = None,
) -> None:
    """Recognise a dataset, and write its entry in bench.toml."""
    from surgboard.commands.setup.adding import add_dataset, parse_settings

    given = parse_settings(settings or [])
    _print_added(add_dataset(open_workspace(context), path, name, given))


def _print_added(dataset: "Dataset") -> None:
    from surgboard.data.summary import describe_dataset

    print("Added " + "\n  ".join(describe_dataset(dataset)))


@data.command()
def check(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Datasets. By default, all.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Do not decode the frames.")] = False,
) -> None:
    """Look for broken frames, counts that disagree, absent classes and leaks."""
    from surgboard.commands.setup.checking import Findings, check_dataset
    from surgboard.planning.workspace import Workspace

    workspace, faulty = Workspace.find(context.obj), False
    for name in names or list(workspace.settings.datasets) or [""]:
        try:
            findings = check_dataset(workspace.dataset(name), decode=not quick)
        except InputError as error:
            findings = Findings([str(error)], [])
        print(f"{name}: {counted(len(findings.problems), 'problem')}")
        for kind, lines in (("problem", findings.problems), ("note", findings.notes)):
            for line in lines:
                print(f"  {kind}: {line}")
        faulty |= bool(findings.problems)
    if faulty:
        raise typer.Exit(2)


@data.command()
def fetch(
    context: typer.Context,
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="A kind of dataset, such as psi-ava.")
    ],
    mirror: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Download from this copy of the TAPIR repository."),
    ] = None,
) -> None:
    """Download PSI-AVA's labels, or say where to ask for another dataset."""
    from surgboard.commands.setup.fetching import fetch_dataset

    said, added = fetch_dataset(open_workspace(context), kind, mirror)
    print(said)
    if added:
        _print_added(added)
