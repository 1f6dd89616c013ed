"""From logits [keyframes, classes] to a loss or to scores, for one class a frame or several."""

from torch import Tensor
from torch.nn import functional as F

from surgboard import Task


def frame_loss(logits: Tensor, labels: Tensor, task: Task) -> Tensor:
    """The loss of `logits` `[keyframes, classes]`, as a mean over keyframes.

    `labels` are as `video.frame_labels(task)` gives them, but as a tensor on the logits' device.

    - Multi-class: cross-entropy. `labels` are class numbers `[keyframes]`, or probabilities
      `[keyframes, classes]`.
    - Multi-label: binary cross-entropy, summed over classes. `labels` are 0 or 1, with the shape
      `[keyframes, classes]`.
    """
    if task.kind == "multi-label":
        losses = F.binary_cross_entropy_with_logits(
            logits, labels.to(logits.dtype), reduction="none"
        )
        return losses.sum(dim=1).mean()
    return F.cross_entropy(logits, labels if labels.is_floating_point() else labels.long())


def frame_scores(logits: Tensor, task: Task) -> Tensor:
    """Turns `logits` `[keyframes, classes]` into scores from 0 to 1, of the same shape.

    It takes the sigmoid for a multi-label task, and otherwise the softmax over classes. Pass
    `logits.double()`, so that confident scores do not all round to 1 and tie.
    """
    return logits.sigmoid() if task.kind == "multi-label" else logits.softmax(dim=1)
