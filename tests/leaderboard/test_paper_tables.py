"""Tables that an author controls, and that fit the page."""

import csv
import re
import statistics
import subprocess
import unicodedata

import numpy as np
import pytest

from support.crowd import HOSTILE, submit_simulated
from support.needs import program
from support.workspace import Workspace
from surgboard import Bench, InputError
from surgboard_leaderboard.api import Leaderboard
from surgboard_leaderboard.tables.latex_text import latex_text

PAGES = {
    "article": r"\documentclass{article}",
    "two columns": r"\documentclass[twocolumn]{article}",
    # The text block of LNCS, whose small type is a point larger than that of article.
    "LNCS": r"\documentclass{article}\textwidth=12.2cm\textheight=19.3cm\let\footnotesize\small",
    "12 points": r"\documentclass[12pt]{article}",
}


def compiled(folder, page, body):
    """The log. It fails on a table that is too wide or too high, and on a missing character."""
    (folder / "t.tex").write_text(
        f"{page}\\usepackage{{booktabs}}\\begin{{document}}Text.\n{body}\\end{{document}}"
    )
    command = [program("pdflatex"), "-halt-on-error", "t.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    log = (folder / "t.log").read_text(errors="replace")
    assert done.returncode == 0, log[-2000:]
    assert not re.findall("(?:Overfull|Float too large|Missing character).*", log)


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("seeded"))
    for name, skill in {"best": 3, "second": 1.5, "third": 0.5}.items():
        for seed in range(3):
            submit_simulated(workspace.root, name, skill, seed=seed)
    Bench(workspace.root).run("elapsed-time", train_shares=[0.5, 1], tasks="phase")
    return workspace


@pytest.fixture(scope="module")
def every_kind(on_psi_ava, published, seeded, tmp_path_factory):
    crowded = Workspace(tmp_path_factory.mktemp("crowded"))
    crowded.write(
        "labels.csv",
        "video,frame,phase\n" + "".join(f"{v},{n},{n % 2}\n" for v in "abcd" for n in range(4)),
    )
    quotes = [
        f'[[source.result]]\nmethod = "{"Wm" * (at % 25)}{at}"\ndataset = "lab"\nscores.phase = [{at}, 1]'
        for at in range(60)
    ]
    crowded.write("papers.toml", "\n".join(['[[source]]\ntitle = "Many"', *quotes]))
    crowded.configure('reported = ["papers.toml"]\n[datasets.lab]\nlabels = "labels.csv"\nfps = 1')
    real, hostile = Leaderboard(on_psi_ava.root), Leaderboard(published.root)
    return [
        real.table(datasets=["psi-ava"]),
        real.table(cross=True),
        real.table(datasets=["psi-ava"], per_class=True),
        real.table(
            datasets=["psi-ava"],
            metric=["map", "accuracy", "phasewise_jaccard", "edit"],
            spread="surgeries",
        ),
        real.table(rows=["leader", "tapir"], tasks=["phase"]),
        real.table(rows=["leader"], tasks=["step"], spread="none"),
        hostile.table(),
        hostile.table(cross=True),
        Leaderboard(seeded.root).table(spread="seeds"),
        Leaderboard(crowded.root).table(),
    ]


@pytest.mark.parametrize("page", PAGES)
def test_every_kind_of_table_compiles_and_fits(every_kind, tmp_path, page):
    compiled(tmp_path, PAGES[page], "\\clearpage\n".join(every_kind))
    assert every_kind[0].count(r"\toprule") == 1  # PSI-AVA's is not split
    assert r"a\_b \& 50\%" in every_kind[6] and r"\textless{}script" in every_kind[6]


def test_the_check_of_the_width_can_fail(every_kind, tmp_path):
    with pytest.raises(AssertionError, match="Overfull"):
        compiled(tmp_path, PAGES["article"] + r"\textwidth=9cm", every_kind[0])


def test_characters_print_as_themselves(tmp_path):
    texts = ['π-net "large" 2× ≥ ±', "“Δt” ‘αβ’ Dvořák Müller", "a--b !` 50% #1 ${x}", "x² → <y|z>"]
    body = "\n\n".join(map(latex_text, [*texts, *HOSTILE]))
    compiled(tmp_path, r"\documentclass{article}\pagestyle{empty}", body)
    printed = subprocess.check_output([program("pdftotext"), "t.pdf", "-"], cwd=tmp_path, text=True)
    printed = unicodedata.normalize("NFKC", printed).replace(" ", "")
    for part in ('π-net"large"2×≥±', "“Δt”‘αβ’", "Müller", "a--b!", "50%#1${x}", "x2→<y|z>"):
        assert part in printed.replace("∆", "Δ")


def cells(workspace, *arguments):
    text = workspace.bench("table", "--format=markdown", *arguments).stdout
    lines = [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| ")]
    return [lines[0], *lines[2:]], text.splitlines()[-1]


def values(workspace, metric, **where):
    rows = (
        Bench(workspace.root).results(per_class=True).query("metric == @metric and task == 'phase'")
    )
    for column, value in where.items():
        rows = rows[rows[column] == value]
    return rows


def test_the_author_chooses_rows_order_titles_tasks_and_metrics(seeded):
    titles = ["--title=second=Ours (π)", "--title=phase=Phases", "--title=f1=F-score"]
    rows, notes = cells(
        seeded, "third", "second", "--task=phase", "--metric=f1", "--metric=map", *titles
    )
    assert rows[0] == ["Method", "Phases F-score", "Phases mAP", "Seeds"]
    assert [row[0].rstrip("¶") for row in rows[1:]] == ["third", "Ours (π)"]
    folds = 100 * values(seeded, "f1", method="second").groupby("fold").value.mean()
    assert rows[2][1] == f"**{folds.mean():.2f}** ± {folds.std():.2f}"
    assert "± is the standard deviation over 2 folds" in notes and "Synthetic data." in notes


def test_the_spread_is_over_what_was_asked_for_and_says_so(seeded):
    rows, notes = cells(seeded, "second", "--task=phase", "--spread=seeds")
    seeds = 100 * values(seeded, "map", method="second").groupby("seed").value.mean()
    assert rows[1][1].endswith(f" ± {seeds.std():.2f}") and "over seeds" in notes

    rows, notes = cells(
        seeded, "elapsed-time", "--task=phase", "--metric=accuracy", "--spread=surgeries"
    )
    bench = Bench(seeded.root)
    bench.export("elapsed-time", seeded.root / "out")
    dataset, right = bench.dataset("synthetic"), {}
    for path in seeded.root.glob("out/*/phase.csv"):
        for video, frame, *scores in list(csv.reader(path.read_text().splitlines()))[1:]:
            truth = dataset.by_name[video].labels["phase"].classes[int(frame)]
            right.setdefault(video, []).append(np.argmax(list(map(float, scores))) == truth)
    expected = statistics.stdev(100 * statistics.fmean(own) for own in right.values())
    assert rows[1][1].endswith(f" ± {expected:.2f}") and "over test surgeries" in notes

    rows, notes = cells(seeded, "second", "--spread=none")
    assert "±" not in f"{rows}{notes}"


def test_a_table_by_class(seeded):
    rows, _ = cells(seeded, "best", "third", "--task=phase", "--per-class")
    assert [name.rstrip("¶") for name in rows[0]] == ["Phase mAP", "best", "third"]
    folds = (
        100
        * values(seeded, "ap", method="third", **{"class": rows[2][0]}).groupby("fold").value.mean()
    )
    assert rows[2][2] == f"{folds.mean():.2f} ± {folds.std():.2f}" and rows[2][1].startswith("**")
    assert [row[0] for row in rows[-2:]] == ["Whole task", "Seeds"]


def test_rows_that_were_trained_on_less_are_bold_only_among_their_like(seeded):
    rows, notes = cells(
        seeded, "best", "elapsed-time", "elapsed-time[train_share=0.5]", "--task=phase"
    )
    assert [row[1].startswith("**") for row in rows[1:]] == [True, False, True]
    assert "among rows that were trained alike" in notes


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"rows": ["secnd"]}, "Did you mean second"),
        ({"tasks": ["phases"]}, "Did you mean phase"),
        ({"spread": "videos"}, "no spread named"),
        ({"titles": ["bst=Best"]}, "Did you mean best"),
        ({"tasks": ["tool"], "metric": "edit"}, "No result on these tasks has a figure in edit"),
        ({"per_class": True, "metric": "edit"}, "a figure for each class in edit"),
    ],
)
def test_what_cannot_be_shown_is_refused(seeded, asked, cause):
    with pytest.raises(InputError, match=cause):
        Leaderboard(seeded.root).table(**asked)


@pytest.mark.parametrize("suffix", [".tex", ".md", ".csv", "-instrument-macs.svg"])
def test_a_download_is_named_after_its_board_and_keeps_caveats_and_sources(on_psi_ava, suffix):
    site = on_psi_ava.root / "site"
    text = " ".join(
        re.sub(
            r"</?text[^>]*>|\\allowbreak\{\}",
            " ",
            (site / f"datasets/psi-ava/psi-ava{suffix}").read_text(),
        ).split()
    )
    for said in (
        "Valderrama et al.",
        "keeps the epoch that scores best",
        "not mAP",
        "One file held",
    ):
        assert said in text
    if suffix.startswith("."):
        assert "Synthetic data." in (site / f"datasets/synthetic/synthetic{suffix}").read_text()
