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

T = TypeVar("T")
Params = Mapping[str, Any]
"""A method's parameters, by name: the defaults in `Method.params`, with the changes that
`bench.toml` and `--set` make. The values are plain: numbers, text, booleans, None, and lists and
dicts of those."""
Declared: TypeAlias = Callable[[Params], T] | T
"""A fact about a method, or a function from its parameters to that fact."""


class Model(Protocol):
    def predict(self, video: "Video", task: Task) -> "Prediction": ...


@dataclass(frozen=True)
class Stage:
    """One part of a model, with the input that one keyframe takes. Cost is measured from these."""

    name: str
    """Tables show "video" and "detector" separately. Any other stage counts only in the total."""
    module: Any
    """A `torch.nn.Module`. Its weights need not be trained."""
    inputs: tuple[Any, ...]
    """The arguments for one keyframe, as in `module(*inputs)`. If every tensor has a batch of 1,
    throughput on a GPU is measured with a batch of 8."""
    precision: str = "float32"
    """The one that it is timed at: "float32", "bfloat16" or "float16"."""


@dataclass(frozen=True, kw_only=True)
class Method:
    """A way to make predictions. A plugin returns these from its hook `surgboard_methods`.

    It needs a `name`, a `fit`, and `tasks` or `kinds`. `fit`, `load` and `stages` may each be a
    text such as "module:function", which only the job imports. A field of the type `Declared[T]`
    takes a `T`, or a function from the `Params` to a `T`.
    """

    name: str
    """Its name in commands and tables: 1 to 200 printable characters."""
    tasks: Sequence[str] = ()
    """The names of the tasks that it answers, such as `["phase", "step"]`."""
    kinds: Sequence[str] = ()
    """It also answers any task of these kinds, such as `["multi-class"]`. `"*"` is every kind."""
    fit: "Callable[[list[TrainingVideo], Run], Model | None] | str"
    """`fit(train, run)` trains on a list of videos. It returns the model: any object with
    `predict(video, task)`, whose result has [the form of the task's kind](tasks.md). If `load` is
    given, it saves the model into `run.workdir` instead."""
    load: "Callable[[Run], Model] | str | None" = None
    """`load(run)` rebuilds the model from `run.workdir`. If it is given, every prediction comes
    from the reloaded model, and `bench predict` works."""
    stages: "Callable[[Run], Sequence[Stage]] | str | None" = None
    """`stages(run)` returns a list of `Stage`, from which cost is measured. `bench cost` calls it
    without any training. If it is not given, the cost is shown as unknown."""
    version: str = "1"
    """Changing it makes the method's runs stale, so that they are run again."""

    params: Params = field(default_factory=dict)
    """The default parameters, as plain values. Changing one makes the method's runs stale."""
    per_task: bool = False
    """Fit once for each task, rather than once for all of them."""
    task_params: Mapping[str, Params] = field(default_factory=dict)
    """With `per_task`: further defaults for the fit of one task, by the task's name."""

    check_params: Params = field(default_factory=dict)
    """The parameters that `bench check` overrides in order to be quick, such as `{"epochs": 1}`."""

    description: str = ""
    """A sentence or two for readers of the leaderboard."""
    link: str | None = None
    """The web address of its paper or code."""
    pretraining: Declared[str | None] = None
    """What the model saw before the benchmark's training set, such as "ImageNet", or "none". The
    default is shown as undisclosed."""
    has_seen: Declared[Sequence[str]] = ()
    """[Datasets that its weights have seen](encoders.md#encoders-that-have-seen-the-test-videos):
    "cholec80" for all of that one, or "cholec80:train" for its training set. It has no rank where
    those may include the test surgeries."""
    lookahead: Declared[float | None] = None
    """How many seconds of later video can change a keyframe's scores. 0 is online. `math.inf` is
    unlimited, and using a video's length counts as that. The default is shown as undisclosed."""
    saw_test_data: Declared[bool] = False
    """Whether test data was used to train or tune it. Such a result is marked, and has no rank."""
    notes: Declared[Sequence[str]] = ()
    """Departures from a paper, and whatever else a reader must know."""
    floor: bool = False
    """Whether it is a baseline that sees no pixels. Boards always show those."""

    needs: Declared[Sequence[tuple[str, str]]] = ()
    """Other fits that must run first, as (method, task), on the same dataset, fold and seed. They
    arrive as `run.needs`. The method's own name means the same row, and the task `"*"` means each
    task of its own fit. It inherits their pre-training and `saw_test_data`. If it predicts from
    their predictions, their lookahead and cost are added to its own."""
    starts_from: Declared[Sequence[tuple[str, str]]] = ()
    """Those of its `needs` from which it takes only weights. `bench cost` leaves them out."""
    shares_predictions: bool = False
    """Predict on the training videos too, for the methods that need this one."""
    pretrain_on: Declared[Sequence[str]] = ()
    """Other datasets of the workspace, whose training videos arrive as `run.pretraining`."""

    needs_frames: bool = True
    """Whether it calls `video.frames`. If not, it also runs on a dataset that has only labels."""
    feature_files: Declared[str | None] = None
    """A folder of [feature files](encoders.md#feature-files), which it reads with
    `video.features` in place of frames."""
    short_sides: Declared[Sequence[int]] = ()
    """Each `short_side`, in pixels, at which it reads frames. `--dry-run` works out the size of
    the frame cache from these."""
    needs_gpu: bool = False
    """`bench run --all` skips it where there is no GPU. Naming it runs it anyway."""
    opt_in: bool = False
    """`bench run --all` includes it only where `bench.toml` has a table for it."""
    requires: Sequence[str] = ()
    """Modules that its job imports, such as `["torch"]`. It is skipped where one is missing."""
    install: str = ""
    """How to install what it `requires`. This is shown when a module is missing."""
    only_on: Sequence[str] = ()
    """The kinds of dataset that it is made for, if not all. It is skipped on any other."""
    obstacle: Declared[str | None] = None
    """Why it cannot run with these parameters, if it cannot. It is skipped with this reason."""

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
        """Its tasks and kinds in words, such as `["phase", "any boxes"]`."""
        kinds = ["any task" if kind == "*" else f"any {kind}" for kind in self.kinds]
        return [*self.tasks, *kinds]

    def answers(self, task: Task) -> bool:
        """Whether `tasks` or `kinds` covers this task."""
        return task.name in self.tasks or bool({"*", task.kind, task.scored_as} & set(self.kinds))


def declared(fact: Declared[T], params: Params) -> T:
    return fact(params) if callable(fact) else fact


def check_name(name: str) -> None:
    if not name or name != name.strip() or len(name) > 200 or not name.isprintable():
        raise InputError(
            f"{name!r} cannot name a method: use 1 to 200 printable characters, "
            "with no space at either end."
        )
