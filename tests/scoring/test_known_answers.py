"""The scores of real labels, against values that other evaluators gave."""

import re

import pytest

from support.needs import expected, shared


def test_every_psi_ava_score_is_the_known_one(psi_ava, simulated):
    rows = psi_ava.rows(
        "score", *sorted(simulated().glob("*/*.json")), "--dataset", "psi-ava", "--per-class"
    )
    for task, folds in expected("psi-ava simulated, seed 1").items():
        for fold, known in folds.items():
            own = [row for row in rows if (row["task"], row["fold"]) == (task, fold)]
            values = {row["metric"]: row["value"] for row in own}
            assert values["map"] == pytest.approx(known["map"], abs=1e-9)
            assert values.get("map_tapir", values["map"]) == pytest.approx(
                known["map_tapir"], abs=1e-9
            )
            class_ap = [row["value"] for row in own if row["metric"] == "ap"]
            assert class_ap == pytest.approx(known["class_ap"], abs=1e-9)
    assert not (psi_ava.root / "results").exists()


def test_the_floors_run_on_all_of_psi_ava(psi_ava):
    said = psi_ava.bench("run", "--all").stdout
    assert "Skipped linear-probe" in said and "psi-ava has no frames" in said
    assert "reported" in said
    scores = psi_ava.results()
    for fold in ("fold1", "fold2"):
        assert scores["class-prior", "phase", fold] == pytest.approx(1 / 11, abs=1e-12)
        assert scores["class-prior", "step", fold] == pytest.approx(1 / 21, abs=1e-12)
    for method, about in {"elapsed-time": 0.21, "relative-time": 0.30}.items():
        mean = (scores[method, "phase", "fold1"] + scores[method, "phase", "fold2"]) / 2
        assert mean == pytest.approx(about, abs=0.02)
    assert "Nothing to run" in psi_ava.bench("run", "--all").stdout


def test_psi_ava_has_the_published_counts(psi_ava):
    from surgboard import Bench

    dataset = Bench(psi_ava.root).dataset("psi-ava")
    counts = [
        sum(len(surgery.labels[task].keyframes) for surgery in dataset.surgeries)
        for task in ("step", "action")
    ]
    assert counts == [73_617, 2_244]
    assert [len(task.classes) for task in dataset.tasks] == [11, 21, 7, 16]


def test_cholec80_predictions_give_the_known_secondary_metrics(workspace):
    folder = shared("data/cholec80-predictions")
    workspace.configure(f'[datasets.cholec80]\npath = "{folder / "truth"}"')
    assert "partial = true" in workspace.refusal("score", folder / "predicted")
    workspace.configure(f"{workspace.settings}\npartial = true")
    values = {row["metric"]: row["value"] for row in workspace.rows("score", folder / "predicted")}
    known = {
        name: value for name, value in expected("cholec80-predictions").items() if name != "frames"
    }
    known |= expected("cholec80-predictions: phase-wise and relaxed")
    assert values.pop("recall") == values["balanced_accuracy"]
    assert values.pop("f1_10") > values["f1_50"]
    assert values == pytest.approx(known, abs=1e-9)
    said = workspace.bench("score", folder / "predicted", "--per-class").stdout
    for name in ("accuracy", "phasewise_jaccard", "relaxed_recall"):
        figures = f"{100 * known[name]:.2f} ± {100 * known[f'{name}_deviation']:.2f}"
        assert re.search(rf"^{name} +{figures}$", said, re.MULTILINE)
    assert re.search(r"^ClippingCutting( +[\d.]+ ± [\d.]+){6}$", said, re.MULTILINE)


def test_real_triplet_predictions_give_the_known_scores(workspace):
    workspace.configure("")
    workspace.bench("data", "add", shared("data/cholect45"), "--set=partial=true")
    rows = workspace.rows("score", shared("data/cholect45-predictions"))
    values = {row["metric"]: row["value"] for row in rows}
    assert values == pytest.approx(expected("cholect45-predictions"), abs=1e-9)


def test_a_quoted_box_score_is_compared_and_shown_as_map_tapir(psi_ava, simulated):
    psi_ava.bench("submit", *simulated().glob("*/*.json"), "--task=instrument", "--method=mine")
    folds = expected("psi-ava simulated, seed 1")["instrument"].values()
    mean = sum(fold["map_tapir"] for fold in folds) / 2
    (row,) = psi_ava.rows("compare", "mine", "reported:tapir")
    assert (row["metric"], row["difference"]) == ("map_tapir", pytest.approx(mean - 0.8085))
    said = psi_ava.bench("results").stdout
    assert "80.85 ± 1.54*" in said and "* This is TAPIR’s mAP" in said
    assert "80.85" not in psi_ava.bench("results", "--metric", "map").stdout
    psi_ava.bench("publish")
    site = psi_ava.root / "site"
    assert re.search(
        r"80\.85.{0,400}TAPIR’s mAP", (site / "datasets/psi-ava/index.html").read_text(), re.DOTALL
    )
    assert "Instrument mAP: map_tapir" in (site / "datasets/psi-ava/psi-ava.csv").read_text()
    assert "Quoted as TAPIR{'}s mAP, not mAP" in (site / "datasets/psi-ava/psi-ava.tex").read_text()


@pytest.mark.parametrize("layout", ["official", "isinet"])
def test_real_endovis_detections_give_the_known_scores(workspace, layout):
    folder = shared("data/endovis2017")
    workspace.configure(f'[datasets.endovis2017]\npath = "{folder / layout}"\npartial = true')
    ids = [f"--images={path}" for path in folder.glob("isinet/*/*/*val*") if layout == "official"]
    rows = workspace.rows("score", folder / "s3net_detections", "--coco", *ids)
    for fold, known in expected("endovis2017").items():
        values = {row["metric"]: row["value"] for row in rows if row["fold"] == fold}
        for metric in ("map", "coco_ap", "coco_ap50"):
            assert values[metric] == pytest.approx(known[metric], abs=1e-9)
        masks = expected("endovis2017: masks")[fold]
        assert {metric: values[metric] for metric in masks} == pytest.approx(masks, abs=1e-9)


def test_the_authors_proposals_are_refused_and_their_truth_scores_one(psi_ava):
    import json

    fold = shared("data/psi-ava/outputs/data_annotations/psi-ava/fold1")
    proposals = fold / "coco_anns/val_coco_preds_v3_35s.json"
    extracted = psi_ava.write("mine.json", json.loads(proposals.read_text())["annotations"])
    for file in (proposals, extracted, fold / "annotations/val_preds.csv"):
        assert "copied from the ground truth" in psi_ava.refusal("submit", file, "--method", "m")
    scores = psi_ava.scores(fold / "coco_anns/val_coco_anns_v3_35s.json")
    assert scores == {("instrument", "fold1"): 1.0, ("action", "fold1"): 1.0}


@pytest.mark.full
def test_one_workspace_runs_the_floors_on_every_shared_dataset_and_publishes(workspace):
    workspace.configure("")
    for folder in (
        "psi-ava",
        "cholec80-labels",
        "cholect50-challenge-val",
        "endoscapes",
        "jigsaws",
    ):
        workspace.bench("data", "add", shared(f"data/{folder}"))
    for folder in ("cholect45", "endovis2017/official", "endovis2018"):
        workspace.bench("data", "add", shared(f"data/{folder}"), "--set=partial=true")
    workspace.bench("run", "class-prior", "elapsed-time", "relative-time")
    assert "Withheld" not in workspace.bench("publish").stderr
    pages = {page.relative_to(workspace.root).as_posix() for page in workspace.root.rglob("*.html")}
    for page in ("cholec80/tool", "endoscapes/cvs", "endoscapes/segmentation", "jigsaws/gesture"):
        assert f"site/datasets/{page}.html" in pages
