"""Training recipes as default parameters: the paper's, and tiny ones for the demo and tests."""

from typing import Any

Table = dict[str, Any]

LOOP: Table = {
    "optimiser": "adamw",
    "epochs": 10,
    "batch": 8,
    "micro_batch": 8,
    "lr": 1e-3,
    "weight_decay": 1e-4,
    "schedule": "cosine",
    "warmup_epochs": 1.0,
    "warmup_lr": 0.0,
    "final_lr": 0.0,
    "clip_norm": 1.0,
    "max_steps": 0,
    "precision": "float32",
}
"""The parameters that `train` reads, with defaults. Use it as in `params=LOOP | {"epochs": 30}`.

- `optimiser`: "adamw", "sgd" or "nesterov". The last two have a momentum of 0.9.
- `epochs`: how many passes are made over the training samples.
- `batch`: the number of samples in one step, which is one update of the weights.
- `micro_batch`: the most samples that the model sees at once. Their gradients are added up to
  a whole batch, so lower this to save memory. Batch norm sees one micro-batch at a time.
- `lr`: the learning rate at the end of the warm-up.
- `weight_decay`: for parameters with two dimensions or more. Biases and norm layers get none.
- `schedule`: what the rate does after the warm-up. With "cosine" it falls smoothly to `final_lr`.
  With "step" it is divided by 10 after 80% of the epochs.
- `warmup_epochs`: for this many epochs, the rate rises linearly from `warmup_lr` to `lr`.
- `warmup_lr`: the rate of the first step, if there is a warm-up.
- `final_lr`: the rate at the end of the "cosine" schedule.
- `clip_norm`: a gradient with a larger norm is scaled down to this norm. 0 turns that off.
- `max_steps`: stop after this many steps, without shortening the schedule. 0 is no limit.
- `precision`: "float32", "bfloat16", "float16" or "auto". With "auto", a GPU trains in bfloat16
  if it supports that, and otherwise in float16. A CPU trains in float32.
"""

VIDEO: Table = LOOP | {
    "optimiser": "nesterov",
    "epochs": 30,
    "batch": 6,
    "lr": 0.0125,
    "warmup_epochs": 5.0,
    "warmup_lr": 0.000125,
    "final_lr": 1e-4,
    "precision": "auto",
    "compile": True,
    "side": 224,
    "augment": True,
    "drop_path": 0.4,
    "weights": "publisher",
}
BOX_HEAD: Table = {"head": "concatenation", "head_width": 1024, "threshold": 0.75}
TAPIR_TASKS: dict[str, Table] = {
    "phase": {"drop_path": 0.2},
    "instrument": {"epochs": 100, "batch": 24, "augment": False},
    "action": {"epochs": 100, "batch": 24, "lr": 0.125},
}
JOINT_WEIGHTS = {"phase": 0.3, "step": 0.2, "instrument": 0.2, "action": 0.3}

DETECTOR: Table = LOOP | {
    "schedule": "step",
    "short_side": 800,
    "detections": 100,
    "weights": "publisher",
    "pretrain_on": [],
}
DEFORMABLE_DETR: Table = DETECTOR | {
    "epochs": 100,
    "batch": 6,
    "micro_batch": 2,
    "lr": 2e-4,
    "warmup_epochs": 0.0,
    "clip_norm": 0.1,
    "width": 256,
}
FASTER_RCNN: Table = DETECTOR | {
    "optimiser": "sgd",
    "epochs": 40,
    "batch": 16,
    "micro_batch": 4,
    "lr": 0.01,
    "clip_norm": 0.0,
    "width": 1024,
}

_TINY: Table = LOOP | {"batch": 16, "micro_batch": 16, "lr": 3e-3, "weights": "none"}
TINY_VIDEO: Table = VIDEO | _TINY | {"epochs": 8, "compile": False, "side": 32, "drop_path": 0.0}
TINY_BOX_HEAD: Table = {"epochs": 12, "lr": 5e-3, "head_width": 32, "threshold": 0.3}
TINY_TASKS: dict[str, Table] = {"action": {"epochs": 50, "lr": 2e-3}}
TINY_DETECTOR: Table = (
    DETECTOR | _TINY | {"batch": 8, "lr": 2e-3, "short_side": 64, "detections": 10}
)

FROZEN_BACKBONE: Table = {
    "backbone": "vit_small_patch14_dinov2.lvd142m",
    "weights": "publisher",
    "weights_key": None,
    "weights_prefix": None,
    "side": 224,
    "pixel_mean": None,
    "pixel_deviation": None,
    "precision": "auto",
}
"""The parameters that choose a frozen image encoder, with defaults. `frozen_method` adds them.

- `backbone`: the network. It is a timm model's name, "hf:owner/name" on Hugging Face, a folder
  with a `config.json`, or a "module:function" that returns a torch module.
- `weights`: "publisher" for the network's own, or "none" for random ones. A checkpoint is given
  as a file, a URL or "hf:owner/name/file".
- `weights_key`: where the state dict lies in a checkpoint that holds several, as in "teacher".
- `weights_prefix`: load only the keys that start with this, as in "backbone.", and remove it.
- `side`: the width and height of the encoder's square input, in pixels.
- `pixel_mean`, `pixel_deviation`: three numbers each (red, green, blue), which normalise pixels
  that run from 0 to 1. With None, they are the network's own, or else ImageNet's.
- `precision`: "float32", "bfloat16", "float16" or "auto". "auto" is bfloat16 where the hardware
  supports it. Otherwise it is float16 on a GPU, and float32 on a CPU.
"""

FINE_TUNING: Table = (
    LOOP
    | FROZEN_BACKBONE
    | {"backbone": "resnet50.a1_in1k", "batch": 32, "micro_batch": 32, "weight_decay": 0.01}
    | {"augment": True}
)
