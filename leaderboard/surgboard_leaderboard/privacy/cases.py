"""The names of a private dataset's cases, and the numbers that stand in for them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property

import msgspec

from surgboard import Dataset
from surgboard.files.atomic import replacing
from surgboard.files.text import read_json
from surgboard.results.interface import Results

SEVERAL = "(a case)"
Key = dict[str, dict[str, int]]
"""The number of each surgery, by dataset."""
_WITHOUT_UMLAUTS = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "ß": "ss"}
)
_DATE = re.compile(r"\d{4}[-_.]\d\d[-_.]\d\d|\d\d[-_.]\d\d[-_.]\d{4}")
_COMMON_WORDS = {
    *("case", "cases", "video", "videos", "surgery", "patient", "recording", "procedure"),
    *("operation", "subject", "trial", "part", "clip", "frames", "left", "right", "final"),
    *("test", "train", "fold", "phase", "step", "time", "prior", "class", "data", "study"),
}


class Cases:
    """A number stays with its surgery, and is never given to another."""

    def __init__(self, results: Results) -> None:
        self.path = results.private_folder / "surgeries.json"
        self.private: list[Dataset] = []
        self.public: set[str] = set()
        for dataset in results.datasets():
            if results.is_private(dataset):
                self.private.append(dataset)
            else:
                self.public.add(dataset.name)
        self.key = self._numbered()

    def _numbered(self) -> Key:
        key = read_json(self.path, Key) if self.path.exists() else {}
        for dataset in self.private:
            numbers = key.setdefault(dataset.name, {})
            new = [surgery.name for surgery in dataset.surgeries if surgery.name not in numbers]
            first = max(numbers.values(), default=0) + 1
            numbers |= {name: number for number, name in enumerate(new, first)}
        return key

    def save(self) -> None:
        """Call this before the numbers are shown to anyone, so that they never change."""
        data = msgspec.json.format(msgspec.json.encode(self.key))
        if self.private and not (self.path.exists() and self.path.read_bytes() == data):
            with replacing(self.path) as draft:
                draft.touch(mode=0o600)
                draft.write_bytes(data)

    def names(self, dataset: Dataset) -> dict[str, str]:
        """What each of its surgeries is called in public."""
        if dataset.name in self.public:
            return {name: name for name in dataset.by_name}
        return {name: f"Surgery {self.key[dataset.name][name]}" for name in dataset.by_name}

    def named(self, value: str) -> str | None:
        """The stand-in for a value that is just a case's name, however short that is."""
        return self._stand_ins.get(tuple(_words(value)))

    def replaced(self, text: str) -> str:
        """Replaces each case's name, or identifying part of one, by a stand-in, in any spelling."""
        if self._pattern is None:
            return text
        text, pieces, end = unicodedata.normalize("NFC", text), [], 0
        for match in self._pattern.finditer(_folded(text)):
            letters = "".join(_words(match[0].replace("%20", " ")))
            written = text[match.start() : match.end()]
            if len(letters) == 2 and letters.isascii() and written not in self._own_names:
                continue  # initials count only as they are written, or IN would hide "in"
            pieces += [text[end : match.start()], self._by_letters.get(letters, SEVERAL)]
            end = match.end()
        return "".join([*pieces, text[end:]])

    @cached_property
    def _stand_ins(self) -> dict[tuple[str, ...], str]:
        """By the words of each name. Cases that have left a dataset are still private."""
        owners: dict[tuple[str, ...], set[str]] = defaultdict(set)
        present = {dataset.name: dataset.by_name for dataset in self.private}
        for dataset_name in self.key.keys() - self.public:
            numbers, surgeries = self.key[dataset_name], present.get(dataset_name, {})
            shared = _shared_words(list(numbers))
            for name, number in numbers.items():
                spellings = [name]
                if surgery := surgeries.get(name):
                    spellings += [surgery.identity.rpartition("/")[2], surgery.group]
                spellings += [spelling.translate(_WITHOUT_UMLAUTS) for spelling in spellings]
                for spelling in dict.fromkeys(spellings):
                    for part in _telling_parts(spelling, _COMMON_WORDS | shared):
                        owners[tuple(part)].add(f"Surgery {number}")
        stand_ins = {words: _only(names) for words, names in owners.items() if words}
        # A surgery's own name means that surgery, even where a group or a longer name shares it.
        whole: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for dataset in self.private:
            for name, stand_in in self.names(dataset).items():
                whole[tuple(_words(name))].add(stand_in)
        return stand_ins | {words: _only(names) for words, names in whole.items() if words}

    @cached_property
    def _own_names(self) -> set[str]:
        """The names and their words, as they are written."""
        names = {name for numbers in self.key.values() for name in numbers}
        return names | {word for name in names for word in re.findall("[A-Za-z]+", name)}

    @cached_property
    def _by_letters(self) -> Mapping[str, str]:
        return {"".join(words): stand_in for words, stand_in in self._stand_ins.items()}

    @cached_property
    def _pattern(self) -> re.Pattern[str] | None:
        """Names such as "7" or "B" would be found everywhere, and tell nothing by themselves."""
        names = [words for words in self._stand_ins if _can_be_searched("".join(words))]
        names.sort(key=lambda words: -len("".join(words)))
        return re.compile("|".join(map(_name_pattern, names))) if names else None


def _only(names: set[str]) -> str:
    return next(iter(names)) if len(names) == 1 else SEVERAL


def _folded(text: str) -> str:
    """Without letter case and accents, and with each character in its place."""
    return "".join(unicodedata.normalize("NFKD", letter)[0].lower()[0] for letter in text)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", _folded(unicodedata.normalize("NFC", name)))


def _shared_words(names: list[str]) -> set[str]:
    """Such as "cataract" in cataract_01, cataract_02, …, which tells no case from another."""
    counts = Counter(word for name in names for word in set(_words(name)) if not word.isdigit())
    enough = max(2, min(len(names), max(5, len(names) // 3)))
    return {word for word, count in counts.items() if count >= enough}


def _telling_parts(name: str, common: set[str]) -> list[list[str]]:
    """What may identify a patient: the whole name, and its surnames, dates and codes ("MRN123")."""
    words = _words(name)
    pieces = [_words(piece) for piece in re.split(r"[\W_]+", name)]
    codes = [piece for piece in pieces if len(piece) > 1 and len("".join(piece)) >= 5]
    codes = [code for code in codes if not _COMMON_WORDS & set(code)]
    short_surnames = _words(" ".join(re.findall(r"(?<![A-Za-z])[A-Z][a-z]{1,2}(?![a-z])", name)))
    telling = [word for word in words if _is_telling(word) or word in short_surnames]
    dates = map(_words, _DATE.findall(name))
    return [words, *codes, *dates, *([word] for word in telling if word not in common)]


def _is_telling(word: str) -> bool:
    """Whether one word of a name may identify a patient, as a surname or a record number does."""
    if word.isdigit():
        is_year_or_count = len(word) == 4 and (1990 <= int(word) <= 2050 or word[0] == "0")
        return len(word) >= 4 and not is_year_or_count
    return len(word) >= (4 if word.isascii() else 2)


def _can_be_searched(letters: str) -> bool:
    if letters.isdigit():
        return len(letters) >= 4
    return len(letters) >= 2


def _name_pattern(words: tuple[str, ...]) -> str:
    """A short name is not found inside a longer word, and no number inside a longer number."""
    long = len("".join(words)) >= 7

    def edge(word: str) -> str | None:
        if word.isdigit():
            return r"\d"
        return None if long or not word.isascii() else "[a-z]"

    before, after = edge(words[0]), edge(words[-1])
    pattern = r"(?:%20|[\W_])*".join(map(re.escape, words))
    return (f"(?<!{before})" if before else "") + pattern + (f"(?!{after})" if after else "")
