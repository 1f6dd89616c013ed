"""A standing's scores by class and by surgery, averaged over its seeds."""

import numpy as np

from surgboard.results.standings import Standing


def class_scores(standing: Standing) -> dict[str, float | None]:
    """Each class's AP, as the mean over the folds that have it."""
    classes = standing.dataset.task(standing.task).classes
    scores: dict[str, float | None] = {}
    for at, name in enumerate(classes):
        folds = standing.by_fold(lambda of, at=at: [*of.evaluation.scores.class_ap[at:], None][0])  # type: ignore[misc]
        scores[name] = float(np.mean(list(folds.values()))) if folds else None
    return scores


def surgery_scores(standing: Standing) -> dict[str, float | None]:
    """The ranking metric on each test surgery alone."""
    scores: dict[str, float | None] = {}
    for results in standing.folds.values():
        by_seed = [result.evaluation.surgeries.alone[standing.metric] for result in results]
        for name in by_seed[0]:
            mean = np.array([of[name] for of in by_seed], dtype=float).mean()
            scores[name] = None if np.isnan(mean) else float(mean)
    return scores
