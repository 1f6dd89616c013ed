"""Which surgeries a job trains on: its fold's, a share of those, or another dataset's."""

import math
from collections.abc import Mapping, Sequence

from surgboard.data.dataset import Dataset, Fold
from surgboard.files.digests import digest


def training_fold(
    fold: Fold, training: Dataset, tasks: Sequence[str], share: float, seed: int
) -> Fold:
    """With the test surgeries of `fold`. Its other two sides name surgeries of `training`."""

    def drawn(names: Sequence[str]) -> list[str]:
        labelled = [name for name in names if set(tasks) <= training.by_name[name].labels.keys()]
        return _share_of(labelled, training.groups, share, seed)

    # Validation labels are labels too, so a share of the training set gets a share of them.
    return Fold(fold.name, drawn(fold.train), fold.test, drawn(fold.validation))


def _share_of(names: list[str], groups: Mapping[str, str], share: float, seed: int) -> list[str]:
    """Whole groups, at least one. For one seed, a larger share holds all of a smaller one."""
    if share == 1:
        return names
    order = sorted({groups[name] for name in names}, key=lambda group: digest(seed, group))
    chosen = order[: max(1, math.floor(share * len(order) + 0.5))]
    return [name for name in names if groups[name] in chosen]
