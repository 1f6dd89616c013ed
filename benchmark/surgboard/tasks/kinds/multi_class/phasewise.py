"""Averaging as Cholec80's literature does: over surgeries first, and then over classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surgboard.arrays import FloatArray
from surgboard.tasks.average_precision import mean_of_defined
from surgboard.tasks.metrics import SHARE, Metric, Scores


def phasewise(name: str, surgeries: Sequence[FloatArray]) -> Scores:
    """A metric and its deviation, from each surgery's value for each class (NaN if it has none).

    The metric's standard deviation is taken over classes, and a class's is taken over surgeries.
    """
    values = np.array(surgeries)  # [surgeries, classes]
    class_means = mean_of_defined(values)
    deviation = f"{name}_deviation"
    return Scores(
        {name: mean_of_defined(class_means), deviation: float(deviation_of_defined(class_means))},
        {name: class_means, deviation: deviation_of_defined(values)},
    )


def deviation_of_defined(values: FloatArray) -> Any:
    """The sample standard deviation along the first axis, leaving out NaN. It needs two values."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    squares = np.nansum((values - mean_of_defined(values)) ** 2, axis=0)
    return np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan))


def deviation_metric(title: str, over: str) -> Metric:
    return Metric(
        f"{title} deviation",
        f"The sample standard deviation over {over}.",
        higher_is_better=False,
        range=SHARE,
        can_rank=False,
    )
