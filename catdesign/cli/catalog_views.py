"""The catalog's answers as text and as JSON."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import typer

from catdesign.catalog.model import EXAMPLE_PARTS, Component, Example, Setup
from catdesign.catalog.queries import ComponentFacts
from catdesign.cli.output import console
from catdesign.core.text import size_text

if TYPE_CHECKING:
    from catdesign.catalog.changes import Change

NOT_IMPLEMENTED = "not-implemented"


def component_json(component: Component) -> dict[str, object]:
    return component._asdict() | {
        "parameters": [parameter._asdict() for parameter in component.parameters],
        "fields": [{"name": name, "type": spelling} for name, spelling in component.fields],
        "selects": [{"name": name, "place": place} for name, place in component.selects],
    }


def example_json(example: Example) -> dict[str, object]:
    lists = {name: getattr(example, name) for name in EXAMPLE_PARTS}
    implemented = bool(example.kernels)
    return {"name": example.name, "arch": example.arch, **lists, "folder": example.folder, "implemented": implemented}


def entry_json(entry: ComponentFacts | Example) -> dict[str, object]:
    if isinstance(entry, Example):
        return example_json(entry) | {"kind": "example", "setups": [_setup_facts(setup) for setup in entry.setups]}
    return component_json(entry.component) | {
        "buffers": entry.buffers._asdict() if entry.buffers else None,
        "limits": [limit._asdict() for limit in entry.limits],
        "fits_with": entry.fits_with,
        "examples": entry.examples,
    }


def _setup_facts(setup: Setup) -> dict[str, str]:
    choice, epilogue = setup.choice, setup.choice.epilogue
    names = ("kernel", "block", "policy", "l1", "l0", "dtype_c", "dtype_bias", "tile_copy", "scheduler", "swizzle")
    facts = {name: getattr(choice, name) for name in names}
    facts |= {name: value for name, value in setup._asdict().items() if name != "choice"}
    facts["padded"] = " ".join(choice.padded)
    if epilogue:
        facts |= {"epilogue": epilogue.policy, "epilogue_tiles": " ".join(epilogue.tiles)}
        facts["compute_length"] = epilogue.compute_length
    return {name: str(value) for name, value in facts.items() if value}


def _print_table(columns: Sequence[str], rows: Sequence[Sequence[str]], empty: str) -> None:
    """One row a line and no name cut short, so that the output can be searched and copied from."""
    if not rows:
        typer.echo(empty)
        return
    widths = [max(map(len, cells)) for cells in zip(columns, *rows, strict=True)]
    header, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (columns, *rows))
    console().print(header, style="bold", soft_wrap=True)
    typer.echo("\n".join(lines))


def _print_facts(title: str, facts: Iterable[tuple[str, Iterable[str]]]) -> None:
    console().print("\n" + title, style="bold", soft_wrap=True)
    for label, lines in facts:
        for index, line in enumerate(filter(None, lines)):
            typer.echo(f"  {'' if index else label:<19}{line}")


def _archs(component: Component) -> str:
    return (", ".join(component.archs) or "any") if component.implemented else NOT_IMPLEMENTED


def print_components(components: Sequence[Component]) -> None:
    rows = [(component.kind, component.name, _archs(component), component.place) for component in components]
    _print_table(("Kind", "Name", "Architecture", "Header"), rows, "No component matches.")


def _example_facts(example: Example) -> list[tuple[str, Iterable[str]]]:
    return [(name.replace("_", " "), [", ".join(getattr(example, name))]) for name in EXAMPLE_PARTS]


def _example_title(example: Example) -> str:
    return f"{example.folder} ({example.arch if example.kernels else NOT_IMPLEMENTED + ': it holds no kernel'})"


def print_examples(examples: Sequence[Example]) -> None:
    for example in examples:
        _print_facts(_example_title(example), _example_facts(example))
    if not examples:
        typer.echo("No example matches.")


def print_entry(entry: ComponentFacts | Example) -> None:
    if isinstance(entry, Example):
        _print_facts(_example_title(entry), _example_facts(entry))
        for number, setup in enumerate(entry.setups, 1):
            _print_facts(f"Setup {number}", [(name, [value]) for name, value in _setup_facts(setup).items()])
        return
    component = entry.component
    sizes = entry.buffers._asdict() if entry.buffers else {}
    parameters = (f"{p.type} {p.name}" + (f" = {p.default}" if p.default else "") for p in component.parameters)
    facts: list[tuple[str, Iterable[str]]] = [
        ("header", [component.place]),
        ("architecture", [_archs(component) + ("" if component.implemented else ": no block is written for it")]),
        ("alias of", [component.alias_of or ""]),
        ("buffers", [f"{name.upper()} {size_text(size)}" for name, size in sizes.items()]),
        ("parameters", parameters),
        ("Params", [f"{spelling} {name}" for name, spelling in component.fields]),
        ("selects", [f"{block} ({place})" for block, place in component.selects]),
        ("fits with", [f"{kind}: {', '.join(names)}" for kind, names in entry.fits_with.items()]),
        ("examples", entry.examples or ["none"]),
    ]
    _print_facts("::".join(filter(None, [component.namespace, component.name])) + f" ({component.kind})", facts)
    for (arch, block), limits in groupby(entry.limits, key=lambda limit: limit[:2]):
        console().print(f"\nLimits of {block} on {arch}", style="bold")
        typer.echo("\n".join(f"  {limit.condition}  ({limit.place})" for limit in limits))


def _detail(change: "Change") -> str:
    if change.old and change.new:
        return f"{change.what}: {change.old} -> {change.new}"
    return f"{'new' if change.new else 'dropped'} {change.what}: {change.new or change.old}" if change.what else ""


def print_changes(changes: Sequence["Change"]) -> None:
    # A column for the detail would start past the longest name, which is off the edge of a terminal.
    rows = [(change.change, change.kind, f"{change.name}  {_detail(change)}".rstrip()) for change in changes]
    _print_table(("Change", "Kind", "Name and detail"), rows, "The two revisions offer the same.")
