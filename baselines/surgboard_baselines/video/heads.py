"""The heads of the paper's Figure 2, and the model that joins them to a backbone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from surgboard import InputError, Params, Task


class FrameHead(nn.Module):
    def __init__(self, video_width: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.dropout, self.classify = nn.Dropout(dropout), nn.Linear(video_width, classes)

    def forward(self, video: Tensor) -> Tensor:
        return self.classify(self.dropout(video))


class Concatenation(nn.Module):
    """The clip's feature, then the box's, into one linear layer. Coordinates play no part."""

    def __init__(self, video_width: int, box_width: int, width: int, classes: int) -> None:
        super().__init__()
        widen = [nn.Linear(box_width, width, bias=False), _BatchNorm(width)]
        self.project = nn.Sequential(*(widen if box_width != width else []))
        self.classify = nn.Linear(video_width + width, classes)

    def forward(self, video: Tensor, box: Tensor) -> Tensor:
        return self.classify(torch.cat([video, self.project(box)], dim=1))


class WeightedSum(nn.Module):
    def __init__(self, video_width: int, box_width: int, width: int, classes: int) -> None:
        super().__init__()
        self.from_video, self.from_box = nn.Linear(video_width, width), nn.Linear(box_width, width)
        self.shares, self.classify = nn.Parameter(torch.full((2,), 0.5)), nn.Linear(width, classes)

    def forward(self, video: Tensor, box: Tensor) -> Tensor:
        return self.classify(
            self.shares[0] * self.from_video(video) + self.shares[1] * self.from_box(box)
        )


class VideoOnly(nn.Module):
    def __init__(self, video_width: int, box_width: int, width: int, classes: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Linear(video_width, width, bias=False), _BatchNorm(width))
        self.classify = nn.Linear(width, classes)

    def forward(self, video: Tensor, box: Tensor) -> Tensor:
        return self.classify(self.project(video))


class _BatchNorm(nn.BatchNorm1d):
    """A lone box has no variance, so it takes the running statistics."""

    def forward(self, input: Tensor) -> Tensor:
        if len(input) > 1:
            return super().forward(input)
        return F.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias)


BOX_HEADS = {"concatenation": Concatenation, "weighted-sum": WeightedSum, "video-only": VideoOnly}


class Recogniser(nn.Module):
    """A backbone maps clips to [clips, width], or to a pair of those: for frames and for boxes."""

    def __init__(
        self, backbone: nn.Module, tasks: Sequence[Task], params: Params, box_width: int
    ) -> None:
        super().__init__()
        self.backbone, self.box_width = backbone, box_width
        self.width = _width_of(backbone, params["side"])
        self.heads = nn.ModuleDict({task.name: self._head(task, params) for task in tasks})

    def forward(self, clips: Tensor) -> tuple[Tensor, Tensor]:
        features = self.backbone(clips)
        frame, box = (features, features) if torch.is_tensor(features) else features
        return frame.float(), box.float()

    def logits(self, task: Task, *features: Tensor) -> Tensor:
        """In float32 at any precision: rounded logits would make ties out of distinct scores."""
        with torch.autocast(features[0].device.type, enabled=False):
            return self.heads[task.name](*features)

    def _head(self, task: Task, params: Params) -> nn.Module:
        if not task.has_boxes:
            return FrameHead(self.width, len(task.classes), params.get("dropout", 0.5))
        if params["head"] not in BOX_HEADS:
            raise InputError(f"head is {params['head']!r}: choose {', '.join(BOX_HEADS)}.")
        return BOX_HEADS[params["head"]](
            self.width, self.box_width, params["head_width"], len(task.classes)
        )


def _width_of(backbone: nn.Module, side: int) -> int:
    width = getattr(backbone, "width", None)
    if isinstance(width, int) and hasattr(backbone, "load_pretrained"):
        return width
    with torch.no_grad():
        features = backbone.eval()(torch.zeros(1, 3, 16, side, side))
    first = features if torch.is_tensor(features) else features[0]
    if first.ndim != 2:
        raise InputError(f"A backbone must return [clips, width], not {list(first.shape)}.")
    return first.shape[1]
