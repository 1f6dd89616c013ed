"""What the title of a column or an array suggests about its content."""

from collections.abc import Sequence

from surgboard.files.names import words
from surgboard.tasks.task import USUAL_KINDS

_TRUTH = {"gt", "true", "truth", "groundtruth", "target", "targets", "actual", "ytrue", "reference"}
_ALSO_OUTPUT = {"target", "targets", "reference"}
_PREDICTION = {"pred", "preds", "predicted", "prediction", "predictions", "ypred"}
_IDENTIFYING = {"y", "id", "idx", "index", "name"}
_LABEL = {"label", "labels", "class", *_IDENTIFYING}
_USUAL_SCORE = {"prob", "probs", "score", "scores", "class", "classs"}
_SCORE = {
    *("p", "prob", "probs", "proba", "probability", "probabilities", "logit", "logits", "softmax"),
    *("score", "scores", "conf", "confidence", "out", "output", "outputs", "hat", *_PREDICTION),
}


class Titles:
    """Judges titles by their words. It knows the names of the dataset's tasks and of PSI-AVA's."""

    def __init__(self, tasks: Sequence[str]) -> None:
        self._tasks = {task: _singular(words(task)) for task in [*tasks, *USUAL_KINDS]}
        self._by_words = {words(task): task for task in [*USUAL_KINDS, *tasks] if words(task)}
        self._task_words = {word for task in self._tasks for word in words(task)}
        self._plural_words = {f"{word}s" for word in self._task_words}
        self._truth = _TRUTH - self._task_words  # a task may be named "target"

    def names_truth(self, title: str) -> bool:
        """Such as "gt" or "true_phase", but not "target_pred"."""
        title_words = set(words(title))
        truth = title_words & self._truth
        return bool(truth) and not (title_words & (_SCORE - {"p"}) and truth <= _ALSO_OUTPUT)

    def names_prediction(self, title: str) -> bool:
        """Such as "pred" or "predicted_phase", with no word that could make it something else."""
        title_words = set(words(title))
        return (
            bool(title_words & _PREDICTION)
            and title_words <= _PREDICTION | _LABEL | self._task_words
        )

    def mentions_prediction(self, title: str) -> bool:
        """Such as "pred", but also "true_vs_pred"."""
        return bool(_PREDICTION & set(words(title)))

    def names_label(self, title: str) -> bool:
        """Such as "label" or "PhaseName", which may be true or predicted."""
        title_words = set(words(title))
        return bool(title_words - _IDENTIFYING) and title_words <= _LABEL | self._task_words

    def suggests_model_output(self, title: str) -> bool:
        return bool(_SCORE & set(words(title))) and not self.names_truth(title)

    def is_usual_for_scores(self, affix: str) -> bool:
        """Whether score columns usually have this around a class's name: "prob_", or nothing."""
        return set(words(affix)) <= _USUAL_SCORE | self._task_words | self._plural_words

    def task_in(self, title: str) -> str | None:
        """The task with the longest name that the title holds. People call instruments tools."""
        if exact := self._by_words.get(words(title)):
            return exact
        title_words = _singular(words(title))
        named = [task for task, name in self._tasks.items() if name and name <= title_words]
        if not named and "tool" in title_words:
            return "instrument"
        return max(named, key=lambda task: len(self._tasks[task]), default=None)


def _singular(names: Sequence[str]) -> set[str]:
    return {name.removesuffix("s") for name in names}
