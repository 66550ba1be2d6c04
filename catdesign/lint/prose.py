"""Statements in sentences, list items and labelled lines."""

import re
from collections.abc import Iterator

from catdesign.lint.labels import MAX_LABEL, branches_named, fields_of, is_under
from catdesign.lint.markdown import Line, Title
from catdesign.lint.statements import Statement
from catdesign.lint.values import chosen_part, find_dtypes, find_layouts, masked
from catdesign.lint.vocabulary import COMPONENT_FIELDS, OPERANDS, WHOLE_VALUE, says

_CLASS = r"(?:\w+::)*[A-Z][a-z0-9]+[A-Z]\w*"
_LEADING = re.compile(rf"((?:[^:=]|::){{1,{MAX_LABEL}}}?)\s*(?::(?!:)|=|\s[—–-]+\s|→|->)\s*", re.ASCII)
_LINK = re.compile(
    r"(?<![:<>=!]):(?!:)|(?<![<>=!])=(?!=)|[均都]?(?:设置?为|固定为|[为是取]|[采使选复沿]用|选择?|用)|\b(?:is|are|of"
    r"|uses)\b"
    rf"|(?<=[\w器略型]) (?={_CLASS}|[0-9]{{3}}|void|(?i:half|b?float|[bf][fp][0-9]|int[0-9]))",
    re.ASCII,
)
_TRAILING_LABEL = re.compile(
    rf"({_CLASS}#*) (?:as (?:the |its )?|作为 ?)?(kernel|Kernel|scheduler|policy|epilogue)\b", re.ASCII
)
_LABEL_WORDS = 7
# Too common in running text to be a label there.
_ONLY_LEADING = frozenset(
    {"reason", "size", "condition", "variant", "key", "kind", "extension", "range", "catlass", "padding", "description"}
)


def inner_statements(outer: Statement) -> Iterator[Statement]:
    """Divide a value that holds further labels: `TileElemWiseGelu, computeLength = 16384`."""
    if WHOLE_VALUE.intersection(outer.fields):
        yield outer
        return
    is_operand = bool(OPERANDS.intersection(outer.fields))
    labels = [label for label in _labels(outer.text) if not (is_operand and label[0] == ("dtype",))]
    ends = [*(start for _, start, _ in labels), len(outer.text)]
    # Tiles and classes tell their own role, so their statement keeps the whole text.
    is_whole = COMPONENT_FIELDS.union(("l1", "l0")).issuperset(outer.fields)
    waiting = outer.fields if is_operand and not outer.text[: ends[0]].strip() else ()
    if outer.fields:
        yield outer if is_whole else outer._replace(text=outer.text[: ends[0]])
    for (fields, _, start), end in zip(labels, ends[1:], strict=True):
        text = outer.text[start : None if WHOLE_VALUE.intersection(fields) else end]
        # `ElementA = ElementB = half`
        fields, waiting = (waiting + fields, ()) if text.strip() else ((), waiting + fields)
        if fields and not {"l1", "l0"}.intersection(fields) and not (fields == ("tiles",) and outer.fields):
            line = outer.line + outer.text.count("\n", 0, start)
            inner = outer._replace(fields=fields, text=text, line=line, labelled=True)
            if _starts_with_its_value(inner):
                yield inner


def _starts_with_its_value(inner: Statement) -> bool:
    start = inner.text.lstrip()
    if OPERANDS.union(("dtype",)).intersection(inner.fields):
        first = re.match(r"(?:[\w:]*GemmType<)?([\w:]+)(?! of| the)", start, re.ASCII)
        return bool(first and (find_dtypes(first[1]) or find_layouts(first[1]) or first[1] == "void"))
    if "workspace" in inner.fields:
        return says("sized", start) or says("nothing", start)
    return True


def _labels(text: str) -> Iterator[tuple[tuple[str, ...], int, int]]:
    """The fields of each label, where it starts, and where its value starts."""
    hidden, earliest = masked(text), 0
    for link in _LINK.finditer(hidden):
        first = max(earliest, link.start() - MAX_LABEL)
        words = re.finditer(r"[A-Za-z0-9_:]+|[^\W_]", hidden[first : link.start()])
        for start in [first + word.start() for word in words][-_LABEL_WORDS:]:
            label = hidden[start : link.start()]
            fields = () if re.search(r"[;。#()]|, ", label) else fields_of(label)
            if fields and _ONLY_LEADING.isdisjoint(fields) and label.strip() not in ("a", "x"):
                yield fields, start, link.end()
                earliest = link.end()
                break


def branches_above(titles: tuple[Title, ...]) -> tuple[str, ...]:
    return next(filter(None, (branches_named(title.text[:MAX_LABEL]) for title in reversed(titles))), ())


def line_statements(line: Line, in_code: bool = False) -> Iterator[Statement]:
    text, branches = line.text, branches_above(line.titles)
    blank = Statement((), "", line.line, line.titles, branches, text)
    if opening := re.match(
        r"(?i)(?:tiling[ _]?key|key)[ =:#(]*[0-9]+\)?\s*[:,—–-]?|(?:档位|tier )\s?\w\b[^:]{0,30}:", text, re.A
    ):
        blank = blank._replace(branches=branches_named(opening[0]))
        text = text[opening.end() :].strip()
        if (
            line.in_list
            and "key" in opening[0].lower()
            and (is_under("TilingKey branches", line.titles) or re.search("[<>=≤≥] ?[0-9MNK]", masked(text)))
        ):
            yield blank._replace(fields=("key",), text=text)
        yield from inner_statements(blank._replace(fields=("parts",), text=chosen_part(text)))
        return
    fields, label, value = _leading_label(line)
    if fields:
        blank = blank._replace(branches=branches_named(label) or branches)
        first, *later = [value] if "reason" in fields else re.split(r"。|(?<=[^.]{2})\.(?: |$)", value, maxsplit=1)
        yield from labelled_value(blank._replace(fields=fields, text=first), label)
        text = "".join(later)
    for sentence in re.finditer(r"(?:[^。.]|\.(?!\s))+", text):
        number = line.line + line.text.count("\n", 0, len(line.text) - len(text) + sentence.start() + 1)
        yield from _sentence(blank._replace(text=sentence[0].strip(), line=number, remark=sentence[0]), line, in_code)


def labelled_value(statement: Statement, label: str) -> Iterator[Statement]:
    """A label that names a dtype, as `L1TileShape (fp32)` does, passes it on to its value."""
    text = statement.text if WHOLE_VALUE.intersection(statement.fields) else chosen_part(statement.text)
    if says("nothing", statement.text):
        text = re.split(r"[,;(]", statement.text)[0]
    if {"l1", "l0", "tiles"}.intersection(statement.fields) and (remark := re.search(r"\(([^(),×]*)\)", label)):
        text = f"{remark[1]}: {text}"
    return inner_statements(statement._replace(text=text, remark=f"{label} {statement.remark}"))


def _leading_label(line: Line) -> tuple[tuple[str, ...], str, str]:
    """The line's own label, read with the title above it if that helps; or else that title alone."""
    above = line.titles[-1].text.rstrip(": ") if line.titles else ""
    inherited = fields_of(above)
    if leading := _LEADING.match(re.sub(r"^(L1\w* ?)=(?= ?L0)", r"\1/", line.text)):
        label, value = leading[1], line.text[leading.end() :]
        fields = (inherited and fields_of(f"{above} {label}")) or fields_of(label)
        is_equation = "=" in leading[0] and len(label) <= 3 and not label.upper().startswith("L")
        if fields and not is_equation:
            return fields, label, value
        if inherited and label.lower() in ("name", "type", "class", "path", "value", "名称", "路径"):
            return inherited, above, value
    is_bare = re.match(r"[<(\[{0-9]|void|catlass/|examples/|" + _CLASS, line.text, re.ASCII)
    if (
        is_bare
        or inherited == ("soc",)
        or (inherited == ("workspace",) and says("of_workspace", line.text))
        or (inherited and find_dtypes(line.text.partition(",")[0][:16]))
    ):
        return inherited, above, line.text
    return (), "", ""


def _sentence(sentence: Statement, line: Line, in_code: bool) -> Iterator[Statement]:
    if says("supposed", sentence.text) or says("turned_down", sentence.text):
        # Only what is said before the clause with the doubt can be the design.
        clauses = re.split(r"(?<=[;(])", sentence.text)
        doubted = next(i for i, c in enumerate([*clauses, "if"]) if says("supposed", c) or says("turned_down", c))
        sentence = sentence._replace(text="".join(clauses[:doubted]))
    text = chosen_part(sentence.text)
    named = set(filter(None, map(branches_named, re.split("[,;]", text[:400]))))
    sentence = sentence._replace(
        text=text, in_sentence=True, branches=named.pop() if len(named) == 1 else sentence.branches
    )
    yield from inner_statements(sentence)
    if re.search(r"[Ll][01]|K1=", text):
        yield sentence._replace(fields=("tile_mention",))
    if in_code:
        return
    for match in _TRAILING_LABEL.finditer(masked(text)):
        yield sentence._replace(fields=fields_of(match[2]), text=text[match.start() : match.end(1)])
    if says("chooses", text) or (line.in_list and is_under("Component selection", line.titles)):
        yield sentence._replace(fields=("parts",), labelled=False)
    if says("runs_on", text):
        yield sentence._replace(fields=("soc",), labelled=False)
    if says("cites", text) or is_under("Reference example", line.titles[-1:]):
        yield sentence._replace(fields=("example",), labelled=False)
