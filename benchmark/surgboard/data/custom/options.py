"""The keys that describe a lab's own dataset."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from surgboard.errors import InputError
from surgboard.files.columns import Naming

Rate = Annotated[float, Meta(gt=0, le=1000)]
Side = Annotated[int, Meta(gt=0, le=100_000)]
Check = Literal["sparse-labels", "short-labels", "single-frames", "empty-spans", "fps"]


class Split(Struct, forbid_unknown_fields=True):
    test: list[str]
    train: list[str] | None = None


class TaskOptions(Struct, forbid_unknown_fields=True):
    kind: str | None = None
    classes: list[str] = []
    column: str | int | None = None
    path: str | None = None
    values: list[Annotated[int, Meta(ge=0, le=65_535)] | str] = []
    """What each class is in a label map's file, if that is not 1, 2, 3, …"""


class Options(Struct, forbid_unknown_fields=True):
    folds: Annotated[int, Meta(ge=2)] | dict[str, list[str] | Split] = 2
    groups: dict[str, list[str]] | bool = True
    seed: int = 0
    frames: str | None = None
    videos: str | None = None
    labels: str | None = None
    boxes: str | None = None
    columns: dict[str, str | int] = {}
    sheets: list[str] | str = []
    ignore: list[str] | str = []
    accept: list[Check] | Check = []
    image_names: str | None = None
    size: tuple[Side, Side] | None = None
    fps: Rate | None = None
    rate: Rate | None = None
    tasks: dict[str, TaskOptions] = {}
    classes: dict[str, list[str]] = {}
    first_class: int = 0
    first_frame: int = 0
    gaps: str | None = None
    metric: str = ""
    description: str = ""
    terms: str = ""
    citation: str = ""

    def __post_init__(self) -> None:
        for name in self.classes:
            if name not in ("phase", "step", "instrument", *self.tasks):
                raise ValueError(
                    f"classes.{name} is set, but there is no such task. Declare it as tasks.{name}"
                )

    @property
    def ignored(self) -> list[str]:
        return as_list(self.ignore)

    @property
    def naming(self) -> Naming:
        """For label tables. A box's rotation is a field of a COCO file."""
        titles = {role: str(title) for role, title in self.columns.items() if role != "rotation"}
        return Naming(titles, self.ignored)

    def also_ignore(self, name: str) -> list[str]:
        return [*self.ignored, name]


def as_list(value: object) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]


def given_path(root: Path, given: str | None, usual: str) -> Path | None:
    """The path that a setting names, or the usual one if that exists."""
    path = root / Path(given or usual).expanduser()
    if given and not path.exists():
        raise InputError(f"{path} does not exist.")
    return path if path.exists() else None
