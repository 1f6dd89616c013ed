"""What a plugin declares about a method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from surgboard.errors import InputError
from surgboard.tasks.kind import Prediction
from surgboard.tasks.task import Task, check_task_name

if TYPE_CHECKING:
    from surgboard.methods.run import Run
    from surgboard.methods.video import TrainingVideo, Video
    from surgboard.tasks.kind import Prediction

T = TypeVar("T")
Params = Mapping[str, Any]
Declared: TypeAlias = Callable[[Params], T] | T
"""A fact about a method, or a function from its parameters to that fact."""


class Model(Protocol):
    def predict(self, video: "Video", task: Task) -> "Prediction": ...


@dataclass(frozen=True)
class Stage:
    """A torch module with the input that one keyframe takes, from which cost is measured."""

    name: str
    """`video` and `detector` are shown apart; any other stage counts in the total alone."""
    module: Any
    inputs: tuple[Any, ...]
    precision: str = "float32"


@dataclass(frozen=True, kw_only=True)
class Method:
    """A row on the board. Functions may be "module:function" strings, which only a job imports."""

    name: str
    tasks: Sequence[str] = ()
    kinds: Sequence[str] = ()
    """It answers the tasks that `tasks` names, and any task of these kinds. "*" is every kind."""
    fit: "Callable[[list[TrainingVideo], Run], Model | None] | str"
    load: "Callable[[Run], Model] | str | None" = None
    """Rebuilds the model from `run.workdir`. If given, every prediction comes from it."""
    stages: "Callable[[Run], Sequence[Stage]] | str | None" = None
    version: str = "1"

    params: Params = field(default_factory=dict)
    per_task: bool = False
    """Fit once for each task, rather than once for all of them."""
    task_params: Mapping[str, Params] = field(default_factory=dict)
    """With `per_task`: further defaults for the fit of one task."""

    check_params: Params = field(default_factory=dict)
    """Overrides that make `bench check` quick."""

    description: str = ""
    link: str | None = None
    pretraining: Declared[str | None] = None
    """What the model saw before the benchmark's training set: "none", or None if undisclosed."""
    has_seen: Declared[Sequence[str]] = ()
    """Datasets that its weights have seen: "cholec80", or "cholec80:train" for the training set."""
    lookahead: Declared[float | None] = None
    """Seconds of later video that can change a keyframe's scores. 0 is online, `math.inf` is
    unlimited and None is undisclosed. That of the predictions that it uses is added."""
    saw_test_data: Declared[bool] = False
    notes: Declared[Sequence[str]] = ()
    """Departures from a paper, and whatever else a reader must know."""
    floor: bool = False
    """A baseline that sees no pixels, which boards always keep in sight."""

    needs: Declared[Sequence[tuple[str, str]]] = ()
    """Other fits, as (method, task), of the same dataset, fold and seed.

    The task "*" stands for each task of its own fit."""
    starts_from: Declared[Sequence[tuple[str, str]]] = ()
    """Those of its needs whose weights alone it takes, so that `bench cost` leaves them out."""
    shares_predictions: bool = False
    """Predict on the training videos too, for the methods that need this one."""
    pretrain_on: Declared[Sequence[str]] = ()
    """Other datasets of the workspace, whose training videos arrive as `run.pretraining`."""

    needs_frames: bool = True
    feature_files: Declared[str | None] = None
    """A folder whose files it reads through `video.features`, in place of frames."""
    short_sides: Declared[Sequence[int]] = ()
    """The sizes at which it reads frames, so that a plan can state the cache's size."""
    needs_gpu: bool = False
    """`bench run --all` skips it where there is no GPU. Naming it runs it anyway."""
    opt_in: bool = False
    """`bench run --all` includes it only where `bench.toml` has a table for it."""
    requires: Sequence[str] = ()
    """Modules that its job imports. It is skipped where one is not installed."""
    install: str = ""
    """The command that installs what it `requires`."""
    only_on: Sequence[str] = ()
    """The kinds of dataset that it is made for, if not all."""
    obstacle: Declared[str | None] = None
    """Why it cannot run with these parameters, if it cannot."""

    def __post_init__(self) -> None:
        check_name(self.name)
        if isinstance(self.tasks, str) or isinstance(self.kinds, str) or not self.answered:
            raise InputError(
                f'{self.name}: give tasks as a list, such as ["phase", "step"], or kinds, such as '
                '["multi-class"].'
            )
        for task in [*self.tasks, *self.task_params]:
            check_task_name(task)
        if self.task_params and not self.per_task:
            raise InputError(f"{self.name}: task_params needs per_task=True.")

    @property
    def answered(self) -> list[str]:
        """Its tasks and kinds, for readers."""
        kinds = ["any task" if kind == "*" else f"any {kind}" for kind in self.kinds]
        return [*self.tasks, *kinds]

    def answers(self, task: Task) -> bool:
        return task.name in self.tasks or bool({"*", task.kind, task.scored_as} & set(self.kinds))


def declared(fact: Declared[T], params: Params) -> T:
    return fact(params) if callable(fact) else fact


def check_name(name: str) -> None:
    if not name or name != name.strip() or len(name) > 200 or not name.isprintable():
        raise InputError(
            f"{name!r} cannot name a method: use 1 to 200 printable characters, "
            "with no space at either end."
        )
