"""`bench show`: a private page of the keyframes on which a result is most wrong."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
from markupsafe import Markup

from surgboard import Dataset, InputError, Mistake, Surgery, Task, replacing
from surgboard.results.interface import Result, Results
from surgboard_leaderboard.mistake_pictures import MASK_COLOURS, Picture, pictures
from surgboard_leaderboard.site.folder import LEDGER
from surgboard_leaderboard.site.rendering import environment

_APART_SECONDS = 30


@dataclass(frozen=True)
class Keyframe:
    surgery: Surgery
    number: int
    mistake: Mistake

    @property
    def seconds(self) -> float:
        return float(self.surgery.seconds(np.array([self.number]))[0])

    @property
    def clock(self) -> str:
        return str(datetime.timedelta(seconds=round(self.seconds)))


def write_worst_keyframes(
    results: Results, chosen: Sequence[Result], count: int, path: Path
) -> None:
    if any((folder / LEDGER).exists() for folder in path.resolve().parents):
        raise InputError(f"{path} is inside a published site, which must hold no frame.")
    dataset = results.dataset(chosen[0].run.dataset)
    found: dict[Task, list[Keyframe]] = {}
    for result in chosen:
        task = dataset.task(result.cell.task)
        found.setdefault(task, []).extend(_keyframes(results, result, dataset, task))
    tasks = {
        task: [(keyframe, _pictures(keyframe, task)) for keyframe in _worst(keyframes, count)]
        for task, keyframes in found.items()
    }
    style = Markup((files("surgboard_leaderboard.site") / "static" / "site.css").read_text("utf-8"))
    template = environment(gate=None).get_template("mistakes.html")
    page = template.render(
        method=chosen[0].run.method,
        dataset=dataset,
        tasks=tasks,
        style=style,
        validate=chosen[0].run.validate,
        mistake_colours=MASK_COLOURS,
    )
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(page, encoding="utf-8")


def _keyframes(results: Results, result: Result, dataset: Dataset, task: Task) -> list[Keyframe]:
    keyframes = []
    for name, prediction in results.predictions(result).items():
        surgery = dataset.by_name[name]
        labels = surgery.labels[task.name]
        for mistake in task.rules.mistakes(labels.values, prediction, task):
            keyframes.append(Keyframe(surgery, int(labels.keyframes[mistake.position]), mistake))
    return keyframes


def _worst(keyframes: list[Keyframe], count: int) -> list[Keyframe]:
    """The worst keyframes, some seconds apart so that one bad stretch does not fill the page."""
    chosen: list[Keyframe] = []
    times: dict[str, list[float]] = {}
    for keyframe in sorted(keyframes, key=lambda keyframe: -keyframe.mistake.badness):
        time = keyframe.seconds
        taken = times.setdefault(keyframe.surgery.name, [])
        if all(abs(time - other) >= _APART_SECONDS for other in taken):
            taken.append(time)
            chosen.append(keyframe)
        if len(chosen) == count:
            break
    return chosen


def _pictures(keyframe: Keyframe, task: Task) -> list[Picture]:
    surgery, frame = keyframe.surgery, None
    if surgery.frames and keyframe.number in surgery.readable_numbers:
        frame = next(surgery.frames.read(np.array([keyframe.number])))
    return pictures(frame, surgery.size, keyframe.mistake, task)
