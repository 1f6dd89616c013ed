"""Heads on an encoder of the user's own, which is simple enough to work out without surgboard."""

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import StandardScaler

from support import lab
from support.needs import ROOT
from support.workspace import Workspace
from surgboard import Bench

ENCODER = '''
from torch import nn

from scale import POWER


class Colours(nn.Module):
    """The mean colour of each patch of 4 pixels by 4."""

    def __init__(self):
        super().__init__()
        self.mix = nn.Conv2d(3, 3, 1, bias=False)
        nn.init.dirac_(self.mix.weight)

    def forward(self, images):
        if len(images) > 2:  # fewer are for measuring it
            print("encoded", len(images))
        return self.mix(nn.functional.avg_pool2d(images, 4)) ** POWER


def build():
    return Colours()
'''
SETTINGS = f"""
[datasets.lab]
path = "lab"
frames = "frames"
{lab.FOLDS}
tasks.gesture = {{ kind = "multi-class", classes = {lab.GESTURES} }}
tasks.tool = {{ kind = "multi-label", classes = {lab.TOOLS} }}
tasks.anatomy = {{ kind = "masks", path = "masks", classes = {lab.ORGANS} }}
ignore = ["Phase", "Comment"]
"""
OWN = 'backbone = "nets.colours:build"\nside = 32\nprecision = "float32"\n'
QUICK = "epochs = 40\nlayers = 2\nwidth = 8\nlr = 0.02\n"


def organs(surgery, frame):
    """Four quarters, which move from frame to frame. It is twice as wide as high."""
    quarters = np.roll(np.arange(4, dtype=np.uint8), frame // 2 + int(surgery[-1])).reshape(2, 2)
    return np.kron(quarters, np.ones((16, 32), dtype=np.uint8))


def picture(surgery, frame):
    """The organs' colours, tinted by the gesture and the tools."""
    noise = np.random.default_rng([int(surgery[-1]), frame]).integers(0, 40, 3)
    tint = 25 * np.eye(3, dtype=int)[frame // 2 % 3] + 15 * lab.tools(surgery)[frame] + noise
    return (lab.COLOURS[organs(surgery, frame)] // 2 + tint).astype(np.uint8)


def new_lab(root, methods):
    workspace = Workspace(root, SETTINGS + methods)
    workspace.list_plugin(ROOT / "plugins/temporal/surgboard_temporal")
    workspace.write("nets/colours.py", ENCODER)
    workspace.write("scale.py", "POWER = 1")
    lab.write_tables(root / "lab")
    for name in lab.SURGERIES:
        for frame in range(lab.FRAMES):
            lab.save(root / f"lab/frames/{name}/{frame:05d}.png", picture(name, frame))
            lab.save(
                root / f"lab/masks/{name}/{frame:05d}.png", Image.fromarray(organs(name, frame))
            )
    return workspace


def frames_encoded(said):
    return sum(int(line.split()[1]) for line in said.splitlines() if line.startswith("encoded"))


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    methods = f"[methods.linear-probe]\n{OWN}[methods.temporal-online]\n{OWN}{QUICK}"
    workspace = new_lab(tmp_path_factory.mktemp("heads"), methods)
    # In one process, since each job would take seconds to import torch.
    said = workspace.bench("run", "linear-probe", "temporal-online", "--debug").stdout
    return workspace, said


def test_the_probe_is_logistic_regression_for_one_class_and_for_several(probed):
    def colours(names):
        pictures = [picture(name, frame) for name in names for frame in range(lab.FRAMES)]
        return np.array([own[:, 16:48].mean(axis=(0, 1)) for own in pictures])

    scaler, scores = StandardScaler().fit(colours(["op3", "op4"])), probed[0].results()
    train, test = (scaler.transform(colours(names)) for names in (["op3", "op4"], ["op1", "op2"]))
    regression = LogisticRegression(C=1 / (0.01 * len(train)), tol=1e-8)
    gestures = np.tile(np.arange(lab.FRAMES) // 2 % 3, 2)
    predicted = regression.fit(train, gestures).predict_proba(test)
    expected = average_precision_score(np.eye(3)[gestures], predicted)
    assert scores["linear-probe", "gesture", "one"] == pytest.approx(expected)

    trained, tested = (np.vstack([lab.tools(f"op{n}") for n in pair]) for pair in ("34", "12"))
    predicted = [regression.fit(train, column).predict_proba(test)[:, 1] for column in trained.T]
    expected = average_precision_score(tested, np.transpose(predicted))
    assert scores["linear-probe", "tool", "one"] == pytest.approx(expected)


def test_the_probe_finds_masks_in_the_whole_frame_and_the_temporal_head_learns(probed):
    masks = probed[0].results(metric="pooled_class_iou")
    assert min(masks["linear-probe", "anatomy", fold] for fold in ("one", "two")) > 0.9
    scores = probed[0].results()
    assert scores["temporal-online", "gesture", "one"] > 0.6
    assert ("temporal-online", "tool", "two") in scores


def test_each_frame_is_encoded_once_for_all_heads_and_folds_and_cost_is_measured(probed):
    workspace, said = probed
    assert frames_encoded(said) == 2 * 4 * lab.FRAMES  # once whole, and once patch by patch
    for run in workspace.manifests("linear-probe*"):
        encoder = run["outcome"]["cost"][0]
        assert (encoder["parameters"], encoder["macs"]) == (9, 9 * 8 * 8)


def test_exported_features_give_the_encoders_scores_with_no_frames(probed, tmp_path):
    workspace, _ = probed
    Bench(workspace.root).export("linear-probe", tmp_path / "features", "features")
    other = Workspace(tmp_path, SETTINGS.replace('frames = "frames"', ""))
    other.list_plugin(ROOT / "plugins/temporal/surgboard_temporal")
    other.configure(
        other.settings.replace("tasks.anatomy", "# ")
        + '[methods.linear-probe]\nfeatures = "features"\n'
        + f'[methods.temporal-online]\nfeatures = "features"\n{QUICK}'
    )
    lab.write_tables(tmp_path / "lab")
    other.bench("run", "linear-probe", "temporal-online", "--debug")
    assert other.results() == workspace.results()
    # The encoder is not here to be measured, and the head alone would look far too cheap.
    assert not any(run["outcome"].get("cost") for run in other.manifests())
    assert {run["facts"]["lookahead"] for run in other.manifests()} == {0}


def test_an_edit_to_the_encoders_code_gives_new_features(tmp_path):
    workspace = new_lab(tmp_path, f"[methods.linear-probe]\n{OWN}")
    command = ("run", "linear-probe", "--task=gesture", "--fold=one")
    workspace.bench(*command)
    before = workspace.results()
    workspace.write("scale.py", "POWER = 2")
    assert "scale.py changed" in workspace.bench("status", "linear-probe").stdout
    workspace.bench(*command)
    assert frames_encoded(workspace.bench("logs").stdout) == 4 * lab.FRAMES
    assert workspace.results() != before


def test_a_fine_tuned_encoder_feeds_the_temporal_heads_on_the_same_share(tmp_path):
    tuning = f"[methods.fine-tune]\n{OWN}epochs = 30\nlr = 0.1\npretraining = 'Paint'\n"
    workspace = new_lab(tmp_path, f"{tuning}[methods.tecno]\n{QUICK}")
    workspace.bench("run", "tecno", "--task=gesture", "--train-share=0.5", "--debug")
    runs = {(run["method"], run["cells"][0]["fold"]): run for run in workspace.manifests()}
    for fold in ("one", "two"):
        tuned, temporal = (
            runs[f"{name}[train_share=0.5]", fold] for name in ("fine-tune", "tecno")
        )
        assert temporal["needs"] == [tuned["id"]]
        assert len(tuned["trained_with"]) == 1 and temporal["trained_with"] == tuned["trained_with"]
    assert (
        len(list(tmp_path.glob("results/cache/features/*.npy"))) == 2 * 3
    )  # none is shared by folds

    from safetensors.numpy import load_file

    saved = load_file(tmp_path / f"results/runs/{tuned['id']}/work/model.safetensors")
    mix = saved["encoder.network.mix.weight"][:, :, 0, 0]
    assert np.abs(mix - np.eye(3)).max() > 0.01
    # The temporal head standardises its input, which shows whose features it was given.
    (name,) = temporal["trained_with"]
    pixels = np.mean(
        [picture(name, frame)[:, 16:48] for frame in range(lab.FRAMES)], axis=(0, 1, 2)
    )
    normalised = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    head = load_file(tmp_path / f"results/runs/{temporal['id']}/work/model.safetensors")
    assert head["mean"] == pytest.approx(mix @ normalised, abs=0.02)
    assert any(key.startswith("refiners.0.") for key in head)

    workspace.bench("publish")
    (page,) = tmp_path.glob("site/datasets/lab/*/run/tecno*.html")
    assert "<dd>Paint</dd>" in page.read_text() and "<dd>online</dd>" in page.read_text()
    assert "would leak" in workspace.refusal(
        "export", "tecno[train_share=0.5]", "--format=features"
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("tecno[side=64]", "set side on that row, as in encoder=fine-tune[side="),
        ("linear-probe[weights_key=teacher]", "weights_key is for a checkpoint"),
        ("linear-probe[pixel_mean=[124,116,104]]", "three numbers for pixels from 0 to 1"),
    ],
)
def test_a_setting_that_would_have_no_effect_or_a_wrong_one_is_refused(workspace, row, cause):
    workspace.list_plugin(ROOT / "plugins/temporal/surgboard_temporal")
    assert cause in workspace.refusal("run", row)
