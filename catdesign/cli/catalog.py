"""`catdesign catalog`: what a catlass tree offers."""

from pathlib import Path
from typing import Annotated

import typer

from catdesign.cli.options import CatlassOption, Format, FormatOption, IncludeOption, RefOption
from catdesign.cli.output import console, print_json
from catdesign.cli.source import open_catalog, source_line

catalog = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="See what a catlass tree offers.")

ArchOption = Annotated[
    str | None, typer.Option("--arch", metavar="CHIP", help="Only what runs on this architecture or chip.")
]
TextArgument = Annotated[str | None, typer.Argument(help="Only what has this text in its name or its path.")]


@catalog.command("list")
def list_components(
    text: TextArgument = None,
    kind: Annotated[
        str | None, typer.Option("--kind", metavar="KIND", help="Only this kind, such as policy, kernel or scheduler.")
    ] = None,
    arch: ArchOption = None,
    catlass: CatlassOption = None,
    ref: RefOption = None,
    include: IncludeOption = None,
    output_format: FormatOption = Format.TEXT,
) -> None:
    """List components, each with its header and line."""
    from catdesign.catalog.queries import select_components
    from catdesign.cli import catalog_views as views

    components = select_components(open_catalog(catlass, ref, include, output_format), text, kind, arch)
    if output_format is Format.JSON:
        print_json([views.component_json(component) for component in components])
    else:
        views.print_components(components)


@catalog.command()
def show(
    name: Annotated[str, typer.Argument(help="A component or an example.")],
    catlass: CatlassOption = None,
    ref: RefOption = None,
    include: IncludeOption = None,
    output_format: FormatOption = Format.TEXT,
) -> None:
    """Show a component or an example. A component has its parameters, limits, partners and examples."""
    from catdesign.catalog.queries import look_up
    from catdesign.cli import catalog_views as views

    found = look_up(open_catalog(catlass, ref, include, output_format), name)
    if output_format is Format.JSON:
        print_json([views.entry_json(entry) for entry in found])
    else:
        for entry in found:
            views.print_entry(entry)


@catalog.command()
def examples(
    text: TextArgument = None,
    arch: ArchOption = None,
    catlass: CatlassOption = None,
    ref: RefOption = None,
    include: IncludeOption = None,
    output_format: FormatOption = Format.TEXT,
) -> None:
    """List the examples, with their kernels, policies and tiles."""
    from catdesign.catalog.queries import select_examples
    from catdesign.cli import catalog_views as views

    selected = select_examples(open_catalog(catlass, ref, include, output_format), text, arch)
    if output_format is Format.JSON:
        print_json([views.example_json(example) for example in selected])
    else:
        views.print_examples(selected)


@catalog.command()
def diff(
    old: Annotated[str, typer.Argument(help="A tag, a branch or a commit.")],
    new: Annotated[str | None, typer.Argument(help="Another. Default: --ref, or else the working tree.")] = None,
    catlass: CatlassOption = None,
    ref: RefOption = None,
    output_format: FormatOption = Format.TEXT,
) -> None:
    """Compare two revisions. Shows what was added, removed or renamed, and changed defaults and limits."""
    from catdesign.catalog.changes import compare
    from catdesign.cli import catalog_views as views

    before, after = (open_catalog(catlass, revision, None, output_format) for revision in (old, new or ref))
    changes = compare(before, after)
    if output_format is Format.JSON:
        print_json([change._asdict() for change in changes])
    else:
        views.print_changes(changes)


@catalog.command()
def clone(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")] = Path("catlass"),
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Where to clone from. Default: catlass's home on GitCode."),
    ] = None,
    ref: Annotated[
        str | None, typer.Option(metavar="REV", help="The revision to check out. Default: the newest.")
    ] = None,
    output_format: FormatOption = Format.TEXT,
) -> None:
    """Clone catlass. Other commands find ./catlass by themselves."""
    from rich.progress import Progress

    from catdesign.catalog.cloning import UPSTREAM, clone_catlass

    with Progress(console=console(stderr=True), transient=True) as progress:
        task = progress.add_task("Connecting", total=None)
        provenance = clone_catlass(
            url or UPSTREAM,
            folder,
            ref,
            lambda stage, done, total: progress.update(task, description=stage, completed=done, total=total),
        )
    typer.echo(source_line(provenance), err=output_format is Format.JSON)
    if output_format is Format.JSON:
        print_json({"path": provenance.location, "revision": provenance.revision, "commit": provenance.commit})
