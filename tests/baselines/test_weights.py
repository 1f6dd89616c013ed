"""Each loader against its publisher's names and shapes, served on loopback."""

import os

import numpy as np
import pytest
import torch

from support import authors, publishers
from support.server import serving
from surgboard import InputError, Task
from surgboard_baselines import recipes
from surgboard_baselines.video import mvit, slowfast, swin
from surgboard_baselines.video.released import released_model
from surgboard_baselines.weights import read_weights


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    torch.manual_seed(0)
    with serving(tmp_path) as url:

        def load(publisher, model):
            theirs, name = publisher(tmp_path)
            model.load_pretrained(f"{url}/{name}")
            return theirs.eval(), model.eval()

        load.url = url
        yield load


@torch.no_grad()
def test_mvit_gives_stock_torchvisions_output(served):
    theirs, ours = served(publishers.mvit, mvit.mvit_b(recipes.VIDEO))
    clip = torch.randn(1, 3, 16, 224, 224)
    torch.testing.assert_close(theirs.head(ours(clip)[0]), theirs(clip), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_a_still_clip_gives_the_image_swins_output(served):
    theirs, ours = served(publishers.swin, swin.swin_b(recipes.VIDEO))
    image = torch.randn(1, 3, 224, 224)
    pooled = theirs.forward_head(theirs.forward_features(image), pre_logits=True)
    torch.testing.assert_close(
        ours(image[:, :, None].expand(-1, -1, 16, -1, -1)), pooled, atol=1e-5, rtol=1e-4
    )


def test_slowfast_takes_all_but_the_classifier(served):
    theirs, ours = served(publishers.slowfast, slowfast.slowfast_r50(recipes.VIDEO))
    kept = {
        key: weight for key, weight in theirs.state_dict().items() if not key.startswith("blocks.6")
    }
    torch.testing.assert_close(ours.network.state_dict(), kept)


@torch.no_grad()
def test_faster_rcnn_gives_the_publishers_feature_maps(served):
    from surgboard_baselines.detectors.faster_rcnn import faster_rcnn

    theirs, ours = served(publishers.faster_rcnn, faster_rcnn(recipes.FASTER_RCNN, 7))
    image = torch.rand(1, 3, 64, 64)
    torch.testing.assert_close(ours.backbone(image), theirs.backbone(image), atol=1e-2, rtol=1e-2)
    torch.testing.assert_close(ours.rpn.state_dict(), theirs.rpn.state_dict())


@torch.no_grad()
def test_deformable_detr_gives_the_publishers_boxes_and_a_new_classifier(served):
    from surgboard_baselines.detectors.deformable_detr import deformable_detr

    theirs, ours = served(publishers.deformable_detr, deformable_detr(recipes.DEFORMABLE_DETR, 7))
    image = torch.rand(1, 3, 96, 96)
    torch.testing.assert_close(ours.network(image).pred_boxes, theirs(image).pred_boxes)
    assert ours.network.class_embed[5].bias.tolist() == pytest.approx([-4.6] * 7)


def test_weights_that_do_not_fit_or_cannot_be_fetched_are_named(served, tmp_path):
    model = mvit.tiny(recipes.TINY_VIDEO)
    state = model.network.state_dict()
    faults = {
        "1 missing keys, such as norm.bias": {
            key: weight for key, weight in state.items() if key != "norm.bias"
        },
        "1 unexpected keys, such as extra": state | {"extra": torch.zeros(1)},
        "size mismatch for norm.bias": state | {"norm.bias": torch.zeros(1)},
    }
    for cause, faulty in faults.items():
        torch.save(faulty, tmp_path / "w.pth")
        with pytest.raises(InputError, match=cause):
            model.load_pretrained(str(tmp_path / "w.pth"))
    with pytest.raises(InputError, match="cannot be fetched"):
        model.load_pretrained(f"{served.url}/absent.pth")


def test_a_checkpoint_that_would_run_code_is_refused(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model_state": Payload()}, tmp_path / "w.pyth")
    with pytest.raises(InputError, match="could run code"):
        read_weights(str(tmp_path / "w.pyth"))
    assert not (tmp_path / "ran").exists()


def test_a_job_fails_rather_than_start_from_random_weights(workspace):
    said = workspace.bench(
        "run", "tapir-tiny[weights=gone.pth]", "--task", "phase", "--fold", "fold1", status=1
    ).stdout
    assert "gone.pth cannot be read: [Errno 2] No such file" in said


@torch.no_grad()
@pytest.mark.parametrize("name", authors.TASKS)
def test_the_released_checkpoints_give_the_authors_outputs(tmp_path, name):
    known, inputs = authors.parity()
    expected = np.array(known["tasks"][authors.TASKS[name]]["probabilities"])
    task = Task(name, tuple(map(str, range(expected.shape[1]))))
    model = released_model(authors.write_checkpoint(tmp_path, name), task).eval()
    frame, context = model(torch.from_numpy(inputs["clip"]()))
    features = (
        [context.expand(3, -1), torch.from_numpy(inputs["box_features"]())]
        if task.has_boxes
        else [frame]
    )
    logits = model.logits(task, *features)
    np.testing.assert_allclose(
        logits.sigmoid() if name == "action" else logits.softmax(1), expected, atol=1e-4
    )
