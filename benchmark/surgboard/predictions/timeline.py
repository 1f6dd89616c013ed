"""What a model found in a new video, as files for people to read."""

import numpy as np

from surgboard.jobs.applying import Applied
from surgboard.predictions.writing import as_table
from surgboard.results.rows import as_csv
from surgboard.scoring.fold import top_class
from surgboard.scoring.top_class import segment_starts


def applied_tables(applied: Applied) -> dict[str, bytes]:
    """A table for each task, and `timeline.csv` with the segments of the frame tasks."""
    name, seconds = applied.surgery.name, applied.surgery.seconds(applied.keyframes)
    files, segments = {}, []
    for task, found in applied.predictions.items():
        files[f"{task.name}.csv"] = as_table(task, {name: (applied.keyframes, found)})
        if not task.has_boxes:
            top = top_class(found)
            starts = segment_starts(top)
            times = np.append(seconds[starts], applied.surgery.times[-1]).round(3).tolist()
            for at, label in enumerate(top[starts]):
                segments.append([task.name, times[at], times[at + 1], task.classes[label]])
    if segments:
        files["timeline.csv"] = as_csv(["task", "start", "end", "class"], segments).encode()
    return files
