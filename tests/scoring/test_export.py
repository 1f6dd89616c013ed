import csv

import pytest

BOXES = """
if task.has_boxes:
    xyxy = np.tile([8.0, 10, 34, 36], (len(keyframes), 1)) + 4 * scores[:, :1]
    scores = Boxes(keyframes, xyxy, scores.astype("float32"))
"""


@pytest.fixture
def ran(workspace):
    workspace.add_plugin(
        "guess", declared='tasks=["phase", "step", "instrument", "action"]', predict=BOXES
    )
    workspace.bench("run", "guess", "class-prior")
    return workspace


def stored(workspace, method):
    return {(task, fold): value for (_, task, fold), value in workspace.results(method).items()}


def test_exporting_a_run_and_scoring_the_export_gives_the_same_score(ran):
    for method, form in [("guess", "tapir"), ("guess", "table"), ("class-prior", "table")]:
        ran.bench("export", method, "--format", form, "--out", f"{method}-{form}")
        assert ran.scores(f"{method}-{form}") == stored(ran, method)
    for task in ("instrument", "action"):
        ran.bench("export", "guess", "--format", "coco", "--task", task, "--out", "coco")
    boxes = {
        key: value
        for key, value in stored(ran, "guess").items()
        if key[0] in ("instrument", "action")
    }
    assert ran.scores("coco") == boxes and max(boxes.values()) > 0
    assert ran.scores(*ran.runs("guess-*")) == stored(ran, "guess")


def test_a_format_that_cannot_hold_the_run_is_refused(ran):
    assert "Choose from: table, tapir" in ran.refusal(
        "export", "guess", "--format=coco", "--task=step"
    )
    assert "Padding" in ran.refusal("export", "class-prior", "--format", "tapir")
    assert not (ran.root / "export").exists()
    said = ran.bench("export", "guess", "--format", "coco", "--out", "only-boxes")
    assert "left out phase, whose formats are table, tapir" in said.stderr
    assert {path.stem for path in ran.root.glob("only-boxes/*/*")} == {"instrument", "action"}


def test_a_filled_in_template_is_scored(workspace):
    workspace.bench("export", "--template", "--task", "step", "--fold", "fold2")
    header, *rows = csv.reader((workspace.root / "export/fold2/step.csv").read_text().splitlines())
    assert len(rows) == 48 and "expected a finite number" in workspace.refusal("score", "export")
    filled = [header, *([*row[:2], *"1" * 7] for row in rows)]
    workspace.write("export/fold2/step.csv", "\n".join(map(",".join, filled)))
    assert workspace.scores("export") == {("step", "fold2"): pytest.approx(1 / 7)}
    assert "other content" in workspace.refusal("export", "--template", "--task", "step")


def test_numbered_columns_belong_to_the_task_that_has_so_many_classes(workspace):
    rows = [f"drawn0{at},{frame}" for at in (1, 3) for frame in range(24)]

    def table(*titles):
        lines = [",".join(["video,frame", *titles]), *(row + ",1" * len(titles) for row in rows)]
        return workspace.write("p.csv", "\n".join(lines))

    assert list(workspace.scores(table(*"0123"))) == [("phase", "fold1")]
    assert list(workspace.scores(table(*"0123456"))) == [("step", "fold1")]
    assert "no phase predictions" in workspace.refusal("score", "p.csv", "--task", "phase")
    assert "6 score columns for 7 step" in workspace.refusal("score", table(*"012345"))
    both = [*(f"phase_{at}" for at in range(4)), *(f"step_{at}" for at in range(7))]
    assert list(workspace.scores(table(*both))) == [("phase", "fold1"), ("step", "fold1")]


def test_classes_that_begin_with_punctuation_are_read_back(workspace, tmp_path):
    names = ["[Prep] & go", "(cut)", "_wash"]
    rows = [f"{case},{at},{name}" for case in "ab" for at, name in enumerate(names)]
    workspace.write("labels.csv", "\n".join(["video,frame,phase", *rows]))
    workspace.configure('[datasets.lab]\nlabels = "labels.csv"\nfps = 1')
    workspace.bench("run", "elapsed-time")
    workspace.bench("export", "elapsed-time", "--out", tmp_path / "out")
    assert list(workspace.scores(tmp_path / "out").values()) == list(workspace.results().values())
