"""The cost of a whole pipeline, from that of its stages."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from surgboard.records.combining import largest
from surgboard.records.manifest import Manifest, StageCost

SHOWN_APART = ("video", "detector")
MACS_NOTE = (
    "Cost is per keyframe, for the whole pipeline. MACs are multiply-accumulates. The TAPIR "
    "paper's “FLOPs (G)” are those of the video model alone, or of a detector alone."
)


@dataclass(frozen=True)
class Cost:
    """Of a whole pipeline, for one keyframe."""

    parameters: float | None
    macs: float | None
    source: Literal["measured", "declared", "quoted"]
    is_partial: bool = False
    """Only that of one stage is known, so the whole is at least this."""


def dearest(costs: Sequence[Cost | None]) -> Cost | None:
    """The highest of each count among a row's tasks. None if any is unknown."""
    known = [cost for cost in costs if cost]
    if not known or len(known) < len(costs):
        return None
    return Cost(
        largest([cost.parameters for cost in known]),
        largest([cost.macs for cost in known]),
        next((cost.source for cost in known if cost.source != "measured"), "measured"),
        any(cost.is_partial for cost in known),
    )


def stages_of(
    run: Manifest, runs: Mapping[str, Manifest], used: Callable[[Manifest], list[str]]
) -> list[StageCost]:
    """Its own, and those of each run whose predictions it uses.

    Empty if the cost of any part is unknown, since the rest would understate it.
    """
    others = [link for link in _chain(run, runs, used)[1:] if not link.facts.floor]
    parts = [link.outcome.cost for link in (run, *others)]
    return [stage for part in parts for stage in part] if all(parts) else []


def _chain(
    run: Manifest, runs: Mapping[str, Manifest], below: Callable[[Manifest], list[str]]
) -> list[Manifest]:
    """The run and all that lie below it, each once."""
    chain, seen = [run], {run.id}
    for link in chain:
        for id in below(link):
            if id not in seen:
                seen.add(id)
                chain.append(runs[id])
    return chain


def with_total(stages: Sequence[StageCost]) -> dict[str, StageCost]:
    """`video` and `detector` where there are such, and `total`. Stages of one name add up."""
    groups = {name: [stage for stage in stages if stage.stage == name] for name in SHOWN_APART}
    groups["total"] = list(stages)
    return {name: _added(name, group) for name, group in groups.items() if group}


def _added(name: str, stages: Sequence[StageCost]) -> StageCost:
    def distinct(values: Iterable[str]) -> str:
        return " + ".join(dict.fromkeys(values))

    main = [stage for stage in stages if stage.stage in SHOWN_APART] or stages
    return StageCost(
        stage=name,
        parameters=sum(stage.parameters for stage in stages),
        macs=sum(stage.macs for stage in stages),
        latency_ms=sum(stage.latency_ms for stage in stages),
        latency_p95_ms=sum(stage.latency_p95_ms for stage in stages),
        per_second=1 / sum(1 / stage.per_second for stage in stages),
        peak_memory=sum(stage.peak_memory for stage in stages),
        device=distinct(stage.device for stage in stages),
        precision=distinct(stage.precision for stage in main),
        input_shape=distinct(stage.input_shape for stage in main),
        torch=distinct(stage.torch for stage in stages),
    )


def training_seconds(run: Manifest, runs: Mapping[str, Manifest]) -> float | None:
    """With that of every fit that it rests on, each counted once."""
    chain = _chain(run, runs, lambda link: link.needs)
    seconds = [link.outcome.training_seconds for link in chain]
    return None if None in seconds else sum(filter(None, seconds))
