"""`bench new`, `bench check` and `bench logs`."""

import shutil
import sys
import time
from typing import Annotated

import typer

from surgboard.commands.cli import options
from surgboard.commands.cli.options import open_workspace, with_overrides
from surgboard.errors import counted

app = typer.Typer()
SECTION = "Set up"
Name = Annotated[
    str, typer.Argument(metavar="NAME", help="The name of a method, or of a kind of dataset.")
]


@app.command(rich_help_panel=SECTION)
def new(
    context: typer.Context,
    name: Name,
    kind: Annotated[
        str, typer.Option("--kind", metavar="KIND", help="method, backbone, detector or dataset.")
    ] = "method",
    package: Annotated[
        bool, typer.Option("--package", help="Write an installable package with a test.")
    ] = False,
) -> None:
    """Write a working plugin, and list it in bench.toml."""
    from surgboard.commands.kit.scaffold import new_plugin

    for path in new_plugin(open_workspace(context, required=False), name, kind, package=package):
        print(f"Wrote {path}")
    running = f"--all --dataset {name}" if kind == "dataset" else name
    print(f"Next: bench check {name}, bench run {running}, bench publish")


@app.command(rich_help_panel=SECTION)
def check(context: typer.Context, name: Name, overrides: options.Overrides = None) -> None:
    """Try a plugin on a few synthetic seconds, and list its problems."""
    from surgboard.commands.kit.checking import find_problems

    workspace, faulty = open_workspace(context, required=False), False
    for row in with_overrides([name], overrides):
        problems = find_problems(workspace, row)
        print(f"{row}: {counted(len(problems), 'problem')}", *problems, sep="\n  ")
        faulty |= bool(problems)
    if faulty:
        raise typer.Exit(1)


@app.command(rich_help_panel="Run methods")
def logs(
    context: typer.Context,
    run: options.OptionalRun = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep printing while it runs.")] = False,
) -> None:
    """Show a job's output, by default the latest job's."""
    from surgboard.execution.logs import find_log
    from surgboard.execution.unfinished import is_running

    workspace = open_workspace(context)
    path = find_log(workspace, run)
    print(f"{path}:", file=sys.stderr)
    with path.open(encoding="utf-8", errors="replace") as log:
        shutil.copyfileobj(log, sys.stdout)  # piece by piece, since a log can be huge
        while follow and path.is_relative_to(workspace.store.pending) and is_running(path.parent):
            sys.stdout.flush()
            time.sleep(0.5)
            shutil.copyfileobj(log, sys.stdout)
