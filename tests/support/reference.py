"""Writes the manual's reference pages from the code. Run it with `make reference`."""

import ast
import importlib
import inspect
import itertools
import re
from pathlib import Path

import typer.main

from surgboard.commands.cli.app import build_app

DOCS = Path(__file__).parents[2] / "docs"


def commands():
    """By the words after `bench`."""
    found = {}
    for name, command in typer.main.get_command(build_app()).commands.items():
        inner = getattr(command, "commands", {"": command})
        found |= {f"{name} {word}".strip(): own for word, own in inner.items()}
    return found


def commands_page():
    lines = [
        "# Commands",
        "",
        "Before any command, `-w DIR` names the workspace. `bench COMMAND --help` prints the same as this page.",
    ]
    sections = {}
    top = typer.main.get_command(build_app()).commands
    for name, command in commands().items():
        section = top[name.split()[0]].rich_help_panel
        sections.setdefault(section, []).extend(_described(f"bench {name}", command))
    for title, own in sections.items():
        lines += ["", f"## {title}", *own]
    return "\n".join(lines) + "\n"


def _described(name, command):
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


MODULES = {
    "surgboard": "For plugins and scripts. It needs no torch.",
    "surgboard_leaderboard.api": "Tables, figures and the site.",
    "surgboard_baselines": "For declaring a method that builds on the baselines. It imports no torch.",
    "surgboard_baselines.toolkit": "For a method's job. It imports torch, so import it in `fit`.",
}


def public_names():
    """By module, each name with its value."""
    modules = {name: importlib.import_module(name) for name in MODULES}
    return {
        name: {own: getattr(module, own) for own in getattr(module, "__all__", dir(module))}
        for name, module in modules.items()
    }


def python_page():
    lines = [
        "# Python reference",
        "",
        "Every public name, with its signature. To get started, read [Use it from Python](python.md).",
        "`IntArray`, `FloatArray`, `BoolArray` and `Array` are NumPy arrays. `Pixels` is one of uint8.",
    ]
    for module, names in public_names().items():
        lines += ["", f"## {module}", "", MODULES[module]]
        for name, value in names.items():
            lines += ["", f"### {name}", "", *_entry(name, value)]
    return "\n".join(lines) + "\n"


def _entry(name, value):
    if not (inspect.isclass(value) or inspect.isfunction(value)):
        if not isinstance(value, dict):
            return [_doc_of_constant(name)]
        items = [f"    {key!r}: {own!r},".replace("'", '"') for key, own in value.items()]
        return ["```python", f"{name} = {{", *items, "}", "```", "", _doc_of_constant(name)]
    node = ast.parse(inspect.getsource(value)).body[0]
    doc = ast.get_docstring(node)
    assert doc, f"The public name {name} needs a docstring."
    if inspect.isfunction(value):
        return [f"`{_signature(node)}`", "", doc]
    bases = [ast.unparse(base) for base in node.bases if ast.unparse(base) not in ("Struct", "ABC")]
    members = list(_members(node))
    for private in (
        own
        for own in value.__mro__[1:]
        if own.__name__.startswith("_") and own.__module__.startswith("surgboard")
    ):
        bases = [base for base in bases if base != private.__name__]
        members[:0] = _members(ast.parse(inspect.getsource(private)).body[0])
    return [
        doc + "".join(f" It derives from `{base}`." for base in bases),
        *([""] if members else []),
        *members,
    ]


def _members(node):
    for member, following in itertools.zip_longest(node.body, node.body[1:]):
        if isinstance(member, ast.FunctionDef):
            name, shown, doc = member.name, _signature(member), ast.get_docstring(member)
            if name == "__init__":
                name, shown = (
                    node.name,
                    shown.replace("__init__", node.name).removesuffix(" -> None"),
                )
        elif isinstance(member, ast.AnnAssign | ast.Assign):
            shown, doc = _plain(ast.unparse(member)), _text_of(following)
            name = shown
        else:
            continue
        if not name.startswith("_"):
            yield f"- `{shown}`" + (f"<br>{' '.join(doc.split())}" if doc else "")


def _signature(node):
    returned = ast.unparse(node.returns)
    if any("property" in ast.unparse(own) for own in node.decorator_list):
        return _plain(f"{node.name}: {returned}")
    arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
    return _plain(f"{node.name}({arguments}) -> {returned}")


def _plain(code):
    """Without the quotes around types, and with the default that a factory makes."""
    code = re.sub(r"(: |-> |Sequence\[)'([^']*)'", r"\1\2", code)
    return re.sub(
        r"field\(default(?:_factory=(\w+)|=(\w+), .*)\)", lambda own: own[2] or f"{own[1]}()", code
    )


def _text_of(node):
    return (
        node.value.value
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        else None
    )


def _doc_of_constant(name):
    for file in sorted(
        [*DOCS.parent.glob("benchmark/**/*.py"), *DOCS.parent.glob("baselines/**/*.py")]
    ):
        if re.search(rf"^{name}[: ]", source := file.read_text(), flags=re.MULTILINE):
            for node, following in itertools.pairwise(ast.parse(source).body):
                if re.match(rf"{name}[: ]", ast.unparse(node)) and _text_of(following):
                    return inspect.cleandoc(_text_of(following))
    raise AssertionError(f"The public name {name} needs a docstring.")


PAGES = {"commands.md": commands_page, "reference.md": python_page}

if __name__ == "__main__":
    for name, write in PAGES.items():
        (DOCS / name).write_text(write())
