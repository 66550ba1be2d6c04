"""The recipes that can compute a problem on this catlass, and why the others cannot."""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from itertools import combinations
from typing import NamedTuple

from catdesign.catalog.catalog import Catalog
from catdesign.catalog.model import Component, Example, Setup
from catdesign.core.choice import Choice, Named
from catdesign.core.expr import evaluate
from catdesign.core.findings import Finding, errors_in
from catdesign.core.geometry import Tile
from catdesign.core.layouts import Layout
from catdesign.core.problem import Problem, Request
from catdesign.core.text import Text
from catdesign.rules.checks import Subject
from catdesign.rules.completion import Padded, nd_operands, slow_operands
from catdesign.rules.fusion.lowering import lower
from catdesign.rules.fusion.model import Fusion
from catdesign.rules.guards import guard_findings, guards_of
from catdesign.rules.pins import pinned_recipes
from catdesign.rules.planning import cube_dtypes
from catdesign.rules.quantities import problem_values
from catdesign.rules.recipes import Kernel, Recipe, expression, tables

# Stands in until the search sets a tile, where the example gives none.
_PLACEHOLDER_TILES = (Tile(128, 128, 128), Tile(128, 128, 64))


class Stage(IntEnum):
    """How far a recipe got. The furthest one explains a refusal best."""

    PARTS = 1
    FORMULA = 2
    LIMITS = 3
    EXTENSION = 4


class Rejection(NamedTuple):
    recipe: Recipe
    stage: Stage
    finding: Finding


class Option(NamedTuple):
    """A recipe with its policy's arguments and its padding settled. Tiles, swizzle and split factor are still open."""

    recipe: Recipe
    fusion: Fusion
    bare: Choice  # before the fusion has been applied, which needs the tile
    subject: Subject  # with the default tiles
    default: tuple[Tile, Tile] | None  # the example's tiles, with K scaled to the dtype


def _policy(recipe: Recipe, component: Component, settings: Mapping[str, str], values: Mapping[str, int]) -> Named:
    """Arguments are placed by name, since their order differs between releases."""
    if recipe.policy.args:
        return recipe.policy
    arguments, needed = [], 0
    for parameter in component.parameters:
        setting = settings.get(parameter.name.rstrip("_"))
        if parameter.name.startswith("ArchTag"):
            argument = recipe.arch
        elif setting is None:
            arguments.append(parameter.default or "")
            continue
        else:
            value = int(evaluate(expression(setting), values))
            argument = str(bool(value)).lower() if parameter.type == "bool" else str(value)
        arguments.append(argument)
        needed = len(arguments)
    return Named(recipe.policy.name, tuple(arguments[:needed]))


def _paddings(problem: Problem, recipe: Recipe) -> list[Padded]:
    if recipe.kernel.always_pads:
        return [nd_operands(problem)]
    slow = slow_operands(problem, recipe.kernel, possibly=True) if recipe.kernel.padding else ()
    if recipe.kernel.padding == "nd":
        return [slow]
    return [chosen for count in range(len(slow) + 1) for chosen in combinations(slow, count)]


def _reference(
    problem: Problem, recipe: Recipe, choice: Choice, catalog: Catalog, pinned: str | None
) -> Example | None:
    """The example in this tree that is most like the choice. Folder names change between releases."""
    tiles = set(choice.epilogue.tiles if choice.epilogue else ())

    def likeness(example: Example) -> tuple[bool, ...]:
        setups = example.setups
        return (
            example.name == pinned,
            any(Layout.VECTOR in (s.layout_a, s.layout_b) for s in setups) == bool(recipe.vector_operand),
            any(s.choice.epilogue and tiles & set(s.choice.epilogue.tiles) for s in setups),
            any(s.choice.store_relu for s in setups) == choice.store_relu,
            example.name == recipe.example,
            any(s.dtype_a is problem.a.dtype for s in setups),
        )

    users = [each for each in catalog.examples_using(recipe.kernel.name) if each.arch in (recipe.arch, None)]
    return max(users, key=likeness, default=None)


def _default_tiles(
    problem: Problem, recipe: Recipe, choice: Choice, example: Example | None
) -> tuple[Tile, Tile] | None:
    if recipe.tiles:
        return recipe.tiles

    def differences(setup: Setup) -> int:
        """An example may pair each of its tiles with other stage counts."""
        theirs, ours = setup.choice.policy, choice.policy
        return sum(one != other for one, other in zip(theirs.args, ours.args, strict=False)) if theirs and ours else 0

    for setup in sorted(example.setups if example else (), key=differences):
        if setup.choice.kernel == recipe.kernel.name and setup.choice.l1 and setup.choice.l0:
            bits = cube_dtypes(problem, choice)[0].bits
            theirs = setup.dtype_a.bits if setup.dtype_a else bits
            l1, l0 = setup.choice.l1, setup.choice.l0
            if recipe.arch == "AtlasA2" and recipe.retile and problem.a.layout is problem.b.layout is Layout.COL:
                # As example 06 does, put the long edge along the contiguous axis.
                l1, l0 = (Tile(max(tile[:2]), min(tile[:2]), tile.k) for tile in (l1, l0))
            return l1._replace(k=l1.k * theirs // bits), l0._replace(k=l0.k * theirs // bits)
    return None


def companions(kernel: Kernel, catalog: Catalog) -> list[tuple[str, str, Text]]:
    """Rows of one role are the same part in different releases; the first that this catlass has is taken."""
    by_role: dict[str, list[tuple[str, str, Text]]] = {}
    for row in kernel.companions:
        by_role.setdefault(row[0], []).append(row)
    return [max(rows, key=lambda row: bool(catalog.find(row[1].partition("<")[0]))) for rows in by_role.values()]


def _missing_part(recipe: Recipe, catalog: Catalog) -> Finding | None:
    names = (recipe.kernel.name, recipe.policy.name, recipe.scheduler, recipe.tile_copy)
    for name in (*names, *(name for _, name, _ in companions(recipe.kernel, catalog))):
        component = name and catalog.find(name.partition("<")[0], arch=recipe.arch)
        if name and not (component and component.implemented):
            return Finding(
                "not-implemented",
                "error",
                Text("This catlass has no `{name}` for {arch}.", "当前 catlass 没有 {arch} 可用的 `{name}`。").fill(
                    name=name, arch=recipe.arch
                ),
                Text("v1.6.3 has it, in example {example}.", "v1.6.3 的样例 {example} 提供该组件。").fill(
                    example=recipe.example
                ),
            )
    return None


_SUM_ORDER = Finding(
    "split-k",
    "error",
    Text("It splits K, and the request fixes the order of summation.", "该方案切分 K，而需求要求固定的累加顺序。"),
    about="fixed_sum_order",
)


def _recipe_options(
    problem: Problem, recipe: Recipe, request: Request, catalog: Catalog
) -> Iterator[Option | Rejection]:
    if recipe.former_copy and not catalog.find(recipe.tile_copy or "") and catalog.find(recipe.former_copy):
        recipe = recipe._replace(tile_copy=recipe.former_copy)
    missing, component = _missing_part(recipe, catalog), catalog.find(recipe.policy.name, arch=recipe.arch)
    if missing or component is None:
        yield from [Rejection(recipe, Stage.PARTS, missing)] if missing else []
        return
    fusion = _SUM_ORDER if request.fixed_sum_order and recipe.kernel.splits_k else lower(problem, recipe, catalog)
    if isinstance(fusion, Finding):
        yield Rejection(recipe, Stage.FORMULA, fusion)
        return
    l1, l0 = recipe.tiles or _PLACEHOLDER_TILES
    block = recipe.kernel.block_for(tables().policies.get(recipe.policy.name))
    bare = Choice(recipe.kernel.name, block=block, l1=l1, l0=l0, layout_c=recipe.layout_c, tile_copy=recipe.tile_copy)
    bare = bare._replace(
        policy=recipe.policy, scheduler=recipe.scheduler, swizzle=request.pin.swizzle or recipe.swizzle
    )
    example = _reference(problem, recipe, fusion.apply(bare), catalog, request.pin.example)
    bare = bare._replace(example=example.name if example else recipe.example, vector_operand=recipe.vector_operand)
    values = problem_values(problem) | {"fixed_sum_order": int(request.fixed_sum_order)}
    for policy in dict.fromkeys(_policy(recipe, component, settings, values) for settings in recipe.settings):
        default = _default_tiles(problem, recipe, bare._replace(policy=policy), example)
        l1, l0 = default or _PLACEHOLDER_TILES
        for padded in _paddings(problem, recipe):
            choice = bare._replace(policy=policy, padded=padded, l1=l1, l0=l0)
            subject = Subject(problem, fusion.apply(choice), catalog)
            domain = [guard for guard in guards_of(subject.kernel, subject.policy) if guard.domain]
            evidence = subject.place(recipe.kernel.name)
            broken = errors_in(guard_findings(domain, problem, subject.values, frozenset(), evidence))
            yield (
                Rejection(recipe, Stage.LIMITS, broken[0])
                if broken
                else Option(recipe, fusion, choice, subject, default)
            )


def find_options(problem: Problem, request: Request, catalog: Catalog) -> tuple[list[Option], list[Rejection]]:
    """Recipes for other operands are passed over in silence."""
    recipes = [
        recipe
        for recipe in pinned_recipes(request.pin, catalog)
        if (recipe.kind, recipe.arch) == (problem.kind, problem.target.arch) and not recipe.mismatches(problem)
    ]
    found = [each for recipe in recipes for each in _recipe_options(problem, recipe, request, catalog)]
    return [each for each in found if isinstance(each, Option)], [each for each in found if isinstance(each, Rejection)]
