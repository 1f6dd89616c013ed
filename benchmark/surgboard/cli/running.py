"""`bench list`, `bench run` and `bench status`."""

from typing import Annotated

import typer

from surgboard.cli import options
from surgboard.cli.options import open_workspace, with_overrides
from surgboard.errors import InputError

app = typer.Typer()
SECTION = "Run methods"


@app.command("list", rich_help_panel=SECTION)
def list_everything(context: typer.Context, methods: options.Methods = None) -> None:
    """Show methods and datasets, and what can run.

    With a METHOD, show its parameters.
    """
    from surgboard.cli import listing

    workspace = open_workspace(context, required=False)
    for method in methods or []:
        listing.print_method(workspace, method)
    if not methods:
        listing.print_everything(workspace)


@app.command(rich_help_panel=SECTION)
def run(
    context: typer.Context,
    methods: options.Methods = None,
    everything: Annotated[bool, typer.Option("--all", help="Every method that can run.")] = False,
    datasets: options.Datasets = None,
    tasks: options.Tasks = None,
    folds: options.Folds = None,
    seeds: options.Seeds = None,
    overrides: options.Overrides = None,
    validate: options.Validate = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan, and estimate time and disk.")
    ] = False,
    devices: options.Devices = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Jobs at a time; by default one a device."),
    ] = None,
    debug: Annotated[
        bool, typer.Option("--debug", help="Run in this process, so that a debugger works.")
    ] = False,
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Send the jobs to Slurm, and return.")
    ] = False,
) -> None:
    """Run what is missing or stale, then print the table."""
    from surgboard.cli import plans
    from surgboard.jobs.devices import choose_devices
    from surgboard.jobs.freshness import Freshness
    from surgboard.jobs.plan import Request, make_plan
    from surgboard.jobs.slurm import asks_for_gpus

    if everything == bool(methods) or (overrides and everything):
        raise InputError("Give either --all, or methods with any --set. See them with: bench list")
    if slurm and (debug or devices or jobs):
        raise InputError("With --slurm, resources come from [slurm] in bench.toml.")
    workspace, chosen = open_workspace(context), choose_devices(devices or (), jobs)
    named = with_overrides(methods or [], overrides)
    request = Request(named, datasets or (), tasks or (), folds or (), seeds or (), validate)
    freshness = Freshness.of(workspace)
    has_gpu = asks_for_gpus(workspace) if slurm else chosen[0].name != "cpu"
    plan = make_plan(freshness, request, has_gpu=has_gpu)
    if dry_run:
        plans.print_estimate(plan, chosen)
    elif slurm:
        plans.send_to_slurm(plan)
    elif not plans.run_here(freshness, plan, chosen, tuning=validate, debug=debug):
        raise typer.Exit(1)


@app.command(rich_help_panel=SECTION)
def status(
    context: typer.Context,
    methods: options.Methods = None,
    datasets: options.Datasets = None,
    validate: options.Validate = False,
) -> None:
    """Show what is running, failed, stale or missing, and why."""
    from surgboard.cli.plans import print_plan, print_stale
    from surgboard.jobs.devices import visible_gpus
    from surgboard.jobs.freshness import Freshness
    from surgboard.jobs.plan import Request, make_plan

    freshness = Freshness.of(open_workspace(context))
    request = Request(methods or (), datasets or (), tuning=validate, only_looking=True)
    plan = make_plan(freshness, request, has_gpu=bool(visible_gpus()))
    print_plan(plan)
    print_stale(freshness, plan, request)
