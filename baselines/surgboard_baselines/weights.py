"""Reading weights without running code, and checking them key by key."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from surgboard import InputError, Run, read_tensors, replacing

State = dict[str, Tensor]
MODEL_FILE = "model.safetensors"
_WRAPPERS = {"model_state", "state_dict", "model"}


def read_weights(source: str, publisher: str = "", *, key: str | None = None) -> State:
    """Reads a state dict, which maps names to tensors on the CPU. No code in the file is run.

    `source` is anything that `fetch_weights` takes. If it is the word "publisher", the argument
    `publisher` is read instead, so that you can pass on a method's `weights` parameter as it is.

    `key` says where the state dict lies in a checkpoint that holds several, as in "teacher" or
    "ema.model". It is not needed if there is only one, or if one lies under "model", "state_dict"
    or "model_state". The prefix "module." is removed from every name.
    """
    saved = read_tensors(fetch_weights(publisher if source == "publisher" else source))
    states = dict(_states_in(saved))
    if not states:
        raise InputError(f"{source} holds no state dict.")
    if key is None and "" not in states:
        usual = [name for name in states if set(name.split(".")) <= _WRAPPERS]
        candidates = usual or list(states)
        if len(candidates) == 1:
            key = candidates[0]
    if (key or "") not in states:
        fault = f"has no state dict under {key!r}" if key else "holds several state dicts"
        choices = f"Set weights_key to {' or '.join(map(repr, states))}."
        raise InputError(f"{source} {fault}. {'Remove weights_key.' if '' in states else choices}")
    return {name.removeprefix("module."): tensor for name, tensor in states[key or ""].items()}


def _states_in(saved: Any, place: tuple[str, ...] = ()) -> Iterator[tuple[str, State]]:
    """Each state dict in a checkpoint, with the keys that lead to it, joined by dots."""
    if (
        not isinstance(saved, Mapping)
        or not saved
        or not all(isinstance(key, str) for key in saved)
    ):
        return  # such as an optimiser's state, whose keys are numbers
    tensors = {key: value for key, value in saved.items() if torch.is_tensor(value)}
    # A state dict may have a few plain values among its tensors, such as "epoch".
    plain = [value for value in saved.values() if isinstance(value, int | float | str)]
    if len(tensors) + len(plain) == len(saved) and len(tensors) > len(plain):
        yield ".".join(place), tensors
    elif len(place) < 4:
        for key, inner in saved.items():
            yield from _states_in(inner, (*place, key))


def fetch_weights(source: str) -> Path:
    """The path of a file of weights on this machine, which is downloaded first if need be.

    `source` is a path, an http(s) URL, or "hf:owner/name/file" on Hugging Face. "hf:owner/name"
    means its `model.safetensors`. Downloads are kept in the caches of torch and Hugging Face.
    A download that fails raises `InputError`.
    """
    try:
        if source.startswith("hf:"):
            from huggingface_hub import hf_hub_download

            owner, name, *file = source.removeprefix("hf:").split("/")
            return Path(hf_hub_download(f"{owner}/{name}", "/".join(file) or MODEL_FILE))
        if not re.match("https?://", source):
            return Path(source).expanduser()
        name = source.partition("?")[0].rpartition("/")[2]
        unique = hashlib.sha256(source.encode()).hexdigest()[:12]
        path = Path(torch.hub.get_dir(), "checkpoints", f"{unique}-{name}")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            checksum = re.search(r"-([0-9a-f]{8})\.pth$", name)  # torchvision's convention
            torch.hub.download_url_to_file(
                source, str(path), checksum and checksum[1], progress=False
            )
        return path
    except Exception as error:
        raise InputError(
            f"The weights {source} cannot be fetched: {error} Download them elsewhere and set "
            "weights to that file."
        ) from error


def renamed(state: State, rules: Mapping[str, str]) -> State:
    """Each regular expression is applied in turn to every key."""
    for pattern, replacement in rules.items():
        state = {re.sub(pattern, replacement, key): tensor for key, tensor in state.items()}
    return state


def load_weights(module: nn.Module, state: State, source: str, *, new: Sequence[str] = ()) -> None:
    """Loads the state dict `state` into `module`, and checks that every weight fits.

    A missing key, an unexpected key or a wrong shape raises `InputError`. `source` only names the
    weights in that message. Keys that start with a prefix in `new` are neither loaded nor checked:
    use it for a new classifier, as in `new=["head."]`.
    """
    prefixes = tuple(new)
    given = {key: tensor for key, tensor in state.items() if not key.startswith(prefixes)}
    try:
        report = module.load_state_dict(given, strict=False)
    except RuntimeError as error:
        lines = [line.strip() for line in str(error).splitlines()[1:]]
        raise InputError(f"The weights {source} do not fit: {' '.join(lines[:2])}") from None
    missing = [key for key in report.missing_keys if not key.startswith(prefixes)]
    faults = [
        f"{len(keys)} {kind} keys, such as {', '.join(keys[:3])}"
        for kind, keys in (("missing", missing), ("unexpected", report.unexpected_keys))
        if keys
    ]
    if faults:
        raise InputError(f"The weights {source} do not fit: {'; '.join(faults)}.")


def start_pretrained(module: nn.Module, source: str) -> None:
    """A module without `load_pretrained` must load its publisher's weights when it is built."""
    if source == "none":
        return
    if hasattr(module, "load_pretrained"):
        module.load_pretrained(source)  # type: ignore[operator]
    elif source != "publisher":
        load_weights(module, read_weights(source), source)


def save_model(module: nn.Module, run: Run, name: str = MODEL_FILE) -> None:
    """Saves the weights of `module` as the safetensors file `name` in `run.workdir`.

    The file appears only when it is complete. `train` does this for you.
    """
    layout = torch.contiguous_format
    state = {
        key: tensor.to("cpu", copy=True, memory_format=layout)
        for key, tensor in module.state_dict().items()
    }
    with replacing(run.workdir / name) as draft:
        save_file(state, draft)


def load_model(module: nn.Module, run: Run, name: str = MODEL_FILE) -> None:
    """Loads the file `name` in `run.workdir`, which `train` or `save_model` wrote, into `module`.

    Every weight must fit. The module keeps its device and its mode, so call `eval()` to predict.
    """
    load_weights(module, read_weights(str(run.workdir / name)), name)
