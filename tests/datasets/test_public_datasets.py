import json

import numpy as np
import pytest

from support import generated
from support.needs import shared
from surgboard import Bench, InputError


def added(workspace, path, *settings):
    """The dataset that `bench data add` recognises."""
    workspace.configure("")
    workspace.bench("data", "add", path, *(f"--set={of}" for of in settings))
    bench = Bench(workspace.root)
    (name,) = bench.workspace.settings.datasets
    return bench.dataset(name)


def test_both_endovis_2017_layouts_give_the_same_18_boxes(workspace):
    folder = shared("data/endovis2017")
    official, isinet = (
        added(workspace, folder / of, "partial=true") for of in ("official", "isinet")
    )
    assert official.fingerprint == isinet.fingerprint
    files = [json.loads(of.read_text()) for of in folder.glob("isinet/*/coco-annotations/*val*")]
    known = sorted([*of["bbox"], of["category_id"]] for file in files for of in file["annotations"])
    labels = [surgery.labels["instrument"] for surgery in official.surgeries]
    found = [
        [x1, y1, x2 - x1, y2 - y1, kind.argmax() + 1]
        for of in labels
        for (x1, y1, x2, y2), kind in zip(of.xyxy, of.classes, strict=True)
    ]
    assert sorted(found) == known and len(known) == 18
    frames = [next(of.by_name["seq1"].frames.read(np.array([0]))) for of in (official, isinet)]
    np.testing.assert_array_equal(*frames)


def test_a_partial_copy_is_marked_and_meets_no_published_result(workspace):
    folder = shared("data/endovis2017")
    assert "partial copy" in workspace.refusal("data", "add", folder / "official")
    added(workspace, folder / "official", "partial=true")
    assert "--images" in workspace.refusal("score", folder / "s3net_detections")
    added(workspace, folder / "isinet", "partial=true")
    said = workspace.bench("submit", folder / "s3net_detections", "--method", "s3net").stdout
    assert "endovis2017 (partial copy)" in said and "reported" not in said


def test_real_endovis_2018_masks_give_boxes_without_stray_pixels(workspace):
    import cv2

    dataset = added(workspace, shared("data/endovis2018"), "partial=true")
    for path in shared("data/endovis2018/train/annotations").iterdir():
        mask, labels = (
            cv2.imread(str(path), 0),
            dataset.by_name["seq" + path.name.split("_")[1]].labels["instrument"],
        )
        covered = np.zeros_like(mask, dtype=bool)
        for (x1, y1, x2, y2), kind in zip(labels.xyxy.astype(int), labels.classes, strict=True):
            own = mask[y1:y2, x1:x2] == kind.argmax() + 1
            assert (
                own.sum() >= 1000
                and own[0].any()
                and own[-1].any()
                and own[:, 0].any()
                and own[:, -1].any()
            )
            covered[y1:y2, x1:x2] |= own
        assert covered.sum() > 0.99 * (mask > 0).sum()
    assert dataset.task("instrument").classes[3] == "Monopolar Curved Scissors"


def test_misaw_is_read_at_every_frame_unless_told_otherwise(workspace):
    generated.misaw(workspace.root / "MISAW")
    every, thinned = (added(workspace, "MISAW", "partial=true", *of) for of in ([], ["rate=1"]))
    steps = [moment.step for moment in generated.drawn("2_1", 10)[0]]
    assert every.by_name["2_1"].labels["step"].classes.tolist() == np.repeat(steps, 30).tolist()
    assert thinned.by_name["2_1"].labels["step"].keyframes.tolist() == list(range(0, 300, 30))
    assert every.fingerprint != thinned.fingerprint and thinned.edition["rate"] == "1 fps"
    assert list(every.folds[0].test) == ["2_1", "2_2"]


@pytest.mark.parametrize("frames", ["PSI-AVA/keyframes", "outputs/PSIAVA/keyframes"])
def test_psi_ava_frames_are_found_in_either_place(workspace, frames):
    generated.psi_ava(workspace.root / "TAPIR", frames=frames)
    assert added(workspace, "TAPIR", "partial=true").without_frames() == []


def test_grasp_has_two_boards_and_keys_frames_by_file_name(workspace):
    generated.grasp(workspace.root / "GraSP", digits=9, step=30)
    crossed, test = added(workspace, "GraSP"), added(workspace, "GraSP", "split=test")
    assert list(crossed.fold("fold1").test) == ["CASE001", "CASE004", "CASE014", "CASE015"]
    assert (len(test.folds[0].train), len(test.folds[0].test)) == (8, 5)
    surgery = test.by_name["CASE041"]
    assert surgery.labels["phase"].keyframes[:3].tolist() == [0, 30, 60]
    assert surgery.labels["step"].classes.tolist() == [
        of.step for of in generated.drawn("CASE041", 12)[0]
    ]
    said = workspace.bench("run", "class-prior").stdout
    assert "76.72" in said and "71.36" not in said


def test_cholec80_is_ranked_by_accuracy_on_either_split(workspace):
    rows = [f"{frame}\t{'Preparation' if frame < 30 else 'ClippingCutting'}" for frame in range(60)]
    for number in range(1, 81):
        workspace.write(
            f"cholec80/phase_annotations/video{number:02d}-phase.txt",
            "\n".join(["Frame\tPhase", *rows]),
        )
    sizes = [
        [len(names) for names in (fold.train, fold.validation, fold.test)]
        for split in ("40-40", "40-8-32")
        for fold in added(workspace, "cholec80", f"split={split}").folds
    ]
    assert sizes == [[40, 0, 40], [40, 8, 32]]
    assert "phase accuracy" in workspace.bench("run", "class-prior").stdout
    assert workspace.results(metric="accuracy") == {
        ("class-prior", "phase", "test"): pytest.approx(2 / 3)
    }
    workspace.write("cholec80/phase_annotations/video50-phase.txt", "0\t0\n50\t1\n")
    with pytest.raises(InputError, match=r"video50-phase\.txt has no row for frame 25"):
        Bench(workspace.root).dataset("cholec80")
