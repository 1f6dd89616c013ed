"""The cost of a whole pipeline, from that of its stages."""

from collections.abc import Iterable, Mapping, Sequence

from surgboard.store.manifest import Manifest, StageCost

SHOWN_APART = ("video", "detector")
MACS_NOTE = (
    "The paper's “FLOPs (G)” are multiply-accumulates of the video model alone, or in a "
    "detector's row of the detector alone. The total adds all the stages of the pipeline."
)


def first_of_each(stages: Iterable[StageCost]) -> list[StageCost]:
    """A box head's own video model stands for the step model that it started from."""
    kept: dict[str, StageCost] = {}
    for stage in stages:
        kept.setdefault(stage.stage, stage)
    return list(kept.values())


def stages_of(run: Manifest, runs: Mapping[str, Manifest]) -> list[StageCost]:
    """Empty if the cost of any part is unknown, since the rest would understate it."""
    parts = [run.outcome.cost]
    parts += [stages_of(runs[id], runs) for id in run.needs if not runs[id].facts.floor]
    return first_of_each(stage for part in parts for stage in part) if all(parts) else []


def with_total(stages: Sequence[StageCost]) -> dict[str, StageCost]:
    """`video` and `detector` where there are such, and `total`."""
    if not stages:
        return {}

    def distinct(values: Iterable[str]) -> str:
        return " + ".join(dict.fromkeys(values))

    main = [stage for stage in stages if stage.stage in SHOWN_APART] or stages
    total = StageCost(
        stage="total",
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
    return {of.stage: of for of in [*stages, total] if of.stage in (*SHOWN_APART, "total")}


def training_seconds(run: Manifest, runs: Mapping[str, Manifest]) -> float | None:
    """With that of every fit that it rests on, each counted once."""
    chain, seen = [run], {run.id}
    for link in chain:
        chain += [runs[id] for id in link.needs if id not in seen]
        seen.update(link.needs)
    seconds = [link.outcome.training_seconds for link in chain]
    return None if None in seconds else sum(of or 0 for of in seconds)
