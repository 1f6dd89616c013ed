"""`bench cost` and `bench predict`."""

from pathlib import Path
from typing import Annotated

import typer

from surgboard.commands.cli import options
from surgboard.commands.cli.options import open_workspace, with_overrides

app = typer.Typer()
SECTION = "Run methods"


@app.command(rich_help_panel=SECTION)
def cost(
    context: typer.Context,
    methods: Annotated[
        list[str], typer.Argument(metavar="METHOD...", help="Methods, by the names in bench list.")
    ],
    dataset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Use its classes and frame size. By default, PSI-AVA's."),
    ] = None,
    task: options.OneTask = None,
    overrides: options.Overrides = None,
    devices: options.Devices = None,
    json: options.Json = False,
    csv: options.Csv = False,
) -> None:
    """Measure what methods cost per keyframe, without training."""
    from surgboard.commands.cli.tables import print_cost
    from surgboard.commands.cli.terminal import print_rows
    from surgboard.execution.devices import choose_devices
    from surgboard.execution.untrained import COST_COLUMNS, cost_rows

    workspace, device = open_workspace(context, required=False), choose_devices(devices or (), 1)[0]
    rows = cost_rows(workspace, with_overrides(methods, overrides), dataset, task, device)
    if json or csv:
        print_rows(rows, COST_COLUMNS, csv=csv)
    else:
        print_cost(rows)


@app.command(rich_help_panel=SECTION)
def predict(
    context: typer.Context,
    run: options.Run,
    video: Annotated[
        Path, typer.Argument(metavar="VIDEO", help="A video file or a folder of frames.")
    ],
    dataset: options.OneDataset = None,
    fold: options.OneFold = None,
    seed: options.OneSeed = None,
    fps: Annotated[
        float | None,
        typer.Option(
            min=0.001,
            metavar="N",
            help="For a folder of frames: how many frame numbers make a second.",
        ),
    ] = None,
    rate: Annotated[
        float,
        typer.Option(
            min=0.001, metavar="N", help="How many frames a second to predict. By default, 1."
        ),
    ] = 1.0,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. By default, VIDEO-predictions."),
    ] = None,
    devices: options.Devices = None,
) -> None:
    """Apply a trained run to a new video."""
    from rich.console import Console
    from rich.text import Text

    from surgboard.commands.applied_files import applied_files
    from surgboard.commands.cli.progress import in_words
    from surgboard.execution.applying import apply_runs, new_surgery
    from surgboard.execution.devices import choose_devices
    from surgboard.execution.process import Watch
    from surgboard.files.atomic import write_new
    from surgboard.results.choosing import chosen_results
    from surgboard.results.indexing import index_runs

    snapshot, device = index_runs(open_workspace(context)), choose_devices(devices or (), 1)[0]
    results, surgery = chosen_results(snapshot, run, dataset, fold, seed), new_surgery(video, fps)
    with Console(stderr=True).status("starting") as line:
        watch = Watch(on_progress=lambda progress: line.update(Text(in_words(progress))))
        applied = apply_runs(snapshot, results, surgery, rate, device, watch)
    folder = out or Path(f"{surgery.name}-predictions")
    files = {folder / name: data for name, data in applied_files(applied).items()}
    options.print_written(write_new(files))
