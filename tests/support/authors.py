"""Checkpoints in the TAPIR authors' format, with weights made by formula."""

import json
import runpy

import torch

from support.needs import shared

TASKS = {"phase": "phases", "step": "steps", "instrument": "tools", "action": "actions"}


def parity():
    known = json.loads(shared("expected/tapir_parity.json").read_text())
    return known, runpy.run_path(str(shared("tools/parity_inputs.py")))


def write_checkpoint(folder, task, fold="Fold1"):
    known, inputs = parity()
    arrays = inputs["weights"](known["backbone"] | known["tasks"][TASKS[task]]["head"])
    path = folder / f"{task.upper()}S" / fold / f"checkpoint_best_{TASKS[task]}.pyth"
    path.parent.mkdir(parents=True, exist_ok=True)
    state = {name: torch.from_numpy(array) for name, array in arrays.items()}
    torch.save({"model_state": state, "optimizer_state": {"state": {}}, "cfg": "MODEL: {}"}, path)
    return path
