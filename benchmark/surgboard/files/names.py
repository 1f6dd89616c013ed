"""Matching names and frame numbers as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (
    *(".mp4", ".mov", ".m4v", ".mkv", ".avi", ".mpg", ".mpeg", ".webm", ".ts", ".mts", ".m2ts"),
    *(".wmv", ".asf", ".flv", ".mxf", ".vob", ".3gp", ".ogv", ".dv"),
)
# "1.000" and "1,000" may be one or a thousand.
_WHOLE = re.compile(r"\d{1,15}(?:[.,](?!000$)0+)?|\d(?:[.,]\d+)?[eE]\+?0?\d")
_NAMED = re.compile(r"(?:.*\D)?(\d{1,15})(?:\.[A-Za-z]{3,4})?")


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A class or column name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """Equal for two spellings of one class: "Knot tying", "knot_tying" and "KnotTying".

    Other punctuation and all marks count, so "Step 1.1" is not "Step 11", nor "A+" "A-".
    """
    name = re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()
    # A hyphen between words, and a full stop after the last, are a matter of taste.
    name = re.sub(r"(?<=[^\W\d]{2})( ?- ?(?=[^\W\d]{2})|\.$)", "", name)
    return re.sub(r"(?<!\d) | (?!\d)", "", name)


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """("frame", "no", "2") from "FrameNo2" or "frame_no 2"."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return tuple(re.findall(r"\d+|[^\W\d_]+", name.casefold()))


def whole_number(cell: str) -> int | None:
    if not _WHOLE.fullmatch(cell):
        return None
    value = float(cell.replace(",", "."))
    return int(value) if value.is_integer() else None


def frame_number(name: str) -> int | None:
    """25 from "25", "25.0", "00025.jpg" or "seq_2_frame025.png"; None from "2.5" or "4:10"."""
    if not re.search(r"[^\d\s.,:eE+-]", name):
        return whole_number(name)
    match = _NAMED.fullmatch(name)
    return int(match[1]) if match else None


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether the user named this, in any letter case, outright or with `*` and `?`."""
    name = unicodedata.normalize("NFC", name).strip().casefold()
    for pattern in patterns:
        pattern = unicodedata.normalize("NFC", pattern).strip().casefold()
        if name == pattern or fnmatchcase(name, pattern.replace("[", "[[]")):
            return True
    return False
