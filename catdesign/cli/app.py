"""The entry point. Command modules import nothing heavy until they run."""

import atexit
import gc
import os
from typing import Annotated

import typer

from catdesign import __version__
from catdesign.cli.calibrate import calibrate
from catdesign.cli.catalog import commands as catalog_commands
from catdesign.cli.explain import explain
from catdesign.cli.failures import failures_reported
from catdesign.cli.layout import layout
from catdesign.cli.lint import lint
from catdesign.cli.new import new
from catdesign.cli.schema import schema
from catdesign.cli.sim import sim
from catdesign.cli.tune import tune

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
    # Looking for pydantic's plugins means reading the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # Modules and scanned facts live as long as the process, so frequent collections, and the last, find little.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    with failures_reported():
        app(help_option_names=["-h", "--help"])
