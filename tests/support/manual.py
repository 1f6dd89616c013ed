"""Following the manual's samples.

A `console` block is typed in: each line that starts with `$ ` is a command, and the lines below it
must be in its output, with … for any text. A block whose first line is `# NAME` is saved as that file.
"""

import re
import shlex
import subprocess
import sys

from support.needs import ROOT


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), flags=re.DOTALL)


def follow(workspace, page):
    """Returns all that the commands printed."""
    said = []
    for language, code in blocks(page):
        first, _, rest = code.partition("\n")
        if language == "console":
            for step in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
                command, *expected = step.splitlines()
                said.append(_output(workspace, command))
                _assert_shown(expected, said[-1], command)
        elif first == "# add to bench.toml":
            workspace.write("bench.toml", f"{(workspace.root / 'bench.toml').read_text()}\n{rest}")
        elif name := re.fullmatch(r"# ([\w/]+\.\w+)", first):
            workspace.write(name[1], rest)
    return "".join(said)


def _output(workspace, command):
    program, *arguments = shlex.split(command, comments=True)
    if program == "python":
        return subprocess.check_output([sys.executable, *arguments], cwd=workspace.root, text=True)
    assert program == "bench"
    return workspace.bench(*arguments).stdout


def _assert_shown(expected, output, command):
    """Columns may be spaced otherwise."""
    lines = [" ".join(line.split()) for line in output.splitlines()]
    for line in expected:
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
        assert any(re.fullmatch(pattern, own) for own in lines), (
            f"$ {command}\n{line}\nis not in:\n{output}"
        )
