"""Seeds and tries count. Every figure here is simulated."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score

from support.crowd import simulated, submit_simulated
from support.workspace import SMALL
from surgboard import Bench, FrameLabels, Task
from surgboard.tasks.average_precision import frame_ap, mean_of_defined
from surgboard.tasks.scoring import jackknife_groups, score_surgeries, tally_surgeries
from surgboard_leaderboard.api import Leaderboard
from surgboard_leaderboard.jackknife import Replicates, plain_interval, score_interval

SHARES = np.array([0.6, 0.3, 0.08, 0.02])
"""The last class is missing from about a third of the surgeries."""


def simulated_method(rng, folds, seeds, seed_spread, surgery_spread):
    """Each fold is a list of its surgeries' labels. All methods come from this one process."""
    suits = [rng.normal(0, surgery_spread, len(fold)) for fold in folds]
    scores, thetas = np.empty((seeds, len(folds))), [np.empty((seeds, len(fold))) for fold in folds]
    for seed, skill in enumerate(rng.normal(1.5, seed_spread, seeds)):
        for at, labels in enumerate(folds):
            found = np.eye(4)[labels] * (skill + suits[at])[:, None, None]
            found += rng.normal(size=found.shape)
            scores[seed, at] = mean_ap(labels, found)
            for surgery in range(len(labels)):
                others = np.arange(len(labels)) != surgery
                thetas[at][seed, surgery] = mean_ap(labels[others], found[others])
    return Replicates.from_seeds(scores, thetas)


def mean_ap(labels, scores):
    return mean_of_defined(frame_ap(labels.ravel(), scores.reshape(-1, 4)))


def two_folds_of_four(rng):
    return [rng.choice(4, size=(4, 60), p=SHARES) for _ in range(2)]


@pytest.mark.parametrize(
    ("seed_spread", "surgery_spread", "least_without_seeds"), [(0.05, 0.4, 0), (0.6, 0.1, 0.25)]
)
def test_two_equal_methods_are_seldom_called_different(
    seed_spread, surgery_spread, least_without_seeds
):
    rng, called, called_without_seeds = np.random.default_rng(0), [], []
    for _ in range(600):
        folds = two_folds_of_four(rng)
        first, second = (
            simulated_method(rng, folds, 3, seed_spread, surgery_spread) for _ in range(2)
        )
        gap = first.minus(second)
        called.append(plain_interval(gap).excludes_zero)
        surgeries_alone = Replicates(gap.folds, gap.thetas)
        called_without_seeds.append(plain_interval(surgeries_alone).excludes_zero)
    assert 0.005 <= np.mean(called) <= 0.07
    assert np.mean(called_without_seeds) >= least_without_seeds


def test_intervals_cover_a_truth_that_is_known_beforehand():
    """The truth is what such a study gives on average, from 3,000 other folds."""
    rng = np.random.default_rng(1)

    def fold_score():
        labels = rng.choice(4, size=(4, 60), p=SHARES)
        skill = rng.normal(1.5, 0.3) + rng.normal(0, 0.4, 4)
        return mean_ap(
            labels, np.eye(4)[labels] * skill[:, None, None] + rng.normal(size=(4, 60, 4))
        )

    truth = np.mean([fold_score() for _ in range(3000)])
    studies = [
        score_interval(simulated_method(rng, two_folds_of_four(rng), 3, 0.3, 0.4))
        for _ in range(500)
    ]
    assert 0.92 <= np.mean([study.low <= truth <= study.high for study in studies]) <= 0.99


@pytest.mark.filterwarnings("ignore:.*one file covers")
def test_compare_follows_the_formula_and_one_lucky_seed_is_no_reliable_gap(workspace):
    workspace.configure("[datasets.synthetic]")
    bench, rng = Bench(workspace.root), np.random.default_rng(0)
    dataset = bench.dataset("synthetic")
    task, given = dataset.task("phase"), {}
    for method, skills in {"a": (3.5, 1.3, 0.8), "b": (1.0, 1.1), "lucky": (3.5,)}.items():
        given[method] = [simulated(dataset, task, skill, rng) for skill in skills]
        for seed, scores in enumerate(given[method]):
            bench.submit(scores, "synthetic", method, seed=seed, task="phase")

    def by_seed(method, names):
        labels = np.concatenate([dataset.by_name[name].labels["phase"].classes for name in names])
        pooled = [np.concatenate([scores[name] for name in names]) for scores in given[method]]
        return np.array([average_precision_score(np.eye(4)[labels], scores) for scores in pooled])

    figures = {m: np.mean([by_seed(m, fold.test) for fold in dataset.folds], axis=0) for m in "ab"}
    parts = [(own.var(ddof=1) / len(own), len(own) - 1) for own in figures.values()]
    for fold in dataset.folds:
        rests = [[name for name in fold.test if name != out] for out in fold.test]
        theta, n = [by_seed("a", r).mean() - by_seed("b", r).mean() for r in rests], len(rests)
        parts.append(((n - 1) / n * np.sum((theta - np.mean(theta)) ** 2) / 2**2, n - 1))
    error = sum(part for part, _ in parts) ** 0.5
    t = stats.t(error**4 / sum(part**2 / freedom for part, freedom in parts))
    gap, half = figures["a"].mean() - figures["b"].mean(), t.ppf(0.975) * error
    (row,) = workspace.rows("compare", "a", "b")
    assert [row[key] for key in ("difference", "low", "high", "p")] == pytest.approx(
        [gap, gap - half, gap + half, 2 * t.sf(gap / error)]
    )
    assert gap > 0.05 and row["reliable"] is False

    (row,) = workspace.rows("compare", "lucky", "b")
    assert row["low"] > 0 and row["reliable"] is False
    said = workspace.bench("compare", "lucky", "b").stdout
    assert "these runs differ" in said and "--seed 1" in said and "reliable" not in said
    workspace.bench("run", "class-prior", "--task", "phase")
    board = Leaderboard(workspace.root)
    assert board.compare("b", "class-prior").reliable.tolist() == [True]
    page = (board.publish().parent / "datasets/synthetic/phase.html").read_text()
    matrix = page.partition('id="gaps"')[2].partition("<tbody>")[2].partition("</tbody>")[0]
    lucky, _, b, _ = matrix.split("<tr")[1:]
    assert "△" in lucky and "▲" not in lucky and "▲" in b and "▽" in b
    ranks = {row["method"]: row["rank"] for row in workspace.rows("results")}
    assert ranks == {"lucky": 1, "a": 2, "b": 3, "class-prior": 4}
    assert workspace.rows("results", "b")[0]["rank"] == 3
    lines = board.table("markdown").splitlines()
    assert [line.split("|")[-2].strip() for line in lines[:6]] == [
        "Seeds",
        "--:",
        "1",
        "3",
        "2",
        "1",
    ]


def test_a_seed_counts_only_with_every_fold_and_a_failed_one_takes_the_rank(workspace):
    fails = "assert run.seed != 3 or __import__('os').path.exists('mended')"
    workspace.add_plugin("m", declared='tasks=["phase"]', fit=fails)
    workspace.add_plugin("after", declared='tasks=["phase"], needs=[("m", "phase")]')
    workspace.bench("run", "m", "--fold", "fold1", "--seed", "0")
    said = workspace.bench("run", "m", "--fold", "fold2", "--seed", "1").stdout
    assert "no seed has every fold" in said and "±" not in said.partition("─\n")[2]
    said = workspace.bench("run", "after", "--seed", "0").stdout
    rows = workspace.rows("results", "m", "--metric", "map")
    assert [(row["seed"], row["seed_counts"]) for row in rows] == [(0, True), (0, True), (1, False)]
    mean = f"{50 * (rows[0]['value'] + rows[1]['value']):.2f}"
    assert said.count(mean) == 2 and "seed 1 left out" in said and rows[0]["rank"] == 1
    said = workspace.bench("run", "after", "--seed", "3", "--fold", "fold1", status=1).stdout
    assert said.count("unranked: seed 3 failed") == 2
    table = Leaderboard(workspace.root).table("markdown")
    assert "m§" in table and "**" not in table
    workspace.write("mended", "")
    assert "unranked" not in workspace.bench("run", "after", "--seed", "3").stdout


def test_every_setting_that_met_the_test_set_is_counted(workspace):
    def tried():
        return {row["settings_tried"] for row in Bench(workspace.root).results().to_dict("records")}

    declared = 'tasks=["phase"], params={"k": 0}'
    workspace.add_plugin("m", declared=declared)
    workspace.configure(SMALL + '[methods.named]\nbase = "m"\nk = 2\n')
    workspace.bench("run", "m", "m[k=0]", "m[k=1]", "named", "--fold", "fold1")
    assert tried() == {3}
    workspace.configure(SMALL + "[methods.m]\nk = 9")
    workspace.bench("run", "m", "--fold", "fold1")
    for name in ("named", "m[k=1]", "m[k=0]"):
        Bench(workspace.root).remove(name)
    assert tried() == {4}
    for edit, count in [("unused = 1", 4), ("scores = -scores", 5)]:
        workspace.add_plugin("m", declared=declared, predict=edit)
        said = workspace.bench("run", "m", "--fold", "fold1").stdout
        assert f"{count} settings of its method were tried" in said
    board = Leaderboard(workspace.root)
    assert "| Seeds | Settings |" in board.table("markdown") and ",5,0,False" in board.table("csv")
    assert "5 settings tried" in board.publish().read_text()


GROUPED = """
import dataclasses
import numpy as np
from surgboard import Dataset, DatasetReader, Fold, FrameLabels, Surgery, Task, hookimpl

def read(source):
    frames, size = np.arange(20), source.settings["size"]
    names = [f"s{number}" for number in range(12)]
    surgeries = [
        Surgery(name=name, numbers=frames, times=frames * 1.0, group=f"g{at // size}",
                labels={"phase": FrameLabels(frames, (frames > 3 + at) * 1)})
        for at, name in enumerate(names)
    ]
    folds = [Fold("only", names[6:], names[:6])]
    return Dataset(tasks=[Task("phase", ("x", "y"))], surgeries=surgeries, folds=folds)

@hookimpl
def surgboard_datasets():
    return [DatasetReader(name="grouped", read=read)]
"""


def test_new_groups_change_the_interval_and_what_is_held_out(workspace):
    workspace.write("reader.py", GROUPED)
    workspace.plugins.append("reader.py")
    workspace.configure("[datasets.grouped]\nsize = 1")
    submit_simulated(workspace.root, "m", 1)
    workspace.bench("run", "class-prior", "--validate")
    freedoms = []
    for size in (1, 3):
        workspace.configure(f"[datasets.grouped]\nsize = {size}")
        (board,) = Leaderboard(workspace.root).boards()
        freedoms.append(board.tasks["phase"].entries[0].interval.freedom)
    assert freedoms == pytest.approx([5, 1])
    result = workspace.bench("status", "class-prior", "--validate")
    assert "stale: the held-out surgeries changed" in result.stdout and not result.stderr
    assert "[1/1] done" in workspace.bench("run", "class-prior", "--validate").stdout


def test_above_50_surgeries_50_fixed_groups_are_left_out():
    rng = np.random.default_rng(0)
    groups = {f"s{number}": f"g{number // 2}" for number in range(240)}
    members = jackknife_groups(groups)
    assert len(members) == 50 and {len(names) for names in members.values()} == {4, 6}
    reordered = jackknife_groups(dict(reversed(groups.items())))
    assert {part: set(names) for part, names in reordered.items()} == {
        part: set(names) for part, names in members.items()
    }
    truth = {name: FrameLabels(np.arange(4), rng.integers(3, size=4)) for name in groups}
    scores = {name: rng.random((4, 3)) for name in groups}
    task = Task("phase", "abc")
    without = score_surgeries(task, tally_surgeries(task, truth, scores), groups).without["map"]
    part, left_out = next(iter(members.items()))
    rest = [name for name in groups if name not in left_out]
    labels = np.concatenate([truth[name].classes for name in rest])
    known = average_precision_score(np.eye(3)[labels], np.concatenate([scores[n] for n in rest]))
    assert len(without) == 50 and without[part] == pytest.approx(known)
