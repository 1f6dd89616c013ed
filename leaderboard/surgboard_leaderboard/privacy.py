"""What may not reach a published site: machine paths, hosts, and the names of a lab's cases."""

import re
from typing import Any

from surgboard.datasets.dataset import Dataset

_FOLDERS = re.compile(
    r"""(?<![\w:/.…<])(?:~\w*|\.\.|[A-Za-z]:)?[/\\](?:(?! )[^/\\,\]"'\n]+(?<! )[/\\])+"""
)
_ADDRESS = re.compile(r"""\b\w+://[^\s,\]"']*/""")


def public_text(text: str) -> str:
    """With each absolute path cut to its file name, and in a row's overrides each URL too."""
    name, bracket, overrides = text.partition("[")
    return _FOLDERS.sub("…/", name + bracket + _ADDRESS.sub("…/", overrides))


def public_value(value: Any) -> Any:
    """Of a parameter."""
    if isinstance(value, dict):
        return {key: public_value(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [public_value(inner) for inner in value]
    return public_text(_ADDRESS.sub("…/", value)) if isinstance(value, str) else value


def surgery_names(dataset: Dataset) -> dict[str, str]:
    """A lab's file names may identify patients, so they are shown only if its labels are public."""
    return {
        of.name: of.name if dataset.public_labels or of.identity else f"Surgery {number}"
        for number, of in enumerate(dataset.surgeries, 1)
    }


def safe_link(link: str | None) -> str | None:
    return link if link and re.match(r"https?://[^\s/@]+(/\S*)?$", link, re.IGNORECASE) else None
