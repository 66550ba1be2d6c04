"""The ways in which an example is compiled: its architecture, its switches, and its macros written out."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import partial

from catdesign.catalog.cpp.preprocessor import without_comments

_MAX_SWITCHES = 8
_MAX_GROWTH = 1 << 20
_FUNCTION_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)\(([\w, ]*)\)((?:\\\n|[^\n])*)", re.MULTILINE)
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:if|elif|ifdef)\b(.*)", re.MULTILINE)


def arch_of(name: str, texts: Mapping[str, str], cmake: str, archs: Collection[str]) -> str | None:
    """The CMake list that holds the example decides. Failing that, the tag that its source names most often."""
    lists = re.findall(r"set\s*\(\s*(\w+)([^()]*)\)", re.sub(r"#.*", "", cmake))
    holders = [variable.upper().replace("_", "") for variable, items in lists if name in items.split()]
    listed = [arch for arch in archs if any(arch.upper() in holder for holder in holders)]
    if len(listed) == 1:
        return listed[0]
    code = "".join(map(without_comments, texts.values()))
    return max(listed or archs, key=code.count, default=None)


def variants(texts: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """The sources as they are, then with each of the example's own `#if` switches turned on."""
    expanded = {path: _with_macros_expanded(text) for path, text in texts.items()}
    yield expanded
    conditions = (condition for text in texts.values() for condition in _CONDITION.findall(text))
    names = dict.fromkeys(name for condition in conditions for name in re.findall(r"\b[A-Z]\w+", condition))
    for switch in [name for name in names if "ARCH" not in name][:_MAX_SWITCHES]:
        yield {path: f"#define {switch} 1\n{text}" if switch in text else text for path, text in expanded.items()}


def _with_macros_expanded(text: str) -> str:
    """Only macros that pass their arguments to a template matter here."""
    for name, parameters, body in _FUNCTION_MACRO.findall(text):
        if "<" not in body or "#" in body or text.count(name) * len(body) > _MAX_GROWTH or len(text) > 4 * _MAX_GROWTH:
            continue
        written_out = partial(_written_out, parameters.replace(" ", "").split(","), body.replace("\\\n", " "))
        text = re.sub(rf"(?<!define )\b{name}\(([^()]*)\)", written_out, text)
    return text


def _written_out(parameters: list[str], body: str, call: re.Match[str]) -> str:
    values = dict(zip(parameters, call[1].split(","), strict=False))
    return re.sub(r"\w+", lambda word: values.get(word[0], word[0]), body)
