import json
import shutil
import sqlite3

import pytest

from support.needs import ROOT
from support.workspace import SMALL, Workspace
from surgboard import Bench
from surgboard.tasks.kinds.builtin import KINDS


@pytest.fixture
def ran(workspace):
    workspace.bench("run", "class-prior", "elapsed-time")
    return workspace


def sql(workspace, statement):
    with sqlite3.connect(workspace.root / "results/results.db") as connection:
        return connection.execute(statement).fetchall()


def snapshot(workspace):
    return {
        path: path.read_bytes() for path in workspace.root.glob("results/**/*") if path.is_file()
    }


def test_scores_can_be_read_with_sql_and_with_pandas(ran):
    stored = sql(ran, "select method, task, fold, value from scores where metric = 'map'")
    frame = Bench(ran.root).results().query("metric == 'map'")
    assert {row[:3]: row[3] for row in stored} == ran.results()
    assert sorted(frame.value) == sorted(ran.results().values())
    assert sql(ran, "pragma journal_mode") == [("delete",)]


def test_scores_of_an_earlier_protocol_are_computed_again(ran):
    before = ran.results()
    sql(ran, "update evaluations set protocol = 0, scores = json_set(scores, '$.metrics.map', 1)")
    assert ran.results() == before


def test_the_database_is_rebuilt_from_run_folders(ran):
    before = ran.results()
    ran.write("results/results.db", "not a database" * 100)
    assert "bench store rebuild" in ran.refusal("results")
    assert "Indexed 4 runs" in ran.bench("store", "rebuild").stdout and ran.results() == before


@pytest.mark.parametrize("part", ["database", "manifest"])
def test_a_newer_workspace_is_refused_and_left_untouched(ran, part):
    if part == "database":
        sql(ran, "pragma user_version = 99")
    else:
        ran.write("results/runs/new/manifest.json", {"format": 99})
    before = snapshot(ran)
    for command in (["run", "relative-time"], ["publish"], ["store", "rebuild"]):
        assert "newer surgboard" in ran.refusal(*command)
    assert snapshot(ran) == before


def test_a_damaged_run_is_left_out_and_run_again(ran):
    next(ran.runs("class-prior*fold1*")[0].glob("predictions/*")).write_bytes(b"PK")
    assert "is damaged" in ran.bench("store", "rebuild").stderr
    assert "[1/1] done" in ran.bench("run", "class-prior").stdout and len(ran.results()) == 16


def test_runs_from_another_machine_are_checked_and_scored_here(ran, tmp_path):
    here = Workspace(tmp_path / "here")
    sql(ran, "update evaluations set scores = json_set(scores, '$.metrics.map', 1)")
    assert "Merged 4 runs" in here.bench("store", "merge", ran.root).stdout
    assert here.results()["class-prior", "phase", "fold1"] == pytest.approx(0.25)
    assert "4 were here already" in here.bench("store", "merge", ran.root / "results").stdout
    assert "Nothing to run" in here.bench("run", "class-prior").stdout
    other = Workspace(tmp_path / "other", SMALL + "seed = 5")
    assert "other labels" in other.refusal("store", "merge", ran.root)


@pytest.mark.parametrize("fault", ["link", "id", "predictions"])
def test_a_faulty_run_stops_the_whole_merge(ran, tmp_path, fault):
    run = ran.runs()[-1]
    if fault == "link":
        (run / "work/link").symlink_to(ran.root / "bench.toml")
    elif fault == "id":
        (run / "manifest.json").write_text(json.dumps(ran.manifests()[-1] | {"id": "../../out"}))
    else:
        shutil.copy(
            next(ran.runs()[0].glob("predictions/*phase*")), next(run.glob("predictions/*phase*"))
        )
    assert run.name in Workspace(tmp_path / "here").refusal("store", "merge", ran.root)


def test_a_result_is_removed_only_after_a_confirmation(ran):
    ran.bench("store", "remove", "class-prior", typed="n\n", status=1)
    assert len(ran.runs()) == 4
    ran.bench("store", "remove", "class-prior", typed="y\n")
    assert (
        sql(ran, "select distinct method from scores") == [("elapsed-time",)]
        and len(ran.runs()) == 2
    )


def test_pruning_deletes_only_the_models_of_stale_runs(ran):
    assert "Nothing to prune" in ran.bench("store", "prune").stdout
    before = ran.results()
    ran.configure(SMALL + "[methods.elapsed-time]\nbandwidth = 0.5")
    ran.bench("store", "prune", typed="n\n", status=1)
    assert list(ran.root.glob("results/runs/*/work/*"))
    ran.bench("store", "prune", "--yes")
    ran.configure(SMALL)
    assert not list(ran.root.glob("results/runs/*/work/*")) and ran.results() == before
    frames = next(ran.root.glob("results/cache/synthetic/*"))
    assert "pruned" in ran.refusal(
        "predict", "elapsed-time", frames, "--fold", "fold1", "--fps", "1"
    )


@pytest.mark.parametrize("with_database", [True, False])
def test_a_workspace_of_the_first_release_opens_whole(tmp_path, with_database):
    """It has fresh, stale, failed, validation and submitted runs. Never write it anew."""
    stored = Workspace(shutil.copytree(ROOT / "tests/stored/0.1.0", tmp_path / "stored"), None)
    if not with_database:
        (stored.root / "results/results.db").unlink()
    for flags, rows in json.loads((stored.root / "expected.json").read_text()).items():
        found = stored.rows("results", *flags.split())
        assert [{key: stored[key] for key in rows[0]} for stored in found] == list(
            map(pytest.approx, rows)
        )
    said = stored.bench("status", "shares", "follower", "broken", "changed").stdout
    assert (
        "4 up to date" in said
        and "failed: it ended with status 3" in said
        and "floor changed" in said
    )
    assert stored.bench("export", "theirs").stdout and stored.bench("publish").stdout
    assert len(sql(stored, "select * from runs")) == len(stored.runs()) == 9


def test_what_the_first_release_stored_gains_the_later_rules_and_reruns_nothing(tmp_path):
    """It has frames, a model that has yet to predict, and a marked submission that was replaced."""
    stored = Workspace(shutil.copytree(ROOT / "tests/stored/0.1.0-frames", tmp_path / "old"), None)
    before = snapshot(stored)
    rows = json.loads((stored.root / "expected.json").read_text())
    metrics_then = {row["metric"] for row in rows}
    found = [row for row in stored.rows("results") if row["metric"] in metrics_then]
    assert [row["value"] for row in found] == pytest.approx([row["value"] for row in rows])
    assert {row["method"] for row in found if row["saw_test_data"]} == {"theirs"}
    assert {path.name for path, data in before.items() if path.read_bytes() != data} == {
        "results.db"
    }
    stored.write("brightness.py", (stored.root / "brightness.py").read_text() + "# a comment")
    assert "Nothing to run" in stored.bench("run", "brightness").stdout
    stored.bench("run", "brightness", "--seed", "1")
    assert stored.bench("logs", "brightness").stdout.count("training") == 1
    shutil.copyfile(stored.root / "frames/a/0.bmp", stored.root / "frames/a/4.bmp")
    assert "frame contents changed" in stored.bench("status", "brightness").stdout


@pytest.mark.parametrize("with_database", [True, False])
def test_a_workspace_of_format_2_with_every_kind_of_task_opens_whole(tmp_path, with_database):
    stored = Workspace(shutil.copytree(ROOT / "tests/stored/format-2", tmp_path / "stored"), None)
    if not with_database:
        (stored.root / "results/results.db").unlink()
    for flags, rows in json.loads((stored.root / "expected.json").read_text()).items():
        found = stored.rows("results", *flags.split())
        assert [{key: row[key] for key in rows[0]} for row in found] == list(
            map(pytest.approx, rows)
        )
    kinds = {task.scored_as for task in Bench(stored.root).dataset("made-up").tasks}
    assert kinds == {*KINDS, "count"}
    said = stored.bench("status", "class-prior", "kept", "renamed", "kept[train_share=0.5]").stdout
    assert "0 jobs to run" in said and "stale" not in said
    assert stored.bench("export", "theirs").stdout and stored.bench("publish").stdout
