"""`bench list`, `bench run` and `bench status`."""

import contextlib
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
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan only.")] = False,
    devices: options.Devices = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Jobs at a time; by default one a device."),
    ] = None,
    debug: Annotated[
        bool, typer.Option("--debug", help="Run in this process, so that a debugger works.")
    ] = False,
) -> None:
    """Run what is missing or stale, then print the table."""
    from surgboard.cli.progress import Display, print_plan, print_skipped
    from surgboard.cli.tables import print_standings
    from surgboard.jobs.devices import choose_devices
    from surgboard.jobs.freshness import Freshness
    from surgboard.jobs.local import run_plan
    from surgboard.jobs.plan import Request, make_plan
    from surgboard.results.standings import current_standings

    if everything == bool(methods) or (overrides and everything):
        raise InputError("Give either --all, or methods with any --set. See them with: bench list")
    workspace, chosen = open_workspace(context), choose_devices(devices or (), jobs)
    named = with_overrides(methods or [], overrides)
    request = Request(named, datasets or (), tasks or (), folds or (), seeds or (), validate)
    freshness = Freshness.of(workspace)
    plan = make_plan(freshness, request, has_gpu=chosen[0].name != "cpu")
    if dry_run:
        print_plan(plan)
        return
    print_skipped(plan)
    display = Display(len(plan.todo))
    if not plan.todo:
        print("Nothing to run.")
    else:
        with contextlib.nullcontext() if debug else display.bars:
            run_plan(plan, chosen, display, debug=debug)
        freshness = Freshness.of(workspace)
    standings = current_standings(freshness, tuning=validate)
    touched = {job.fit.dataset.name for job in plan.todo + plan.fresh}
    print_standings([of for of in standings if of.dataset.name in touched])
    if display.failed:
        raise typer.Exit(1)


@app.command(rich_help_panel=SECTION)
def status(
    context: typer.Context,
    methods: options.Methods = None,
    datasets: options.Datasets = None,
    validate: options.Validate = False,
) -> None:
    """Show what is running, failed, stale or missing, and why."""
    from surgboard.cli.progress import print_plan, print_stale
    from surgboard.jobs.devices import visible_gpus
    from surgboard.jobs.freshness import Freshness
    from surgboard.jobs.plan import Request, make_plan

    freshness = Freshness.of(open_workspace(context))
    request = Request(methods or (), datasets or (), tuning=validate)
    plan = make_plan(freshness, request, has_gpu=bool(visible_gpus()))
    print_plan(plan)
    print_stale(freshness, plan, request)
