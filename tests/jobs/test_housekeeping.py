"""Only what surgboard wrote is deleted, and odd files or a read-only folder stop no command."""

import os
import subprocess
import sys

import numpy as np
import pytest

from support import generated
from support.needs import program
from support.workspace import BENCH, SMALL
from surgboard import Bench
from surgboard.commands.upkeep import caches
from surgboard.planning.workspace import Workspace


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def cached_in_the_dataset(workspace):
    """Returns the dataset's own files, among which there is now a cache."""
    for level, name in enumerate("ab"):
        workspace.write(f"lab/labels/{name}.csv", "frame,phase\n0,x\n1,y")
        for number in range(2):
            pixels = np.full((8, 8, 3), level, dtype=np.uint8)
            generated.write_image(workspace.root / f"lab/frames/{name}/{number:05d}.jpg", pixels)
    workspace.write("lab/features/a.npy", "theirs")
    own = files_in(workspace.root / "lab")
    workspace.configure(f'cache = "lab"\n{SMALL}[datasets.lab]\npath = "lab"\nfps = 1')
    predict = "run.cached(video, 0, lambda: video.frames(keyframes, 4))"
    workspace.add_plugin("m", declared="needs_frames=True", predict=predict)
    workspace.bench("run", "m", "--fold", "fold1")
    assert {path.parts[0] for path in files_in(workspace.root / "lab") - own} >= {
        "frames",
        "features",
    }
    return own


def test_clearing_a_cache_in_the_datasets_folder_leaves_the_dataset(
    workspace, cached_in_the_dataset
):
    workspace.bench("cache", "clear")
    assert files_in(workspace.root / "lab") == cached_in_the_dataset


@pytest.mark.parametrize("killed_in", ["_bring", "edit_settings", "_clear"])
def test_an_interrupted_move_can_be_repeated(
    workspace, cached_in_the_dataset, tmp_path, monkeypatch, killed_in
):
    cached = files_in(workspace.root / "lab") - cached_in_the_dataset
    real = getattr(caches, killed_in)

    def killed(*arguments):
        if killed_in == "_bring":
            real(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(caches, killed_in, killed)
    with pytest.raises(KeyboardInterrupt):
        caches.move_cache(Workspace.find(workspace.root), tmp_path / "fast")
    workspace.bench("cache", "move", tmp_path / "fast")
    assert files_in(tmp_path / "fast/surgboard-cache") == cached
    assert files_in(workspace.root / "lab") == cached_in_the_dataset


def test_the_store_deletes_nothing_that_is_the_users(workspace):
    workspace.bench("run", "elapsed-time")
    first, second = workspace.runs()
    notes = workspace.write(first / "notes.txt", "mine")
    assert "notes.txt" in workspace.refusal("store", "remove", "elapsed-time", "--yes")
    elsewhere = (second / "work").rename(workspace.root / "models")
    (second / "work").symlink_to(elsewhere)
    workspace.configure(SMALL + "[methods.elapsed-time]\nbandwith = 0.03")
    assert "Did you mean bandwidth" in workspace.refusal("store", "prune", "--yes")
    workspace.configure(SMALL + "[methods.elapsed-time]\nbandwidth = 0.5")
    Bench(workspace.root).prune()
    assert not files_in(first / "work") and len(files_in(elsewhere)) == 3 and notes.exists()


@pytest.mark.parametrize("name", ["work/notes.docx", "predictions/figure.pdf"])
def test_a_file_that_was_put_deeper_into_a_run_is_the_users_too(workspace, name):
    workspace.bench("run", "elapsed-time", "--fold=fold1")
    mine = workspace.write(workspace.runs()[0] / name, "mine")
    assert name in workspace.refusal("store", "remove", "elapsed-time", "--yes")
    workspace.configure(SMALL + "[methods.elapsed-time]\nbandwidth = 0.5")
    Bench(workspace.root).prune()
    assert mine.exists() and not list(workspace.runs()[0].glob("work/*.np*"))


def test_a_huge_log_is_never_held_in_memory(workspace):
    workspace.bench("run", "class-prior", "--fold", "fold1")
    os.truncate(workspace.runs()[0] / "log.txt", 200 * 2**20)
    measure = (
        "import resource, subprocess, sys;"
        "subprocess.run([sys.argv[1], 'logs'], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = subprocess.check_output([sys.executable, "-c", measure, BENCH], cwd=workspace.root)
    assert int(peak) * (1 if sys.platform == "darwin" else 1024) < 150 * 2**20


def test_a_plugins_own_loss_file_does_not_stop_the_site(workspace):
    workspace.add_plugin("m", declared='tasks=["phase"]')
    workspace.bench("run", "m", "--fold", "fold1")
    for content, drawn in [
        (b"epoch,best\n0,inf\n1,0.5\n2,0.4", False),
        (b"\xff\xfe\x00", False),
        (b"0,nan\n1,0.5\n2,0.4\n3,1e308\n4,", True),
    ]:
        workspace.write(workspace.runs()[0] / "work/loss.csv", content)
        workspace.bench("publish")
        assert bool(list(workspace.root.glob("site/**/*-phase.m.curve-1.svg"))) == drawn


def test_a_read_only_workspace_can_be_read(workspace):
    workspace.add_plugin("broken", fit="1 / 0")
    workspace.bench("run", "class-prior", "broken", status=1)
    before = workspace.results()
    # So that reading has something to index, to score and to note.
    (workspace.root / "results/results.db").unlink()
    workspace.configure(SMALL + "[methods.class-prior]\nsaw_test_data = true")
    subprocess.run(["chmod", "-R", "a-w", workspace.root], check=True)
    # Without this capability, root is bound by permissions too.
    bound = [program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    files = files_in(workspace.root)
    try:
        said = [
            subprocess.check_output([*bound, BENCH, command], cwd=workspace.root, text=True)
            for command in ("status", "results")
        ]
    finally:
        subprocess.run(["chmod", "-R", "u+w", workspace.root], check=True)
    assert "failed: ZeroDivisionError" in said[0] and files_in(workspace.root) == files
    assert f"{100 * before['class-prior', 'phase', 'fold1']:.2f}" in said[1]
    assert "test data shaped it" in said[1]


def test_a_prediction_file_that_is_cut_short_later_is_noticed(workspace):
    workspace.bench("run", "class-prior", "--task", "phase")
    (file,) = workspace.runs()[0].glob("predictions/*")
    os.truncate(file, file.stat().st_size // 2)
    result = workspace.bench("results")
    assert f"{file} is damaged" in result.stderr and "unranked" in result.stdout
    assert "[1/1] done" in workspace.bench("run", "class-prior", "--task", "phase").stdout
    assert {row["rank"] for row in workspace.rows("results")} == {1}
