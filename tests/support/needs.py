"""Things that a test may need from outside. It skips without them, except in CI."""

import json
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(path):
    require((SHARED / path).exists(), f"../shared/{path} is not here")
    return SHARED / path


def expected(name):
    return json.loads(shared("expected/scores.json").read_text())[name]


def program(name):
    require(shutil.which(name), f"{name} is not installed")
    return shutil.which(name)


def backbone_download(name="vit_small_patch14_dinov2.lvd142m"):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(f"timm/{name}", "model.safetensors")
    except Exception as error:
        require(False, f"{name} cannot be downloaded: {error}")
