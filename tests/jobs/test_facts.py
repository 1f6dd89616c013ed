"""What a result has declared travels with its predictions."""

import shutil

import pytest
from msgspec.structs import asdict

from support.crowd import submit_simulated
from support.workspace import SMALL, Workspace
from surgboard import Bench
from surgboard.execution import untrained
from surgboard.records.manifest import Outcome, StageCost
from surgboard_leaderboard.api import Leaderboard

MARK = 'saw_test_data = true\npretraining = "SurgeNet"\n'


def entries(workspace, task="phase"):
    (board,) = Leaderboard(workspace.root).boards()
    return {entry.method: entry for entry in board.tasks[task].entries}


def made_up_cost(macs):
    return StageCost("video", 1, macs, 1.0, 1.0, 1.0, 1, "cpu", "float32", "1", "2")


def is_marked(entry):
    facts = entry.facts
    return facts.saw_test_data and entry.rank is None and "SurgeNet" in facts.pretraining


def test_a_mark_in_bench_toml_outlives_the_line_the_plugin_and_every_copy(workspace, tmp_path):
    workspace.add_plugin("m", declared='tasks=["phase"], pretraining="none", lookahead=7')
    workspace.bench("run", "m")
    merged, earlier = Workspace(tmp_path / "merged"), Workspace(tmp_path / "earlier")
    Bench(earlier.root).merge(workspace.root)
    # No command has run in the workspace since this line was written.
    workspace.configure(f"{SMALL}[methods.m]\n{MARK}")
    for other in (merged, earlier):
        Bench(other.root).merge(workspace.root)
        assert is_marked(entries(other)["m"])
    merged.bench("submit", *workspace.runs(), "--method", "from-folders")
    workspace.bench("export", "m")
    merged.bench("submit", workspace.root / "export", "--method", "from-export")
    Bench(merged.root).submit(
        sorted(workspace.root.glob("export/*/*.csv")), "synthetic", "from-files"
    )
    workspace.configure(SMALL)
    alone = [shutil.copytree(run, tmp_path / "alone" / run.name) for run in workspace.runs()]
    Bench(merged.root).submit(alone, "synthetic", "from-copies")
    found = [*entries(merged).values(), entries(workspace)["m"]]
    assert len(found) == 6 and all(map(is_marked, found))
    assert {entry.facts.lookahead for entry in found} == {7}

    workspace.add_plugin("m", declared='tasks=["phase"]', fit="edited = True")
    assert "unranked: test data shaped it" in workspace.bench("run", "m").stdout
    Bench(workspace.root).remove("m")
    assert "unranked" not in workspace.bench("run", "m").stdout


def test_a_submission_keeps_its_facts_and_a_replaced_one_never_comes_back(workspace, tmp_path):
    submit_simulated(workspace.root, "source", 1)
    bench = Bench(workspace.root)
    bench.export("source", tmp_path / "files")
    submit_simulated(
        workspace.root, "m", 5, saw_test_data=True, pretraining="SurgeNet", lookahead=2
    )
    (first,) = workspace.runs("m-*")
    backup = shutil.copytree(first, tmp_path / "backup" / first.name)
    workspace.bench("submit", tmp_path / "files", "--method", "m", "--replace")
    (second,) = set(workspace.runs("m-*")) - {first}
    workspace.bench("submit", tmp_path / "files", "--method", "m", "--seed", "1")
    (third,) = set(workspace.runs("m-*")) - {first, second}
    bench.remove(second.name)
    assert entries(workspace)["m"].standing.complete_seeds == [1]
    bench.merge(backup)
    assert entries(workspace)["m"].standing.complete_seeds == [1]
    bench.remove(first.name)
    entry = entries(workspace)["m"]
    assert workspace.runs("m-*") == [third] and is_marked(entry) and entry.facts.lookahead == 2
    assert entry.standing.settings_tried == 2


def test_a_mark_shows_for_each_dataset_in_each_download(workspace):
    workspace.configure(SMALL + '[datasets.second]\nkind = "synthetic"\nseed = 2\nseconds = 24\n')
    submit_simulated(workspace.root, "m", 2, datasets=["synthetic"])
    submit_simulated(workspace.root, "m", 2, datasets=["second"], saw_test_data=True)
    submit_simulated(workspace.root, "theirs", 1, datasets=["synthetic"])
    workspace.configure(f"{workspace.settings}[methods.theirs]\n{MARK}")
    Leaderboard(workspace.root).publish()
    site = workspace.root / "site"
    assert "saw test data" in (site / "cross-dataset.html").read_text()
    cells = (site / "cross-dataset.md").read_text().splitlines()[2].split("|")[2:-2]
    assert ["‡" in cell for cell in cells] == [False, True] * 6
    assert (site / "cross-dataset.tex").read_text().count(r"\ddagger") == 6 + 1
    assert "m,submitted,True" in (site / "cross-dataset.csv").read_text()
    for stem, row in [("datasets/second/second", "m"), ("datasets/synthetic/synthetic", "theirs")]:
        assert f"{row}‡" in (site / f"{stem}.md").read_text()
        assert rf"{row}$^\ddagger$" in (site / f"{stem}.tex").read_text()
        assert f"{row},submitted,True" in (site / f"{stem}.csv").read_text()
    assert "m‡" not in (site / "datasets/synthetic/synthetic.md").read_text()


def test_lookaheads_and_costs_add_up_over_predictions_but_not_over_weights(workspace):
    def add(name, lookahead, uses=(), starts_from=()):
        needs = [(other, "phase") for other in (*uses, *starts_from)]
        predict = "\n".join(f"run.needs[{other!r}, 'phase'].predictions(video)" for other in uses)
        declared = f'tasks=["phase"], lookahead={lookahead}, needs={needs}'
        workspace.add_plugin(name, declared=declared, predict=predict)

    add("base", 7)
    add("other", 3, uses=["base"])
    add("smoothed", 60, uses=["base"])
    add("ensemble", 1, uses=["smoothed", "other"])
    add("student", 0, starts_from=["ensemble"])
    add("silent", None)
    add("after-silent", 0, uses=["silent"])
    add("offline", "float('inf')", uses=["silent"])
    workspace.bench("run", "student", "after-silent", "offline", "--fold", "fold1")
    macs = {"base": 1, "other": 10, "smoothed": 100, "ensemble": 1000, "student": 10_000}
    for name, count in macs.items():
        (run,) = workspace.runs(f"{name}-synthetic*")
        outcome = {"cost": [asdict(made_up_cost(count))]}
        workspace.write(
            run / "manifest.json", workspace.manifests(run.name)[0] | {"outcome": outcome}
        )
    found = entries(workspace)
    assert {name: entry.facts.lookahead for name, entry in found.items()} == {
        **{"base": 7, "other": 10, "smoothed": 67, "ensemble": 68, "student": 0},
        **{"silent": None, "after-silent": None, "offline": "unlimited"},
    }
    totals = {name: found[name].standing.cost["total"].macs for name in macs}
    assert totals == {"base": 1, "other": 11, "smoothed": 101, "ensemble": 1111, "student": 10_000}
    Leaderboard(workspace.root).publish()
    for name, shown in {
        "smoothed": "67 s",
        "silent": "undisclosed",
        "offline": "unlimited",
    }.items():
        page = (workspace.root / f"site/datasets/synthetic/run/{name}.html").read_text()
        assert f"<dt>Lookahead</dt><dd>{shown}</dd>" in page


def test_bench_cost_adds_two_needed_models_with_stages_of_one_name(workspace, monkeypatch):
    macs = {"one": 200, "two": 3000, "teacher": 40_000, "both": 10}

    def measured(fit, device, mode):
        return Outcome(cost=[made_up_cost(macs[fit.variant.name])])

    monkeypatch.setattr(untrained, "untrained_outcome", measured)
    needs = [("one", "phase"), ("two", "phase"), ("teacher", "phase")]
    for name in macs:
        declared = f"needs={needs}, starts_from={needs[2:]}" if name == "both" else ""
        workspace.add_plugin(name, declared=f"stages=print, {declared}")
    assert Bench(workspace.root).cost("both").macs.tolist() == [3210, 3210]


@pytest.mark.parametrize("submitted_first", [True, False])
def test_one_name_is_never_both_submitted_and_run(workspace, tmp_path, submitted_first):
    other = Workspace(tmp_path / "other")
    submitter, runner = (workspace, other) if submitted_first else (other, workspace)
    submit_simulated(submitter.root, "class-prior", 1)
    runner.bench("run", "class-prior", "--fold", "fold1")
    assert "bench store rename class-prior" in workspace.refusal("store", "merge", other.root)
    if submitted_first:
        assert "submitted predictions have this name" in workspace.refusal("run", "class-prior")
        workspace.bench("store", "rename", "class-prior", "theirs")
        workspace.bench("store", "merge", other.root)
        assert set(entries(workspace)) == {"class-prior", "theirs"}
    else:
        assert "has been run here" in workspace.refusal(
            "submit", *other.runs(), "--method=class-prior"
        )


def test_no_quoted_row_joins_a_labs_folder_that_is_named_like_a_public_dataset(workspace):
    workspace.write("labels.csv", "video,frame,phase\na,0,x\nb,0,x")
    table = 'kind = "custom"\nlabels = "labels.csv"\nfps = 1\n'
    workspace.configure("".join(f"[datasets.{name}]\n{table}" for name in ("grasp", "psi-ava")))
    assert "reported" not in workspace.bench("run", "class-prior").stdout
    assert [len(board.rows) for board in Leaderboard(workspace.root).boards()] == [1, 1]


def test_one_file_for_all_folds_is_noted_on_the_row_until_it_is_replaced(workspace):
    workspace.write("labels.csv", "video,frame,phase\na,0,x\na,1,y\nb,0,x\nb,1,y")
    workspace.configure('[datasets.lab]\nlabels = "labels.csv"\nfps = 1\nmetric = "accuracy"')
    assert (
        "m (submitted): one file held"
        in workspace.bench("submit", "labels.csv", "--method=m").stdout
    )
    board = Leaderboard(workspace.root)
    assert "m¶" in board.table("markdown") and "one file for several" in board.publish().read_text()
    files = [
        workspace.write(f"{name}.csv", f"video,frame,phase\n{name},0,x\n{name},1,x")
        for name in "ab"
    ]
    assert "one file" not in workspace.bench("submit", *files, "--method=m", "--replace").stdout


def test_an_inherited_mark_travels_without_the_run_that_it_came_from(workspace, tmp_path):
    workspace.add_plugin("m", declared='tasks=["phase"], saw_test_data=True')
    workspace.bench("run", "m")
    earlier = workspace.runs()
    workspace.add_plugin("m", declared='tasks=["phase"]')
    workspace.bench("run", "m")
    other = Workspace(tmp_path / "other")
    Bench(other.root).merge(*set(workspace.runs()) - set(earlier))
    assert entries(other)["m"].facts.saw_test_data


def test_a_row_says_which_of_its_seeds_were_removed(workspace):
    workspace.add_plugin("m", declared='tasks=["phase"]')
    workspace.bench("run", "m", "--seed=0", "--seed=1")
    for run in workspace.manifests():
        if run["seed"] == 1:
            Bench(workspace.root).remove(run["id"])
    assert "seed 1 removed" in workspace.bench("results").stdout
    assert entries(workspace)["m"].facts.notes == ["The results of seed 1 were removed."]
    assert "removed" not in workspace.bench("run", "m", "--seed=1").stdout
