"""`fit`, `load` and `stages` of every method that reads clips."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from surgboard import Params, Run, Stage, Task, TrainingVideo
from surgboard_baselines.declarations import training_side
from surgboard_baselines.recipes import JOINT_WEIGHTS
from surgboard_baselines.training.loop import train
from surgboard_baselines.training.precision import chosen_precision
from surgboard_baselines.training.steps import Rows
from surgboard_baselines.video.clips import LENGTH, TrainingClips, fill_cache, training_clips
from surgboard_baselines.video.examples import (
    UNLABELLED,
    Example,
    confident_boxes,
    detector_width,
    training_examples,
)
from surgboard_baselines.video.heads import Recogniser
from surgboard_baselines.video.predictor import Predictor, speed_up
from surgboard_baselines.weights import (
    MODEL_FILE,
    load_model,
    load_weights,
    read_weights,
    start_pretrained,
)

Build = Callable[[Params], nn.Module]
Batch = tuple[TrainingClips, list[Example]]
_BOX_WIDTH_FILE = "box_width.txt"
_TYPICAL_BOXES = 3


def fit(build: Build, videos: list[TrainingVideo], run: Run) -> None:
    examples = training_examples(run, videos)
    box_width = examples[0].box_features.shape[1] if examples else 0
    (run.workdir / _BOX_WIDTH_FILE).write_text(str(box_width))
    torch.manual_seed(run.seed)
    model = Recogniser(build(run.params), run.tasks, run.params, box_width)
    _start(model, run)
    side, augment = run.params["side"], run.params["augment"]
    if not run.params["max_steps"] and run.params["epochs"]:
        keyframes = [
            (video, np.array([example.keyframe for example in examples if example.video is video]))
            for video in videos
        ]
        fill_cache(run, keyframes, training_side(side) if augment else side)

    def load_batch(rows: Rows, generators: list[np.random.Generator]) -> Batch:
        chosen = [examples[row] for row in rows]
        samples = [(example.video, example.keyframe) for example in chosen]
        return training_clips(samples, generators, side, augment), chosen

    speed_up(model, run)
    # A box task's loss is a mean over boxes, so that is how micro-batches are weighed.
    weights = np.array([max(1.0, len(example.box_features)) for example in examples])
    train(model, run, weights, load_batch, partial(_loss, model, run))


def _start(model: Recogniser, run: Run) -> None:
    """From the earlier model that the method names, or else from pretrained weights."""
    earlier = [fit for (_, task), fit in run.needs.items() if task != "instrument"]
    if not earlier:
        start_pretrained(model.backbone, run.params["weights"])
        return
    state, task = read_weights(str(earlier[0].workdir / MODEL_FILE)), earlier[0].task.name
    # The earlier model's one head is loaded only if this model has a head for the same task.
    not_shared = set(model.heads) ^ {task}
    fresh = [f"heads.{name}." for name in not_shared]
    load_weights(model, state, f"of {earlier[0].method}", new=fresh)


def _loss(model: Recogniser, run: Run, batch: Batch) -> Tensor:
    clips, examples = batch
    for_frames, for_boxes = model(clips.on(run.device))

    def tensor(values: object) -> Tensor:
        return torch.as_tensor(values).to(run.device, non_blocking=True)

    def of_task(task: Task) -> Tensor:
        if not task.has_boxes:
            targets = [example.frame_targets[task.name] for example in examples]
            total = F.cross_entropy(
                model.logits(task, for_frames), tensor(targets), reduction="sum"
            )
            return total / max(1, sum(target != UNLABELLED for target in targets))
        clip = np.repeat(
            np.arange(len(examples)), [len(example.box_features) for example in examples]
        )
        features = tensor(np.concatenate([example.box_features for example in examples]))
        logits = model.logits(task, for_boxes[tensor(clip)], features)
        member = tensor(
            np.concatenate([example.box_targets[task.name] for example in examples])
        ).float()
        loss = F.binary_cross_entropy_with_logits if task.name == "action" else F.cross_entropy
        return loss(logits, member)

    if len(run.tasks) == 1:
        return of_task(run.tasks[0])
    return torch.stack([JOINT_WEIGHTS[task.name] * of_task(task) for task in run.tasks]).sum()


def load(build: Build, run: Run) -> Predictor:
    model = _untrained(build, run)
    load_model(model, run)
    return Predictor(model, run, partial(confident_boxes, run))


def stages(build: Build, run: Run) -> list[Stage]:
    return stages_of(_untrained(build, run), run)


def stages_of(model: Recogniser, run: Run) -> list[Stage]:
    """The video model with its frame heads, as the paper counts it, and each box head."""
    clip = torch.randn(1, LENGTH, run.params["side"], run.params["side"], 3).permute(0, 4, 1, 2, 3)
    frame_heads = [model.heads[task.name] for task in run.tasks if not task.has_boxes]
    boxes = (torch.zeros(_TYPICAL_BOXES, model.width), torch.zeros(_TYPICAL_BOXES, model.box_width))
    box_heads = [model.heads[task.name] for task in run.tasks if task.has_boxes]
    found = [Stage("video", _Heads(frame_heads, model.backbone), (clip,), chosen_precision(run))]
    if box_heads:
        found.append(Stage("box head", _Heads(box_heads), boxes))
    return found


class _Heads(nn.Module):
    def __init__(self, heads: list[nn.Module], backbone: nn.Module | None = None) -> None:
        super().__init__()
        self.heads, self.backbone = nn.ModuleList(heads), backbone

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        if self.backbone is not None:
            features = self.backbone(*inputs)
            inputs = (features if torch.is_tensor(features) else features[0],)
        return [head(*inputs) for head in self.heads]


def _untrained(build: Build, run: Run) -> Recogniser:
    width_file = run.workdir / _BOX_WIDTH_FILE
    if width_file.exists():
        box_width = int(width_file.read_text())
    elif any(task.has_boxes for task in run.tasks):
        box_width = detector_width(run)
    else:
        box_width = 0
    return Recogniser(build(run.params), run.tasks, run.params, box_width)
