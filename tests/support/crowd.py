"""Workspaces with many results, for the site's tests and benchmarks. Every figure is simulated."""

import json

import numpy as np

from surgboard import Bench, Boxes
from surgboard.commands.submission import declared_facts, submit
from surgboard.tasks.formats.intake import take_arrays
from surgboard.tasks.formats.parsed import Hints

HOSTILE = ["<script>alert(1)</script>", "=1+1", "a_b & 50%", "../../out", "*[x]{y} \\z ~^|#$ --é方"]

LONG_NAME = "linear-probe[backbone=hf:facebook/dinov2-small]"


def simulated(dataset, task, skill, rng):
    """Truth plus noise, by surgery."""
    found = {}
    for name in (name for fold in dataset.folds for name in fold.test):
        labels = dataset.by_name[name].labels[task.name]
        if task.kind == "masks":
            shifts = rng.normal(scale=8 / (1 + skill), size=len(labels.keyframes)).astype(int)
            found[name] = [
                np.roll(*pair, axis=1) for pair in zip(labels.values, shifts, strict=True)
            ]
            continue
        member = labels.classes
        if task.kind == "multi-class":
            member = np.eye(len(task.classes))[labels.classes]
        noise = rng.normal(size=(len(member) // 4 + 1, member.shape[1])).repeat(4, axis=0)[
            : len(member)
        ]
        scores = (member * skill * rng.uniform(0.8, 1.2) + noise).astype(np.float32)
        found[name] = Boxes(labels.frame, labels.xyxy, scores) if task.has_boxes else scores
    return found


def submit_simulated(
    root, method, skill, *, datasets=None, cost=None, detector_cost=None, seed=0, **facts
):
    bench, rng = Bench(root), np.random.default_rng([seed, *method.encode()])
    for dataset in map(bench.dataset, datasets or bench.workspace.settings.datasets):
        given = [
            arrays
            for task in dataset.tasks
            for arrays in take_arrays(
                simulated(dataset, task, skill, rng), dataset, Hints(task=task.name)
            )
        ]
        run = submit(
            bench.workspace, dataset, given, method, seed=seed, facts=declared_facts([], facts)
        )
        if not cost:
            continue
        path = bench.workspace.store.runs / run.id / "manifest.json"
        stage = {
            "stage": "video",
            "parameters": int(cost * 4e5),
            "macs": int(cost * 1e9),
            "peak_memory": 10**8,
        }
        times = {"latency_ms": cost / 5, "latency_p95_ms": cost / 4, "per_second": 5000 / cost}
        conditions = {
            "device": "a made-up device",
            "precision": "float32",
            "input_shape": "1×3",
            "torch": "2",
        }
        stages = [stage | times | conditions]
        if detector_cost:
            stages.append(stages[0] | {"stage": "detector", "macs": int(detector_cost * 1e9)})
        path.write_text(json.dumps(json.loads(path.read_text()) | {"outcome": {"cost": stages}}))


def crowd(root, count):
    rng = np.random.default_rng(0)
    for number in range(count):
        skill = rng.uniform(0.8, 2.6)
        cost = float(np.exp(skill * 1.5 + rng.normal()))
        facts = {
            "lookahead": [0, 7, None][number % 3],
            "pretraining": ["none", "ImageNet-1K", None][number % 3],
        }
        submit_simulated(root, f"simulated-{number:02d}", skill, cost=cost, **facts)
