"""A task: a name, its classes and its kind."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from surgboard.errors import InputError

if TYPE_CHECKING:
    from surgboard.tasks.kind import TaskKind

USUAL_KINDS = {
    "phase": "multi-class",
    "step": "multi-class",
    "instrument": "boxes",
    "action": "boxes",
}
"""The four tasks of PSI-AVA. A task with one of these names need not say its kind."""


@dataclass(frozen=True, init=False)
class Task:
    """One task of one dataset, such as recognising phases.

    For example: `Task("gesture", ["cut", "sew"], kind="multi-class")`.
    """

    name: str
    """What commands, files and methods call it, such as "phase"."""
    classes: tuple[str, ...]
    """The names of its classes. Score columns follow this order, and a label is a position in it,
    from 0.
    """
    ids: tuple[int, ...]
    """The number that the dataset's own files give each class."""
    kind: str
    """What its labels and predictions look like, such as "multi-class"."""
    metric: str = field(compare=False)
    """The name of the metric that ranks it. If it is empty, the dataset chooses one."""
    scored_as: str = field(compare=False)
    """The name of the kind that scores it. It is `kind`, except for a variant of a kind: "triplets"
    scores a task whose `kind` is "multi-label".
    """

    def __init__(
        self,
        name: str,
        classes: Sequence[str] = (),
        ids: Sequence[int] = (),
        kind: "str | TaskKind | None" = None,
        metric: str = "",
        scored_as: str = "",
    ) -> None:
        """`kind` is the name of a kind, or a `TaskKind`.

        The tasks phase, step, instrument and action need no `kind`. Without `ids`, the classes are
        numbered from 0, or from 1 for masks.
        """
        check_task_name(name)
        if kind is None and name not in USUAL_KINDS:
            raise InputError(f'The task {name!r} needs a kind, such as kind="multi-class".')
        kind = kind or USUAL_KINDS[name]
        self._set(name=name, classes=tuple(classes), metric=metric)
        if isinstance(kind, str):
            self._set(kind=kind, scored_as=scored_as or kind)
        else:
            self._use(kind)
        rules = self._known_rules()
        first = rules.first_id if rules else 0
        self._set(ids=tuple(ids or range(first, first + len(self.classes))))

    @property
    def rules(self) -> "TaskKind":
        """Its `TaskKind`, which checks, scores, reads and writes this task's predictions."""
        if (rules := self._known_rules()) is None:
            raise InputError(
                f"The task {self.name} is of the kind {self.scored_as!r}, which is not built in. "
                "Give the kind itself, as in Task(name, kind=MyKind())."
            )
        if on_use := vars(self).get("_on_use"):
            on_use()
        return rules

    @property
    def has_boxes(self) -> bool:
        """Whether its kind is "boxes", so that a prediction is `Boxes`."""
        return self.kind == "boxes"

    @property
    def title(self) -> str:
        """Its name for a heading, with a capital letter. An abbreviation is all in capitals."""
        if len(self.name) <= 4 and self.name.isascii() and not set(self.name) & set("aeiouy"):
            return self.name.upper()  # an abbreviation, such as cvs
        return self.name[0].upper() + self.name[1:]

    def with_rules(self, rules: "TaskKind", on_use: Callable[[], None] | None = None) -> "Task":
        """A copy of the task that uses this kind. `on_use` is called whenever `rules` is read."""
        task = self._copy()
        task._use(rules)
        task._set(_on_use=on_use)
        return task

    def ranked_by(self, metric: str) -> "Task":
        """A copy of the task that is ranked by the metric with this name."""
        task = self._copy()
        task._set(metric=metric)
        return task

    def __getstate__(self) -> dict[str, Any]:
        """A plugin's kind cannot be pickled, so only its name is."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def __deepcopy__(self, memo: object) -> "Task":
        return self

    def _copy(self) -> "Task":
        task = object.__new__(Task)
        task._set(**vars(self))
        return task

    def _known_rules(self) -> "TaskKind | None":
        from surgboard.tasks.kinds.builtin import KINDS

        return vars(self).get("_rules") or KINDS.get(self.scored_as)

    def _use(self, rules: "TaskKind") -> None:
        # The kind is not a field, so that a task stays a plain value that can be sent to a job.
        self._set(kind=rules.answered_as or rules.name, scored_as=rules.name, _rules=rules)

    def _set(self, **values: Any) -> None:
        vars(self).update(values)


def check_task_name(name: object) -> None:
    is_text = isinstance(name, str) and name == name.strip() and name.isprintable()
    if not is_text or not 1 <= len(str(name)) <= 100:
        raise InputError(
            f"{name!r} cannot name a task: use 1 to 100 printable characters, with no space at "
            "either end."
        )


def task_name(task: Task | str) -> str:
    return task if isinstance(task, str) else task.name


def in_task_order(names: Iterable[str]) -> tuple[str, ...]:
    """PSI-AVA's four tasks first, then by name. So reordering a list never changes a fit."""
    names = set(names)
    return (*(name for name in USUAL_KINDS if name in names), *sorted(names - set(USUAL_KINDS)))
