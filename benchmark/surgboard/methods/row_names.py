"""Names such as `tapir[lr=0.1]`: a row, with some of its settings changed."""

import itertools
import json
import math
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from surgboard.errors import InputError
from surgboard.files.settings import Table

_OVERRIDDEN = re.compile(r"(.+?)\[(\w+=.*)\]")
_TOKEN = re.compile(r'(?<==)"(?:[^"\\]|\\.)*"|[\[\]]|,\s*(?=\w+=)')
"""A quoted value, a bracket, or a comma that may stand between two overrides."""
_LARGEST_GRID = 1000


def split_overrides(name: str) -> tuple[str, Table]:
    """`tapir[lr=0.1]` as its base and its parameters."""
    match = _OVERRIDDEN.fullmatch(name)
    if not match:
        return name, {}
    return match[1], dict(map(parse_override, _listed(match[2])))


def refuse_repeated_keys(name: str) -> None:
    match = _OVERRIDDEN.fullmatch(name)
    for key, values in grid_of(_listed(match[2]) if match else []).items():
        if len(values) > 1:
            raise InputError(f"{name} gives {key} twice. For a grid, repeat --set {key}=VALUE.")


def _listed(text: str) -> Iterator[str]:
    """Splits "a=1,b=2" at its commas, but not at those inside a value's quotes or brackets."""
    start = depth = 0
    is_balanced = text.count("[") == text.count("]")
    for token in _TOKEN.finditer(text):
        if token[0] in "[]" and is_balanced:
            depth += 1 if token[0] == "[" else -1
        elif token[0].startswith(",") and depth <= 0:
            yield text[start : token.start()]
            start = token.end()
    yield text[start:]


def parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"{text!r} has no equals sign. Write it as name=value.")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value
    return key, parsed if isinstance(parsed, str | int | float | list) else value


def overridden(name: str, params: Mapping[str, Any]) -> str:
    """`tapir[lr=0.1]`: the same for the same overrides, in whatever order they were given."""
    if not params:
        return name
    base, earlier = split_overrides(name)
    params = {**earlier, **params}
    return f"{base}[{','.join(_written(key, params[key]) for key in sorted(params))}]"


def _written(key: str, value: Any) -> str:
    if isinstance(value, str):
        plain = f"{key}={value}"
        if parse_override(plain)[1] == value and list(_listed(plain)) == [plain]:
            return plain
    if isinstance(value, float):
        return f"{key}={value!r}"
    return f"{key}={json.dumps(value, ensure_ascii=False, separators=(',', ':'))}"


def grid_of(overrides: Iterable[str]) -> dict[str, list[Any]]:
    """From each `--set KEY=VALUE` to the values of each key."""
    grid: dict[str, list[Any]] = {}
    for key, value in map(parse_override, overrides):
        grid.setdefault(key, []).append(value)
    return grid


def rows_on_grid(methods: Sequence[str], grid: Mapping[str, Sequence[Any]]) -> list[str]:
    """Each method with each combination of the values."""
    if (size := math.prod(map(len, grid.values()))) > _LARGEST_GRID:
        raise InputError(f"That grid has {size:,} settings, and the limit is {_LARGEST_GRID:,}.")
    settings = [
        dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())
    ]
    return list(
        dict.fromkeys(overridden(name, setting) for name in methods for setting in settings)
    )
