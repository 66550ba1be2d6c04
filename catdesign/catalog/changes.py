"""What differs between two catalogs."""

from collections.abc import Callable, Iterator, Mapping
from difflib import SequenceMatcher
from typing import Literal, NamedTuple, TypeVar

from catdesign.catalog.catalog import Catalog, example_title
from catdesign.catalog.model import EXAMPLE_PARTS, Component, Example
from catdesign.catalog.queries import Limit, limits_of
from catdesign.core.text import size_text

_Item = TypeVar("_Item", Component, Example)
_LEAST_LIKENESS = 0.8


class Change(NamedTuple):
    change: Literal["added", "removed", "renamed", "changed"]
    kind: str  # a component's, or `example`
    name: str  # in the newer revision, unless it was removed
    what: str | None = None  # the fact that changed
    old: str | None = None
    new: str | None = None


def compare(old: Catalog, new: Catalog) -> list[Change]:
    changes: list[Change] = []
    for before, after in _pairs(_by_full_name(old), _by_full_name(new), _component_likeness):
        changes += _existence(before, after)
        if before and after:
            changes += _differences(after.kind, after.name, _component_facts(old, before), _component_facts(new, after))
            changes += _limit_changes(after, limits_of(old, before), limits_of(new, after))
    for earlier, later in _pairs(old.examples, new.examples, _example_likeness):
        changes += _existence(earlier, later)
        if earlier and later:
            changes += _differences("example", later.name, _example_facts(earlier), _example_facts(later))
    order = ("removed", "renamed", "changed", "added")
    return sorted(changes, key=lambda change: (order.index(change.change), change.kind, change.name))


def _by_full_name(catalog: Catalog) -> dict[str, Component]:
    return {f"{component.namespace}::{component.name}": component for component in reversed(catalog.components)}


def _pairs(
    old: Mapping[str, _Item], new: Mapping[str, _Item], likeness: Callable[[_Item, _Item], float]
) -> Iterator[tuple[_Item | None, _Item | None]]:
    """Each item with its counterpart: the one of the same name, or else the most alike of those left over."""
    yield from ((item, new[key]) for key, item in old.items() if key in new)
    gone = {key: item for key, item in old.items() if key not in new}
    come = {key: item for key, item in new.items() if key not in old}
    scores = [(likeness(gone[before], come[after]), before, after) for before in gone for after in come]
    for score, before, after in sorted(scores, reverse=True):
        if score >= _LEAST_LIKENESS and before in gone and after in come:
            yield gone.pop(before), come.pop(after)
    yield from ((item, None) for item in gone.values())
    yield from ((None, item) for item in come.values())


def _component_likeness(old: Component, new: Component) -> float:
    if old.kind != new.kind or (old.name != new.name and len(old.parameters) != len(new.parameters)):
        return 0
    return SequenceMatcher(None, old.name, new.name).ratio()


def _example_likeness(old: Example, new: Example) -> float:
    if example_title(old.name) == example_title(new.name):
        return 1
    same_number = old.name[0].isdigit() and old.name.partition("_")[0] == new.name.partition("_")[0]
    return _LEAST_LIKENESS if same_number and set(old.kernels) & set(new.kernels) else 0


def _existence(old: _Item | None, new: _Item | None) -> Iterator[Change]:
    if new and not old:
        yield Change("added", _kind(new), new.name)
    elif old and not new:
        yield Change("removed", _kind(old), old.name)
    elif old and new and old.name != new.name:
        yield Change("renamed", _kind(new), new.name, "name", old.name, new.name)


def _kind(item: Component | Example) -> str:
    return item.kind if isinstance(item, Component) else "example"


def _differences(kind: str, name: str, old: Mapping[str, str], new: Mapping[str, str]) -> list[Change]:
    """A fact that only one side has belongs to a parameter that came or went, which is reported already."""
    return [
        Change("changed", kind, name, fact, old[fact], new[fact])
        for fact in old
        if new.get(fact, old[fact]) != old[fact]
    ]


def _limit_changes(policy: Component, old: list[Limit], new: list[Limit]) -> Iterator[Change]:
    """For each block that both sides have, the conditions that went and those that came."""
    for arch, block in dict.fromkeys(limit[:2] for limit in old):
        before, after = ({limit.condition for limit in side if limit[:2] == (arch, block)} for side in (old, new))
        change = Change("changed", policy.kind, policy.name, f"limit of {block} on {arch}")
        come = sorted(after - before)
        for gone in sorted(before - after) if after else ():
            label = gone.partition(": ")[0]
            successor = next((condition for condition in come if condition.startswith(label + ": ")), None)
            come = [condition for condition in come if condition != successor]
            yield change._replace(old=gone, new=successor)
        yield from (change._replace(new=condition) for condition in come)


def _component_facts(catalog: Catalog, component: Component) -> dict[str, str]:
    buffers = catalog.buffers.get(component.name) if component.kind == "arch" else None
    return {
        "header": component.header,
        "parameters": ", ".join(parameter.name for parameter in component.parameters) or "none",
        **{f"default of {parameter.name}": parameter.default or "none" for parameter in component.parameters},
        "implemented": "yes" if component.implemented else "no",
        "Params": ", ".join(name for name, _ in component.fields) or "none",
        **{f"size of {name.upper()}": size_text(size) for name, size in (buffers._asdict() if buffers else {}).items()},
    }


def _example_facts(example: Example) -> dict[str, str]:
    parts = {part: " ".join(getattr(example, part)) or "none" for part in EXAMPLE_PARTS}
    return {"arch": example.arch or "none", **parts, "folder": example.folder.rpartition("/")[0]}
