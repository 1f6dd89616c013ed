"""Public encoders that were pre-trained on surgical videos, known by their weights' names."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from surgboard.files.names import folded


@dataclass(frozen=True)
class KnownWeights:
    name: str
    has_seen: tuple[str, ...]


KNOWN = (
    KnownWeights("SurgeNet", ("psi-ava", "cholec80")),  # also SurgeNetXL and SurgeNet-DINO
    KnownWeights("EndoViT", ("psi-ava", "cholec80")),
    KnownWeights("LemonFM", ()),  # it declares no benchmark among its videos
    KnownWeights("SurgMotion", ("psi-ava", "cholec80", "m2cai16", "autolaparo", "jigsaws")),
)
_KEY_FOR_WEIGHTS = re.compile(
    "weight|backbone|encoder|checkpoint|ckpt|model|feature|pre_?train|init", re.IGNORECASE
)
_FILE_OF_WEIGHTS = re.compile(r"^hf:|\.(?:pt|pth|pyth|bin|ckpt|safetensors|tar)$")


def named_in(text: str) -> list[KnownWeights]:
    return [known for known in KNOWN if folded(known.name) in folded(text)]


def named_by(params: Mapping[str, Any]) -> list[KnownWeights]:
    return list(dict.fromkeys(known for text in _weights(params) for known in named_in(text)))


def _weights(value: Any, key: str = "") -> Iterator[str]:
    """The texts that may name weights, unlike the name of an experiment."""
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _weights(inner, f"{key} {name}")
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _weights(inner, key)
    elif isinstance(value, str) and (
        _KEY_FOR_WEIGHTS.search(key) or _FILE_OF_WEIGHTS.search(value)
    ):
        yield value
