"""`method.toml`: what is declared about the prediction or feature files beside it."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from surgboard.errors import InputError
from surgboard.files.settings import read_toml, typed
from surgboard.methods.regime import Regime
from surgboard.records.manifest import UNLIMITED, Facts, stored_lookahead

NOTE = "method.toml"
_SMALLEST_COUNT = 10_000
"""No model of video is this small, so a smaller count is in another unit."""


class _Declared(Struct, forbid_unknown_fields=True):
    description: str = ""
    link: str | None = None
    pretraining: str | None = None
    has_seen: list[str] = []
    lookahead: Annotated[float, Meta(ge=0)] | None = None
    saw_test_data: bool = False
    notes: list[str] = []
    one_file: bool = False
    parameters: float | None = None
    macs: float | None = None
    trained_on: str | None = None
    train_share: Annotated[float, Meta(gt=0, le=1)] | None = None


def typed_facts(table: Mapping[str, object], place: object) -> Facts:
    declared = asdict(typed(table, _Declared, "", place))
    for key in ("parameters", "macs"):
        if declared[key] is not None and not _SMALLEST_COUNT <= declared[key] < math.inf:
            raise InputError(
                f"{place}: {key} is {declared[key]:g}. Give the whole count, such as 36.3e6, and "
                "not millions or billions."
            )
    declared["lookahead"] = stored_lookahead(declared["lookahead"])
    source, share = declared.pop("trained_on"), declared.pop("train_share")
    regime = Regime(source or "", share or 1.0) if source or share else None
    return Facts(**declared, regime=regime)


def facts_beside(folder: Path) -> Facts:
    """Without a note in the folder, nothing is disclosed."""
    note = folder / NOTE
    return typed_facts(read_toml(note), note) if note.is_file() else Facts()


def facts_note(facts: Facts) -> bytes:
    """The `method.toml` that says these facts."""
    import tomlkit

    stated = {
        key: getattr(facts, key) for key in _Declared.__struct_fields__ if hasattr(facts, key)
    }
    if facts.lookahead == UNLIMITED:
        stated["lookahead"] = math.inf
    table = {key: value for key, value in stated.items() if value != getattr(Facts(), key)}
    if facts.regime:
        table |= {"train_share": 1.0} | facts.regime.overrides()
    return tomlkit.dumps(table).encode()
