"""A folder of features stands in for frames, if each row's frame is beyond doubt."""

import os

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from surgboard import Bench, InputError
from surgboard_leaderboard.api import Leaderboard

FRAMES = np.array([0, 5, 10, 15, 30, 35, 40, 45])  # with a hole
CLASSES = {"video01": [0, 0, 1, 1, 2, 2, 1, 0], "video02": [2, 0, 0, 1, 1, 2, 2, 2]}
LAB = 'labels = "labels.csv"\nfps = 5\nfolds = { a = ["video01"], b = ["video02"] }\n'


@pytest.fixture
def lab(workspace):
    """Its method's scores are the features themselves."""
    rows = [
        f"{name},{at},{'xyz'[own]}"
        for name in CLASSES
        for at, own in zip(FRAMES, CLASSES[name], strict=True)
    ]
    workspace.write("lab/labels.csv", "\n".join(["video,frame,phase", *rows]))
    workspace.configure(f'[datasets.lab]\npath = "lab"\n{LAB}')
    workspace.add_plugin(
        "m",
        declared='needs_frames=True, feature_files="features", lookahead=2, pretraining="none"',
        predict="scores = video.features(keyframes)",
    )
    (workspace.root / "features").mkdir()
    for name in CLASSES:
        np.save(workspace.root / f"features/{name}.npy", perfect(name))
    return workspace


def perfect(name):
    return np.eye(3, dtype=np.float32)[CLASSES[name]]


def replace_file(lab, name, save):
    (lab.root / "features/video01.npy").unlink()
    save(lab.root / "features" / name)


EVERY_FRAME = np.zeros((50, 3))
EVERY_FRAME[FRAMES] = perfect("video01")
GOOD = {
    "Video_1_features.npy": lambda path: np.save(path, perfect("video01")[:, :, None, None]),
    "video01.npz": lambda path: np.savez(path, x=EVERY_FRAME[::-1], frame_ids=np.arange(50)[::-1]),
    "video01.pt": lambda path: torch.save(torch.tensor(perfect("video01")).requires_grad_(), path),
    "video01.safetensors": lambda path: save_file(
        {"features": torch.tensor(perfect("video01")).bfloat16(), "frames": torch.tensor(FRAMES)},
        path,
    ),
}


@pytest.mark.parametrize("name", GOOD)
def test_each_row_reaches_its_own_keyframe(lab, name):
    replace_file(lab, name, GOOD[name])
    results = Bench(lab.root).run("m", folds=["a"])
    assert results[results.metric == "accuracy"].value.tolist() == [1]


class Payload:
    def __reduce__(self):
        return os.system, ("exit 1",)


ROWS = perfect("video01")
BAD = [
    ("npy", ROWS[:7], "has 7 rows, and video01 has 8 phase keyframes"),
    ("npy", EVERY_FRAME, "has 50 rows, and video01 has 8 phase keyframes"),
    ("npy", ROWS.T, "transpose it"),
    ("npy", ROWS[:, :2], "numbers in a row, and other files have"),
    ("npy", np.where(ROWS, np.nan, 0), "row 0 holds NaN"),
    ("npy", np.zeros((8, 4, 3)), r"expected numbers of shape \(keyframes, width\)"),
    ("npy", np.array([Payload()]), "cannot be read as features"),
    ("npz", {"features": ROWS, "frames": np.arange(8)}, "8 phase keyframes of video01, it lacks 6"),
    ("npz", {"features": ROWS, "frames": FRAMES + 1}, "it lacks 8: 0, 5, 10"),
    ("npz", {"features": ROWS, "frames": FRAMES[:7]}, "8 rows of features, and 7 frames"),
    ("npz", {"features": ROWS, "frames": FRAMES // 10}, "several rows for frame 0"),
    ("npz", {"a": ROWS, "b": ROWS}, 'Save the rows as "features"'),
    ("npz", {"embeddings": ROWS.astype(np.int8), "labels": ROWS}, 'Save the rows as "features"'),
    ("npz", {"x": ROWS, "file_names": FRAMES.astype(str)}, "rows are in another order"),
    ("pth", "hello", "another kind of file"),
    ("pth", "version https://git-lfs.github.com/spec/v1", "another kind of file"),
    ("pt", Payload(), "could run code"),
    ("txt", None, "has no features for video01"),
]


@pytest.mark.parametrize(("suffix", "saved", "cause"), BAD, ids=range(len(BAD)))
def test_a_file_that_may_be_misread_is_refused_before_any_job(lab, suffix, saved, cause):
    savers = {
        "npy": lambda path: np.save(path, saved),
        "npz": lambda path: np.savez(path, **saved),
        "pt": lambda path: torch.save(saved, path),
        "pth": lambda path: path.write_text(saved),
        "txt": lambda path: path.write_text(""),
    }
    replace_file(lab, f"video01.{suffix}", savers[suffix])
    with pytest.raises(InputError, match=cause):
        Bench(lab.root).run("m")
    assert not lab.runs()


def test_new_features_make_a_run_stale_and_nothing_is_assumed_of_their_encoder(lab):
    def facts():
        Bench(lab.root).run("m")
        (board,) = Leaderboard(lab.root).boards()
        return board.rows[0].facts

    unknown = facts()
    assert (unknown.pretraining, unknown.lookahead) == ("undisclosed", None)
    np.save(lab.root / "features/video02.npy", perfect("video01"))
    assert all(state.startswith("stale") for state in Bench(lab.root).plan("m").state)
    lab.write("features/method.toml", 'pretraining = "Kinetics"\nlookahead = 7\nhas_seen = ["lab"]')
    stated = facts()
    assert (stated.pretraining, stated.lookahead, stated.saw_test_data) == ("Kinetics", 9, True)


def test_two_datasets_with_the_same_surgery_names_need_a_subfolder_each(lab):
    rows = [f"{name},{at},{'xyz'[at % 3]}" for name in CLASSES for at in range(4)]
    lab.write("other/labels.csv", "\n".join(["video,frame,phase", *rows]))
    lab.configure(f'{lab.settings}[datasets.other]\npath = "other"\n{LAB}')
    lab.add_plugin(
        "m",
        declared='feature_files="features"',
        fit="assert [video.features(video.keyframes('phase')).sum() for video in train] == [12, 12]",
        predict="scores = video.features(keyframes)",
    )
    command = ("run", "m", "--dataset=lab", "--trained-on=other")
    assert "could be of lab or of other" in lab.refusal(*command)
    (lab.root / "features/other").mkdir()
    for name in CLASSES:
        np.save(lab.root / f"features/other/{name}.npy", np.ones((4, 3)))
    lab.bench(*command)
    assert set(lab.results(metric="accuracy").values()) == {1}


def test_files_that_fit_two_datasets_go_into_a_subfolder_whose_note_counts(lab):
    rows = [
        f"{name},{at},{label}"
        for name in CLASSES
        for at, label in zip(FRAMES, "xyzzyxxy", strict=True)
    ]
    lab.write("other/labels.csv", "\n".join(["video,frame,phase", *rows]))
    lab.configure(f'{lab.settings}[datasets.other]\npath = "other"\n{LAB}')
    assert "could be of lab or of other" in lab.refusal("run", "m")
    files = list((lab.root / "features").iterdir())
    note = lab.write("features/lab/method.toml", 'has_seen = ["lab"]')
    for path in files:
        path.rename(note.with_name(path.name))
    assert Bench(lab.root).run("m").groupby("dataset").saw_test_data.all().to_dict() == {
        "lab": True
    }
