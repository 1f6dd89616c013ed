"""Combining the facts of several runs or parts. A test-data mark on any of them is kept."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from surgboard.errors import InputError
from surgboard.methods.regime import Regime
from surgboard.records.manifest import UNLIMITED, Facts, Lookahead


def filled_in(facts: Facts, other: Facts) -> Facts:
    """What `facts` leaves open is taken from `other`. A test-data mark on either stays."""
    return replace(
        facts,
        description=facts.description or other.description,
        link=facts.link or other.link,
        pretraining=facts.pretraining or other.pretraining,
        has_seen=each_once(facts.has_seen, other.has_seen),
        has_seen_tested=facts.has_seen_tested or other.has_seen_tested,
        lookahead=other.lookahead if facts.lookahead is None else facts.lookahead,
        saw_test_data=facts.saw_test_data or other.saw_test_data,
        notes=facts.notes or other.notes,
        parameters=facts.parameters or other.parameters,
        macs=facts.macs or other.macs,
        regime=facts.regime or other.regime,
    )


def with_all_pretraining(facts: Facts, other: Facts) -> Facts:
    """As `filled_in`, but it lists the pre-training of both."""
    disclosed = [part.pretraining for part in (other, facts) if part.pretraining]
    return replace(filled_in(facts, other), pretraining=joined_pretraining(disclosed))


def combined_facts(parts: Sequence[Facts]) -> Facts:
    """The facts of several folds, seeds or tasks together."""
    return Facts(
        description=next((part.description for part in reversed(parts) if part.description), ""),
        link=next((part.link for part in reversed(parts) if part.link), None),
        pretraining=joined_pretraining([part.pretraining for part in parts]),
        has_seen=each_once(*(part.has_seen for part in parts)),
        has_seen_tested=any(part.has_seen_tested for part in parts),
        lookahead=_worst([part.lookahead for part in parts], max),
        saw_test_data=any(part.saw_test_data for part in parts),
        floor=all(part.floor for part in parts),
        notes=each_once(*(part.notes for part in parts)),
        one_file=any(part.one_file for part in parts),
        parameters=largest([part.parameters for part in parts]),
        macs=largest([part.macs for part in parts]),
    )


def one_regime(parts: Sequence[Facts]) -> Regime | None:
    regimes = list(dict.fromkeys(part.regime for part in parts if part.regime))
    if len(regimes) > 1:
        raise InputError(
            f"Some of these predictions were {regimes[0]}, and others {regimes[1]}. Keep them "
            "in separate folders, as separate rows."
        )
    return regimes[0] if regimes else None


def built_on(facts: Facts, parts: Sequence[Facts], waited_for: Sequence[Facts]) -> Facts:
    """The facts of a model that needs these parts, and predicts from those in `waited_for`."""
    whole = combined_facts([facts, *parts])
    # The parts work side by side, and the model works on their output.
    longest_wait = _worst([0.0, *(part.lookahead for part in waited_for)], max)
    return replace(
        whole,
        description=facts.description,
        link=facts.link,
        floor=facts.floor,
        one_file=facts.one_file,
        regime=facts.regime,
        lookahead=_worst([facts.lookahead, longest_wait], sum),
    )


def joined_pretraining(parts: Sequence[str | None]) -> str | None:
    """Unknown is not "none", so one undisclosed part shows in the whole."""
    if all(part is None for part in parts):
        return None
    names = [name for part in parts for name in (part or "undisclosed").split(" + ")]
    return " + ".join(name for name in dict.fromkeys(names) if name != "none") or "none"


def each_once(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(text for texts in lists for text in texts))


def largest(counts: Sequence[float | None]) -> float | None:
    """None if any is unknown."""
    return max(filter(None, counts), default=None) if all(counts) else None


def _worst(lookaheads: Sequence[Lookahead], join: Callable[[Any], float]) -> Lookahead:
    """Unlimited if any part is. Otherwise undisclosed if any part is. Otherwise their `join`."""
    if UNLIMITED in lookaheads:
        return UNLIMITED
    return None if None in lookaheads else join(lookaheads)
