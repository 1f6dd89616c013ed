"""Kills at random moments, a full disk, and two commands in one workspace."""

import contextlib
import os
import random
import signal
import sqlite3
import subprocess
import time

import pytest

from support.needs import require
from support.workspace import SMALL, Workspace, wait_until

pytestmark = [pytest.mark.stress, pytest.mark.timeout(3600)]

ALONE = """
import fcntl, time
Model.lock = open(f"lock-{run.tasks[-1].name}-{run.fold}-{run.seed}", "w")
try:
    fcntl.flock(Model.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
except OSError:
    open("twice", "w")
time.sleep(0.05)
"""


def prepared(root):
    workspace = Workspace(root, SMALL)
    workspace.add_plugin("first", fit=ALONE)
    predict = 'scores = run.needs["first", "phase"].predictions(video)'
    workspace.add_plugin(
        "second", declared='tasks=["phase"], needs=[("first", "phase")]', fit=ALONE, predict=predict
    )
    return workspace


def shown(workspace):
    rows = workspace.rows("results", "--metric", "map")
    return {(row["method"], row["task"], row["fold"], row["seed"]): row["value"] for row in rows}


def assert_sound(workspace, before, reference):
    """Nothing is lost, and whatever is shown is what an undisturbed run gives."""
    now = shown(workspace)
    assert before.items() <= now.items() <= reference.items()
    assert not (workspace.root / "twice").exists()
    wait_until(lambda: not workspace.workers(), 10)
    if (workspace.root / "results/results.db").exists():
        with contextlib.closing(
            sqlite3.connect(workspace.root / "results/results.db")
        ) as connection:
            assert connection.execute("pragma integrity_check").fetchall() == [("ok",)]
    return now


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    workspace, started = prepared(tmp_path_factory.mktemp("undisturbed")), time.monotonic()
    workspace.bench("run", "second")
    seconds = time.monotonic() - started
    return shown(workspace), seconds


def test_200_kills_lose_nothing(tmp_path, undisturbed):
    (reference, seconds), rng = undisturbed, random.Random(0)
    kills, rounds = 0, 0
    while kills < 200:
        workspace, results, rounds = prepared(tmp_path / str(rounds)), {}, rounds + 1
        while results != reference:
            commands = [
                workspace.start("run", "second", "--jobs", rng.choice([1, 2]))
                for _ in range(rng.choice([1, 1, 2]))
            ]
            time.sleep(rng.uniform(0, seconds))
            finished = set(workspace.runs())
            for process in commands:
                process.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
                process.communicate()
            kills += any(process.returncode < 0 for process in commands)
            results = assert_sound(workspace, results, reference)
            assert finished <= set(workspace.runs())
        assert len(workspace.runs()) == 4


def test_two_commands_run_each_job_once(tmp_path, undisturbed):
    for attempt in range(10):
        workspace = prepared(tmp_path / str(attempt))
        commands = [workspace.start("run", "second", "--jobs", "2") for _ in range(2)]
        assert [(process.communicate()[1], process.returncode) for process in commands] == [
            ("", 0)
        ] * 2
        assert (
            assert_sound(workspace, {}, undisturbed[0]) == undisturbed[0]
            and len(workspace.runs()) == 4
        )


def test_a_disk_that_fills_at_any_point_loses_nothing(tmp_path, undisturbed):
    """On a real file system of 2 MB, with a few more blocks free each time."""
    mounted = (
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", tmp_path]).returncode == 0
    )
    require(mounted, "a small file system cannot be mounted here")
    try:
        workspace, results, failures = prepared(tmp_path / "workspace"), {}, 0
        workspace.bench("status")
        for blocks in range(0, 200):
            stat = os.statvfs(tmp_path)
            (tmp_path / "filler").write_bytes(b"x" * max(0, stat.f_bavail - blocks) * stat.f_frsize)
            process = workspace.start("run", "second")
            assert "Traceback" not in process.communicate()[1]
            (tmp_path / "filler").unlink()
            results = assert_sound(workspace, results, undisturbed[0])
            if process.returncode == 0:
                break
            failures += 1
        assert failures > 5 and results == undisturbed[0]
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
