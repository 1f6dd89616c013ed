import subprocess
import sys

import pytest

from support.needs import ROOT
from support.workspace import Workspace
from surgboard import Bench, check_plugin


def test_from_bench_new_to_a_row_on_the_site_takes_three_commands(tmp_path):
    empty = Workspace(tmp_path, None)
    for command in (["new", "mine"], ["run", "mine"], ["publish"]):
        empty.bench(*command)
    assert ">mine</a>" in (tmp_path / "site/index.html").read_text()
    assert "0 problems" in empty.bench("check", "mine").stdout
    assert "in use" in empty.refusal("new", "mine") and "in use" in empty.refusal("new", "json")


@pytest.mark.parametrize("kind", ["method", "dataset"])
def test_a_new_package_passes_its_own_test(workspace, kind):
    workspace.bench("new", "my-plugin", "--kind", kind, "--package")
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=workspace.root / "my-plugin", check=True
    )
    workspace.bench("run", "my-plugin" if kind == "method" else "class-prior")
    assert "my-plugin" in workspace.bench("results").stdout


def test_a_new_detector_is_trained_and_serves_box_heads(workspace):
    workspace.bench("new", "mine", "--kind", "detector")
    workspace.configure(workspace.settings + "[methods.tapir-mine]\nmax_steps = 2\nthreshold = 0.1")
    workspace.list_plugin("mine.py")
    workspace.bench("run", "tapir-mine", "--fold", "fold1", "--task", "action", "--debug")
    scores = workspace.results()
    assert (
        scores["mine", "instrument", "fold1"] > 0.1 and scores["tapir-mine", "action", "fold1"] > 0
    )


def test_check_lists_every_problem_at_once(workspace):
    predict = """
    if task.name == "phase":
        scores = scores[1:]
    if task.name == "step":
        scores[:, 0] = keyframes / len(video.numbers)
    if task.name == "instrument":
        scores = Boxes(keyframes, np.tile([500, 500, 600, 600], (len(keyframes), 1)), scores)
    if task.name == "action":
        scores = Boxes(keyframes, np.tile([5, 5, 30, 30], (len(keyframes), 1)), scores + self.luck)
    """
    declared = 'tasks=["phase", "step", "instrument", "action"], lookahead=0'
    workspace.add_plugin(
        "m", declared=declared, fit="Model.luck = np.random.default_rng().random()", predict=predict
    )
    said = workspace.bench("check", "m", status=1).stdout
    assert "m: 4 problems" in said and not (workspace.root / "results").exists()
    for problem in (
        "phase: phase scores have shape",
        "step: it declares a lookahead of 0 s",
        "instrument: many boxes lie outside",
        "action: fit gives another result",
    ):
        assert problem in said


@pytest.mark.parametrize(("declared", "problems"), [(2, 1), (3, 0)])
def test_a_lookahead_that_is_one_second_short_is_caught(workspace, declared, problems):
    predict = "scores[:, 0] = np.minimum(keyframes + 3, video.numbers[-1])"
    workspace.add_plugin("m", declared=f'tasks=["phase"], lookahead={declared}', predict=predict)
    assert len(check_plugin("m", workspace=workspace.root)) == problems


def test_check_says_why_a_plugin_did_not_load(workspace):
    workspace.add_plugin("m", top="import not_there")
    assert "not_there" in workspace.bench("check", "m", status=1).stdout


@pytest.mark.parametrize("method", ["class-prior", "elapsed-time", "relative-time"])
def test_the_floors_pass_their_check(tmp_path, method):
    assert check_plugin(method, workspace=tmp_path) == []


def test_the_temporal_model_is_online_only_where_it_says_so(workspace):
    workspace.list_plugin(ROOT / "plugins/temporal/surgboard_temporal")
    workspace.write("liar.py", LIAR)
    workspace.list_plugin("liar.py")
    small = "[backbone=test_resnet,weights=none,side=32]"
    assert check_plugin(f"temporal-online{small}", workspace=workspace.root) == []
    assert "declares a lookahead" in check_plugin(f"liar{small}", workspace=workspace.root)[0]


@pytest.mark.full
@pytest.mark.parametrize(
    "method",
    [
        "tapir-tiny",
        "tapir-vst-tiny",
        "slowfast-tiny",
        "tapir-joint-tiny",
        "deformable-detr-tiny",
        "faster-rcnn-tiny",
        "linear-probe",
    ],
)
def test_the_baselines_pass_their_check(tmp_path, method):
    assert check_plugin(method, workspace=tmp_path) == []


LIAR = f"""
import dataclasses, sys
sys.path.insert(0, "{ROOT / "plugins/temporal"}")
import surgboard_temporal
from surgboard import hookimpl

@hookimpl
def surgboard_methods():
    offline = surgboard_temporal.surgboard_methods()[1]
    return [dataclasses.replace(offline, name="liar", tasks=["phase"], kinds=[], lookahead=0)]
"""


def test_what_a_reader_remembers_follows_its_code_and_its_settings(workspace):
    workspace.bench("new", "mine", "--kind=dataset")
    path = workspace.root / "mine.py"
    remembered = "source.remember([], lambda: 2 + source.settings.get('more', 0), int)"
    path.write_text(
        path.read_text()
        .replace("def read(source):", f"def read(source):\n    count = {remembered}")
        .replace("synthetic=True", "title=str(count), synthetic=True")
    )
    assert Bench(workspace.root).dataset("mine").title == "2"
    path.write_text(path.read_text().replace("2 + ", "30 + "))
    assert Bench(workspace.root).dataset("mine").title == "30"
    workspace.write("bench.toml", (workspace.root / "bench.toml").read_text() + "more = 5\n")
    assert Bench(workspace.root).dataset("mine").title == "35"
