"""A method's page gives its score in a fresh workspace."""

import html
import re
import shlex

from support import generated
from support.needs import ROOT, shared
from support.workspace import Workspace
from surgboard_leaderboard.api import Leaderboard


def follow(page, folder, data=None, plugins=()):
    """As a visitor would: with the page, their own copy of the data, and the plugin's code."""
    settings, commands = (
        html.unescape(re.search(f'<pre class="{name}">(.*?)</pre>', page.read_text(), re.DOTALL)[1])
        for name in ("settings", "commands")
    )
    fresh = Workspace(folder, None)
    fresh.write("bench.toml", settings)
    if data:
        (folder / "YOUR_COPY").mkdir()
        (folder / "YOUR_COPY" / data.name).symlink_to(data)
    for plugin in plugins:
        (folder / plugin.name).symlink_to(plugin)
    for line in commands.splitlines():
        fresh.bench(*shlex.split(line)[1:])
    return fresh


def scores(workspace, method):
    rows = workspace.rows("results", method)
    return {(row["task"], row["fold"], row["seed"], row["metric"]): row["value"] for row in rows}


def test_with_the_settings_of_its_base_and_of_the_methods_that_it_needs(psi_ava, tmp_path):
    plugin = ROOT / "plugins/temporal/surgboard_temporal"
    psi_ava.list_plugin(plugin)
    psi_ava.configure(
        psi_ava.settings
        + """
[methods.elapsed-time]
datasets.psi-ava = { bandwidth = 0.1 }
[methods.clock]
base = "elapsed-time"
[methods.smooth]
base = "smoothed-probe"
of = "clock"
before = 600.0
[methods.ours]
base = "smooth"
title = "Ours"
tasks.step = { after = 300.0 }
[methods.relative-time]
bandwidth = 0.5
"""
    )
    row = "ours[before=900.0,train_share=0.5]"
    psi_ava.bench("run", row, "--task=step", "--fold=fold2", "--seed=3")
    (page,) = Leaderboard(psi_ava.root).publish().parent.glob("datasets/psi-ava/*/run/ours*.html")
    fresh = follow(page, tmp_path / "fresh", shared("data/psi-ava"), [plugin])
    assert scores(fresh, row) == scores(psi_ava, row) != {}
    assert "relative-time" not in (fresh.root / "bench.toml").read_text()


def test_tasks_that_were_fitted_apart_are_run_apart_on_the_same_dataset_settings(
    workspace, tmp_path
):
    predict = "scores = np.random.default_rng(len(run.tasks)).random(scores.shape)"
    workspace.add_plugin("joint", file="code/joint.py", predict=predict)
    for task in ("phase", "step"):
        workspace.bench("run", "joint", f"--task={task}")
    page = Leaderboard(workspace.root).publish().parent / "datasets/synthetic/run/joint.html"
    fresh = follow(page, tmp_path / "fresh", plugins=[workspace.root / "code/joint.py"])
    assert scores(fresh, "joint") == scores(workspace, "joint")


def test_the_pages_of_misaw_and_grasp(workspace, tmp_path):
    generated.misaw(workspace.root / "misaw", cases=(17, 10), seconds=2)
    generated.grasp(workspace.root / "grasp")
    workspace.configure(
        '[datasets.misaw]\npath = "misaw"\n[datasets.grasp]\npath = "grasp"\nsplit = "test"'
    )
    workspace.bench("run", "elapsed-time")
    site = Leaderboard(workspace.root).publish().parent
    for name, quoted in {"misaw": ("94.24", "98.08"), "grasp": ("76.72", "79.14")}.items():
        page = (site / f"datasets/{name}/phase.html").read_text()
        assert all(figure in page for figure in quoted) and "elapsed-time" in page
        fresh = follow(
            site / f"datasets/{name}/run/elapsed-time.html", tmp_path / name, workspace.root / name
        )
        assert fresh.rows("results") == workspace.rows("results", f"--dataset={name}")
    assert "changed in December 2024" in (site / "datasets/grasp/grasp.md").read_text()
    assert "MuST" in (site / "cross-dataset.html").read_text()
