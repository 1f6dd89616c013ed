"""95% intervals that cover the choice of surgeries, by a jackknife, and the seeds of training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from surgboard.arrays import BoolArray, FloatArray
from surgboard.results.interface import Standing

_ROUNDING = 1e-12
Part = tuple[FloatArray, FloatArray]
"""A share of the variance, and its degrees of freedom."""


@dataclass(frozen=True)
class Replicates:
    """A method's scores, and the scores that it gets when one test surgery is left out (θ).

    Arrays may have leading dimensions, to treat many methods or pairs at once.
    """

    folds: FloatArray  # [..., folds]: each fold's score
    thetas: Sequence[FloatArray]  # for each fold [..., surgeries]: its score without that surgery
    training: Sequence[Part] = ()  # what the seeds add, for each method that is involved

    @classmethod
    def from_seeds(cls, folds: FloatArray, thetas: Sequence[FloatArray]) -> "Replicates":
        """From arrays whose first dimension is the seed. One seed says nothing about training."""
        seeds = len(folds)
        variance = folds.mean(axis=1).var(ddof=1) / seeds if seeds > 1 else 0.0
        training = (np.array(variance), np.array(max(1.0, seeds - 1)))
        return cls(folds.mean(axis=0), [fold.mean(axis=0) for fold in thetas], [training])

    @classmethod
    def from_standing(cls, standing: Standing) -> "Replicates":
        """For a standing that has a mean. NaN where θ is undefined."""
        scores, thetas = [], []
        for results in standing.folds.values():
            evaluations = [result.evaluation for result in results]
            scores.append([found.scores.metrics[standing.metric] for found in evaluations])
            by_seed = [found.surgeries.without[standing.metric] for found in evaluations]
            rows = [[without[name] for name in sorted(without)] for without in by_seed]
            thetas.append(np.array(rows, dtype=float))
        return cls.from_seeds(np.array(scores).T, thetas)

    def minus(self, other: "Replicates") -> "Replicates":
        """Both were tested on the same surgeries, but each was trained on its own."""
        thetas = [ours - theirs for ours, theirs in zip(self.thetas, other.thetas, strict=True)]
        return Replicates(self.folds - other.folds, thetas, [*self.training, *other.training])


@dataclass(frozen=True)
class Interval:
    mean: float
    low: float
    high: float
    error: float
    """The standard error of the mean."""
    freedom: float
    """The degrees of freedom of its t distribution."""

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    @property
    def p(self) -> float:
        """The p value of a difference, from the two-sided t test against 0."""
        return float(2 * stdtr(self.freedom, -abs(self.mean) / self.error))


def standard_error(replicates: Replicates) -> tuple[FloatArray, FloatArray]:
    """The standard error of the mean over folds, and its degrees of freedom, or NaN."""
    parts = [*_surgery_parts(replicates), *replicates.training]
    total = np.asarray(sum(variance for variance, _ in parts))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.sqrt(total), total**2 / sum(variance**2 / freedom for variance, freedom in parts)


def _surgery_parts(replicates: Replicates) -> list[Part]:
    folds, sizes = len(replicates.thetas), [thetas.shape[-1] for thetas in replicates.thetas]
    if folds > 1 and max(sizes) == 1:
        return [(replicates.folds.var(axis=-1, ddof=1) / folds, np.array(folds - 1.0))]
    parts = []
    for size, thetas in zip(sizes, replicates.thetas, strict=True):
        variance = (size - 1) * thetas.var(axis=-1) / folds**2
        parts.append((variance if size > 1 else variance * np.nan, np.array(size - 1.0)))
    return parts


def half_width(replicates: Replicates) -> FloatArray:
    error, freedom = standard_error(replicates)
    return np.where(error > _ROUNDING, stdtrit(freedom, 0.975) * error, np.nan)


def plain_interval(replicates: Replicates) -> Interval | str:
    """The interval of a difference or an unbounded score, or the reason why there is none."""
    mean, width = float(replicates.folds.mean()), float(half_width(replicates))
    error, freedom = map(float, standard_error(replicates))
    if not np.isnan(width):
        return Interval(mean, mean - width, mean + width, error, freedom)
    if not np.isnan(error):
        return "no surgery changes it"
    if any(len(thetas) == 1 for thetas in replicates.thetas):
        return "a fold has only one surgery, or one group of them"
    return "without some surgery there is nothing left to score"


def score_interval(replicates: Replicates) -> Interval | str:
    """The interval of a score from 0 to 1. It is made on the logit scale, to stay in that range."""
    plain = plain_interval(replicates)
    if isinstance(plain, str):
        return plain
    if not 0 < plain.mean < 1:
        return "the score is at the end of its scale"
    reach = (plain.high - plain.mean) / (plain.mean * (1 - plain.mean))
    low, high = expit(logit(plain.mean) + np.array([-reach, reach]))
    return Interval(plain.mean, float(low), float(high), plain.error, plain.freedom)


@dataclass(frozen=True)
class Gaps:
    """[i, j] is of method i minus method j."""

    means: FloatArray
    half_widths: FloatArray
    """Of their paired intervals. NaN where there is none."""

    @property
    def above_zero(self) -> BoolArray:
        return self.means - self.half_widths > 0


def paired_gaps(methods: Sequence[Replicates]) -> Gaps:
    if not methods:
        return Gaps(np.zeros((0, 0)), np.zeros((0, 0)))
    folds = np.stack([method.folds for method in methods])
    thetas = [np.stack(fold) for fold in zip(*(method.thetas for method in methods), strict=True)]
    variance, freedom = np.array([method.training[0] for method in methods]).T
    columns = Replicates(folds, thetas, [(variance, freedom)])
    rows = Replicates(
        folds[:, None], [fold[:, None] for fold in thetas], [(variance[:, None], freedom[:, None])]
    )
    pairs = rows.minus(columns)
    return Gaps(pairs.folds.mean(axis=-1), half_width(pairs))
