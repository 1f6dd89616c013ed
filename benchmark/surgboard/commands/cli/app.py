"""The commands, grouped by what users do."""

import sys
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from surgboard.commands.cli import authoring, data, maintenance, models, running, scoring

SECTIONS = (
    "Set up",
    "Run methods",
    "Score predictions",
    "See results",
    "Maintain",
)


class _Sections(TyperGroup):
    """Plain help under headings: rendering it with Rich would double the time to start."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        for section in SECTIONS:
            rows = [
                (name.ljust(9), command.get_short_help_str(70))
                for name, command in commands.items()
                if command and getattr(command, "rich_help_panel", None) == section
            ]
            if rows:
                with formatter.section(section):
                    formatter.write_dl(rows)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"surgboard {version('surgboard')}")
        raise typer.Exit


def _start(
    context: typer.Context,
    workspace: Annotated[
        Path, typer.Option("--workspace", "-w", metavar="DIR", help="Use the bench.toml there.")
    ] = Path(),
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """The benchmark and leaderboard for surgical scene understanding."""
    context.obj = workspace


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Sections,
        callback=_start,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "show_default": False},
    )
    for module in (data, running, models, scoring, authoring, maintenance):
        app.add_typer(module.app)
    for entry in entry_points(group="surgboard.commands"):
        try:
            app.add_typer(entry.load())
        except (Exception, SystemExit) as error:
            print(f"Warning: the commands of {entry.name} failed to load: {error}", file=sys.stderr)
    return app
