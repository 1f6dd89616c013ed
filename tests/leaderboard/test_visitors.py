"""What visitors try to do, in Chromium."""

import base64
import itertools
import re

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from support.crowd import LONG_NAME, submit_simulated
from support.needs import shared
from support.workspace import SMALL, Workspace
from surgboard import Bench
from surgboard_leaderboard.api import Leaderboard

PHONE = {"viewport": {"width": 375, "height": 800}, "color_scheme": "dark"}
PI = 'π-net "2×"'


@pytest.fixture
def visit(on_psi_ava, open_page):
    site = on_psi_ava.root / "site"

    def opened(pattern, **options):
        return open_page(
            f"{site.as_uri()}/", str(next(site.glob(pattern)).relative_to(site)), **options
        )

    return opened


def open_file(open_page, path, **options):
    return open_page(f"{path.parent.as_uri()}/", path.name, **options)


def names(table):
    return table.locator("tbody tr:visible > th").evaluate_all(
        "cells => cells.map(cell => cell.dataset.sort ?? cell.textContent)"
    )


def points(chart):
    """The form of each, by its name without its marks."""
    found = chart.locator(".point").evaluate_all(
        "all => all.map(own => [own.querySelector('title').textContent, own.querySelector('path').classList[0]])"
    )
    return {title.rpartition(": ")[0].rstrip("†‡¶*"): form for title, form in found}


def test_the_front_page_leads_with_real_data_and_each_board_is_a_click_away(visit):
    page = visit("index.html")
    assert "ranks methods that understand surgical video" in page.locator(".lead").inner_text()
    links = page.locator("#overview thead a").all_inner_texts()
    assert links == ["psi-ava"] * 4 + ["synthetic"] * 6
    assert {"leader", "tapir", "class-prior"} <= set(names(page.locator("#overview")))
    page.get_by_text("What the metrics and terms mean").click()
    assert "sees no pixels" in page.locator(".terms").inner_text()
    page.get_by_role("link", name="psi-ava, step").click()
    page.wait_for_load_state()
    assert page.locator("h1").inner_text() == "Step on PSI-AVA"
    page.get_by_role("link", name="Add your method").click()
    assert "bench export --template --dataset psi-ava" in page.inner_text("main")


def test_the_papers_validation_is_there_without_its_other_datasets(visit, on_psi_ava):
    page = visit("datasets/psi-ava/index.html")
    page.get_by_role("link", name="Does this order hold").click()
    said = page.locator("#paper").inner_text()
    assert all(figure in said for figure in ("94.24", "76.51", "61.71", "47.51", "56.55"))
    assert said.count("The order holds") == 3 and "no order to compare" not in page.inner_text(
        "main"
    )
    assert (
        "| 56.55 ± 2.31 | 94.24 |"
        in on_psi_ava.bench("table", "--cross", "--format=markdown").stdout
    )


def test_a_view_survives_a_reload_going_back_and_a_copied_link(visit, open_page):
    page = visit("datasets/psi-ava/index.html")
    table = page.locator("#results")
    usual = names(table)
    table.get_by_role("button", name="Action mAP").click()
    table.get_by_role("button", name="Action mAP").click()
    page.get_by_role("searchbox").fill("e")
    page.get_by_label("Reported results").uncheck()
    chosen = names(table)
    assert chosen[:4] == ["class-prior", LONG_NAME, PI, "leader"] != usual[:4]
    page.reload()
    assert names(table) == chosen and page.get_by_role("searchbox").input_value() == "e"
    page.get_by_role("link", name="leader", exact=True).click()
    page.wait_for_load_state()
    page.go_back()
    assert names(table) == chosen
    base, _, path = page.url.partition("datasets/")
    assert names(open_page(base, f"datasets/{path}").locator("#results")) == chosen


def test_online_only_leaves_no_offline_method_anywhere(visit):
    page = visit("datasets/psi-ava/phase.html")
    page.get_by_label("Online only").check()
    online = [PI, LONG_NAME, "elapsed-time", "class-prior"]
    assert names(page.locator("#ranking")) == online == names(page.locator("#gaps"))
    assert page.locator("#gaps thead th:visible").all_inner_texts()[1:] == online
    ranks = page.locator("#ranking .rank:visible").all_text_contents()
    assert ranks == ["rank 1", "rank 2", "rank 3", "rank 4"]
    assert set(points(page.locator(".chart:visible").first)) == {PI, LONG_NAME}
    assert not re.search("relative-time|leader|tapir", page.inner_text("main"))


def test_a_cost_chart_marks_quoted_and_declared_costs_and_names_who_has_none(visit):
    page = visit("datasets/psi-ava/phase.html")
    figure = page.locator("figure:visible").first
    quoted = dict.fromkeys(["tapir", "tapir-vst", "slowfast"], "quoted")
    assert points(figure) == quoted | {PI: "declared", LONG_NAME: "measured"}
    assert "Not drawn, since this cost is unknown: leader." in figure.inner_text()
    assert "Declared by its authors" in figure.text_content()
    boxes = points(visit("datasets/psi-ava/instrument.html").locator("figure:visible").first)
    assert (boxes["tapir"], boxes["faster-rcnn"]) == ("partial", "quoted")


MARKS_AND_LABELS = """all => all.map(own => [own.querySelector('path'), own.querySelector('text'), own.querySelector('.leader')]
    .map(part => part && (box => [box.x, box.y, box.x + box.width, box.y + box.height])(part.getBBox())))"""


def test_each_label_is_nearest_to_its_own_point_or_has_a_line_to_it(visit):
    for task in ("phase", "instrument"):
        for chart in visit(f"datasets/psi-ava/{task}.html").locator(".chart:visible").all():
            drawn = chart.locator(".point").evaluate_all(MARKS_AND_LABELS)
            centres = np.array([np.reshape(mark, (2, 2)).mean(axis=0) for mark, _, _ in drawn])
            for at, (_, label, leader) in enumerate(drawn):
                beyond = np.maximum(label[:2] - centres, centres - label[2:]).clip(min=0)
                distances = np.hypot(*beyond.T)
                assert distances.min() > 2 and (leader or distances.argmin() == at)


def test_sorting_by_macs_goes_by_the_whole_pipeline_as_in_the_terminal(workspace, open_page):
    submit_simulated(workspace.root, "one-stage", 1, cost=20)
    submit_simulated(workspace.root, "two-stages", 2, cost=10, detector_cost=30)
    page = open_file(open_page, Leaderboard(workspace.root).publish().parent / "index.html")
    page.get_by_role("link", name="Synthetic", exact=False).and_(page.locator(".name")).click()
    page.get_by_role("button", name="MACs").click()
    assert names(page.locator("#results")) == ["one-stage", "two-stages"]
    assert re.search(r"40\.0\s+video 10\.0", page.locator("tr", has_text="two-stages").inner_text())
    workspace.environment["COLUMNS"] = "250"
    assert re.search(r"two-stages.* 40 +1\n", workspace.bench("results").stdout)


def test_the_matrix_has_whole_names_and_each_gap_with_its_interval(
    visit, on_psi_ava, published, open_page
):
    gaps = visit("datasets/psi-ava/phase.html").locator("#gaps")
    columns = gaps.locator("thead th").all_inner_texts()
    assert LONG_NAME in columns
    assert gaps.locator("th").evaluate_all(
        "all => all.every(own => own.scrollWidth <= own.clientWidth)"
    )
    (row,) = on_psi_ava.rows("compare", "leader", "elapsed-time", "--task=phase")
    cell = gaps.locator("tbody tr").first.locator("th, td").nth(columns.index("elapsed-time"))
    gap, low, high = (f"{100 * row[key]:+.1f}" for key in ("difference", "low", "high"))
    assert cell.inner_text().split() == ["△", gap, low, "to", high]

    lone = Workspace(published.root.parent / "lone", "[datasets.synthetic]\nsurgeries = 3")
    lone.bench("run", "class-prior", "elapsed-time")
    site = Leaderboard(lone.root).publish().parent
    page = open_page(f"{site.as_uri()}/", "datasets/synthetic/phase.html")
    assert page.locator("#gaps small").all_inner_texts() == ["no interval"] * 2


def test_the_cross_dataset_chart_has_a_point_only_for_a_result_and_marks_by_dataset(
    workspace, open_page
):
    others = [
        f'[datasets.{name}]\nkind = "synthetic"\nseed = {at}\nsurgeries = 4\nseconds = 24\n'
        for at, name in enumerate("bc", 1)
    ]
    workspace.configure(SMALL + "".join(others))
    submit_simulated(workspace.root, "everywhere", 3)
    submit_simulated(workspace.root, "skips-b", 1, datasets=["synthetic", "c"])
    submit_simulated(workspace.root, "saw-c", 9, has_seen=["c"])
    page = open_file(
        open_page, Leaderboard(workspace.root).publish().with_name("cross-dataset.html")
    )
    section = page.locator("section").first
    marks = {
        method.locator("> title").text_content(): method.locator("path > title").all_text_contents()
        for method in section.locator(".method").all()
    }
    assert marks == {
        "saw-c": ["synthetic: 1", "b (synthetic): 1", "c (synthetic): no rank"],
        "everywhere": ["synthetic: 2", "b (synthetic): 2", "c (synthetic): 1"],
        "skips-b": ["synthetic: 3", "c (synthetic): 2"],
    }
    cells = section.locator("tr", has_text="saw-c").locator("th, td").all_inner_texts()
    assert ["saw test data" in cell for cell in cells] == [False, False, False, True]


@pytest.fixture(scope="module")
def hard_labels(tmp_path_factory):
    """A real model's phases on twenty videos of Cholec80."""
    folder = shared("data/cholec80-predictions")
    workspace = Workspace(
        tmp_path_factory.mktemp("hard"),
        f'[datasets.cholec80]\npath = "{folder}/truth"\npartial = true\npublish_labels = true',
    )
    workspace.bench("submit", folder / "predicted", "--method=hard")
    submit_simulated(workspace.root, "scores", 2)
    workspace.bench("publish")
    phases = {
        kind: {
            path.name[:7]: np.loadtxt(path, dtype=str, skiprows=int(path.read_text()[0].isalpha()))[
                :, 1
            ]
            for path in sorted((folder / kind).rglob("*.txt"))
        }
        for kind in ("truth", "predicted")
    }
    return workspace, phases


def test_hard_label_and_box_results_have_class_scores_and_a_named_confusion_matrix(
    hard_labels, visit, open_page
):
    site = hard_labels[0].root / "site"
    hard = open_page(f"{site.as_uri()}/", "datasets/cholec80/submitted/hard.html").locator("#phase")
    boxes = visit("datasets/psi-ava/submitted/leader.html").locator("#instrument")
    for section, first, last in [
        (hard, "Preparation", "GallbladderRetraction"),
        (boxes, "Bipolar Forceps", "(no box)"),
    ]:
        by_class = section.get_by_role("region", name="by class")
        assert "–" not in by_class.inner_text() and re.search(r"\d\d\.\d\d", by_class.inner_text())
        columns = section.locator(".confusion thead span").all_inner_texts()
        assert (columns[0], columns[-1]) == (first, last) and columns == names(
            section.locator(".confusion")
        )


def test_a_timeline_has_every_segment_and_can_be_saved(hard_labels, open_page):
    workspace, phases = hard_labels
    page = open_page(
        f"{(workspace.root / 'site').as_uri()}/", "datasets/cholec80/submitted/hard.html"
    )
    for label, kind in {"True": "truth", "Predicted": "predicted"}.items():
        paths = page.get_by_label(f"{label} phase of video41").locator("path")
        lengths = re.findall(
            r"h(\d+)", "".join(paths.evaluate_all("all => all.map(own => own.getAttribute('d'))"))
        )
        runs = [len(list(run)) for _, run in itertools.groupby(phases[kind]["video41"])]
        assert sorted(map(int, lengths)) == sorted(runs)
    assert "10 min" in page.locator(".timelines").text_content()
    link = page.locator("figure:has(.timelines) a").get_attribute("href")
    assert link.endswith("/cholec80-phase.hard.timelines-1.svg")
    assert "Partial copy" in (workspace.root / "site" / link.removeprefix("../../../")).read_text()


def test_show_gives_the_longest_mistakes_of_the_worst_surgeries(hard_labels, open_page):
    workspace, phases = hard_labels
    stretches = []
    for name, truth in phases["truth"].items():
        predicted = phases["predicted"][name][: len(truth)]
        for (true, given), run in itertools.groupby(zip(truth, predicted, strict=True)):
            length = len(list(run))
            stretches += [(length * np.mean(truth != predicted), name, length)] * int(true != given)
    page = open_file(open_page, Leaderboard(workspace.root).show("hard", count=3))
    shown = [
        re.match(r"(\w+),.*for ([\d,]+) keyframes", text, re.DOTALL).groups()
        for text in page.locator("figcaption").all_inner_texts()
    ]
    assert shown == [
        (name, f"{length:,}") for _, name, length in sorted(stretches, reverse=True)[:3]
    ]


def test_compare_keeps_to_one_metric(hard_labels):
    workspace, _ = hard_labels
    for metric, title in {"accuracy": "accuracy", "jaccard": "Jaccard"}.items():
        said = workspace.bench("compare", "hard", "scores", f"--metric={metric}").stdout
        rows = workspace.rows("results", "--per-class", f"--metric={metric}")
        by_class = {(row["method"], row["class"]): row["value"] for row in rows if row.get("class")}
        name, gap = re.search(r"differ most: (\w+) ([-+][\d.]+)", said).groups()
        assert f"points of {title}" in said
        assert float(gap) == pytest.approx(
            100 * (by_class["hard", name] - by_class["scores", name]), abs=0.051
        )


def test_show_works_on_validation_results_and_on_real_frames(workspace, open_page):
    workspace.configure(
        f'[datasets.endoscapes]\npath = "{shared("data/endoscapes-frames")}"\npartial = true'
    )
    bench = Bench(workspace.root)
    bench.run("class-prior", validate=True)
    assert "No current result" in workspace.refusal("show", "class-prior")
    path = (
        workspace.root
        / workspace.bench("show", "class-prior", "--validate", "--count=2").stdout.strip()
    )
    page = open_file(open_page, path)
    shown = {text.partition(",")[0] for text in page.locator("figcaption").all_inner_texts()}
    assert shown <= set(bench.dataset("endoscapes").folds[0].validation)
    masks = page.locator(".triples figure").first
    assert masks.locator(".pictures small").all_inner_texts() == ["True", "Predicted", "Mistakes"]
    true, predicted, wrong = (
        np.ptp(
            cv2.imdecode(np.frombuffer(base64.b64decode(address.partition(",")[2]), np.uint8), 1),
            axis=2,
        )
        > 40
        for address in masks.locator("image").evaluate_all(
            "all => all.map(own => own.getAttribute('href'))"
        )
    )
    # The frame is grey, and in the worst one no class is right anywhere.
    assert wrong.mean() > 0.01 and np.mean(wrong != (true | predicted)) < 0.002


def test_show_marks_missed_and_false_boxes_with_labels_that_can_be_read(on_psi_ava, open_page):
    page = open_file(
        open_page, Leaderboard(on_psi_ava.root).show("class-prior", "psi-ava", task="action")
    )
    assert page.locator("rect.missed").count()
    page = open_file(
        open_page, Leaderboard(on_psi_ava.root).show("leader", task="action", count=24)
    )
    for figure in page.locator("figure").all():
        tags = figure.locator(".number rect").evaluate_all(
            "all => all.map(own => (box => [box.x, box.y, box.width])(own.getBBox()))"
        )
        texts = figure.locator(".boxes li").all_inner_texts()
        assert (
            len(tags) == len(texts) == figure.locator("rect.missed, rect.false, rect.found").count()
        )
        assert sum("False" in text for text in texts) == figure.locator("rect.false").count() > 0
        assert all(0 <= x <= 1280.01 - side and 0 <= y <= 800.01 - side for x, y, side in tags)
        for (x, y, side), (other_x, other_y, _) in itertools.combinations(tags, 2):
            assert max(abs(x - other_x), abs(y - other_y)) > side - 0.01


@pytest.mark.parametrize(
    "path",
    [
        "index.html",
        "cross-dataset.html",
        "datasets/psi-ava/index.html",
        "datasets/psi-ava/phase.html",
        "datasets/psi-ava/submitted/leader.html",
    ],
)
def test_on_a_phone_every_chart_and_table_is_whole(visit, path):
    page = visit(path, **PHONE)
    rights = page.locator("table:visible, figure > svg:visible, tbody td:visible").evaluate_all(
        "all => all.map(own => own.getBoundingClientRect().right)"
    )
    assert rights and max(rights) <= 375


def test_classes_differ_from_one_another_and_from_a_light_and_a_dark_page(visit):
    for scheme in ("light", "dark"):
        page = visit("datasets/psi-ava/submitted/leader.html", color_scheme=scheme)
        paints = page.locator("body, #step .legend .swatch").evaluate_all(
            "all => all.map(own => getComputedStyle(own).backgroundColor)"
        )
        colours = np.array([re.findall(r"\d+", paint) for paint in paints], dtype=np.float32) / 255
        lab = cv2.cvtColor(colours[None], cv2.COLOR_RGB2Lab)[0]
        assert len(lab) == 22 and pdist(lab).min() > 20
