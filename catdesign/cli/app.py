"""The entry point. Command modules import nothing heavy until they run."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from catdesign import __version__
from catdesign.cli.calibrate import calibrate
from catdesign.cli.catalog import commands as catalog_commands
from catdesign.cli.explain import explain
from catdesign.cli.layout import layout
from catdesign.cli.lint import lint
from catdesign.cli.new import new
from catdesign.cli.schema import schema
from catdesign.cli.sim import sim
from catdesign.cli.tune import tune
from catdesign.core.errors import InputError, Refusal

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(new)
app.command()(lint)
app.command()(sim)
app.command()(tune)
app.command()(calibrate)
app.add_typer(catalog_commands, name="catalog")
app.command()(layout)
app.command()(explain)
app.command()(schema)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"catdesign {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Design catlass operators for Ascend NPUs, and check existing designs."""
    if os.environ.get("NO_COLOR"):
        context.color = False


def main() -> None:
    # Our matrices are small: a pool of BLAS threads costs more to start and to keep spinning than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most objects live as long as the command, so collecting often, or at exit, only costs a sixth of its time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2)
    except Refusal as refusal:
        for finding in refusal.findings:
            typer.echo(f"{finding.severity}[{finding.code}]: {finding.full_text().en}", err=True)
        sys.exit(1)
