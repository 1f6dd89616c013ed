"""`bench score`, `bench submit` and `bench results`."""

from pathlib import Path
from typing import Annotated

import typer

from surgboard.commands.cli import intake, options
from surgboard.commands.cli.options import open_workspace, warn
from surgboard.errors import InputError

app = typer.Typer()
SECTION = "Score predictions"


@app.command(rich_help_panel=SECTION)
def score(
    context: typer.Context,
    files: intake.Files,
    dataset: options.OneDataset = None,
    fold: intake.Fold = None,
    task: intake.Task = None,
    numbering: intake.Numbering = None,
    images: intake.Images = None,
    columns: intake.Columns = None,
    ignore: intake.Ignore = None,
    classes: intake.Classes = None,
    coco: Annotated[bool, typer.Option("--coco", help="Add COCO-style AP for boxes.")] = False,
    per_class: options.PerClass = False,
    json: options.Json = False,
    csv: options.Csv = False,
) -> None:
    """Score prediction files, and store nothing."""
    from surgboard.commands.cli.tables import print_scores
    from surgboard.commands.cli.terminal import print_rows
    from surgboard.commands.submission import score_predictions
    from surgboard.results.rows import SCORE_COLUMNS, Row, score_rows
    from surgboard.tasks.formats.parsed import Hints

    data = open_workspace(context).only_dataset(dataset)
    hints = Hints(fold, task, numbering, images or (), columns or (), ignore or (), classes)
    given = intake.read_and_report(files, data, hints, for_script=json or csv)
    rows: list[Row] = []
    for name in dict.fromkeys(predictions.task.name for predictions in given):
        folds = {
            own.fold: score_predictions(own, coco=coco) for own in given if own.task.name == name
        }
        for fold_name, scores in folds.items():
            rows += score_rows(data, name, fold_name, scores, per_class=per_class)
        if not (json or csv):
            by_class = data.task(name).metric if per_class else None
            print_scores(data.for_task(name), name, folds, by_class)
    if json or csv:
        print_rows(rows, SCORE_COLUMNS, csv=csv)


@app.command(rich_help_panel=SECTION)
def submit(
    context: typer.Context,
    files: intake.Files,
    method: Annotated[str, typer.Option(metavar="NAME", help="The name of the row.")],
    dataset: options.OneDataset = None,
    fold: intake.Fold = None,
    task: intake.Task = None,
    numbering: intake.Numbering = None,
    images: intake.Images = None,
    columns: intake.Columns = None,
    ignore: intake.Ignore = None,
    classes: intake.Classes = None,
    seed: Annotated[
        int,
        typer.Option(
            min=0, max=2**32 - 1, metavar="N", help="The seed of the training. By default, 0."
        ),
    ] = 0,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the earlier result of this seed.")
    ] = False,
    description: Annotated[
        str | None, typer.Option(metavar="TEXT", help="One sentence about the method.")
    ] = None,
    link: Annotated[str | None, typer.Option(metavar="URL", help="Its paper or code.")] = None,
    pretraining: Annotated[
        str | None, typer.Option(metavar="TEXT", help='What it was pre-trained on, or "none".')
    ] = None,
    has_seen: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A dataset that its weights have seen, or NAME:train. Can be repeated.",
        ),
    ] = None,
    lookahead: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="SECONDS",
            help="How much later video a prediction uses: 0 if none, inf if all.",
        ),
    ] = None,
    parameters: Annotated[
        float | None,
        typer.Option(metavar="N", help="The parameters of all its models, such as 36.3e6."),
    ] = None,
    macs: Annotated[
        float | None, typer.Option(metavar="N", help="Its multiply-accumulates for one keyframe.")
    ] = None,
    saw_test_data: Annotated[
        bool,
        typer.Option(
            "--saw-test-data", help="Test data chose its epoch or settings. It gets no rank."
        ),
    ] = False,
) -> None:
    """Score prediction files, and record them as a method's result."""
    from surgboard.commands import submission
    from surgboard.commands.cli.tables import print_standings
    from surgboard.results.indexing import index_runs
    from surgboard.results.standings import current_standings
    from surgboard.tasks.formats.parsed import Hints

    workspace = open_workspace(context)
    data = workspace.only_dataset(dataset)
    hints = Hints(fold, task, numbering, images or (), columns or (), ignore or (), classes)
    given = intake.read_and_report(files, data, hints)
    said = {
        "description": description,
        "link": link,
        "pretraining": pretraining,
        "has_seen": has_seen,
        "lookahead": lookahead,
        "parameters": parameters,
        "macs": macs,
        "saw_test_data": saw_test_data or None,
    }
    facts = submission.declared_facts(files, said)
    submission.submit(workspace, data, given, method, seed=seed, facts=facts, replace=replace)
    standings = current_standings(index_runs(workspace))
    print_standings(
        workspace, [standing for standing in standings if standing.dataset.name == data.name]
    )


@app.command(rich_help_panel="See results")
def results(
    context: typer.Context,
    methods: options.Methods = None,
    datasets: options.Datasets = None,
    tasks: options.Tasks = None,
    metric: options.Metric = None,
    validate: options.Validate = False,
    per_class: options.PerClass = False,
    json: options.Json = False,
    csv: options.Csv = False,
) -> None:
    """Show current results."""
    from surgboard.commands.cli.tables import print_details, print_standings
    from surgboard.commands.cli.terminal import print_rows
    from surgboard.errors import counted
    from surgboard.results.choosing import select
    from surgboard.results.indexing import index_runs
    from surgboard.results.rows import RESULT_COLUMNS, name_by_class, result_rows
    from surgboard.results.standings import current_standings, left_out

    snapshot = index_runs(open_workspace(context))
    everything = current_standings(snapshot, validate=validate, metric=metric)
    standings = select(snapshot, everything, methods or (), datasets or (), tasks or ())
    if json or csv:
        rows = result_rows(standings, per_class=per_class)
        wanted = [
            row for row in rows if not metric or row["metric"] in (metric, name_by_class(metric))
        ]
        print_rows(wanted, RESULT_COLUMNS, csv=csv)
    elif not standings:
        print("No current results. Make some with: bench run --all")
    elif per_class:
        print_details(standings)
    else:
        print_standings(snapshot.workspace, standings, metric=metric)
    if stale := left_out(snapshot, validate=validate):
        warn(f"{counted(len(stale), 'stale or failed run')} left out. See why: bench status")


@app.command(rich_help_panel=SECTION)
def export(
    context: typer.Context,
    run: options.OptionalRun = None,
    template: Annotated[
        bool,
        typer.Option("--template", help="Write empty files that list the keyframes to predict."),
    ] = False,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="table, png, coco, tapir or features. By default, table or png."
        ),
    ] = None,
    dataset: options.OneDataset = None,
    fold: options.OneFold = None,
    task: options.OneTask = None,
    seed: options.OneSeed = None,
    out: options.Out = Path("export"),
) -> None:
    """Write a result's predictions, or an empty template, to files."""
    from surgboard.commands.exporting import export_results, export_templates
    from surgboard.results.choosing import chosen_results
    from surgboard.results.indexing import index_runs

    if template == bool(run):
        raise InputError("Give either a method or run, or --template.")
    workspace = open_workspace(context)
    if run:
        snapshot = index_runs(workspace)
        chosen = chosen_results(snapshot, run, dataset, fold, seed, task)
        exported = export_results(snapshot, chosen, format, out)
        written = exported.files
        for note in exported.notes:
            warn(note)
    else:
        written = export_templates(workspace.only_dataset(dataset), task, fold, out)
    options.print_written(written)
