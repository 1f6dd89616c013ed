"""Label efficiency, transfer to another dataset, grids, and watching a training."""

import json

import numpy as np
import pytest
from PIL import Image

from support import lab
from support.workspace import SMALL, Workspace, wait_until
from surgboard import Bench, InputError
from surgboard.methods.row_names import overridden, split_overrides
from surgboard_leaderboard.api import Leaderboard

TELLING = """
told = {video.name: {task.name: np.asarray(video.labels(task)).tolist() for task in run.tasks} for video in train}
(run.workdir / "told.json").write_text(json.dumps(told))
"""
CASES = [f"op{number}" for number in range(1, 13)]


def told(workspace, method):
    """By fold and seed: the labels that each of a row's jobs was given."""
    return {
        (run["cells"][0]["fold"], run["seed"]): json.loads((folder / "work/told.json").read_text())
        for folder, run in zip(workspace.runs(), workspace.manifests(), strict=True)
        if run["method"] == method
    }


def hospital(workspace, name, labels, settings=""):
    rows = [f"{case},{at},{label}" for case, own in labels.items() for at, label in enumerate(own)]
    workspace.write(f"{name}/labels.csv", "\n".join(["video,frame,phase", *rows]))
    return f'[datasets.{name}]\npath = "{name}"\nlabels = "labels.csv"\nfps = 1\n{settings}\n'


def add_frames(folder, labels):
    for case, own in labels.items():
        (folder / "frames" / case).mkdir(parents=True)
        for at in range(len(own)):
            colour = tuple(f"{folder.name[0]}{case[-1]}{at % 10}".encode())
            Image.new("RGB", (8, 8), colour).save(folder / f"frames/{case}/{at}.png")


@pytest.fixture(scope="module")
def curve(tmp_path_factory):
    """Six surgeons with two cases each. A fold tests two of them."""
    workspace = Workspace(tmp_path_factory.mktemp("curve"))
    groups = ", ".join(f"s{at} = {CASES[at : at + 2]}" for at in range(0, 12, 2))
    labels = {case: "x" * (1 + at % 5) + "yyy" for at, case in enumerate(CASES)}
    settings = f"groups = {{ {groups} }}\nfolds = {{ a = {CASES[:4]} }}"
    workspace.configure(hospital(workspace, "lab", labels, settings))
    workspace.add_plugin("m", top="import json", fit=TELLING)
    shares = [f"--train-share={share}" for share in (0.25, 0.5, 1)]
    said = workspace.bench("run", "m", "elapsed-time", *shares, "--seed=0", "--seed=1").stdout
    return workspace, said


def test_shares_are_whole_groups_nested_and_drawn_from_the_seed(curve):
    workspace, _ = curve
    rows = [told(workspace, name) for name in ("m[train_share=0.25]", "m[train_share=0.5]", "m")]
    for seed in (0, 1):
        quarter, half, whole = (set(row["a", seed]) for row in rows)
        assert quarter < half < whole == set(CASES[4:])
        assert (len(quarter), len(half)) == (2, 4)
        assert all((CASES[at] in half) == (CASES[at + 1] in half) for at in range(0, 12, 2))
    assert any(set(row["a", 0]) != set(row["a", 1]) for row in rows)


def test_a_share_row_says_what_it_is_and_is_ranked_among_its_like(curve):
    workspace, said = curve
    assert "lab, trained on 25% of the training surgeries" in said
    assert "Training surgeries in a fold: 2 for phase" in said
    rows = {row["method"]: row for row in workspace.rows("results")}
    for share, suffix in {0.25: "[train_share=0.25]", 0.5: "[train_share=0.5]", 1: ""}.items():
        pair = [rows[name + suffix] for name in ("elapsed-time", "m")]
        assert [(row["rank"], row["train_share"]) for row in pair] == [(1, share), (2, share)]
        assert {row["settings_tried"] for row in pair} == {1}
    boards = Leaderboard(workspace.root).boards()
    assert [[entry.rank.place for entry in board.tasks["phase"].entries] for board in boards] == [
        [1, 2]
    ] * 3
    workspace.bench("publish")
    assert (
        "trained on 50% of the training surgeries"
        in (workspace.root / "site/index.html").read_text()
    )
    assert "was trained on 25%" in workspace.bench("compare", "m", "m[train_share=0.25]").stdout


def test_a_full_training_cannot_be_passed_off_as_a_share(workspace):
    workspace.add_plugin("m")
    bench = Bench(workspace.root)
    bench.run("m", folds="fold1")
    workspace.configure(f"{SMALL}[methods.m]\ntrain_share = 0.5")
    assert "is now trained on 50%" in bench.plan("m").state[0]
    with pytest.raises(InputError, match="cannot be kept"):
        bench.keep("m")
    for share in (0, 25, float("nan")):
        with pytest.raises(InputError, match=r"such as 0\.25 for a quarter"):
            bench.run("m", train_shares=[share])


@pytest.fixture
def two_hospitals(workspace):
    """Both have an op1. Only ours has Wash, only theirs has Idle, and they spell differently."""
    ours = {"op1": ["Cut", "Knot tying", "Wash"], "op2": ["Cut", "Cut", "Knot tying", "Wash"]}
    theirs = {"op1": ["idle", "knot_tying", "knot_tying", "cut"], "b7": ["knot_tying", "idle"]}
    workspace.configure(
        hospital(workspace, "ours", ours, 'classes.phase = ["Wash", "Cut", "Knot tying"]')
        + hospital(workspace, "theirs", theirs)
    )
    workspace.add_plugin(
        "m", top="import json", fit=TELLING, declared="load=lambda run: Model(run, [])"
    )
    return workspace


def test_a_transfer_joins_classes_by_name_and_trains_once_for_all_folds(two_hospitals):
    workspace = two_hospitals
    said = workspace.bench(
        "run", "m", "class-prior", "--dataset=ours", "--trained-on=theirs"
    ).stdout
    assert "ours, trained on theirs" in said
    given = {"b7": {"phase": [2]}, "theirs/op1": {"phase": [2, 2, 1]}}
    assert told(workspace, "m[trained_on=theirs]") == {("fold1", 0): given, ("fold2", 0): given}
    logs = [(run / "log.txt").read_text() for run in workspace.runs("m-*")]
    assert sum("Predicting with the model of" in log for log in logs) == 1
    # Their commonest class is a third of our first case, and a quarter of our second.
    scores = workspace.results(metric="accuracy")
    prior = sorted(value for key, value in scores.items() if key[0].startswith("class-prior"))
    assert prior == pytest.approx([1 / 4, 1 / 3])

    assert Bench(workspace.root).run("m", datasets="ours").query("method == 'm'")["rank"].max() == 1
    _, board = Leaderboard(workspace.root).boards()
    notes = " ".join(board.rows[0].facts.notes)
    assert "theirs lacks the phase classes Wash" in notes and "has the phase classes idle" in notes
    workspace.write(
        "theirs/labels.csv", (workspace.root / "theirs/labels.csv").read_text() + "\nb7,2,cut"
    )
    states = Bench(workspace.root).plan("m[trained_on=theirs]").state
    assert all("training labels" in state and "(theirs)" in state for state in states)


def test_a_transfer_is_refused_with_a_shared_surgery_or_no_shared_classes(two_hospitals):
    workspace, bench = two_hospitals, Bench(two_hospitals.root)
    copy = {"op2": ["Cut", "Cut", "Knot tying", "Wash"], "op9": ["Cut", "Wash"]}
    workspace.configure(
        workspace.settings
        + hospital(workspace, "copy", copy, 'classes.phase = ["Wash", "Cut", "Knot tying"]')
        + hospital(workspace, "numbered", {"a": "0011", "b": "0111"})
    )
    assert "own test surgeries: op2, which copy" in workspace.refusal(
        "run", "m", "--dataset=ours", "--trained-on=copy"
    )
    for source, cause in {
        "numbered": "too few agree",
        "ours": "Test it on another",
        "their": "Did you mean theirs",
    }.items():
        with pytest.raises(InputError, match=cause):
            bench.run("m", datasets="ours", trained_on=source)


def test_a_copy_with_other_pixels_or_a_public_name_is_still_the_same_surgery(workspace):
    labels = {"op1": "aaabbbbaaccc", "op2": "aabbbbbaaacc"}
    tables = hospital(workspace, "full", labels)
    tables += hospital(workspace, "small", labels, 'classes.phase = ["c", "b", "a"]')
    for name in ("full", "small"):
        add_frames(workspace.root / name, labels)
    tables += hospital(workspace, "cholec80-a", {"video01": "ab", "video04": "ba"})
    tables += hospital(workspace, "cholec80-b", {"VID04": "aab", "VID05": "bba"})
    tables += hospital(workspace, "cholec80-c", {"VID06": "aab", "VID07": "bba"})
    workspace.configure(tables)
    bench = Bench(workspace.root)
    assert not bench.dataset("small").without_frames()
    for tested, source in [("small", "full"), ("cholec80-a", "cholec80-b")]:
        with pytest.raises(InputError, match="trained on its own test surgeries"):
            bench.run("class-prior", datasets=tested, trained_on=source)
    assert len(bench.run("class-prior", datasets="cholec80-a", trained_on="cholec80-c"))


def test_exported_predictions_keep_what_they_were_trained_on(two_hospitals, tmp_path):
    bench = Bench(two_hospitals.root)
    bench.run("class-prior", "class-prior[trained_on=theirs]", datasets="ours")
    bench.export("class-prior", tmp_path / "usual")
    bench.export("class-prior[trained_on=theirs]", tmp_path / "transfer")
    for folder, name, advice in [
        (tmp_path / "transfer", "copy", r"as 'copy\[trained_on=theirs\]'"),
        (tmp_path / "usual", "copy[train_share=0.1]", "as 'copy'"),
        (two_hospitals.runs("class-prior-ours*")[0], "copy[train_share=0.1]", "as 'copy'"),
    ]:
        with pytest.raises(InputError, match=advice):
            bench.submit(folder, "ours", name)
    with pytest.raises(InputError, match="Keep them in separate folders"):
        bench.submit([tmp_path / "usual/fold1", tmp_path / "transfer/fold2"], "ours", "copy")
    bench.submit(tmp_path / "usual", "ours", "copy")
    two_hospitals.configure(f"{two_hospitals.settings}[methods.copy]\ntrain_share = 0.1")
    assert {row["train_share"] for row in two_hospitals.rows("results", "copy")} == {1}


def test_labels_from_elsewhere_are_declared_and_those_left_out_stay_out(two_hospitals):
    workspace = two_hospitals
    needs = 'needs=[("class-prior[trained_on=theirs]", "*")], pretraining="none"'
    workspace.add_plugin("top", declared=needs)
    Bench(workspace.root).run("top", datasets="ours", train_shares=[0.5, 1])
    rows = [row for board in Leaderboard(workspace.root).boards() for row in board.rows]
    assert [row.facts.pretraining for row in rows if "top" in row.first.method] == ["theirs"] * 2

    split = f"folds = {{ a = {CASES[:1]} }}"
    workspace.configure(hospital(workspace, "one", dict.fromkeys(CASES[:3], "ab"), split))
    add_frames(workspace.root / "one", dict.fromkeys(CASES[:3], "ab"))
    workspace.add_plugin("early", declared='pretrain_on=["one"]')
    assert "would give it the labels of op2" in workspace.refusal(
        "run", "early", "--train-share=0.5"
    )


def test_tools_masks_and_boxes_are_joined_by_name_too(workspace):
    for name, cases in {"ours": ["op1", "op2"], "theirs": ["op3", "op4"]}.items():
        lab.write_tables(workspace.root / name, cases)
        lab.write_maps(workspace.root / name / "masks", cases)

    def table(name, tools, organs):
        return (
            f'[datasets.{name}]\npath = "{name}"\nfps = 1\nignore = ["Phase", "Gesture", "Comment"]\n'
            f'tasks.tool = {{ kind = "multi-label", classes = {tools} }}\n'
            f'tasks.anatomy = {{ kind = "masks", path = "masks", classes = {organs} }}\n'
        )

    workspace.configure(
        table("ours", ["Bag", "Hook", "Grasper"], ["fat", "vein", "liver"])
        + table("theirs", lab.TOOLS, lab.ORGANS)
    )
    workspace.add_plugin(
        "m",
        top="import json",
        declared='tasks=["tool", "anatomy"]',
        fit=TELLING,
        predict="if task.kind == 'masks': return np.zeros((len(keyframes), 6, 8), int)",
    )
    Bench(workspace.root).run("m", datasets="ours", trained_on="theirs", folds="fold1")
    given = told(workspace, "m[trained_on=theirs]")["fold1", 0]["op3"]
    assert given["tool"] == lab.tools("op3")[:, [2, 0, 1]].tolist()
    assert given["anatomy"][0] == np.array([0, 3, 255, 1])[lab.label_map("op3", 0)].tolist()

    from surgboard import BoxLabels, Task

    task, classes = Task("instrument", ["b", "a"]), np.eye(3, dtype=bool)
    boxes = BoxLabels(np.arange(3), np.arange(3), np.ones((3, 4)), classes)
    moved = task.rules.relabelled(boxes, np.array([1, -1, 0]), task)
    assert (moved.frame.tolist(), moved.classes.tolist()) == (
        [0, 2],
        [[False, True], [True, False]],
    )


def test_a_repeated_key_makes_a_grid(workspace):
    workspace.add_plugin("m", declared='params={"lr": 1.0, "depth": 1}')
    workspace.bench("run", "m", "--set=lr=0.1", "--set=depth=2", "--set=lr=1e-3", "--fold=fold1")
    assert {(run["method"], run["recipe"]["params"]["lr"]) for run in workspace.manifests()} == {
        ("m[depth=2,lr=0.1]", 0.1),
        ("m[depth=2,lr=0.001]", 0.001),
    }
    plan = Bench(workspace.root).plan("m", grid={"lr": [0.1, 1], "depth": [2, 3]}, folds="fold1")
    assert sorted(plan.state) == ["fresh", "new", "new", "new"]
    assert "gives lr twice" in workspace.refusal("run", "m[lr=1,lr=2]")
    assert "gives fps twice" in workspace.refusal("data", "add", ".", "--set=fps=1", "--set=fps=5")


@pytest.mark.parametrize(
    "value", ["tune[a=1,b=[1,2]]", "x,y=1", 'say "a,b=1"', "[", "1", "", [1, "a,b=2"], 1e-9]
)
def test_any_value_can_stand_in_a_rows_name(value):
    params = {"first": value, "second": 2}
    assert split_overrides(overridden("m", params)) == ("m", params)


def test_a_parameter_that_is_unset_can_be_added_with_no_run_lost(workspace):
    workspace.add_plugin("m", top="import os", declared='params=eval(os.environ["PARAMS"])')
    workspace.environment["PARAMS"] = '{"lr": 1}'
    workspace.bench("run", "m", "--fold=fold1")
    workspace.environment["PARAMS"] = '{"lr": 1, "dropout": None}'
    assert "[1/1] done" in workspace.bench("run", "m").stdout
    assert {row["settings_tried"] for row in workspace.rows("results")} == {1}


def test_logged_figures_are_shown_live_and_on_the_methods_page(workspace):
    fit = """
    print("I am", run.name)
    for epoch, accuracy in enumerate([0.25, float("nan"), np.float32(0.625)]):
        run.log(epoch, loss=1 / (1 + epoch), **{"val <b>accuracy": accuracy})
    while not os.path.exists("go"):
        time.sleep(0.01)
    """
    workspace.add_plugin("m", top="import os, time", declared='params={"lr": 1}', fit=fit)
    process = workspace.start("run", "m", "--set=lr=2")
    wait_until(lambda: "accuracy 0.625" in workspace.bench("status", "m[lr=2]").stdout)
    workspace.write("go", "")
    process.communicate()
    assert "I am m[lr=2]" in workspace.bench("logs").stdout
    (board,) = Leaderboard(workspace.root).boards()
    curves = board.rows[0].standings[0].curves()
    assert curves["val <b>accuracy"]["fold2"] == [(0, 0.25), (2, 0.625)]
    workspace.bench("publish")
    (page,) = workspace.root.glob("site/datasets/synthetic/run/*.html")
    assert "val &lt;b&gt;accuracy on phase" in page.read_text()
    assert "Training loss on phase" in page.read_text()
