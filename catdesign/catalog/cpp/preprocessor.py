"""Comments, conditionals, includes and a file's own plain macros. Every line keeps its number."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from catdesign.catalog.cpp.expressions import parse_text
from catdesign.catalog.cpp.syntax import Node, Operation
from catdesign.core.expr import OPERATIONS

MAX_MACROS = 200  # in one file; later ones stay as names
MAX_EXPANDED = 8 << 20
_COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|'(?<!\w')(?:\\.|[^'\\\n])'""", re.S)
_DIRECTIVE = re.compile(r"\n[ \t]*#[ \t]*(\w*)((?:\\\n|[^\n])*)")
_ATTRIBUTES = re.compile(
    r"__(?:attribute__\s*\(\((?:[^()\n]|\([^()\n]*\))*\)\)|[a-z][a-z0-9_]*__\b(?: ?\[(?:host, ?)?aicore\])?)"
)
_DECORATIONS = (re.compile(r"CATLASS_(?:HOST_DEVICE|DEVICE|GLOBAL)\b"), re.compile(r"\[\[[^\[\]\n]*\]\]"))


class Preprocessed(NamedTuple):
    text: str
    includes: tuple[str, ...]  # in the branches that are taken
    skipped_includes: tuple[str, ...]


def device_defines(npu_arch: int) -> dict[str, str]:
    """What the device compiler and catlass's build define for an architecture, such as 2201."""
    return {"__CCE__": "1", "CATLASS_ARCH": str(npu_arch), "__NPU_ARCH__": str(npu_arch)}


def _blank(match: re.Match[str]) -> str:
    found = match[0]
    if found[0] == "/":
        return " " + "\n" * found.count("\n")
    return "0" if found[0] == "'" else found.replace("{", " ").replace("}", " ")


def without_comments(source: str) -> str:
    """Also drops attributes, and braces in strings, so that every brace left is a real one."""
    text = _COMMENT_OR_LITERAL.sub(_blank, source.replace("\r\n", "\n").removeprefix("\ufeff"))
    for decoration in _DECORATIONS:
        text = decoration.sub("", text)
    return text


def _truth(node: Node) -> int:
    if isinstance(node, Operation) and node.symbol in OPERATIONS:
        return int(OPERATIONS[node.symbol](*map(_truth, node.operands)))
    return node if isinstance(node, int) else 0


def _holds(directive: str, condition: str, defines: Mapping[str, str]) -> bool:
    if directive in ("ifdef", "ifndef"):
        return (condition in defines) == (directive == "ifdef")
    asked = re.sub(r"defined\s*(?:\(\s*(\w+)\s*\)|(\w+))", lambda m: str(int((m[1] or m[2]) in defines)), condition)
    try:
        return bool(_truth(parse_text(re.sub(r"\b[A-Za-z_]\w*", lambda name: defines.get(name[0], name[0]), asked))))
    except (ArithmeticError, TypeError, RecursionError):
        return False


def _expanded(code: str, macros: Mapping[str, str]) -> str:
    for name, body in reversed(list(macros.items())):
        if name in code and len(code) + code.count(name) * len(body) < MAX_EXPANDED:
            code = re.sub(rf"\b{name}\b", body.replace("\\", ""), code)
    return _ATTRIBUTES.sub(lambda match: "\n" * match[0].count("\n"), code)


def preprocess(text: str, predefined: Mapping[str, str]) -> Preprocessed:
    """`text` comes from `without_comments`."""
    defines = dict(predefined)
    macros: dict[str, str] = {}
    includes: dict[bool, list[str]] = {True: [], False: []}
    outer: list[tuple[bool, bool]] = []  # for each open `#if`: whether its parent is active, and a branch was taken
    active = True
    pieces = _DIRECTIVE.split("\n" + text)
    kept = [_expanded(pieces[0], macros)]
    for directive, raw, code in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        rest = raw.replace("\\\n", " ").strip()
        if directive in ("if", "ifdef", "ifndef"):
            outer.append((active, False))
        if directive in ("if", "ifdef", "ifndef", "elif", "else") and outer:
            parent, taken = outer[-1]
            active = parent and not taken and (directive == "else" or _holds(directive, rest, defines))
            outer[-1] = (parent, taken or active)
        elif directive == "endif" and outer:
            active = outer.pop()[0]
        elif directive == "include":
            includes[active].append(rest.strip('"<>'))
        elif directive == "define" and active and (macro := re.fullmatch(r"(\w+)(?:\s+(.*))?", rest)):
            defines[macro[1]] = macro[2] or ""
            if macro[2] and not macro[1].startswith("__") and len(macros) < MAX_MACROS:
                macros[macro[1]] = macro[2]
        elif directive == "undef" and active:
            defines.pop(rest, None)
            macros.pop(rest, None)
        kept += ["\n" * (1 + raw.count("\n")), _expanded(code, macros) if active else "\n" * code.count("\n")]
    return Preprocessed("".join(kept)[1:], tuple(includes[True]), tuple(includes[False]))
