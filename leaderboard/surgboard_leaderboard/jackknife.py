"""95% intervals from a jackknife over surgeries. They leave out the variance of training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, stdtrit

from surgboard.arrays import FloatArray
from surgboard.results.standings import Standing

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Replicates:
    """Arrays may have leading dimensions, to treat many methods or pairs at once."""

    folds: FloatArray  # [..., folds]: each fold's score
    thetas: Sequence[FloatArray]  # for each fold [..., surgeries]: its score without that surgery

    @classmethod
    def of(cls, standing: Standing) -> "Replicates":
        """Averaged over seeds, for a standing that has every fold. NaN where θ is undefined."""
        thetas = []
        for results in standing.folds.values():
            by_seed = [result.evaluation.surgeries.without[standing.metric] for result in results]
            rows = [[of[name] for name in sorted(of)] for of in by_seed]
            thetas.append(np.array(rows, dtype=float).mean(axis=0))
        return cls(np.array(list(standing.fold_scores().values())), thetas)

    def minus(self, other: "Replicates") -> "Replicates":
        pairs = zip(self.thetas, other.thetas, strict=True)
        return Replicates(self.folds - other.folds, [own - theirs for own, theirs in pairs])


@dataclass(frozen=True)
class Interval:
    mean: float
    low: float
    high: float
    error: float
    freedom: float


def standard_error(replicates: Replicates) -> tuple[FloatArray, FloatArray]:
    """The standard error of the mean over folds, and its degrees of freedom, or NaN."""
    sizes, folds = np.array([of.shape[-1] for of in replicates.thetas]), len(replicates.thetas)
    if folds > 1 and (sizes == 1).all():
        error = replicates.folds.std(axis=-1, ddof=1) / np.sqrt(folds)
        return error, np.full_like(error, folds - 1)
    variances = np.stack(
        [(of.shape[-1] - 1) * of.var(axis=-1) for of in replicates.thetas], axis=-1
    )
    variances = np.where(sizes > 1, variances, np.nan)
    total = variances.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.sqrt(total) / folds, total**2 / (variances**2 / (sizes - 1)).sum(axis=-1)


def half_width(replicates: Replicates) -> FloatArray:
    error, freedom = standard_error(replicates)
    return np.where(error > _ROUNDING, stdtrit(freedom, 0.975) * error, np.nan)


def difference_interval(replicates: Replicates) -> Interval | str:
    """Of a paired difference, or the reason why there is none."""
    mean, width = float(replicates.folds.mean()), float(half_width(replicates))
    error, freedom = map(float, standard_error(replicates))
    if not np.isnan(width):
        return Interval(mean, mean - width, mean + width, error, freedom)
    if not np.isnan(error):
        return "no surgery changes it"
    if any(len(of) == 1 for of in replicates.thetas):
        return "a fold has only one surgery"
    return "without some surgery there is nothing left to score"


def score_interval(replicates: Replicates) -> Interval | str:
    """Of one method's figure, made on the logit scale so that it stays between 0 and 1."""
    plain = difference_interval(replicates)
    if isinstance(plain, str):
        return plain
    if not 0 < plain.mean < 1:
        return "the score is at the end of its scale"
    reach = (plain.high - plain.mean) / (plain.mean * (1 - plain.mean))
    low, high = expit(logit(plain.mean) + np.array([-reach, reach]))
    return Interval(plain.mean, float(low), float(high), plain.error, plain.freedom)


def reliably_ahead(methods: Sequence[Replicates]) -> np.ndarray:
    """[i, j] says whether the paired interval of method i minus method j lies above 0."""
    if not methods:
        return np.zeros((0, 0), dtype=bool)
    folds = np.stack([method.folds for method in methods])
    thetas = [np.stack(of) for of in zip(*(method.thetas for method in methods), strict=True)]
    pairs = Replicates(folds[:, None] - folds, [of[:, None] - of for of in thetas])
    return pairs.folds.mean(axis=-1) - half_width(pairs) > 0
