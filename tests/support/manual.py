"""Following the manual's samples."""

import re
import shlex

from support.needs import ROOT


def blocks(page, heading=None):
    text = (ROOT / page).read_text()
    text = text.partition(f"## {heading}\n")[2].partition("\n## ")[0] if heading else text
    return re.findall(r"```(\w+)\n(.*?)```", text, flags=re.DOTALL)


def follow(workspace, steps):
    """Types each command, and saves each Python sample under the name in its first line."""
    said, workspace.forks = [], False
    for language, code in steps:
        if language == "python":
            workspace.write(code.splitlines()[0].removeprefix("# "), code)
        if language in ("csv", "toml"):
            workspace.write("bench.toml" if language == "toml" else "counts/labels.csv", code)
        for line in code.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line, comments=True)
            assert program == "bench"
            said.append(workspace.bench(*arguments).stdout)
    workspace.forks = True
    return "".join(said)
