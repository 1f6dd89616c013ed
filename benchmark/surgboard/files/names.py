"""Matching names and frame numbers as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".avi", ".mpg", ".mpeg", ".webm")
# "1.000" and "1,000" may be one or a thousand.
_WHOLE = re.compile(r"\d{1,15}(?:[.,](?!000$)0+)?|\d(?:[.,]\d+)?[eE]\+?0?\d")
_NAMED = re.compile(r"(?:.*\D)?(\d{1,15})(?:\.[A-Za-z]{3,4})?")


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A class or column name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def whole_number(cell: str) -> int | None:
    value = float(cell.replace(",", ".")) if _WHOLE.fullmatch(cell) else 0.5
    return int(value) if value.is_integer() else None


def frame_number(name: str) -> int | None:
    """25 from "25", "25.0", "00025.jpg" or "seq_2_frame025.png"; None from "2.5" or "-25"."""
    if not re.search(r"[^\d\s.,eE+-]", name):
        return whole_number(name)
    match = _NAMED.fullmatch(name)
    return int(match[1]) if match else None


class SurgeryNames:
    """Finds a surgery by its name in any letter case or Unicode form, with or without ".mp4"."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = set(names)
        self.loose: dict[str, str | None] = {}
        for name in self.names:
            key = self._loosened(name)
            self.loose[key] = None if key in self.loose else name

    def find(self, name: str) -> str | None:
        return name if name in self.names else self.loose.get(self._loosened(name))

    @staticmethod
    def _loosened(name: str) -> str:
        name = unicodedata.normalize("NFC", name).strip().removeprefix("'").casefold()
        return name.rpartition(".")[0] if name.endswith(VIDEO_SUFFIXES) else name

    def in_file_name(self, stem: str) -> str | None:
        """The surgery in "video41-phase" or "pred_video41": the longest run of whole words."""
        cuts = [match.start() for match in re.finditer(r"[-_. ]", stem)]
        spans = [(a, b) for a in [0, *(cut + 1 for cut in cuts)] for b in [*cuts, len(stem)]]
        longest_first = sorted(spans, key=lambda span: span[0] - span[1])
        return next(filter(None, (self.find(stem[a:b]) for a, b in longest_first if a < b)), None)


def surgery_and_frame(file_name: str) -> tuple[str, int] | None:
    """From "CASE001/00025.jpg" or "seq1_frame025.png"."""
    folder, _, name = file_name.replace("\\", "/").rpartition("/")
    flat = re.fullmatch(r"(.+?)[-_ ](?:frame[-_ ]?)?\d+(?:\.\w+)?", name)
    surgery = flat[1] if flat and folder.rpartition("/")[2] in ("", ".", "images") else folder
    number = frame_number(name)
    return (surgery.rpartition("/")[2], number) if surgery and number is not None else None
