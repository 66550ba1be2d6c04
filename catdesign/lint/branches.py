"""From facts scattered over a document to the configurations that it describes.

Facts that stand together form a group: a TilingKey's, a tier's, a row's, or those of one section until one of them is
given anew. A group takes what it lacks from the nearest section that states it in one way only. So a tile is never
paired with another tier's tile, nor a kernel with another kernel's epilogue.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from catdesign.lint.facts import Fact

Group = dict[str, Fact]
Section = tuple[int, ...]  # the lines of its titles
MAX_BRANCHES = 512
_PASSING = "line "

_RECIPE = (
    "block",
    "policy",
    "policy arguments",
    "scheduler",
    "tile_copy",
    "c.dtype",
    "bias.dtype",
    "workspace",
    "splitk",
    "padding",
    "custom kernel",
)
_EPILOGUE = (
    "epilogue arguments",
    "epilogue_tile",
    "epilogue_shape",
    "compute_length",
    "custom epilogue",
    "custom epilogue_tile",
)
# A branch that has its own value for one of these does not inherit the facts that went with the general value.
_LEADS = {
    "kernel": (*_RECIPE, "epilogue", *_EPILOGUE),
    "arch": (*_RECIPE, "kernel", "epilogue", *_EPILOGUE, "l1", "l0"),
    "policy": ("policy arguments", "block"),
    "epilogue": _EPILOGUE,
    "epilogue arguments": ("epilogue_tile",),
    "d.dtype": ("a_scale.dtype", "b_scale.dtype"),
    "l1": ("l0", "compute_length", "workspace"),
    "l0": ("l1",),
    "a.dtype": ("b.dtype", "c.dtype", "d.dtype", "bias.dtype"),
}


class Branch(NamedTuple):
    name: str  # empty for the design as a whole
    facts: Group

    @property
    def is_passing(self) -> bool:
        """It comes from a sentence that differs from the selection table, and may be only a thought."""
        return self.name.startswith(_PASSING)

    @property
    def unsettled(self) -> set[str]:
        """The roles for which the document offers several choices."""
        return {field for field, fact in self.facts.items() if fact.value is None}

    def value(self, field: str) -> Any:
        return self.facts[field].value if field in self.facts else None


def _section(fact: Fact) -> Section:
    return tuple(title.line for title in fact.said.titles if title.level)


def _add(groups: list[Group], fact: Fact) -> None:
    old = groups[-1].get(fact.field) if groups else None
    if old and old.value == fact.value:
        return
    # Several sizes for one workspace are its parts.
    if old and (fact.value is None or old.value is None or fact.field == "workspace"):
        groups[-1][fact.field] = old._replace(value=None)
    elif old and fact.field == "epilogue_tile":
        groups[-1][fact.field] = old._replace(value=tuple(dict.fromkeys((*old.value, *fact.value))))
    elif old or not groups:
        groups.append({fact.field: fact})
    else:
        groups[-1][fact.field] = fact


def _differences(group: Group, donor: Group) -> set[str]:
    return {field for field, fact in donor.items() if field in group and group[field].value != fact.value}


def _may_inherit(group: Group, donor: Group, field: str, overrides: bool) -> bool:
    partner = group.get({"l1": "l0", "l0": "l1"}.get(field, ""))
    if overrides and partner and partner.value and donor[field].value and partner.value[:2] != donor[field].value[:2]:
        return False  # the general tile goes with another of the alternatives
    differences = _differences(group, donor)
    for level in {"l1", "l0"} & differences:
        ours, theirs = group[level].value, donor[level].value
        if ours and theirs and ours[:2] == theirs[:2] and overrides and field not in ("l1", "l0"):
            differences.remove(level)
    if overrides:
        return not any(field in _LEADS.get(lead, ()) for lead in differences)
    return not any(lead in _LEADS for lead in differences) and not (differences and field == "policy arguments")


class _Donors:
    """The general groups, by section and field. Two values for a field are enough to know that it is unsettled."""

    def __init__(self, groups: Iterable[Group]) -> None:
        self.by_section: dict[Section, dict[str, list[Group]]] = {}
        for group in groups:
            for field, fact in group.items():
                section = _section(fact)
                for depth in range(len(section) + 1):
                    donors = self.by_section.setdefault(section[:depth], {}).setdefault(field, [])
                    if len(donors) < 2 and all(donor[field].value != fact.value for donor in donors):
                        donors.append(group)

    def complete(self, own: Group, overrides: bool) -> Group:
        group, section = dict(own), _section(next(iter(own.values())))
        settled = set(own)
        for depth in range(len(section), -1, -1):
            for field, donors in self.by_section.get(section[:depth], {}).items():
                if field in own and len(donors) == 1 and donors[0][field].value == own[field].value and overrides:
                    # Branches that repeat the general choice report its faults once, where it is made.
                    group[field] = donors[0][field] if own[field].said.line > donors[0][field].said.line else own[field]
                elif field not in settled:
                    settled.add(field)
                    fitting = [donor for donor in donors if _may_inherit(group, donor, field, overrides)]
                    if len(donors) == 1 and fitting:
                        group[field] = fitting[0][field]
        return group


def without_poor_guesses(facts: list[Fact]) -> list[Fact]:
    """A guess at a label counts if no known label gives the fact, and no other guess differs."""
    known = {f.field for f in facts if f.said.labelled and not (f.said.in_sentence or f.said.is_guessed)}
    guesses: dict[object, set[Any]] = {}
    for fact in facts:
        if fact.said.is_guessed:
            guesses.setdefault((fact.field, fact.said.branches), set()).add(fact.value)
    return [
        fact
        for fact in facts
        if not fact.said.is_guessed or (fact.field not in known and len(guesses[fact.field, fact.said.branches]) == 1)
    ]


def _trusted(facts: list[Fact]) -> Iterator[Fact]:
    """Tables and labelled lines outrank sentences. Bare mentions count if nothing else does and they agree."""
    labelled = {fact.field for fact in facts if fact.said.labelled}
    firm = {fact.field for fact in facts if fact.said.labelled and not fact.said.in_sentence}
    values: dict[str, set[Any]] = {}
    for fact in facts:
        values.setdefault(fact.field, set()).add(fact.value)
    for fact in facts:
        said, is_agreed = fact.said, len(values[fact.field]) == 1
        if not said.labelled:
            if is_agreed and fact.field not in labelled:
                yield fact
        elif said.in_sentence and fact.field in firm and not said.branches:
            if not is_agreed:
                yield fact._replace(said=said._replace(branches=(f"{_PASSING}{said.line}",)))
        else:
            yield fact


def _variant(group: Group) -> str | None:
    """The row of a table of dtypes and layouts that a TilingKey refers to."""
    return str(group["variant"].value).split()[0].rstrip(":") if "variant" in group else None


def assemble(facts: list[Fact]) -> list[Branch]:
    general: dict[Section, list[Group]] = {}
    named: dict[str, list[Group]] = {}
    for fact in _trusted([fact for fact in facts if fact.field != "scheduler arguments"]):
        for name in fact.said.branches:
            _add(named.setdefault(name, []), fact)
        if not fact.said.branches:
            _add(general.setdefault(_section(fact), []), fact)
    donors = _Donors(group for groups in general.values() for group in groups)
    variants = {_variant(groups[0]) for groups in named.values()}
    branches = []
    for name, groups in named.items():
        # A branch that is described twice, and differently, is checked in both forms.
        first = named.get(_variant(groups[0]) or "", [{}])[0] | groups[0]
        branches += [Branch(name, donors.complete(first | group, True)) for group in groups if name not in variants]
    branches += [Branch("", donors.complete(group, False)) for groups in general.values() for group in groups]
    return _distinct(branches)


def _distinct(branches: list[Branch]) -> list[Branch]:
    """A general group that a fuller one holds says nothing of its own."""
    kept: dict[frozenset[tuple[str, Any]], Branch] = {}
    for branch in branches:
        content = frozenset((field, fact.value) for field, fact in branch.facts.items() if fact.value is not None)
        if len(kept) > MAX_BRANCHES:
            break
        if content not in kept or kept[content].is_passing:
            kept[content] = branch
    firm = [content for content, branch in kept.items() if not branch.is_passing]
    return [branch for content, branch in kept.items() if branch.name or not any(content < other for other in firm)]
