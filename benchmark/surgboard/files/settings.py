"""`bench.toml` as typed settings."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from surgboard.errors import InputError, suggestion
from surgboard.files.text import SETTINGS_LIMIT, read_text

T = TypeVar("T")
FILE_NAME = "bench.toml"
Table = dict[str, Any]


class DatasetSettings(Struct):
    """The keys that every dataset's table may have. The others go to its reader."""

    kind: str | None = None
    path: str = "."
    title: str = ""
    partial: bool = False
    synthetic: bool = False
    publish_labels: bool | None = None


class MethodSettings(Struct):
    """The keys that every method's table may have. The others are its parameters."""

    base: str | None = None
    python: str | None = None
    title: str | None = None
    description: str | None = None
    link: str | None = None
    pretraining: str | None = None
    has_seen: list[str] = []
    saw_test_data: bool = False
    train_share: float | None = None
    trained_on: str | None = None
    datasets: dict[str, Table] = {}
    tasks: dict[str, Table] = {}
    slurm: Table = {}


class SiteSettings(Struct, forbid_unknown_fields=True):
    title: str = "Surgical scene understanding"
    about: str = ""
    repository: str | None = None
    """Where results can be sent, as pull requests or issues."""
    hosts: list[str] = []
    """Further hosts that links and text on the site may name."""


class Settings(Struct, forbid_unknown_fields=True):
    plugins: list[str] = []
    seeds: Annotated[list[Annotated[int, Meta(ge=0, lt=2**32)]], Meta(min_length=1)] = field(
        default_factory=lambda: [0]
    )
    cache: str = "results/cache"
    frame_cache: str = ""
    reported: list[str] = []
    datasets: dict[str, Table] = {}
    methods: dict[str, Table] = {}
    slurm: Table = {}
    site: SiteSettings = field(default_factory=SiteSettings)


def read_toml(path: Path) -> Table:
    try:
        return tomllib.loads(read_text(path, SETTINGS_LIMIT))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path}: {error}. Text goes in straight quotes ("…"), and paths use / rather than \\.'
        ) from None
    except RecursionError:
        raise InputError(f"{path}: this TOML is nested too deeply.") from None


def read_settings(path: Path) -> Settings:
    return typed(read_toml(path), Settings, "")


def split_table(table: Mapping[str, Any], shape: type[T], place: str) -> tuple[T, Table]:
    """The keys that `shape` knows, and the rest."""
    known = shape.__struct_fields__  # type: ignore[attr-defined]
    return typed(table, shape, place), {key: table[key] for key in table if key not in known}


def typed(table: Mapping[str, Any], shape: type[T], place: str, file: object = FILE_NAME) -> T:
    try:
        return msgspec.convert(table, shape, strict=False)
    except msgspec.ValidationError as error:
        fault, _, inner = str(error).partition(" - at `$")
        where = (place + inner.rstrip("`")).lstrip(".")
        if "unknown field" in fault and not inner:
            key = fault.split("`")[1]
            known = shape.__struct_fields__  # type: ignore[attr-defined]
            fault = f"there is no setting named {key!r}. {suggestion(key.lower(), known)}"
        message = f"{file}, {where}: {fault}" if where else f"{file}: {fault}"
        raise InputError(message if message[-1] in ".?" else f"{message}.") from None
