"""An encoder from any source gives what its own library gives, or is refused with the cause."""

import argparse
import json

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from safetensors.torch import load_file, save_file

from surgboard import InputError
from surgboard_baselines import FROZEN_BACKBONE
from surgboard_baselines.encoders.building import build_encoder

IMAGES = torch.randn(2, 3, 32, 32, generator=torch.Generator().manual_seed(0))
SMALL = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 8}
VIT = SMALL | {"image_size": 32, "intermediate_size": 8}


def built(backbone, weights="publisher", **settings):
    given = {"backbone": str(backbone), "weights": str(weights), "side": 32}
    return build_encoder(FROZEN_BACKBONE | given | settings)


def assert_gives(encoder, features, patches=None):
    torch.testing.assert_close(encoder(IMAGES), features)
    assert encoder.head_hidden_size == features.shape[1]
    if patches is not None:
        torch.testing.assert_close(encoder.patches(IMAGES), patches)


@pytest.fixture
def vit():
    return timm.create_model("test_vit", img_size=32, num_classes=0).eval()


def test_checkpoints_load_as_their_publishers_ship_them(tmp_path, vit, capsys):
    state, tokens = vit.state_dict(), vit.forward_features(IMAGES)
    decoder = {"mask_token": torch.ones(1), "decoder_blocks.0.weight": torch.ones(1)}
    training = {"args": argparse.Namespace(out=tmp_path), "epoch": 3, "best": np.float64(0.5)}
    student = {f"module.backbone.{key}": own + 1 for key, own in state.items()}
    teacher = {f"backbone.{key}": own for key, own in state.items()} | {"head.w": torch.ones(1)}
    optimiser = {"state": {0: {"step": torch.ones(1)}}}
    files = {
        "bare.pth": (state | decoder, {}),
        "pytorch_model.bin": ({"model": state | decoder, "optimizer": optimiser} | training, {}),
        "dino.pth": (
            {"student": student, "teacher": teacher} | training,
            {"weights_key": "teacher", "weights_prefix": "backbone."},
        ),
    }
    for name, (saved, settings) in files.items():
        torch.save(saved, tmp_path / name)
        encoder = built("test_vit", tmp_path / name, **settings)
        assert_gives(encoder, vit(IMAGES), tokens[:, 1:].reshape(2, 2, 2, -1))
    assert (
        "no use for these parts of its weights: decoder_blocks, mask_token"
        in capsys.readouterr().out
    )

    with pytest.raises(InputError, match="Set weights_key to 'student' or 'teacher'"):
        built("test_vit", tmp_path / "dino.pth")
    with pytest.raises(InputError, match=r'missing keys.*Set weights_prefix to "backbone\."'):
        built("test_vit", tmp_path / "dino.pth", weights_key="student")
    with pytest.raises(InputError, match=r"starts with 'encoder\.'. They start with backbone\."):
        built("test_vit", tmp_path / "dino.pth", weights_key="teacher", weights_prefix="encoder")
    with pytest.raises(InputError, match="set side to 32"):
        built("test_vit", tmp_path / "bare.pth", side=64)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"norm.weight": None}, "1 missing keys, such as norm.weight"),
        ({"blocks.9.norm1.weight": torch.ones(1)}, "1 unexpected keys, such as blocks.9"),
        ({"register_tokens": torch.ones(1)}, "1 unexpected keys, such as register_tokens"),
    ],
)
def test_a_checkpoint_of_another_network_is_refused(tmp_path, vit, change, cause):
    state = {key: own for key, own in (vit.state_dict() | change).items() if own is not None}
    torch.save(state, tmp_path / "w.pth")
    with pytest.raises(InputError, match=cause):
        built("test_vit", tmp_path / "w.pth")


def test_the_normalisation_is_the_models_own_unless_it_is_given(tmp_path, vit):
    (tmp_path / "EndoViT").mkdir()
    for name in ("w.pth", "EndoViT/pytorch_model.bin"):
        torch.save(vit.state_dict(), tmp_path / name)
    assert built("test_vit", tmp_path / "w.pth").mean == (0.5, 0.5, 0.5)
    assert built("test_vit", tmp_path / "EndoViT/pytorch_model.bin").mean[0] == 0.3464
    given = built("test_vit", tmp_path / "w.pth", pixel_deviation=[0.1, 0.2, 0.3])
    assert (given.mean, given.deviation) == ((0.5, 0.5, 0.5), (0.1, 0.2, 0.3))


def test_a_torchvision_network_loses_its_classifier_and_takes_a_checkpoint(tmp_path):
    theirs = torchvision.models.mobilenet_v2().eval()
    state = {f"backbone.{key}": own for key, own in theirs.state_dict().items()}
    torch.save(
        {"teacher": {k: v for k, v in state.items() if "classifier" not in k}}, tmp_path / "w"
    )
    encoder = built("torchvision.models:mobilenet_v2", tmp_path / "w", weights_prefix="backbone.")
    maps = theirs.features(IMAGES)
    assert_gives(encoder, maps.mean(dim=(2, 3)), maps.permute(0, 2, 3, 1))


def test_a_transformers_classifier_gives_its_class_token_and_no_random_pooler(tmp_path):
    theirs = transformers.ViTForImageClassification(transformers.ViTConfig(**VIT)).eval()
    theirs.save_pretrained(tmp_path)
    processor = {"image_mean": [0.1, 0.2, 0.3], "image_std": [0.4, 0.4, 0.4]}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor))
    tokens, encoder = theirs.vit(IMAGES).last_hidden_state, built(tmp_path)
    assert_gives(encoder, tokens[:, 0], tokens[:, 1:].reshape(2, 4, 4, 24))
    assert encoder.mean == [0.1, 0.2, 0.3]
    assert built(tmp_path, side=48).patches(torch.zeros(1, 3, 48, 48)).shape == (1, 6, 6, 24)

    state = load_file(tmp_path / "model.safetensors")
    torch.save({"model": state}, tmp_path / "tuned.pth")
    assert_gives(built(tmp_path, tmp_path / "tuned.pth"), tokens[:, 0])
    del state["vit.layernorm.weight"]
    save_file(state, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=r"1 missing keys, such as layernorm\.weight"):
        built(tmp_path)


def test_a_deeper_transformers_checkpoint_is_not_cut_short(tmp_path):
    transformers.Dinov2Model(transformers.Dinov2Config(**VIT)).save_pretrained(tmp_path)
    transformers.Dinov2Config(**VIT | {"num_hidden_layers": 1}).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="unexpected keys"):
        built(tmp_path)


def test_a_masked_autoencoder_sees_every_patch_in_its_place(tmp_path):
    decoder = {
        "decoder_hidden_size": 8,
        "decoder_num_hidden_layers": 1,
        "decoder_num_attention_heads": 1,
    }
    config = transformers.ViTMAEConfig(**VIT | decoder, mask_ratio=0.0)
    theirs = transformers.ViTMAEForPreTraining(config).eval()
    theirs.save_pretrained(tmp_path)
    tokens = theirs.vit(IMAGES, noise=torch.arange(16.0).expand(2, -1)).last_hidden_state
    assert_gives(built(tmp_path), tokens[:, 0], tokens[:, 1:].reshape(2, 4, 4, 24))


def test_convolutional_two_tower_and_video_models_of_transformers(tmp_path):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4, 6], depths=[1, 1])
    resnet = transformers.ResNetModel(config).eval()
    resnet.save_pretrained(tmp_path / "resnet")
    maps = resnet(IMAGES).last_hidden_state
    assert_gives(built(tmp_path / "resnet"), maps.mean(dim=(2, 3)), maps.permute(0, 2, 3, 1))

    text = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": 9}
    clip = transformers.CLIPModel(transformers.CLIPConfig(text_config=text, vision_config=VIT))
    clip.eval().save_pretrained(tmp_path / "clip")
    assert_gives(built(tmp_path / "clip"), clip.vision_model(IMAGES).pooler_output)

    predictor = {"pred_hidden_size": 12, "pred_num_hidden_layers": 1, "pred_num_attention_heads": 1}
    video = transformers.VJEPA2Model(transformers.VJEPA2Config(**SMALL | predictor, crop_size=32))
    video.eval().save_pretrained(tmp_path / "video")
    tokens = video.get_vision_features(torch.stack([IMAGES, IMAGES], dim=1))
    assert_gives(built(tmp_path / "video"), tokens.mean(dim=1), tokens.reshape(2, 4, 4, 24))


def test_a_folder_that_timm_saved_loads_too(tmp_path):
    theirs = timm.create_model("test_resnet", num_classes=5).eval()
    timm.models._hub.save_for_hf(theirs, tmp_path, safe_serialization=True)
    maps = theirs.forward_features(IMAGES)
    assert_gives(built(tmp_path), maps.mean(dim=(2, 3)), maps.permute(0, 2, 3, 1))


@pytest.mark.parametrize(
    ("backbone", "cause"),
    [
        ("weights.pth", "A checkpoint file goes in weights"),
        ("absent_module:build", "cannot be imported: No module named 'absent_module'"),
        ("os:getcwd", "must return a torch module, not str"),
        ("test_resnet.no_such_tag", "cannot be loaded"),
    ],
)
def test_a_backbone_that_is_none_is_named(backbone, cause):
    with pytest.raises(InputError, match=cause):
        built(backbone)
