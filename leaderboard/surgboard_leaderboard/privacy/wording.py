"""Which text is plain enough to publish: none that holds a path, an unknown host or a secret."""

import os
import re
import socket
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from surgboard.files.names import words

PATH, HOST, SECRET = "a path", "a host", "a secret"
PUBLIC_HOSTS = (
    *("arxiv.org", "biorxiv.org", "medrxiv.org", "doi.org", "openreview.net", "nih.gov"),
    *("acm.org", "ieee.org", "miccai.org", "mlr.press", "nature.com", "neurips.cc", "thecvf.com"),
    *("sciencedirect.com", "springer.com", "wiley.com", "hal.science", "creativecommons.org"),
    *("github.com", "github.io", "gitlab.com", "huggingface.co", "pytorch.org", "zenodo.org"),
    *("fbaipublicfiles.com", "grand-challenge.org", "synapse.org", "example.org"),
    *("camma.u-strasbg.fr", "camma.unistra.fr", "cirl.lcsr.jhu.edu"),
)
"""Where papers, code and public datasets are. `hosts` under `[site]` adds to them."""
FILE_SUFFIXES = (
    *(".pt", ".pth", ".pyth", ".ckpt", ".safetensors", ".bin", ".onnx", ".h5", ".pkl", ".index"),
    *(".npy", ".npz", ".json", ".yaml", ".yml", ".toml", ".cfg", ".ini", ".py", ".sh", ".md"),
    *(".csv", ".tsv", ".txt", ".xlsx", ".zip", ".tar", ".gz", ".mp4", ".avi", ".png", ".jpg"),
)
_LIBRARIES = {"torch", "torchvision", "nn", "np", "numpy", "timm", "transformers", "sklearn"}
_SECRET_NAME = r"token|secret|passw(?:or)?d|pwd|passphrase|credentials?|api[_ -]?key"
_SECRET_WORDS = {"key", "auth", "authorization", "pass", "pw", "pin", "sig", "cookie", "session"}
_HOST_WORDS = {
    *("host", "hostname", "server", "machine", "endpoint", "addr", "address", "ip", "bucket"),
    *("node", "mount", "share", "smb", "nfs", "domain", "proxy", "dsn"),
    *("user", "username", "login", "account", "entity", "email"),
}
_USUAL_FOLDERS = {"home", "users", "scratch", "mnt", "data", "work", "runs", "ckpt", "checkpoints"}
_ADDRESS = re.compile(r"""\b[A-Za-z][\w+.-]*://[^\s"'<>\]]*[^\s"'<>\].,;)]""")
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:hf_|sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)"
    r"(?=[\w-]*[A-Z0-9])[\w-]{6,}"
)
_SECRETS = re.compile(
    rf"{_TOKEN.pattern}"
    rf"|(?i:(?:{_SECRET_NAME}|\bkey|\bsig)[\"']?\s*[=:]\s*\S|password is|\bbearer \S)"
    r"|(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20,}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-"
)
_ABSOLUTE_PATH = re.compile(
    r"(?<![\w<)\]%/])/[\w.~$/]|~\w*/|\$\w+/|\b[A-Za-z]:\\|\\\\\w|\w\\\w+[\\.]\w"
)
_RELATIVE_PATH = re.compile(r"[\w.-]+(?:/[\w.-]*)+")
_CUT_PATH = re.compile(rf"…/(?=[\w. +()-]+(?:{'|'.join(map(re.escape, FILE_SUFFIXES))}))")
_MACHINE = re.compile(
    r"\b\d{1,3}(?:\.\d{1,3}){3}\b|[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){3,}|\blocalhost\b"
    r"|\b[a-z][\w-]*:\d{4,5}\b(?!\.\d)|\w@[a-z][\w-]*(?![\w.-])"
    r"|\b[a-z][a-z_-]+\d+:[a-z/]|\w\.(?:local|lan|internal|intra|corp)\b",
    re.IGNORECASE,
)
_DOTTED = re.compile(r"(?<![\w.-])(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}(?![\w-]|\.\w)")


def suggested_by_key(key: str) -> str | None:
    """Whether a parameter is named like a secret or a host, in any style: accessKey, db_pw."""
    key_words = {form for word in words(key) for form in (word, word.removesuffix("s"))}
    in_one_word = re.search(rf"(?:{_SECRET_NAME})(?!iz)|accesskey|privatekey", key, re.I)
    if key_words & _SECRET_WORDS or in_one_word:
        return SECRET
    return HOST if key_words & _HOST_WORDS else None


@dataclass(frozen=True)
class Wording:
    root: Path
    hosts: Sequence[str]
    secrets: Collection[str]
    """Values that are known to be secret, wherever they turn up."""

    def fault(self, text: str) -> tuple[int, str] | None:
        """Where the first thing stands that may not be published, and what it is."""
        return min(self._faults(text), default=None)

    def allows_link(self, link: str) -> bool:
        try:
            parts = urlsplit(link)
            host, port = parts.hostname or "", parts.port
        except ValueError:
            return False
        return (
            parts.scheme.lower() in ("http", "https")
            and self._allows_host(host)
            and not (port or "@" in parts.netloc or re.search(r"[\s\\]", link))
            and bool(re.fullmatch(r"((id|arnumber)=[\w.-]{1,16})?", parts.query))
            and "=" not in parts.fragment
            and not _TOKEN.search(link)
            and not any(secret in link for secret in self.secrets)
        )

    def _allows_host(self, host: str) -> bool:
        return any(f".{host.lower()}".endswith(f".{known.lower()}") for known in self.hosts)

    def _faults(self, text: str) -> Iterator[tuple[int, str]]:
        for address in _ADDRESS.finditer(text):
            if not self.allows_link(address[0]):
                yield address.start(), HOST
        for allowed in (_ADDRESS, _CUT_PATH):
            text = allowed.sub(lambda match: " " * len(match[0]), text)
        yield from ((text.find(secret), SECRET) for secret in self.secrets if secret in text)
        for pattern, fault in ((_SECRETS, SECRET), (_ABSOLUTE_PATH, PATH), (_MACHINE, HOST)):
            if match := pattern.search(text):
                yield match.start(), fault
        for match in _RELATIVE_PATH.finditer(text):
            if self._is_a_path(match[0].rstrip(".")):
                yield match.start(), PATH
        for match in _DOTTED.finditer(text):
            name = match[0].lower()
            code = name.endswith(FILE_SUFFIXES) or name.partition(".")[0] in _LIBRARIES
            if not code and not self._allows_host(name):
                yield match.start(), HOST
        if match := re.search(_this_machine(), text):
            yield match.start(), HOST

    def _is_a_path(self, word: str) -> bool:
        """Whether a word with slashes is a path. "and/or", "80/10/10" and "timm/vit" are not."""
        if self._allows_host(word.partition("/")[0]):
            return False
        deep = word.count("/") > 1 and re.search(r"[\d_]", word) and re.search("[A-Za-z]", word)
        exists = os.path.exists(self.root / word)  # noqa: PTH110  (pathlib raises on a long name)
        is_under_usual = word.count("/") > 1 and word.partition("/")[0].lower() in _USUAL_FOLDERS
        return (
            bool(deep) or is_under_usual or exists or word.lower().endswith(("/", *FILE_SUFFIXES))
        )


def _this_machine() -> str:
    return rf"(?<![\w-]){re.escape(socket.gethostname().partition('.')[0])}(?![\w-])"
