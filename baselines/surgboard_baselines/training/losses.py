"""From logits [keyframes, classes] to a loss or to scores, for one class a frame or several."""

from torch import Tensor
from torch.nn import functional as F

from surgboard import Task


def frame_loss(logits: Tensor, labels: Tensor, task: Task) -> Tensor:
    """The mean over keyframes. Each class of a multi-label task adds a loss of its own."""
    if task.kind == "multi-label":
        losses = F.binary_cross_entropy_with_logits(
            logits, labels.to(logits.dtype), reduction="none"
        )
        return losses.sum(dim=1).mean()
    return F.cross_entropy(logits, labels if labels.is_floating_point() else labels.long())


def frame_scores(logits: Tensor, task: Task) -> Tensor:
    return logits.sigmoid() if task.kind == "multi-label" else logits.softmax(dim=1)
