"""A throwaway workspace, driven through the real command line."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from support.forked import run_forked
from support.needs import program

BENCH = str(Path(sys.executable).with_name("bench"))
SMALL = "[datasets.synthetic]\nsurgeries = 4\nseconds = 24\n"
PLUGIN = """\
import numpy as np
from surgboard import Boxes, Method, hookimpl
{top}

@hookimpl
def surgboard_methods():
    given = dict(name={name!r}, tasks=["phase", "step"], fit=fit, needs_frames=False)
    return [Method(**given | dict({declared}))]

def fit(train, run):
{fit}
    return Model(run, train)

class Model:
    def __init__(self, run, train):
        self.run, self.train = run, train

    def predict(self, video, task):
        run, keyframes = self.run, video.keyframes(task)
        scores = np.random.default_rng(run.seed).random((len(keyframes), len(task.classes)))
{predict}
        return scores
"""


class Workspace:
    forks = True
    """False makes every command start the executable."""

    def __init__(self, root, settings=SMALL, command=BENCH):
        self.root, self.command, self.plugins = Path(root), command, []
        self.root.mkdir(parents=True, exist_ok=True)
        # Tests run side by side, and torch's threads would wait on one another.
        self.environment = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
        if settings is not None:
            self.configure(settings)

    def configure(self, settings):
        self.settings = textwrap.dedent(settings)
        self.write("bench.toml", f"plugins = {json.dumps(self.plugins)}\n{self.settings}")

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict | list):
            content = json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def list_plugin(self, path):
        self.plugins += [str(path)] * (str(path) not in self.plugins)
        self.configure(self.settings)

    def add_plugin(self, name, *, file=None, top="", declared="", fit="pass", predict="pass"):
        file = file or f"{name.replace('-', '_')}.py"
        fit, predict = (textwrap.dedent(code) for code in (fit, predict))
        parts = {"fit": textwrap.indent(fit, " " * 4), "predict": textwrap.indent(predict, " " * 8)}
        self.write(
            file, PLUGIN.format(name=name, top=textwrap.dedent(top), declared=declared, **parts)
        )
        self.list_plugin(file)

    def start(self, *arguments, **options):
        command = [self.command, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        return subprocess.Popen(
            command, cwd=self.root, env=self.environment, text=True, **pipes | options
        )

    def bench(self, *arguments, status=0, typed=""):
        same_python = self.environment.get("PYTHONPATH") == os.environ.get("PYTHONPATH")
        if self.forks and self.command == BENCH and same_python:
            given = list(map(str, arguments))
            ended, out, err = run_forked(given, self.root, self.environment, typed)
        else:
            process = self.start(*arguments)
            out, err = process.communicate(typed)
            ended = process.returncode
        assert ended == status, out + err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def refusal(self, *arguments):
        """The message of a command that is refused cleanly, having stored nothing."""
        before = self.runs()
        result = self.bench(*arguments, status=2)
        assert "Traceback" not in result.stderr
        assert self.runs() == before
        return result.stderr

    def rows(self, *arguments):
        return json.loads(self.bench(*arguments, "--json").stdout)

    def scores(self, *arguments, metric="map"):
        rows = self.rows("score", *arguments)
        return {(row["task"], row["fold"]): row["value"] for row in rows if row["metric"] == metric}

    def results(self, *arguments, metric="map"):
        rows = [row for row in self.rows("results", *arguments) if row["metric"] == metric]
        return {(row["method"], row["task"], row["fold"]): row["value"] for row in rows}

    def runs(self, pattern="*"):
        return sorted(
            path for path in self.root.glob(f"results/runs/{pattern}") if path.name[0] != "."
        )

    def manifests(self, pattern="*"):
        return [json.loads((run / "manifest.json").read_text()) for run in self.runs(pattern)]

    def workers(self):
        """The job processes of this workspace that are alive."""
        listing = subprocess.run(
            [program("ps"), "-ww", "-eo", "stat,args"], capture_output=True, text=True
        ).stdout
        own = f"surgboard.execution.worker {self.root}"
        return [line for line in listing.splitlines() if own in line and not line.startswith("Z")]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
