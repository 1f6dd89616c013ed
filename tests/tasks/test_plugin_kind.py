"""A kind of task from the plugin guide runs from `bench run` to the site."""

import json
import re
import shutil

import numpy as np
import pytest
from scipy import stats

from support.manual import follow
from support.workspace import Workspace
from surgboard import Bench, InputError
from surgboard_leaderboard.api import Leaderboard

COUNTS = {"a": [0, 2, 3], "b": [1, 2, 2], "c": [0, 1, 3], "d": [0, 2, 4]}
FOLDS = {"fold1": ("ab", "cd"), "fold2": ("cd", "ab")}


def errors(fold, guess):
    """By test surgery. `guess` makes the prediction from the training surgeries' counts."""
    test, train = FOLDS[fold]
    predicted = guess(np.array([COUNTS[name] for name in train]))
    return [np.abs(predicted - COUNTS[name]).mean() for name in test]


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("guide"), None)
    return workspace, follow(workspace, "docs/new-kinds.md")


@pytest.fixture
def counting(followed, tmp_path):
    return Workspace(shutil.copytree(followed[0].root, tmp_path / "copy"), None)


def test_the_lower_error_ranks_first_and_is_shown_as_it_is(followed):
    workspace, said = followed
    guesses = {"count-by-clock": lambda counts: counts.mean(axis=0), "class-prior": np.median}
    rows = [row for row in workspace.rows("results") if row["metric"] == "mae"]
    assert len(rows) == 4
    for row in rows:
        assert row["value"] == pytest.approx(np.mean(errors(row["fold"], guesses[row["method"]])))
        assert row["rank"] == {"count-by-clock": 1, "class-prior": 2}[row["method"]]
    assert "count-by-clock: 0 problems" in said
    assert "count-by-clock is ahead of class-prior by 0.417 in mean absolute error" in said
    low, high = map(float, re.search(r"interval (\S+) to (\S+),", said).groups())
    assert (low + high) / 2 == pytest.approx(0.417, abs=0.002)
    assert "it is ahead on 3 of 4 surgeries" in said
    assert re.search(r"mae +0\.667 +0\.667", said), "the exported files score the same"
    assert "True: " in next(workspace.root.glob("results/private/*.html")).read_text()


def test_its_interval_is_the_jackknife_on_the_plain_scale(followed):
    board = Leaderboard(followed[0].root).boards()[0].tasks["instruments"]
    by_fold = [errors(fold, np.median) for fold in FOLDS]
    parts = [np.var(own) / 4 for own in by_fold]  # without one of two, the other's error is left
    freedom = sum(parts) ** 2 / sum(part**2 for part in parts)
    half = stats.t.ppf(0.975, freedom) * np.sqrt(sum(parts))
    interval = board.entries[1].interval
    assert (interval.low, interval.high) == pytest.approx(
        np.mean(by_fold) + np.array([-half, half])
    )


def test_the_site_says_that_lower_is_better_and_draws_its_panel(followed):
    site = followed[0].root / "site"
    front, task = (
        (site / "datasets/counts/index.html").read_text(),
        (site / "datasets/counts/instruments.html").read_text(),
    )
    for page in (front, task):
        assert (
            "lower is better" in page and "<b>0.667</b>" in page and 'aria-sort="ascending"' in page
        )
        assert page.index(">count-by-clock</a>") < page.index(">class-prior</a>")
    assert "1 too many" in (site / "datasets/counts/run/count-by-clock.html").read_text()
    assert "How far the predicted count" in (site / "protocol.html").read_text()
    assert r"count-by-clock & \textbf{0.667" in (site / "datasets/counts/counts.tex").read_text()


def test_another_metric_can_rank_and_be_compared_on_and_quoted(counting):
    quotes = [("low", "mae", 0.25), ("high", "exact", 99)]
    counting.write(
        "papers.toml",
        '[[source]]\ntitle = "A paper"\n'
        + "".join(
            f'[[source.result]]\nmethod = "{name}"\ndataset = "counts"\nmetric = "{metric}"\nscores.instruments = [{value}]\n'
            for name, metric, value in quotes
        ),
    )
    settings = (counting.root / "bench.toml").read_text().replace("synthetic = true\n", "")
    counting.write("bench.toml", f'reported = ["papers.toml"]\n{settings}')
    assert re.search(
        r"low \(reported\) +0\.250.*\ncount-by-clock", counting.bench("results").stdout
    )
    by_exact = counting.bench("results", "--metric", "exact").stdout
    assert re.search(r"high \(reported\) +99\.00", by_exact) and "low" not in by_exact
    (row,) = counting.rows("compare", "count-by-clock", "class-prior", "--metric", "exact")
    assert (row["metric"], row["difference"]) == ("exact", pytest.approx(2 / 12 - 1 / 12))
    counting.write("bench.toml", settings.replace('"count" }', '"count", metric = "exact" }'))
    assert counting.rows("compare", "count-by-clock", "class-prior") == [row]


def test_an_edit_to_a_metric_scores_again_and_trains_nothing(counting):
    counting.plugins = ["counting.py"]
    counting.configure((counting.root / "bench.toml").read_text().partition("\n")[2])
    counting.add_plugin("ones", declared='tasks=["instruments"]', predict="scores = np.ones(3)")
    counting.bench("run", "ones")
    before = counting.results("ones", metric="mae")
    code = (counting.root / "counting.py").read_text()
    counting.write("counting.py", code.replace('"mae": errors.mean()', '"mae": 3 * errors.mean()'))
    assert counting.results("ones", metric="mae") == pytest.approx(
        {key: 3 * own for key, own in before.items()}
    )
    said = counting.bench("status", "ones", "class-prior").stdout
    assert "2 up to date" in said and "counting.py changed" in said, "the floor ran the kind's code"
    counting.write("counting.py", code.replace("errors.mean()", "1 / 0"))
    result = counting.bench("results")
    assert "The kind count failed on instruments: ZeroDivisionError" in result.stderr
    counting.write("counting.py", code)
    assert counting.results("ones", metric="mae") == before


def test_its_files_are_read_as_people_write_them_and_the_truth_is_never_scored(counting):
    bench = Bench(counting.root)

    def mae(path, **hints):
        return bench.score(path, "counts", **hints).query("metric == 'mae'").value.item()

    def table(header, cells):
        rows = [
            f"{name},{frame},{cells(true)}"
            for name in "ab"
            for frame, true in enumerate(COUNTS[name])
        ]
        return counting.write("p.csv", "\n".join([f"video,frame,{header}", *rows]))

    assert mae(table("Instruments", lambda true: true + 1)) == 1
    assert mae(table("instruments,pred", lambda true: f"{true},{true + 2}")) == 2
    assert mae(table("gt,n", lambda true: f"{true},{true + 0.5}")) == 0.5
    for header in ("label,n_tools", "instruments,confidence"):
        with pytest.raises(InputError, match="--column prediction=NAME"):
            mae(table(header, lambda true: f"{true},{true + 1}"))
    two = table("instruments,mine", lambda true: f"{true},{true + 2}")
    with pytest.raises(InputError, match="--column prediction=NAME"):
        mae(two)
    assert mae(two, columns={"prediction": "mine"}) == 2
    with pytest.raises(InputError, match="frame 0 is negative"):
        mae(table("instruments", lambda true: true - 1))
    for name in "ab":
        np.save(counting.root / f"{name}.npy", np.add(COUNTS[name], 0.25))
    assert mae([counting.root / "a.npy", counting.root / "b.npy"]) == 0.25


def test_a_missing_kind_is_named(counting):
    counting.write(
        "bench.toml",
        (counting.root / "bench.toml").read_text().replace(json.dumps(["counting.py"]), "[]"),
    )
    assert "no kind of task (for instruments) named 'count'" in counting.refusal("results")


def test_an_edit_to_a_file_that_a_kind_reads_scores_again(counting):
    code = (counting.root / "counting.py").read_text()
    weighted = '"mae": errors.mean() * np.loadtxt(Path(__file__).with_name("weight.txt"))'
    code = code.replace('"mae": errors.mean()', weighted)
    counting.write("counting.py", f"from pathlib import Path\n{code}")
    counting.write("weight.txt", "1")
    counting.bench("submit", "export", "--method=m")
    before = counting.results("m", metric="mae")
    counting.write("weight.txt", "2")
    doubled = {key: 2 * value for key, value in before.items()}
    assert doubled and counting.results("m", metric="mae") == pytest.approx(doubled)


def test_rows_of_several_numbers_survive_a_table(counting):
    counting.write(
        "counting.py",
        """
from surgboard import Metric, Scores, TaskKind, hookimpl
import numpy as np

class Point(TaskKind):
    name = "count"
    metrics = {"mae": Metric("error", "The mean error.", higher_is_better=False)}
    def shape(self, task, keyframes):
        return (keyframes, 2)
    def label_columns(self, task, column):
        return ["X", "Y"]
    def tally(self, labels, prediction, task):
        return prediction - labels
    def score(self, tallies, task):
        return Scores({"mae": np.abs(np.concatenate(tallies)).mean()})

@hookimpl
def surgboard_task_kinds():
    return [Point()]
""",
    )
    rows = [
        f"{name},{frame},{x},{3 * x}" for name in COUNTS for frame, x in enumerate(COUNTS[name])
    ]
    counting.write("counts/labels.csv", "\n".join(["Video,Frame,X,Y", *rows]))
    shutil.rmtree(counting.root / "export")
    counting.bench("run", "class-prior")
    counting.bench("export", "class-prior")
    table = Bench(counting.root).score(counting.root / "export", "counts")
    known = [2 * np.mean(errors(fold, np.mean)) for fold in FOLDS]
    assert table.value.tolist() == pytest.approx(known)
