"""The one way by which text reaches a published file."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from surgboard import Dataset
from surgboard.results.interface import Results, overridden, split_overrides
from surgboard_leaderboard.privacy import wording
from surgboard_leaderboard.privacy.cases import Cases
from surgboard_leaderboard.privacy.wording import FILE_SUFFIXES, Wording, suggested_by_key

WITHHELD = "(withheld)"
_CASE = "a case's name"
_PLAIN_VALUE = re.compile(r"[\w .,+()%-]*|hf:[\w.-]+/[\w.-]+|[\w.]+:[A-Za-z_]\w*")
"""Words and numbers, a public model, or "module:function". No other parameter is published."""
_RANDOM = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=(?:.*[A-Za-z]\d+[A-Za-z]){2})[A-Za-z0-9]{8,}")
"""Letters of both cases with digits strewn in, unlike "ResNet50" or "DINOv2"."""


class Gate:
    def __init__(self, results: Results) -> None:
        self.cases = Cases(results)
        secrets = {secret for secret in _secrets(results.method_tables) if len(secret) >= 6}
        secrets |= {secret for secret in _secrets(os.environ) if len(secret) >= 12}
        self.wording = Wording(results.root, [*wording.PUBLIC_HOSTS, *results.site.hosts], secrets)
        self._passed: dict[str, str] = {WITHHELD: WITHHELD}
        self._withheld: dict[str, None] = {}

    def report(self) -> list[str]:
        """What was withheld. It quotes none of that, since logs get shared too."""
        return list(self._withheld)

    def text(self, text: str, place: str = "") -> str:
        """The public form of free text: a case's name is replaced by its stand-in.

        If anything else in it is private, all of it is withheld. `place` is for the report.
        """
        if text not in self._passed:
            public = self.cases.replaced(text)
            if fault := self.wording.fault(text) or self.wording.fault(public):
                start = self.cases.replaced(text[: fault[0]]).rpartition(" ")[0][:30].strip()
                self._note(fault[1], place or (f'the text "{start} …"' if start else "a text"))
                public = WITHHELD
            elif public != text:
                self._note(_CASE, place or f'"{public[:50]}"')
            self._passed[text] = public
            self.approve(public)
        return self._passed[text]

    def lacks(self, dataset: Dataset) -> str:
        """What a partial copy lacks. It may name surgeries.

        A stand-in among a public dataset's own names would tell which private case has that name.
        """
        if dataset.name not in self.cases.public or self.wording.fault(dataset.lacks):
            return "it lacks some of the dataset"
        return dataset.lacks

    def approve(self, text: str) -> str:
        """Marks text as public without checking it. All its parts must have passed the gate."""
        self._passed.setdefault(text, text)
        return text

    def name(self, name: str, place: str) -> str:
        """As `text`, for a fold's name or a parameter's value, which may be a case's short name."""
        if stand_in := self.cases.named(name):
            self._note(_CASE, place)
            return self.approve(stand_in)
        return self.text(name, place)

    def link(self, link: str | None) -> str | None:
        if not link:
            return None
        if self.cases.replaced(link) != link:
            self._note(_CASE, "a link")
        elif not self.wording.allows_link(link):
            self._note("an address that is not known to be public", "a link")
        else:
            return self.approve(link)
        return None

    def value(self, key: str, value: Any) -> Any:
        """The public form of the value of the parameter `key`."""
        place = f"the parameter {self.text(key)}"
        if isinstance(value, bool) or value in (None, ""):
            return value
        # A number under a secret-like key is a count, as in num_tokens, unless it could be a PIN.
        is_count = isinstance(value, int | float) and (abs(value) < 1000 or key.endswith("s"))
        if (fault := suggested_by_key(key)) and not is_count:
            self._note(fault, place)
            return WITHHELD
        if isinstance(value, Mapping):
            return {self.name(name, place): self.value(name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(key, item) for item in value]
        if isinstance(value, int | float):
            public = self.cases.replaced(str(value)) if abs(value) >= 1000 else str(value)
            return value if public == str(value) else self.name(str(value), place)
        return self._text_value(str(value), place)

    def _text_value(self, value: str, place: str) -> str:
        if _RANDOM.fullmatch(value) and not self.cases.named(value):
            self._note(wording.SECRET, place)
            return WITHHELD
        row, overrides = split_overrides(value)
        if overrides and _PLAIN_VALUE.fullmatch(row):  # the name of a row that it needs
            return self.row(value)
        if _PLAIN_VALUE.fullmatch(value) or self.cases.named(value):
            return self.name(value, place)
        if self.wording.allows_link(value) and self.cases.replaced(value) == value:
            return value
        self._note("a path or an address", place)
        # Of a file, only its own name is published.
        *folders, file = re.split(r"[/\\]", value.partition("?")[0])
        named = folders and folders[-1] and file.lower().endswith(FILE_SUFFIXES)
        if named and _PLAIN_VALUE.fullmatch(file) and self.text(file, place) != WITHHELD:
            return f"…/{self.text(file, place)}"
        return WITHHELD

    def row(self, name: str) -> str:
        """A row's name or title, with any parameters in its brackets."""
        base, overrides = split_overrides(name)
        public = {self.text(key): self.value(key, value) for key, value in overrides.items()}
        word = re.sub(r"^(\.\./)+", "", base)
        shown = self.text(word, "the name of a row")
        if word != base and shown != WITHHELD:
            shown = f"…/{shown}"
        return self.approve(
            name if (shown, public) == (base, overrides) else overridden(shown, public)
        )

    def change(self, change: str) -> str:
        """An edit that the user vouched for. Folders are cut off, and only numbers are shown."""
        subject, _, values = change.partition(" changed from ")
        if values and (
            suggested_by_key(subject) or not re.fullmatch(r"[\d.e-]+ to [\d.e-]+", values)
        ):
            change = f"{subject} changed"
        return self.text(re.sub(r".*/", "…/", change))

    def _note(self, what: str, place: str) -> None:
        self._withheld[f"{what} in {place}"] = None


def _secrets(table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _secrets(value)
        elif (
            isinstance(value, str)
            and suggested_by_key(key) == wording.SECRET
            and key not in ("PWD", "OLDPWD")
        ):
            yield value
