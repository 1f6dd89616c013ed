"""Whether a lab's labels count frames and time as its recordings do."""

from collections.abc import Sequence

import numpy as np

from surgboard.data.custom.options import Options
from surgboard.data.custom.surgeries import Draft
from surgboard.data.frames.images import ImageFiles
from surgboard.data.timelines import Clock
from surgboard.files.account import Account, setting
from surgboard.files.rates import MOST, fitting_rates

_FAR_BELOW = 0.65
_LONGEST_SURGERY = 8 * 3600  # seconds


def numbered_at_another_rate(
    drafts: Sequence[Draft], fps: float, accepted: Sequence[str], account: Account
) -> dict[str, Clock]:
    """The videos whose labels count frames at the stated `fps`, which is not the video's own."""
    differing = [
        (draft, clock)
        for draft in drafts
        if draft.frames_reached
        and (clock := draft.video_clock())
        and abs(clock.rate / fps - 1) > 0.02
    ]
    if not differing:
        return {}
    fits_stated = all(
        (draft.frames_reached - 1) / fps <= clock.length + 0.5 for draft, clock in differing
    )
    fits_video = all(draft.frames_reached <= len(clock.numbers) for draft, clock in differing)
    name, rate = differing[0][0].name, differing[0][1].rate
    ends = [(clock.length - 1, clock.length + 1) for _, clock in differing]
    fills_videos = fps in fitting_rates([_count(draft) for draft, _ in differing], ends)
    # Labels that count the videos' own frames may end early, but hardly halfway.
    is_clear = fills_videos or not fits_video or fps <= _FAR_BELOW * rate or "fps" in accepted
    if fits_stated and is_clear:
        account.say(f"The labels count {fps:g} frames a second, and the videos {rate:.4g}.")
        return {draft.name: clock for draft, clock in differing}
    advice = f" If they do count {fps:g}, use {setting('accept', [*accepted, 'fps'])}."
    account.doubt(
        "fps",
        f"fps is {fps:g}, but {name}'s video has {rate:.4g} frames a second. The labels are read "
        "as the video's own frame numbers. If that is right, remove "
        f"fps.{advice if fits_stated else ''}",
    )
    return {}


def frames_stop_short(drafts: Sequence[Draft], options: Options) -> str | None:
    """A message if the labels' frame numbers end long before the recordings do."""
    measured = [
        (draft, clock)
        for draft in drafts
        if draft.tables and draft.frames_reached and (clock := _recording_clock(draft, options))
    ]
    short = [pair for pair in measured if _covered(*pair) < 0.98]
    rates = _lower_rates(short) if len(short) >= MOST * len(measured) else []
    very_short = [pair for pair in short if _covered(*pair) < 0.25]
    # One surgery may be at another rate than the rest.
    odd = [pair for pair in very_short if len(very_short) == len(measured) or _lower_rates([pair])]
    odd += [
        (draft, clock)
        for draft, clock in short
        if any(table.is_unnumbered for table in draft.tables.values())
    ]
    if not (rates or odd):
        return None
    example, clock = (odd or short)[0]
    advice = "Check at what rate the labels number their frames."
    if rates and isinstance(example.frames, ImageFiles):
        advice = f"They seem to count {rates[0]:g} frames a second: number them as the images are."
    elif rates:
        advice = f"If they count {rates[0]:g} frames a second, use {setting('fps', rates[0])}."
    return (
        f"the labels stop short of the recordings. Those of {example.name} reach frame "
        f"{example.frames_reached - 1:,} of {clock.numbers[-1]:,}, at {clock.rate:.4g} "
        f"frames a second. {advice}"
    )


def _covered(draft: Draft, clock: Clock) -> float:
    return _count(draft) / float(clock.numbers[-1] + 1)


def _lower_rates(measured: Sequence[tuple[Draft, Clock]]) -> list[float]:
    """The rates at which the labels would reach the recordings' ends, the likeliest first."""
    if not measured:
        return []
    own_rate, lengths = measured[0][1].rate, [clock.length for _, clock in measured]
    if own_rate > 1.5 and all(_step(draft) % round(own_rate) == 0 for draft, _ in measured):
        return []  # rows 0, 25, 50, … count the frames of a 25 fps video
    counts = [_count(draft) for draft, _ in measured]
    closely = fitting_rates(counts, [(length - 1, length + 1) for length in lengths])
    ending_early = fitting_rates(counts, [(0.9 * length - 1, length + 1) for length in lengths])
    if any(abs(rate / own_rate - 1) < 0.01 for rate in closely):
        return []
    # People label every second or every fifth frame more often than 24 of 50.
    shares = {rate: own_rate / rate for rate in ending_early}
    rates = [
        rate for rate, share in shares.items() if share > 1.5 and abs(share - round(share)) < 0.0005
    ]
    # Labels that merely end a little early can fit a lower rate by chance. That is unlikely if the
    # recordings differ in length, or if the rate is far lower.
    lengths_differ = np.ptp(lengths) > 0.1 * lengths[0]
    return rates + [rate for rate in closely if lengths_differ or rate <= _FAR_BELOW * own_rate]


def times_in_another_unit(drafts: Sequence[Draft], options: Options) -> str | None:
    """A message if starts and ends that are read as seconds seem to be minutes or frames."""
    timed = [
        (draft, task, spans)
        for draft in drafts
        for task, spans in draft.spans.items()
        if not spans.in_frames
    ]
    if not timed:
        return None
    example, task, first = timed[0]
    covered = [
        spans.reach / clock.length
        for draft, _, spans in timed
        if (clock := _recording_clock(draft, options))
    ]
    if covered and 0 < max(covered) < 1 / 20:
        return (
            f"{first.table.place}: the times of {example.name} reach {first.reach:g} s, a small "
            "part of its recording, and so do all others. Times must be seconds, m:ss or h:mm:ss, "
            "not minutes or h:mm."
        )
    roles = example.tables[task.name].roles
    if (
        covered
        or "start" not in roles
        or not all(map(str.isdecimal, first.table.values(roles["start"])))
    ):
        return None
    if max(spans.reach for _, _, spans in timed) <= _LONGEST_SURGERY:
        return None
    titles = {role: first.table.header[roles[role]] for role in ("start", "end") if role in roles}
    settings = " ".join(setting(f"columns.{role}_frame", titles[role]) for role in titles)
    return (
        f"{first.table.place}: read as seconds, a surgery lasts more than eight hours. If these "
        f"are frame numbers, use {settings}."
    )


def _recording_clock(draft: Draft, options: Options) -> Clock | None:
    if isinstance(draft.frames, ImageFiles) and options.fps and len(draft.frames.numbers) > 1:
        return Clock(draft.frames.numbers, draft.frames.numbers / options.fps)
    clock = draft.video_clock()
    return clock if clock and clock.length else None


def _count(draft: Draft) -> int:
    """With a label for every n-th frame, the last label lies up to n frames before the end."""
    return draft.frames_reached + _step(draft) - 1


def _step(draft: Draft) -> int:
    steps = np.diff(draft.labelled)
    return int(np.median(steps)) if len(steps) else 1
