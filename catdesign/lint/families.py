"""What only attention and convolution documents state: their fixed sizes, and a convolution's tile shapes."""

import re
from typing import Any

from catdesign.core.choice import Named, parse_named
from catdesign.core.problem import Attention, Conv, Problem
from catdesign.lint.reading import Document
from catdesign.lint.vocabulary import CONV_SHAPE

_SIZES = r"[0-9]{1,9}(?:(?:, ?| ?[x×] ?)[0-9]{1,9}){0,2}|none|causal"
_STATED = rf"^(?:(?:attention|conv)\.)?(\w+) ?[|:=] ?[\[(]?({_SIZES})[\])]?(?: ?\||$)"
_SYNONYMS = {
    "kernel_size": "filter",
    "卷积核大小": "filter",
    "strides": "stride",
    "步长": "stride",
    "dilations": "dilation",
}


def tile_shapes(document: Document) -> tuple[Named, ...]:
    """Empty if a shape is given in two ways, as it is then not known which go together."""
    shapes = dict.fromkeys(parse_named(found) for line in document.lines for found in CONV_SHAPE.findall(line.text))
    return tuple(shapes) if len({shape.name for shape in shapes}) == len(shapes) else ()


def _stated(document: Document) -> dict[str, str]:
    """Rows and lines that hold a size's name, as the answer file has it, and one value."""
    values: dict[str, set[str]] = {}
    for line in document.lines:
        if match := re.match(_STATED, line.text[:200].lower()):
            values.setdefault(_SYNONYMS.get(match[1], match[1]), set()).add(match[2])
    return {name: found.pop() for name, found in values.items() if len(found) == 1}


def _attention(stated: dict[str, str]) -> Attention | None:
    sizes: dict[str, Any] = {name: int(value) for name, value in stated.items() if value.isdecimal() and int(value)}
    if not {"heads", "kv_heads", "qk_dim", "v_dim"} <= sizes.keys() or not {"page", "mask"} <= stated.keys():
        return None
    sizes["mask"] = "causal" if stated["mask"] == "causal" else "none"
    return Attention(**{name: sizes[name] for name in Attention._fields if name in sizes})


def _conv(stated: dict[str, str], axes: int) -> Conv | None:
    """A stride or dilation that is left out is 1, which needs the least room."""
    sizes = []
    for name, usual in (("filter", ""), ("stride", "1"), ("pad", "0"), ("dilation", "1")):
        numbers = tuple(map(int, re.findall("[0-9]+", stated.get(name, usual))))
        if len(numbers) not in (1, axes) or (name != "pad" and not all(numbers)):
            return None
        sizes.append(numbers * (axes // len(numbers)))
    return Conv(sizes[0], sizes[1], sizes[2], sizes[3])


def with_fixed_sizes(document: Document, problem: Problem) -> Problem:
    if problem.kind in ("attention", "mla"):
        return problem._replace(attention=_attention(_stated(document)))
    if problem.kind in ("conv2d", "conv3d"):
        return problem._replace(conv=_conv(_stated(document), 2 if problem.kind == "conv2d" else 3))
    return problem
