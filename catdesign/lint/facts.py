"""Statements understood: each fact with its value, and each class that the document names as its choice."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from catdesign.core.dtypes import DType
from catdesign.core.geometry import Tile
from catdesign.core.sizes import parse_size
from catdesign.lint.arithmetic import constant
from catdesign.lint.labels import branches_named, fields_of, without_tier
from catdesign.lint.statements import Statement
from catdesign.lint.values import Name, between, find_chips, find_dtypes, find_layouts, find_names, find_tiles, masked
from catdesign.lint.vocabulary import (
    CATLASS_NAMESPACES,
    COMPONENT_FIELDS,
    CONV_SHAPE,
    HOST_CLASS,
    MISTAKEN_NAMES,
    NAME_FORMS,
    NAMESPACES,
    OPERANDS,
    ROLE_NAMES,
    says,
)

if TYPE_CHECKING:
    from catdesign.catalog.catalog import Catalog

VOID = "void"

_FIELD_OF_KIND = {"epilogue_policy": "epilogue", "tile": "tile_copy"}
_KIND_OF_FIELD = {field: kind for kind, field in _FIELD_OF_KIND.items()}
_SELECTED = ("arch", "block", "policy", "epilogue", "epilogue_tile", "tile_copy", "scheduler", "kernel")
_SHORTENED = ("policy", "epilogue_policy", "epilogue_tile", "scheduler")
_SHORTEST_NAME = 7
_PLAIN = frozenset({"kind", "origin"})


class Fact(NamedTuple):
    field: str
    value: Any  # None where the document offers several
    said: Statement


class Mention(NamedTuple):
    """A class that is named as a choice, and that catlass lacks."""

    name: str
    kind: str
    said: Statement

    @property
    def field(self) -> str:
        return _FIELD_OF_KIND.get(self.kind, self.kind)


class FactReader:
    def __init__(self, catalog: "Catalog", statements: Sequence[Statement], defined: set[str]) -> None:
        self.catalog, self.statements, self.defined = catalog, statements, defined
        self.strangers: list[Mention] = []
        self._kinds: dict[str, list[str]] = {}
        self._axes: dict[tuple[Any, ...], dict[str, int]] = {}
        self._last_l1: list[Fact] = []

    def facts(self, whole: Statement) -> Iterator[Fact]:
        fields = set(whole.fields)
        if fields & {*COMPONENT_FIELDS, "l1", "l0", "tile_mention"} and whole.labelled:
            yield from self._both_levels(whole)
        for statement in _by_branch(whole):
            if fields & {*COMPONENT_FIELDS, "alias"}:
                yield from self._components(statement)
            if fields.intersection(OPERANDS):
                yield from _operands(statement)
            if statement.fields == ("soc",) and statement.labelled and "Arch::" in statement.text:
                yield from self._components(statement._replace(fields=("arch",)))
            for field in statement.fields:
                yield from self._single(field, statement)

    def _both_levels(self, said: Statement) -> list[Fact]:
        """The L0 tile may be given as the same as the L1 tile."""
        if said.fields == ("l0",) and says("as_l1", said.text):
            return [Fact("l0", l1.value, l1.said._replace(line=said.line)) for l1 in self._last_l1]
        facts = list(_tiles(said))
        self._last_l1 = [fact for fact in facts if fact.field == "l1"] or self._last_l1
        return facts

    def _single(self, field: str, said: Statement) -> Iterator[Fact]:
        text = re.sub(r"^(?:(?:needs?|size|本算子|本样例|需要|大小|为|共) ?)*", "", said.text.strip())
        if text and (field in _PLAIN or (field == "variant" and said.branches)):
            yield Fact(field, text, said)
        elif field == "workspace" and not _is_system(said):
            if says("sized", text):
                yield Fact(field, text, said)
            elif says("no_workspace", text) and not says("beyond_a_size", said.remark):
                yield Fact(field, "0", said)
        elif field in ("dtype", "bias_input") and (dtypes := find_dtypes(text)):
            yield Fact(field, dtypes, said)
        elif field in ("compute_length", "splitk") and (number := constant(text)) is not None:
            yield Fact(field, number, said)
        elif field == "variant_tensor":
            values = {"dtype": find_dtypes(text), "layout": find_layouts(text)}
            yield from (Fact(f"tensor {said.remark}.{name}", value, said) for name, value in values.items() if value)
        elif field == "padding":
            yield Fact(field, tuple(sorted(set(re.findall(r"\b[ab]\b", text.lower(), re.ASCII)))), said)
        elif field == "cores":
            with suppress(ValueError):
                yield Fact(field, tuple(parse_size(count) for count in re.split(r"\s*[,/]\s*", text)), said)
        elif "." in field and (size := constant(text)):
            level, _, axis = field.partition(".")
            axes = self._axes.setdefault((level, said.branches, said.titles), {})
            axes[axis] = size
            if len(axes) == 3:
                yield Fact(level, Tile(**self._axes.pop((level, said.branches, said.titles))), said)

    def _components(self, said: Statement) -> Iterator[Fact]:
        found: dict[str, list[Name]] = {}
        remarks = [remark.span() for remark in re.finditer(r"\([^()]*\)", said.text)]
        in_remarks: dict[str, list[Name]] = {}
        known_before = len(self.strangers)

        for written in find_names(said.text):
            name = self._in_full(written, said)
            is_remark = any(start < name.start < end for start, end in remarks)
            if field := self._field_of(name, said, is_remark):
                (in_remarks if is_remark else found).setdefault(field, []).append(name)
        for field, names in (in_remarks | found).items():
            # A kernel's name in a remark, or in another part's row, is a comment on that part.
            if field != "kernel" or (field in found and {"kernel", "parts", "alias"}.intersection(said.fields)):
                yield from _selection(field, names, said)
        if (
            "epilogue" in said.fields
            and says("nothing", said.text.strip())
            and not found.keys() & {"epilogue", "epilogue_tile"}
        ):
            yield Fact("epilogue", VOID, said)
        if said.labelled and says("new", said.text):
            own = {mention.name for mention in self.strangers[known_before:]}
            fields = [field for field, names in found.items() if any(name.name in own for name in names)]
            yield from (Fact(f"custom {field}", True, said) for field in fields or said.fields if field in _SELECTED)
            if "kernel" in in_remarks and "kernel" in said.fields:
                yield Fact("origin", in_remarks["kernel"][0].name, said)
        shape = re.search(r"(?<![\w,×])(?<!, )([0-9]{1,4})\s*[,x×]\s*([0-9]{1,4})(?!\s*[,x×0-9])", said.text)
        if shape and said.fields == ("epilogue_tile",) and not found:
            yield Fact("epilogue_shape", (int(shape[1]), int(shape[2])), said)
        if said.fields == ("arch",) and "arch" not in found:
            archs = {target.arch for _, target in find_chips(said.text) if target}
            yield from (Fact("arch", arch, said) for arch in archs if len(archs) == 1)

    def _in_full(self, name: Name, said: Statement) -> Name:
        """Under its label a class may go by the end of its name: `PreloadAsync`. If several do, it names a role."""
        kind = _KIND_OF_FIELD.get(said.fields[0], said.fields[0])
        is_in_block = said.text == f"BlockMmad({name.name})" and all(s.fields != ("policy",) for s in self.statements)
        kind = "policy" if is_in_block else kind
        is_whole = name.nested or len(name.name) < _SHORTEST_NAME or self.catalog.find(name.name)
        if kind not in _SHORTENED or said.in_sentence or is_whole:
            return name
        longer = {c.name for c in self.catalog.components if c.kind == kind and c.name.endswith(name.name)}
        is_meant = name.arguments or is_in_block or said.text.strip() == name.name  # and no word of a description
        if is_meant and f"MmadAtlasA2{name.name}" in longer and not self._may_use_tla():
            return name._replace(name=f"MmadAtlasA2{name.name}")
        return name._replace(name=longer.pop() if len(longer) == 1 else "DispatchPolicy") if longer else name

    def _may_use_tla(self) -> bool:
        choices = (said for said in self.statements if not {"soc", *COMPONENT_FIELDS}.isdisjoint(said.fields))
        return any(re.search("Tla|950|3510|A5|arch35", said.text) for said in choices)

    def _field_of(self, name: Name, said: Statement, is_remark: bool) -> str | None:
        """The role in which a name is chosen. A name that catlass lacks is noted, and still fills its role."""
        if name.name not in self._kinds:
            self._kinds[name.name] = [component.kind for component in self.catalog.find_all(name.name)]
        if kinds := self._kinds[name.name]:
            fields = [_FIELD_OF_KIND.get(kind, kind) for kind in kinds]
            field = next((field for field in fields if field in said.fields), fields[0])
            return field if field in _SELECTED and _fills(field, name, said) else None
        is_role = name.name in ROLE_NAMES or fields_of(name.name) or name.name.endswith(("_", "Type", "Params"))
        # `EpilogueAtlasA2ElemWiseNoSource (TileElemWiseRelu)` names the policy's tile.
        is_remark &= not (
            said.fields == ("epilogue",) and said.text[: name.start].endswith("(") and name.name.startswith("TileElem")
        )
        if is_role or is_remark or name.name in self.defined or not CATLASS_NAMESPACES.issuperset(name.namespaces):
            return None
        kind = _meant_kind(name, said)
        if kind is None:
            return None
        self.strangers.append(mention := Mention(name.name, kind, said))
        return None if kind == "arch" else "epilogue" if name.name.startswith("BlockEpilogue") else mention.field


def _meant_kind(name: Name, said: Statement) -> str | None:
    """What a name that catlass lacks is chosen as; None if it may well be a variable, a function or an alias."""
    if name.name not in MISTAKEN_NAMES and _is_tile_alias(name):
        return None
    kind = next((kind for kind, form in NAME_FORMS.items() if re.fullmatch(form, name.name)), None)
    # Of these two kinds, authors also make up names for things that catlass has.
    is_loose = kind == "tile" or (kind == "block" and said.in_sentence)
    if kind and (name.name in MISTAKEN_NAMES or not is_loose):
        return kind
    if said.labelled and said.fields[0].startswith("epilogue") and re.match("Tile(?!Copy)[A-Z]", name.name):
        return "epilogue_tile"
    if name.namespaces and name.namespaces[-1] in NAMESPACES:
        return NAMESPACES[name.namespaces[-1]]
    if not (said.labelled and len(said.fields) == 1 and _leads(name, said)):
        return None
    field = said.fields[0]
    if field == "parts" or said.in_sentence:
        is_kernel = re.search("Mat[Mm]ul|Gemm", name.name) and not re.search(HOST_CLASS, name.name)
        return "kernel" if field in ("parts", "kernel") and is_kernel else None
    if field == "tile_copy" and "TileCopy" not in name.name:  # a member of the copy, such as CopyGmToUbC
        return None
    return _KIND_OF_FIELD.get(field, field) if field in _SELECTED else None


def _is_tile_alias(name: Name) -> bool:
    """`TileGelu` in `BlockEpilogue<Policy, CType, DType, TileGelu>`: a real tile would have arguments of its own."""
    is_bare = name.nested and name.arguments is None and not name.namespaces
    return is_bare and name.name.startswith("Tile") and not name.name.startswith("TileElem")


def _is_system(said: Statement) -> bool:
    """CANN's own workspace is named as such before or beside its size, which is never 0."""
    before, first_part = said.remark.partition(said.text)[0], re.split(r"[+,;]|plus|另|加", said.text)[0]
    return says("system", before) or (says("system", first_part) and not first_part.lstrip().startswith("0"))


def _looks_like_class(word: str) -> bool:
    return re.fullmatch(r"[A-Z][A-Z0-9]*[a-z][a-z0-9]*[A-Z][A-Za-z0-9]*", word) is not None


def _leads(name: Name, said: Statement) -> bool:
    """The value is this name, as against a sentence that happens to hold it."""
    before = re.sub(
        r"\w+::|\b(?:the|a|an|new|custom|stock|reuses?|uses?)\b|自定义|新增|直接|复用|现成|采用|使用|\W",
        "",
        said.text[: name.start],
    )
    return not before and _looks_like_class(name.name) and not find_chips(name.name)


def _fills(field: str, name: Name, said: Statement) -> bool:
    """Whether a class of catlass is a choice for this role, and not a word for the role or a part's own argument."""
    if field == "block":
        return (
            not name.name.startswith(("BlockEpilogue", "BlockPrologue"))
            and not name.nested
            and (name.name != "BlockMmad" or name.arguments is not None or said.text.strip() == "BlockMmad")
        )
    if field == "policy":  # a prologue's own policy, such as MxA8W4Prologue, stands beside the block's
        return name.name.startswith("Mmad") or not name.name.endswith("Prologue")
    if field == "tile_copy":
        return "TileCopy" in name.name and name.name != "TileCopy" and not name.nested
    if field == "epilogue_tile":
        return not re.search("Copy|Swizzle", name.name) and (_looks_like_class(name.name) or name.nested)
    return field != "arch" or name.nested or "arch" in said.fields or "Arch" in name.namespaces


def _selection(field: str, names: list[Name], said: Statement) -> Iterator[Fact]:
    distinct = tuple(dict.fromkeys(name.name for name in names))
    if field == "epilogue_tile":
        yield Fact(field, None if says("either", said.text) and len(distinct) > 1 else distinct, said)
        lengths = {constant(name.arguments[-1]) for name in names if name.arguments and len(name.arguments) != 2}
        lengths |= {
            int(count) for count in re.findall(r"(?<![×*] )\b([0-9]{4,6}) ?(?:elements|个元素)", said.text, re.A)
        }
        yield from (
            Fact("compute_length", length, said) for length in lengths if length and distinct[0].startswith("TileElem")
        )
    elif len(distinct) > 1 or re.match(r"\s*(?:或|or\b)", said.text):
        yield Fact(field, None, said)
    else:
        yield Fact(field, distinct[0], said)
        written = {name.arguments for name in names if name.arguments is not None}
        if field in ("policy", "epilogue", "scheduler") and len(written) == 1:
            yield Fact(f"{field} arguments", written.pop(), said)


def _by_branch(whole: Statement) -> Iterator[Statement]:
    """`档位A …；档位B …` in one cell."""
    parts = whole.text.split(";")
    named = [branches_named(part[:30]) for part in parts] if len(parts) > 1 else [()]
    if all(named):
        yield from (
            whole._replace(text=without_tier(re.sub(r"^[^:]{0,30}:(?!:)", "", part)), branches=branches)
            for part, branches in zip(parts, named, strict=True)
        )
    else:
        yield whole


def _tiles(said: Statement) -> Iterator[Fact]:
    if CONV_SHAPE.search(said.text):
        return
    levels = tuple(field for field in said.fields if field in ("l1", "l0"))
    mentions = find_tiles(said.text, levels)
    if not mentions and (said.fields == ("tiles",) or (said.fields == ("block",) and "Shape" in said.text)):
        # Two tiles without a mark are L1 and L0; one alone could be either.
        pairs = find_tiles(said.text, ("l1", "l0"))
        mentions = pairs if len({mention.before for mention in pairs}) == len(pairs) and len(pairs) % 2 == 0 else []
    for level in ("l1", "l0"):
        found = [mention for mention in mentions if mention.level == level]
        for index, mention in enumerate(found):
            # A tier's name may stand before its L1 tile and hold for the L0 tile too.
            clause = mention.before.rpartition(";")[2] + mention.qualifier
            dtypes = (
                find_dtypes(mention.qualifier) or find_dtypes(clause if len(found) > 1 else "") or _titled_dtypes(said)
            )
            branches = branches_named(mention.qualifier) or (branches_named(clause) if len(found) > 1 else ())
            if not branches and (dtypes or len(found) > 1):
                own = "/".join(map(str, dtypes)) or f"choice {index + 1} of {len(found)}"
                branches = said.branches if len(found) == 1 and said.branches else (own,)
            line = said.line + mention.before.count("\n")
            place = said._replace(branches=branches or said.branches, line=line)
            yield Fact(level, mention.tile, place)
            if dtypes:
                yield Fact("dtype", dtypes, place)


def _titled_dtypes(said: Statement) -> tuple[DType, ...]:
    """Those of a short heading or list item above, such as `FP32 配置`."""
    return next(
        (find_dtypes(title.text) for title in said.titles[-1:] if title.level != 1 and len(title.text) < 24), ()
    )


def _operands(said: Statement) -> Iterator[Fact]:
    """`AType / BType` has one value for both, or one for each."""
    count, hidden = len(said.fields), masked(said.text)
    texts = [said.text] * count
    for separator in (" / ", "/", ";", ", ") if count > 1 else ():
        parts = between(said.text, re.finditer(separator, hidden))
        is_choice = (
            count == 2
            and len({dtype.is_integer for dtype in find_dtypes(said.text)}) == 1
            and said.fields == ("a", "b")
        )
        if len(parts) == count and (
            all(map(find_layouts, parts)) or (all(map(find_dtypes, parts)) and not (is_choice and _bare(parts)))
        ):
            texts = parts
            break
    else:
        if count > 2 and len(set(find_dtypes(said.text))) > 1 and not re.search("/|或| or ", said.text):
            return
    for field, text in zip(said.fields, texts, strict=True):
        if field == "c" and re.match("[^,;(]*(?:累加|accum)", text):
            continue  # L0C's type, which need not be the one that the block stores
        if dtypes := find_dtypes(text):
            yield Fact(f"{field}.dtype", dtypes, said)
        elif field == "bias" and says("nothing", text.strip()):
            yield Fact("bias.dtype", (), said)
        if layouts := find_layouts(text):
            yield Fact(f"{field}.layout", layouts, said)


def _bare(parts: list[str]) -> bool:
    """`FP16/BF16` offers two types for both operands; `fp8_e4m3 / fp4_e2m1` gives one to each."""
    return all(dtype.bits >= 16 for part in parts for dtype in find_dtypes(part))
