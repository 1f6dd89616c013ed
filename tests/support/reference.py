"""Writes the manual's reference pages from the code. Run it with `make reference`."""

from pathlib import Path

import typer.main

from surgboard.commands.cli.app import build_app

DOCS = Path(__file__).parents[2] / "docs"


def commands_page():
    lines = [
        "# Commands",
        "",
        "Before any command, `-w DIR` names the workspace. `bench COMMAND --help` prints the same as this page.",
    ]
    sections = {}
    for name, command in typer.main.get_command(build_app()).commands.items():
        sections.setdefault(command.rich_help_panel, []).extend(
            _described(f"bench {name}", command)
        )
    for title, own in sections.items():
        lines += ["", f"## {title}", *own]
    return "\n".join(lines) + "\n"


def _described(name, command):
    if hasattr(command, "commands"):
        return [
            line
            for own, inner in command.commands.items()
            for line in _described(f"{name} {own}", inner)
        ]
    arguments = [own for own in command.params if own.param_type_name == "argument"]
    options = [own for own in command.params if own not in arguments]
    usage = " ".join([name, *(own.metavar for own in arguments)])
    lines = ["", f"### `{usage}`", "", command.help]
    if command.params:
        lines += ["", "| Give | Meaning |", "|---|---|"]
    for own in arguments:
        lines.append(f"| `{own.metavar.strip('[].')}` | {own.help.removesuffix('.')} |")
    for own in options:
        given = " ".join(filter(None, [max(own.opts, key=len), own.metavar]))
        lines.append(f"| `{given}` | {own.help.removesuffix('.')} |")
    return lines


PAGES = {"commands.md": commands_page}

if __name__ == "__main__":
    for name, write in PAGES.items():
        (DOCS / name).write_text(write())
