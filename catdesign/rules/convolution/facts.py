"""The convolution rows, applied to a problem."""

from pathlib import Path
from typing import TYPE_CHECKING

from catdesign.core.choice import Choice
from catdesign.core.expr import Value
from catdesign.core.problem import Conv, Problem
from catdesign.rules.own_tiling.rows import Case, read_rows

if TYPE_CHECKING:
    from catdesign.catalog.catalog import Catalog

# The 2-D store before v1.6, and its versions.
_OLD_STORE, _WITHOUT_BF16 = "conv/tile/copy_l0c_to_gm.hpp", ("656189b6a782", "23895403205f")


def _values(conv: Conv) -> dict[str, Value]:
    """kh, sh, ph and dh are the filter, stride, padding and dilation along H; D and W alike."""
    values: dict[str, Value] = {"groups": conv.groups}
    for axis, taps, stride, pad, gap in zip("dhw"[-len(conv.filter) :], *conv[:4], strict=True):
        values |= {f"k{axis}": taps, f"s{axis}": stride, f"p{axis}": pad, f"d{axis}": gap}
        values[f"{axis}o_text"] = f"({axis} + {2 * pad} - {(taps - 1) * gap + 1}) / {stride} + 1"
    return values


def cases(problem: Problem, catalog: "Catalog") -> list[Case]:
    """Of every architecture, without tiles."""
    folder, values = Path(__file__).parent, _values(problem.conv) if problem.conv else {}
    values["stores_only_fp16"] = catalog.blob_id(_OLD_STORE) in _WITHOUT_BF16
    rows = read_rows(folder / "kernels.yaml", folder / "common.yaml")
    return [Case(row, problem, catalog, {**row.facts, **values}) for row in rows if row.kind == problem.kind]


def with_stated_tiles(case: Case, choice: Choice) -> Case:
    """Someone's template arguments, as the values that the row's parts have in those places."""
    stated = {named.name: named.args for named in (choice.policy, *choice.tile_shapes) if named}
    values = {"bias_bytes": 2}  # the least
    for part in case.row.parts:
        name, _, slots = part.choice.removesuffix(">").partition("<")
        for slot, argument in zip(slots.split(", "), stated.get(name, ()), strict=False):
            if slot.startswith("{") and argument.isdecimal() and int(argument):
                values.setdefault(slot.strip("{}"), int(argument))
    return case.with_values(**values)
