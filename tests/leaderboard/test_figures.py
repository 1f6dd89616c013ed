"""`bench figure`, and the data that it shares with the site."""

from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_hex
from PIL import Image

from support.workspace import Workspace
from surgboard import Bench, Boxes, BoxLabels, InputError, Task
from surgboard_leaderboard.api import Leaderboard
from surgboard_leaderboard.charts.colours import class_colours
from surgboard_leaderboard.figures import kinds

TRUTH = "AAABAA____CCCCCCCCCA"  # one keyframe of B, and a gap


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("lab"))
    cases = ["Smith", "Jones", "Brown", "Green"]
    rows = [
        f"{case},{at},{label}" for case in cases for at, label in enumerate(TRUTH) if label != "_"
    ]
    workspace.write("labels.csv", "\n".join(["video,frame,phase", *rows]))
    workspace.configure(
        f'[datasets.lab]\nlabels = "labels.csv"\nfps = 1\nfolds = {{ a = {cases[:2]} }}\n'
    )
    bench = Bench(workspace.root)
    bench.run("elapsed-time", "class-prior", train_shares=[0.5, 1])
    flickering = np.arange(16) % 2
    bench.submit(dict.fromkeys(cases[:2], flickering), "lab", "$a_b$", task="phase")
    return workspace


@pytest.fixture
def drawn(monkeypatch):
    """Gives the Matplotlib figure and its notes, in place of a file."""

    def draw(workspace, kind, rows=(), **options):
        saved = []
        monkeypatch.setattr(
            kinds, "save", lambda figure, notes, path: saved.extend([figure, " ".join(notes)])
        )
        Leaderboard(workspace.root).figure(kind, "unwritten.pdf", rows, **options)
        return saved

    return draw


def test_timelines_have_every_segment_on_a_time_axis_with_the_gap(lab, drawn):
    figure, notes = drawn(lab, "timelines", ["$a_b$", "class-prior"], surgeries=["Jones"])
    (axes,) = figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == [
        "True",
        "$a_b$",
        "class-prior",
    ]
    assert axes.get_title("left").startswith("Surgery ") and axes.get_xlabel() == "Time (s)"
    names = {colour: name for name, colour in class_colours(Task("phase", list("ABC"))).items()}
    tracks = [["_"] * 20 for _ in range(3)]
    for patch in axes.patches:
        for corners in patch.get_path().to_polygons():
            start, end, row = (
                int(corners[:, 0].min()),
                int(corners[:, 0].max()),
                round(corners[:4, 1].mean()),
            )
            tracks[row][start:end] = names[to_hex(patch.get_facecolor())] * (end - start)
    assert list(map("".join, tracks)) == [TRUTH, "ABABAB____ABABABABAB", "CCCCCC____CCCCCCCCCC"]
    assert "A thin line is time with no label" in notes


def test_the_site_does_not_show_where_private_labels_have_gaps(lab):
    site = Leaderboard(lab.root).publish().parent
    page = (site / "datasets/lab/run/class-prior.html").read_text()
    assert page.count('d="M0 .5m0 0h20"') == 2


def test_confusion_classes_and_the_share_curve_show_the_scores(lab, drawn):
    figure, _ = drawn(lab, "confusion", ["$a_b$"])
    # Of the six keyframes of A three are even, that of B is odd, and five of C's nine are even.
    expected = [[50, 50, 0], [0, 100, 0], [500 / 9, 400 / 9, 0]]
    np.testing.assert_allclose(figure.axes[0].collections[0].get_array(), expected)

    figure, _ = drawn(lab, "classes", ["$a_b$"], metric="recall")
    assert [bar.get_width() for bar in figure.axes[0].patches] == pytest.approx([50, 100, 0])

    figure, _ = drawn(lab, "train-share", ["elapsed-time"])
    scores = lab.results()
    expected = [
        100 * scores[name, "phase", "a"]
        for name in ("elapsed-time[train_share=0.5]", "elapsed-time")
    ]
    np.testing.assert_allclose(
        figure.axes[0].lines[0].get_xydata(), np.transpose([[50, 100], expected])
    )


def test_cost_and_ranks_keep_their_marks_and_sources(on_psi_ava, published, drawn):
    figure, notes = drawn(on_psi_ava, "cost", datasets=["psi-ava"], task="phase")
    marks = {tuple(line.get_xydata()[0]): line.get_marker() for line in figure.axes[0].lines}
    assert marks[70.8, 56.55] == "D" and "tapir†" in [
        text.get_text() for text in figure.axes[0].texts
    ]
    assert "unknown: leader" in notes and "Valderrama" in notes

    figure, _ = drawn(
        on_psi_ava,
        "ranks",
        ["class-prior", "reported:tapir", "leader"],
        datasets=["psi-ava"],
        task="step",
    )
    assert [label.get_text() for label in figure.axes[0].child_axes[0].get_yticklabels()] == [
        "6",
        "–",
        "1",
    ]
    figure, notes = drawn(published, "ranks", task="step")
    assert "no rank" in [label.get_text() for label in figure.axes[0].get_xticklabels()]
    assert "Synthetic data." in notes


@pytest.mark.parametrize(
    ("kind", "suffix"),
    [
        ("timelines", "svg"),
        ("confusion", "png"),
        ("classes", "pdf"),
        ("ranks", "SVG"),
        ("train-share", "pdf"),
    ],
)
def test_a_figure_is_written_in_the_format_of_its_name(lab, kind, suffix):
    path = lab.root / f"figures/{kind}.{suffix}"
    if kind == "timelines":
        lab.bench("figure", kind, "--out", path)
        text = "".join(ElementTree.parse(path).getroot().itertext())
        assert "$a_b$" in text and "Surgery" in text and "Smith" not in path.read_text()
    else:
        Leaderboard(lab.root).figure(kind, path)
    if suffix == "png":
        assert Image.open(path).width > 400
    else:
        assert path.read_bytes().startswith(b"%PDF" if suffix == "pdf" else b"<?xml")
        assert b"Type3" not in path.read_bytes()


@pytest.mark.parametrize(
    ("kind", "out", "asked", "cause"),
    [
        ("timeline", "f.pdf", {}, "Did you mean timelines"),
        ("cost", "f.jpg", {}, r"must end in \.pdf, \.svg or \.png"),
        ("cost", "f.pdf", {}, "--dataset: psi-ava, synthetic"),
        ("cost", "f.pdf", {"rows": ["leader"]}, "--task: phase, step"),
        ("cost", "f.pdf", {"rows": ["leader"], "task": "step"}, "macs of leader is not known"),
        ("timelines", "f.pdf", {"rows": ["tapir"], "task": "step"}, "tapir is quoted"),
        ("timelines", "f.pdf", {"rows": ["leader"], "task": "action"}, "action has no timelines"),
        ("train-share", "f.pdf", {"rows": ["leader"], "task": "step"}, "--train-share 0.25"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(on_psi_ava, tmp_path, kind, out, asked, cause):
    with pytest.raises(InputError, match=cause):
        Leaderboard(on_psi_ava.root).figure(kind, tmp_path / out, **asked)
    assert not list(tmp_path.iterdir())


def test_a_box_counts_for_the_class_that_scores_highest_on_it():
    task, place = Task("instrument", ["a", "b"]), [10, 10, 50, 50]
    truth = BoxLabels(
        np.arange(4), np.arange(4), np.array([place] * 4, float), np.array([[1, 0]] * 4, bool)
    )
    scores = np.array([[0.9, 0.6], [0.6, 0.9], [0.4, 0.1], [0.1, 0.8]])
    found = Boxes(np.arange(4), np.array([place, place, place, [60, 60, 90, 90]], float), scores)
    (matrix,) = task.rules.panels({"one": task.rules.tally(truth, found, task)}, task)
    assert (matrix.names, matrix.counts) == (
        ["a", "b", "(no box)"],
        [[1, 1, 2], [0, 0, 0], [0, 1, 0]],
    )


def test_a_result_that_lacks_a_fold_is_not_drawn_and_tuning_is_told(workspace, drawn):
    workspace.bench("run", "class-prior", "--task=phase", "--fold=fold1")
    workspace.bench(
        "run", "elapsed-time", "--task=phase", "--set=bandwidth=0.1", "--set=bandwidth=0.2"
    )
    figure, notes = drawn(workspace, "classes")
    assert all("elapsed-time" in text.get_text() for text in figure.legends[0].texts)
    assert "Several settings were tried on the test set for elapsed-time[" in notes
    board = Leaderboard(workspace.root)
    for kind in ("classes", "confusion", "timelines", "ranks"):
        with pytest.raises(InputError, match="no result for fold2"):
            drawn(workspace, kind, ["class-prior"])
    with pytest.raises(
        InputError, match="class-prior has no score for this table: no result for fold2"
    ):
        board.table(rows=["elapsed-time[bandwidth=0.1]", "class-prior"])


def test_a_row_shows_the_highest_of_each_count_and_lends_none_to_another_task(workspace, tmp_path):
    bench = Bench(workspace.root)
    bench.run("elapsed-time")
    bench.export("elapsed-time", tmp_path / "out")
    phases, steps = (sorted(tmp_path.glob(f"out/*/{task}.csv")) for task in ("phase", "step"))
    for name, second in {"mix": {"parameters": 1e6, "macs": 3e9}, "half": {}}.items():
        bench.submit(
            phases,
            "synthetic",
            name,
            facts={"parameters": 100e6, "macs": 2e9, "saw_test_data": True},
        )
        bench.submit(steps, "synthetic", name, facts=second)
    board = Leaderboard(workspace.root)
    costs = {row.first.method: row.cost for row in board.boards()[0].rows}
    assert (costs["mix"].parameters, costs["mix"].macs, costs["half"]) == (100e6, 3e9, None)
    page = (board.publish().parent / "datasets/synthetic/submitted/mix.html").read_text()
    assert "--macs=3000000000.0 --saw-test-data" in page
