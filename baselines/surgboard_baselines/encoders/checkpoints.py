"""Loading an encoder's checkpoint as its publisher ships it. Unused weights are reported."""

import math
from collections.abc import Collection, Sequence

from torch import nn

from surgboard import InputError
from surgboard_baselines.encoders.encoder import EncoderSettings
from surgboard_baselines.weights import State, load_weights, read_weights

_INPUT_TOKENS = ("reg_token", "register_tokens", "storage_tokens", "dist_token", "cls_token")
"""They join the patches, so a network without them computes something else."""


def read_checkpoint(settings: EncoderSettings) -> State:
    state = read_weights(settings.weights, key=settings.weights_key)
    if not settings.weights_prefix:
        return state
    prefix = settings.weights_prefix.removeprefix("module.").rstrip(".") + "."
    if prefix == ".":  # "module." alone, which is always taken off
        return state
    kept = {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
    if not kept:
        starts = dict.fromkeys(f"{key.partition('.')[0]}." for key in state)
        raise InputError(
            f"No key of {settings.weights} starts with {prefix!r}. They start with "
            f"{', '.join(list(starts)[:8])} Correct weights_prefix."
        )
    return kept


def load_checkpoint(
    network: nn.Module, settings: EncoderSettings, classifier: Sequence[str] = ()
) -> None:
    """`classifier` names the modules that were taken off the network."""
    removed = tuple(f"{name}." for name in classifier)
    state, needed = read_checkpoint(settings), network.state_dict()
    state = {key: state[key] for key in state if key in needed or not key.startswith(removed)}
    unused = unused_keys(network, state.keys() - needed.keys())
    try:
        load_weights(network, {key: state[key] for key in state.keys() - unused}, settings.weights)
    except InputError as error:
        raise InputError(f"{error} {_advice(needed, state, settings)}".strip()) from None
    report_unused(unused, settings)


def unused_keys(network: nn.Module, extra_keys: Collection[str]) -> set[str]:
    """Which of a checkpoint's extra keys are safe to leave out, such as those of a decoder.

    An extra key inside one of the network's parts means that it is another network's file.
    """
    network_parts = {name for name, _ in network.named_children()}

    def is_safe(key: str) -> bool:
        part = key.partition(".")[0]
        is_inside = part in network_parts or part in _INPUT_TOKENS or part.isdecimal()
        return not is_inside or key.endswith("mask_token")

    return set(filter(is_safe, extra_keys))


def report_unused(keys: Collection[str], settings: EncoderSettings) -> None:
    if parts := sorted({key.partition(".")[0] for key in keys}):
        print(f"{settings.backbone} has no use for these parts of its weights: {', '.join(parts)}.")


def _advice(needed: State, state: State, settings: EncoderSettings) -> str:
    longest = max(needed, key=len, default="")
    if longest not in state:
        prefixes = [key.removesuffix(longest) for key in state if key.endswith(f".{longest}")]
        choices = [f'"{settings.weights_prefix or ""}{prefix}"' for prefix in prefixes]
        if choices:
            return f"Set weights_prefix to {' or '.join(choices)}."
    ours, theirs = needed.get("pos_embed"), state.get("pos_embed")
    if ours is not None and theirs is not None and ours.ndim == theirs.ndim == 3:
        rows, their_rows = math.isqrt(ours.shape[1]), math.isqrt(theirs.shape[1])
        if rows != their_rows:
            return f"They are for another size: set side to {settings.side // rows * their_rows}."
    return f"Are they for {settings.backbone}?"
