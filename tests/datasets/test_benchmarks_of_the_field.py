"""CholecT45 and CholecT50, Endoscapes, JIGSAWS, AutoLaparo, M2CAI16 and Cholec80's tools."""

import json
import shutil

import cv2
import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from support import generated
from support.needs import shared
from surgboard import Bench, InputError


def opened(workspace, kind, path, *settings):
    workspace.configure("\n".join([f"[datasets.{kind}]", f'path = "{path}"', *settings]))
    return Bench(workspace.root).dataset(kind)


def added(workspace, path, *settings):
    """The dataset that `bench data add` recognises, and what it says."""
    workspace.configure("")
    said = workspace.bench("data", "add", path, *(f"--set={own}" for own in settings)).stdout
    bench = Bench(workspace.root)
    (name,) = bench.workspace.settings.datasets
    return bench.dataset(name), said


def numbers(names):
    return [int(name.removeprefix("VID")) for name in names]


CHOLECT50 = [1, 2, 4, 5, 6, 8, 10, 12, 13, 14, 15, 18, 22, 23, 25, 26, 27, 29, 31, 32, 35, 36, 40]
CHOLECT50 += [42, 43, 47, 48, 49, 50, 51, 52, 56, 57, 60, 62, 65, 66, 68, 70, 73, 74, 75, 78, 79]
CHOLECT50 += [80, 92, 96, 103, 110, 111]


def write_cholect50(workspace):
    """Each video has a frame with no triplet, one with two, and one with no phase."""
    real = json.loads(shared("data/cholect50-challenge-val/labels/VID68.json").read_text())
    frames = {0: [(-1, 0)], 1: [(7, 1), (94, 1)], 2: [(17, -1)]}
    vectors = {
        frame: [[triplet, *[-1] * 13, phase] for triplet, phase in pairs]
        for frame, pairs in frames.items()
    }
    for number in CHOLECT50:
        file = {"categories": real["categories"], "annotations": vectors}
        workspace.write(f"T50/labels/VID{number:02d}.json", file)


def test_cholect50_has_its_three_official_splits(workspace):
    write_cholect50(workspace)
    generated.write_image(
        workspace.root / "T50/videos/VID01/000001.png", generated.numbered_frame(9)
    )
    crossed = opened(workspace, "cholect50", "T50")
    assert sorted(numbers(name for fold in crossed.folds for name in fold.test)) == CHOLECT50
    assert numbers(crossed.fold("fold1").validation) == [1, 56, 4, 13, 92]
    assert numbers(crossed.fold("fold5").validation) == [75, 22, 49, 12, 110]
    first = crossed.by_name["VID01"]
    assert np.argwhere(first.labels["triplet"].classes).tolist() == [[1, 7], [1, 94], [2, 17]]
    assert first.labels["phase"].keyframes.tolist() == [0, 1]
    assert generated.number_shown(next(first.frames.read(np.array([1])))) == 9
    for split, sizes, metric in (
        ("rdv", [35, 5, 10], "map"),
        ("challenge", [40, 5, 5], "map_without_null"),
    ):
        dataset = opened(workspace, "cholect50", "T50", f'split = "{split}"')
        (fold,) = dataset.folds
        assert [len(fold.train), len(fold.validation), len(fold.test)] == sizes
        assert dataset.task("triplet").metric == metric
    said = workspace.bench("run", "class-prior").stdout
    assert "32.70" in said and "29.90" not in said
    assert workspace.results()["class-prior", "triplet", "test"] == pytest.approx(1 / 3)
    shutil.copy(
        shared("data/cholect50-challenge-val/labels/VID68.json"), workspace.root / "T50/labels"
    )
    with pytest.raises(InputError, match="VID68 are from the challenge's validation release"):
        opened(workspace, "cholect50", "T50")


def test_a_release_with_no_training_set_is_scored_and_trains_nothing(workspace):
    folder = shared("data/cholect50-challenge-val")
    dataset, said = added(workspace, folder)
    assert "partial" not in said and "Left out files: LICENSE, label_mapping.txt" in said
    assert "no training surgery" in workspace.refusal("run", "class-prior")
    shares = {}
    for path in folder.glob("labels/*.json"):
        frames = json.loads(path.read_text())["annotations"]
        np.save(workspace.write(f"flat/{path.stem}.npy", ""), np.full((len(frames), 100), 0.5))
        for triplet in range(94):
            count = sum(any(row[0] == triplet for row in rows) for rows in frames.values())
            if count:
                shares.setdefault(triplet, []).append(count / len(frames))
    known = np.mean([np.mean(own) for own in shares.values()])
    said = workspace.bench("submit", "flat", "--method", "flat").stdout
    assert "triplet mAP without null" in said and f"{100 * known:.2f}" in said
    workspace.bench("export", "flat")  # the names of the columns hold commas
    assert workspace.scores("export", metric="map_without_null") == {
        ("triplet", "test"): pytest.approx(known, abs=1e-12)
    }
    # Its phases have Cholec80's numbers, and its frame n is Cholec80's frame 25 n.
    phases = dataset.by_name["VID68"].labels["phase"]
    rows = shared("data/cholec80-labels/phase_annotations/video68-phase.txt").read_text().split()
    named = dict(zip(rows[::2], rows[1::2], strict=True))
    assert [dataset.task("phase").classes[phase] for phase in phases.classes] == [
        named[str(25 * frame)] for frame in phases.keyframes
    ]


def test_cholect45_validates_on_five_videos_and_refuses_a_damaged_table(workspace):
    rows = [f"{frame}," + ",".join("01"[at == frame] for at in range(100)) for frame in range(3)]
    for number in CHOLECT50[:45]:
        workspace.write(f"T45/triplet/VID{number:02d}.txt", "\n".join(rows))
    dataset = opened(workspace, "cholect45", "T45")
    assert [(len(fold.train), len(fold.test)) for fold in dataset.folds] == [(31, 9)] * 5
    assert numbers(dataset.fold("fold1").validation) == [74, 1, 56, 4, 13]
    assert (dataset.by_name["VID01"].labels["triplet"].classes == np.eye(3, 100)).all()
    for damaged, cause in (
        (rows[::2], "no labels for frame 1"),
        ([row[:-2] for row in rows], "100 columns of 0 and 1"),
        ([*rows[:2], rows[2][:50]], "line 3"),
    ):
        workspace.write("T45/triplet/VID01.txt", "\n".join(damaged))
        with pytest.raises(InputError, match=cause):
            opened(workspace, "cholect45", "T45")


def test_endoscapes_scores_masks_on_the_videos_that_have_them(workspace):
    folder = shared("data/endoscapes")
    dataset, said = added(workspace, folder)
    assert "201 surgeries" in said and "partial" not in said
    (fold,) = dataset.for_task("segmentation").folds
    assert [len(fold.train), len(fold.validation), len(fold.test)] == [30, 10, 10]
    stray = dataset.by_name["153"].labels["segmentation"]
    pixels = cv2.imread(str(folder / "semseg/153_32700.png"), cv2.IMREAD_UNCHANGED)
    read = stray.values[stray.keyframes.tolist().index(32700)]
    assert (pixels == 7).any() and (read == np.where(pixels == 7, 255, pixels)).all()

    images = json.loads((folder / "test/annotation_ds_coco.json").read_text())["images"]
    met = np.round([image["ds"] for image in images])
    scores = np.round(met / 3 + np.random.default_rng(0).random(met.shape), 2)
    lines = ["video,frame,Two structures,Hepatocystic triangle,Cystic plate"]
    for image, own in zip(images, scores, strict=True):
        lines.append(",".join([*image["file_name"][:-4].split("_"), *map(str, own)]))
    workspace.write("mine/cvs.csv", "\n".join(lines))
    counts = np.zeros((2, 6))
    for path in folder.glob("semseg/*.png"):
        if int(path.name.split("_")[0]) >= 162:
            true = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
            moved = np.roll(np.where(true == 255, 0, true), 20, axis=1)
            workspace.write(f"mine/{path.name}", cv2.imencode(".png", moved)[1].tobytes())
            for value in range(1, 7):
                own, other = true == value, (moved == value) & (true != 255)
                counts[:, value - 1] += np.count_nonzero(own & other), np.count_nonzero(own | other)
    values = {row["metric"]: row["value"] for row in workspace.rows("score", "mine")}
    assert values["map"] == pytest.approx(average_precision_score(met, scores), abs=1e-12)
    assert values["pooled_class_iou"] == pytest.approx((counts[0] / counts[1]).mean(), abs=1e-12)


def test_endoscapes_frames_are_found_by_their_names(workspace):
    folder = shared("data/endoscapes-frames")
    with pytest.raises(InputError, match="288 cvs keyframes, not 11,090"):
        opened(workspace, "endoscapes", folder)
    dataset = opened(workspace, "endoscapes", folder, "partial = true")
    assert not any(surgery.frame_problems() for surgery in dataset.surgeries)
    (frame,) = dataset.by_name["165"].frames.read(np.array([24400]))
    assert (frame[..., ::-1] == cv2.imread(str(folder / "test/165_24400.jpg"))).all()


@pytest.mark.parametrize("exercise", ["Suturing", "Knot_Tying", "Needle_Passing"])
def test_jigsaws_has_the_publishers_folds_and_frames(workspace, exercise):
    folder, setting = shared("data/jigsaws"), exercise.lower().replace("_", "-")
    dataset = opened(workspace, "jigsaws", folder, f'exercise = "{setting}"')
    lists = sorted(folder.glob(f"Experimental_setup/{exercise}/*/*/UserOut/*/itr_1/Test.txt"))
    tests = [path.read_text().split() for path in lists if path.read_text().strip()]
    assert [[f"{name}.txt" for name in fold.test] for fold in dataset.folds] == [
        sorted(words[1::2]) for words in tests
    ]
    for name in (name for words in tests for name in words[::2]):
        trial, first, last = name.removesuffix(".txt").rsplit("_", 2)
        keyframes = dataset.by_name[trial].labels["gesture"].keyframes
        assert (keyframes[0] + 1, keyframes[-1] + 1) == (int(first), int(last))
    assert dataset.task("gesture").metric == "accuracy"


def test_jigsaws_gestures_hold_both_their_ends(workspace):
    workspace.write("J/Knot_Tying/transcriptions/Knot_Tying_B001.txt", "2 3 G12 \r\n5 5 G1 \r\n")
    workspace.configure("")
    assert "exercise" in workspace.refusal("data", "add", "J")
    dataset, _ = added(workspace, "J", "exercise=knot-tying", "partial=true")
    labels, names = dataset.surgeries[0].labels["gesture"], dataset.task("gesture").classes
    assert labels.keyframes.tolist() == [1, 2, 4]
    assert [names[label] for label in labels.classes] == ["G12", "G12", "G1"]
    for text, cause in (("2 3 G1\n3 4 G12", "line 2: a gesture must start"), ("1 2 G2", "'G2'")):
        workspace.write("J/Knot_Tying/transcriptions/Knot_Tying_B001.txt", text)
        with pytest.raises(InputError, match=cause):
            Bench(workspace.root).dataset("jigsaws")


def test_predictions_for_a_whole_jigsaws_video_are_never_read_one_frame_late(workspace):
    workspace.write("J/transcriptions/Suturing_B001.txt", "5 20 G1\n21 40 G2")
    opened(workspace, "jigsaws", "J", "partial = true")
    gestures = np.repeat([1, 2], [20, 25])
    rows = "".join(f"{frame},G{gesture}\n" for frame, gesture in enumerate(gestures, 1))
    workspace.write("Suturing_B001.csv", f"frame,gesture\n{rows}")
    np.save(workspace.root / "Suturing_B001.npy", gestures)
    for file, numbering in (("Suturing_B001.csv", "frame-from-1"), ("Suturing_B001.npy", "frame")):
        assert f"add --numbering {numbering}" in workspace.refusal("score", file)
        found = workspace.scores(file, "--numbering", numbering, metric="accuracy")
        assert found == {("gesture", "surgeon-B"): 1}


def test_autolaparo_counts_seconds_and_phases_from_one(workspace):
    for number in range(1, 22):
        rows = "Frame\tPhase\n0001\t1\n0002\t1\n0003\t7\n"
        workspace.write(f"A/AutoLaparo_Task1/labels/label_{number:02d}.txt", rows)
    frames = [generated.numbered_frame(number) for number in range(60)]
    generated.write_video(workspace.root / "A/AutoLaparo_Task1/videos/15.mp4", frames)
    dataset, _ = added(workspace, "A")
    (fold,), surgery = dataset.folds, dataset.by_name["video15"]
    assert [side[0] for side in (fold.train, fold.validation, fold.test)] == [
        "video01",
        "video11",
        "video15",
    ]
    labels = surgery.labels["phase"]
    assert dataset.task("phase").classes[labels.classes[-1]] == "Washing"
    assert list(map(generated.number_shown, surgery.frames.read(labels.keyframes))) == [0, 25, 50]
    for number in range(15, 22):
        workspace.write(f"mine/{number}.txt", "Frame\tPhase\n1\t1\n2\t7\n3\t7\n")
    assert "--numbering second-from-1" in workspace.refusal("score", "mine")
    found = workspace.scores("mine", "--numbering", "second-from-1", metric="accuracy")
    assert found == {("phase", "test"): pytest.approx(2 / 3)}


def test_m2cai16_has_one_more_phase_and_relaxed_scores_that_never_rank(workspace):
    phases = ["TrocarPlacement"] * 50 + ["Preparation"] * 25
    rows = "Frame\tPhase\n" + "".join(f"{frame}\t{name}\n" for frame, name in enumerate(phases))
    for prefix, count in (("train_dataset/", 27), ("test_dataset/test_", 14)):
        for number in range(1, count + 1):
            workspace.write(f"M/{prefix}workflow_video_{number:02d}.txt", rows)
    added(workspace, "M")
    said = workspace.bench("run", "class-prior").stdout
    assert "66.67" in said and "only other phase metrics: relaxed accuracy 91.99" in said
    (row,) = workspace.rows("results", "--metric", "relaxed_accuracy")
    assert (row["value"], row["rank"]) == (1, None)
    (row,) = workspace.rows("compare", "class-prior", "reported:SAHC")
    assert (row["metric"], row["difference"]) == ("relaxed_accuracy", pytest.approx(1 - 0.9199))
    assert "SAHC" not in workspace.bench("table").stdout
    with pytest.raises(InputError, match="relaxed_accuracy"):
        opened(workspace, "m2cai16", "M", 'tasks.phase.metric = "relaxed_accuracy"')


def test_cholec80s_tools_change_nothing_about_its_phases(workspace):
    real = shared("data/cholec80-labels")

    def copy(name):
        workspace.write(f"c80/{name}", (real / name).read_bytes())
        return opened(workspace, "cholec80", "c80", "partial = true")

    copy("phase_annotations/video41-phase.txt")
    before = copy("phase_annotations/video80-phase.txt")
    some = copy("tool_annotations/video41-tool.txt")
    assert some.task_names == ("phase",) and "lacks video80" in str(some.account.lines())
    after = copy("tool_annotations/video80-tool.txt")
    assert after.fingerprint(["phase"]) == before.fingerprint(["phase"])
    assert after.timing_fingerprint == before.timing_fingerprint
    path = workspace.root / "c80/tool_annotations/video80-tool.txt"
    table, tools = np.loadtxt(path, skiprows=1), after.by_name["video80"].labels["tool"]
    assert (np.column_stack([tools.keyframes, tools.classes]) == table).all()
    assert after.task("tool").classes == tuple(path.read_text().split()[1:8])
    lines = path.read_text().splitlines()
    for dropped, tasks in ((1, ("phase", "tool")), (2, ("phase",))):  # the release lacks one row
        path.write_text("\n".join(lines[:-dropped]))
        assert Bench(workspace.root).dataset("cholec80").task_names == tasks


def test_pretraining_on_an_operation_that_another_dataset_tests_is_refused(workspace):
    """Endoscapes trains on its videos 1 and 5. The first is Cholec80's video67."""
    picture = generated.numbered_frame
    images = [{"file_name": f"{video}_0.jpg", "ds": [0, 0, 1]} for video in (1, 5)]
    workspace.write("E/train/annotation_ds_coco.json", {"images": images})
    for video in (1, 5):
        generated.write_image(workspace.root / f"E/train/{video}_0.jpg", picture(video))
    for number in (2, 67, 69):
        workspace.write(f"C/phase_annotations/video{number:02d}-phase.txt", "Frame\tPhase\n0\t0")
        generated.write_image(workspace.root / f"C/frames/video{number:02d}/0.png", picture(number))
    write_cholect50(workspace)
    workspace.add_plugin(
        "warm", declared="pretrain_on=lambda params: [params['on']], params={'on': ''}"
    )
    settings = """
        [datasets]
        endoscapes = {path = "E", partial = true}
        cholec80 = {path = "C", partial = true}
        cholect50 = {path = "T50"}
        [methods.warm.datasets]
        cholec80 = {on = "endoscapes"}
        cholect50 = {on = "cholec80"}
    """
    workspace.configure(settings)
    said = workspace.refusal("run", "warm", "--dataset", "cholec80")
    assert "tests video67, which endoscapes contains too, as 1." in said
    said = workspace.refusal("run", "warm", "--dataset", "cholect50")
    assert "fold1 tests VID02, which cholec80 contains too, as video02." in said
    (workspace.root / "C/phase_annotations/video67-phase.txt").unlink()
    workspace.bench("run", "warm", "--dataset", "cholec80")


def test_grasp_has_masks_only_if_every_box_has_one(workspace):
    from pycocotools import mask

    generated.grasp(workspace.root / "G", seconds=3, digits=9, step=30)
    before, drawn = opened(workspace, "grasp", "G"), {}
    for fold in ("fold1", "fold2"):
        assert "segmentation" not in opened(workspace, "grasp", "G").task_names
        path = workspace.root / f"G/annotations/grasp_short-term_{fold}.json"
        file = json.loads(path.read_text())
        for box in file["annotations"]:
            x, y, width, height = map(int, box["bbox"])
            own = np.zeros((64, 96), dtype=np.uint8, order="F")
            own[y : y + height, x : x + width] = 1
            box["segmentation"] = {"size": [64, 96], "counts": mask.encode(own)["counts"].decode()}
            pixels = drawn.setdefault(box["image_name"][:7], np.zeros_like(own))
            pixels[own > 0] = box["category_id"]
        path.write_text(json.dumps(file))
    after = opened(workspace, "grasp", "G")
    assert after.fingerprint(before.task_names) == before.fingerprint(before.task_names)
    assert after.task("segmentation").metric == "iou" and drawn
    for name, pixels in drawn.items():
        assert (after.by_name[name].labels["segmentation"].values[0] == pixels).all()


def test_in_a_partial_copy_surgeries_without_frames_drop_out_unless_it_has_results(workspace):
    knots = ("jigsaws", shared("data/jigsaws"), 'exercise = "knot-tying"', "rate = 1")
    partial = opened(workspace, *knots, "partial = true")
    assert (len(partial.surgeries), len(partial.folds)) == (14, 7)
    assert partial.lacks == "only 14 of its 36 surgeries have frames"

    assert len(opened(workspace, *knots).surgeries) == 36
    assert "again under another name, with partial = true" in workspace.refusal(
        "run", "linear-probe"
    )
    scores = Bench(workspace.root).run("class-prior", folds="surgeon-B")
    assert len(opened(workspace, *knots, "partial = true").surgeries) == 36
    assert Bench(workspace.root).results().equals(scores)
