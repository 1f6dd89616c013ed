"""`bench list`, `bench run` and `bench status`."""

from typing import Annotated

import typer

from surgboard.commands.cli import options
from surgboard.commands.cli.options import open_workspace, with_overrides
from surgboard.errors import InputError

app = typer.Typer()
SECTION = "Run methods"


@app.command("list", rich_help_panel=SECTION)
def list_everything(context: typer.Context, methods: options.Methods = None) -> None:
    """Show methods and datasets, and what can run.

    With a METHOD, show its parameters.
    """
    from surgboard.commands.cli import listing

    workspace = open_workspace(context, required=False)
    for method in methods or []:
        listing.print_method(workspace, method)
    if not methods:
        listing.print_everything(workspace)


@app.command(rich_help_panel=SECTION)
def run(
    context: typer.Context,
    methods: options.Methods = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Run every method that can run here.")
    ] = False,
    datasets: options.Datasets = None,
    tasks: options.Tasks = None,
    folds: options.Folds = None,
    seeds: options.Seeds = None,
    overrides: options.Overrides = None,
    train_shares: Annotated[
        list[float] | None,
        typer.Option(
            "--train-share",
            metavar="SHARE",
            help="Train on this share of the training surgeries, such as 0.25. Can be repeated.",
        ),
    ] = None,
    trained_on: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Train on this other dataset instead. Can be repeated."),
    ] = None,
    validate: options.Validate = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan, and estimate time and disk.")
    ] = False,
    devices: options.Devices = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="How many jobs run at a time. By default, one on each device."
        ),
    ] = None,
    debug: Annotated[
        bool, typer.Option("--debug", help="Run in this process, so that a debugger works.")
    ] = False,
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Send the jobs to Slurm, and return.")
    ] = False,
) -> None:
    """Run what is missing or stale, then print the table."""
    from surgboard.commands.cli import plans
    from surgboard.execution.devices import choose_devices
    from surgboard.execution.slurm import asks_for_gpus
    from surgboard.planning.plan import Request, make_plan
    from surgboard.results.indexing import index_runs

    if everything == bool(methods) or (overrides and everything):
        raise InputError("Give either --all, or methods with any --set. See them with: bench list")
    if slurm and (debug or devices or jobs):
        raise InputError("With --slurm, resources come from [slurm] in bench.toml.")
    workspace, chosen = open_workspace(context), choose_devices(devices or (), jobs)
    named = with_overrides(methods or [], overrides)
    request = Request(
        named,
        datasets or (),
        tasks or (),
        folds or (),
        seeds or (),
        validate,
        train_shares or (),
        trained_on or (),
    )
    snapshot = index_runs(workspace)
    has_gpu = asks_for_gpus(workspace) if slurm else chosen[0].is_or_should_be_gpu
    plan = make_plan(snapshot, request, has_gpu=has_gpu)
    if dry_run:
        plans.print_estimate(plan, chosen)
    elif slurm:
        plans.send_to_slurm(plan)
    elif not plans.run_here(snapshot, plan, chosen, validate=validate, debug=debug):
        raise typer.Exit(1)


@app.command(rich_help_panel=SECTION)
def status(
    context: typer.Context,
    methods: options.Methods = None,
    datasets: options.Datasets = None,
    validate: options.Validate = False,
) -> None:
    """Show what is running, failed, stale or missing, and why."""
    from surgboard.commands.cli.plans import print_plan, print_stale
    from surgboard.execution.devices import find_gpus
    from surgboard.planning.plan import Request, make_plan
    from surgboard.results.indexing import index_runs

    snapshot = index_runs(open_workspace(context))
    request = Request(methods or (), datasets or (), validate=validate, only_looking=True)
    plan = make_plan(snapshot, request, has_gpu=bool(find_gpus().visible))
    print_plan(plan)
    print_stale(snapshot, plan, request)
