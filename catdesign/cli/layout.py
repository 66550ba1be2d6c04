"""`catdesign layout`: where the elements of a tensor lie in memory."""

import re
from collections.abc import Callable
from math import prod
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from catdesign.cli.options import Format, FormatOption
from catdesign.cli.output import print_json
from catdesign.core.errors import InputError
from catdesign.core.geometry import MAX_DIMENSION
from catdesign.core.text import ascii_form

if TYPE_CHECKING:
    from catdesign.core.layouts import Layout
    from catdesign.sim.layouts import Axis, Geometry

MOST_DRAWN = 64  # rows or columns
_Parsed = TypeVar("_Parsed")


def _parsed(parse: Callable[[str], _Parsed], typed: str) -> _Parsed:
    try:
        return parse(typed)
    except ValueError as error:
        raise InputError(str(error)) from None


def _parts(typed: str) -> list[str]:
    return re.split(r"\s*[x×*,]\s*|\s+", ascii_form(typed).lower().strip("()[] "))


def _numbers(typed: str, what: str, names: tuple[str, ...], least: int) -> tuple[int, ...]:
    parts = _parts(typed)
    numbers = tuple(int(part) for part in parts if re.fullmatch(r"[0-9]{1,10}", part))
    if not len(numbers) == len(parts) == len(names) or not least <= min(numbers) <= max(numbers) <= MAX_DIMENSION:
        raise InputError(f"{what} '{typed}' must be {','.join(names)}: whole numbers from {least} to {MAX_DIMENSION}")
    return numbers


def _coordinate(typed: str, names: tuple[str, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    coordinate = _numbers(typed, "--at", names, 0)
    for name, index, size in zip(names, coordinate, shape, strict=True):
        if index >= size:
            raise InputError(f"--at is outside the tensor: its {name} go from 0 to {size - 1}, not to {index}")
    return coordinate


def _describe_conv(layout: "Layout", shape: str, at: str | None) -> dict[str, object]:
    from catdesign.sim.layouts import CONV_AXES, MERGED_AXES, dense_offset, dense_strides, merged_shape

    axes, merged = CONV_AXES[layout], MERGED_AXES.get(layout, ())
    sizes = _numbers(shape, "the shape", axes, 1)
    facts: dict[str, object] = {"axes": axes, "shape": sizes, "stride": dense_strides(sizes), "capacity": prod(sizes)}
    if at and len(_parts(at)) == len(merged):
        axes, sizes = merged, merged_shape(sizes)
    if at:
        facts["offset"] = dense_offset(sizes, _coordinate(at, axes, sizes[: len(axes)]))
    return facts


def _describe_matrix(
    layout: "Layout", bits: int, shape: str, at: str | None, ld: int | None, block: str | None
) -> dict[str, object]:
    from catdesign.core.layouts import Layout
    from catdesign.sim.layouts import PADDING_LAYOUTS, geometry

    names = ("elements",) if layout is Layout.VECTOR else ("rows", "columns")
    sizes = _numbers(shape, "the shape", names, 1)
    rows, cols = (1, *sizes)[-2:]
    if layout in PADDING_LAYOUTS and not block:
        raise InputError(f"{layout.cpp} needs the size of its blocks; add --block ROWSxCOLUMNS")
    if ld is not None and ld < (run := rows if layout is Layout.COL else cols):
        raise InputError(f"--ld {ld} would make elements overlap; give {run} or more")
    height, width = _numbers(block, "--block", names, 1) if block else (0, 0)
    found = geometry(layout, rows, cols, bits, ld, (height, width) if block else None)
    facts: dict[str, object] = {"shape": sizes, "tla": found.as_tla(), "capacity": found.capacity}
    if at:
        row, col = (0, *_coordinate(at, names, sizes))[-2:]
        facts |= {"offset": found.offset(row, col), "catlass_offset": found.catlass_offset(row, col)}
    elif max(rows, cols) <= MOST_DRAWN:
        facts |= {
            "offsets": [[found.offset(row, col) for col in range(cols)] for row in range(rows)],
            "picture": _picture(found),
        }
    return facts


def _picture(found: "Geometry") -> str:
    """Each element's offset in its place, with lines between fractals."""

    def starts_fractal(axis: "Axis", index: int) -> bool:
        return axis.edge > 1 and index > 0 and index % axis.edge == 0

    digits, lines = len(str(found.offset(found.rows - 1, found.cols - 1))), []
    for row in range(found.rows):
        line = " ".join(
            f"{'| ' * starts_fractal(found.across, col)}{found.offset(row, col):{digits}}" for col in range(found.cols)
        )
        if starts_fractal(found.down, row):
            lines.append(re.sub(r"[^|]", "-", line).replace("|", "+"))
        lines.append(line)
    return "\n".join(lines)


def _print_text(facts: dict[str, object]) -> None:
    labels = {"layout": "Layout", "dtype": "Element", "axes": "Axes", "shape": "Shape", "stride": "Stride"}
    labels |= {"tla": "tla::Layout", "capacity": "Capacity", "offset": "Offset"}
    for key, label in labels.items():
        value = facts.get(key)
        if value is not None:
            shown = ", ".join(map(str, value)) if isinstance(value, tuple) else value
            typer.echo(f"{label:12} {shown}{' elements' if key in ('capacity', 'offset') else ''}")
    if facts.get("catlass_offset") not in (None, facts.get("offset")):
        typer.echo(f"{'GetOffset':12} {facts['catlass_offset']} (for this tag catlass gives the start of the fractal)")
    if "picture" in facts:
        typer.echo(f"\n{facts['picture']}")
    elif "offset" not in facts:
        typer.echo(f"\nOnly matrices up to {MOST_DRAWN}x{MOST_DRAWN} are drawn. Add --at for one element's offset.")


def layout(
    tag: Annotated[
        str, typer.Argument(help="A layout, such as row, col, zN, nZ, zZ, nN, PaddingRowMajor or NDC1HWC0.")
    ],
    shape: Annotated[
        str, typer.Argument(help="ROWSxCOLUMNS; a length for a vector; every axis for a convolution layout.")
    ],
    dtype: Annotated[
        str, typer.Option(metavar="TYPE", help="The element type, which sets the width of a fractal.")
    ] = "fp16",
    at: Annotated[
        str | None, typer.Option(metavar="ROW,COLUMN", help="Print the offset of this element, such as 3,17.")
    ] = None,
    ld: Annotated[
        int | None, typer.Option(metavar="N", help="The leading dimension of a row- or column-major matrix.")
    ] = None,
    block: Annotated[
        str | None, typer.Option(metavar="ROWSxCOLUMNS", help="The block of a padding layout, such as 128x256.")
    ] = None,
    output_format: FormatOption = Format.TEXT,
) -> None:
    """Draw a small matrix in a layout, or print an offset."""
    from catdesign.core.dtypes import parse_dtype
    from catdesign.core.layouts import Layout, parse_layout
    from catdesign.sim.layouts import CONV_AXES, PADDING_LAYOUTS

    chosen, element = _parsed(parse_layout, tag), _parsed(parse_dtype, dtype)
    for option, given, takers in (("--ld", ld, (Layout.ROW, Layout.COL)), ("--block", block, PADDING_LAYOUTS)):
        if given is not None and chosen not in takers:
            raise InputError(
                f"{option} is for {' and '.join(taker.cpp for taker in takers)}; leave it out for {chosen.cpp}"
            )
    facts: dict[str, object] = {"layout": chosen.cpp, "dtype": element.cpp}
    if chosen in CONV_AXES:
        facts |= _describe_conv(chosen, shape, at)
    else:
        facts |= _describe_matrix(chosen, element.bits, shape, at, ld, block)
    if output_format is Format.JSON:
        print_json({key: value for key, value in facts.items() if key != "picture"})
    else:
        _print_text(facts)
