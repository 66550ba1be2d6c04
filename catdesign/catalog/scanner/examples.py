"""Examples, with the kernels that they really instantiate."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from catdesign.catalog.cpp.program import Program
from catdesign.catalog.cpp.sources import Sources, Unit
from catdesign.catalog.cpp.values import Type
from catdesign.catalog.model import Component, ComponentKind, Example
from catdesign.catalog.scanner.builds import arch_of, variants
from catdesign.catalog.scanner.setups import Anatomy
from catdesign.catalog.scanner.walk import TolerantEvaluator, Walk
from catdesign.catalog.trees.files import example_folder

_SPACED = re.sub(rb"\W", b" ", bytes(range(256)))  # a table that leaves only the characters of names


class _Build(Sources):
    """A tree with one example's files replaced. All other files are still read only once."""

    def __init__(self, tree: Sources, own: dict[str, str]) -> None:
        # An example puts its own folders on the include path.
        folders = dict.fromkeys(path.rpartition("/")[0] for path in own)
        super().__init__({**tree.texts, **own}, (*folders, *tree.roots))
        self._tree = tree
        self._special = {path for path, text in own.items() if len(folders) > 1 or text != tree.texts[path]}

    def unit(self, path: str, npu_arch: int) -> Unit:
        return super().unit(path, npu_arch) if path in self._special else self._tree.unit(path, npu_arch)


class ExampleReader:
    def __init__(
        self, sources: Sources, npu_archs: Mapping[str, int], components: Sequence[Component], cmake: str
    ) -> None:
        self._sources, self._npu_archs, self._cmake = sources, npu_archs, cmake
        self._kinds = {f"{component.namespace}::{component.name}": component.kind for component in components}
        self._kernel_names = {component.name for component in components if component.kind == "kernel"}
        self._aliases = [(component.name, component.alias_of) for component in components if component.alias_of]
        self._texts: dict[str | None, dict[str, str]] = defaultdict(dict)
        for path, text in sources.texts.items():
            self._texts[example_folder(path)][path] = text
        self.blocks_by_policy: dict[str, dict[str, None]] = {}  # as the examples that have been read pair them

    def arch(self, folder: str) -> str | None:
        texts = self._texts[folder]
        return arch_of(example_name(folder), texts, self._cmake, self._npu_archs) if texts else None

    def named(self, folder: str) -> set[str]:
        """The words of an example's sources, and what the aliases among them stand for. Far quicker than `read`."""
        words = set("\n".join(self._texts[folder].values()).encode().translate(_SPACED).decode().split())
        return words | {meant for alias, meant in self._aliases if alias in words}

    def read(self, folder: str) -> Example:
        name, texts, arch = example_name(folder), self._texts[folder], self.arch(folder)
        kernels = [kernel for variant in variants(texts) for kernel in self._kernels(variant, arch)] if arch else []
        for anatomy, kernel in kernels:
            for block in anatomy.parts(kernel, "block"):
                for policy in anatomy.parts(block, "policy", "epilogue_policy")[:1]:
                    self.blocks_by_policy.setdefault(policy.name, {})[block.name] = None
        return _summary(Example(name, arch if kernels else None, folder=folder), kernels)

    def _kernels(self, texts: dict[str, str], arch: str) -> Iterator[tuple[Anatomy, Type]]:
        """Each file that no other includes is a program of its own."""
        sources, npu_arch = _Build(self._sources, texts), self._npu_archs[arch]
        included = {path for own in texts for path in sources.unit(own, npu_arch).includes}
        for root in sorted(texts.keys() - included):
            units = sources.closure([root], npu_arch)
            evaluator = TolerantEvaluator(Program(units))
            walk, anatomy = Walk(evaluator, self._kernel_names), Anatomy(evaluator, self._kinds)
            walk.run(unit for unit in units if unit.path in texts)
            yield from ((anatomy, kernel) for kernel in walk.kernels)


def _summary(example: Example, kernels: Sequence[tuple[Anatomy, Type]]) -> Example:
    def names(kind: ComponentKind) -> tuple[str, ...]:
        return _distinct(part.name for anatomy, kernel in kernels for part in anatomy.parts(kernel, kind))

    def tiles(parameter: str) -> tuple[str, ...]:
        blocks = ((anatomy, block) for anatomy, kernel in kernels for block in anatomy.cube_blocks(kernel))
        shapes = (anatomy.shape(anatomy.arguments(block).get(parameter)) for anatomy, block in blocks)
        return _distinct("x".join(map(str, shape)) for shape in shapes if shape)

    return example._replace(
        kernels=names("kernel"),
        policies=names("policy"),
        l1=tiles("L1TileShape"),
        l0=tiles("L0TileShape"),
        schedulers=names("scheduler"),
        epilogue_policies=names("epilogue_policy"),
        setups=tuple(dict.fromkeys(anatomy.setup(kernel, example.name) for anatomy, kernel in kernels)),
        uses=_distinct(name for anatomy, kernel in kernels for name in anatomy.names(kernel)),
    )


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))


def example_name(folder: str) -> str:
    return folder.rpartition("/")[2]


def in_order(folders: Iterable[str]) -> list[str]:
    """By number; those without one come last."""

    def key(folder: str) -> tuple[float, str]:
        number = re.match(r"examples/(\d+)", folder)
        return (int(number[1]) if number else float("inf"), folder)

    return sorted(folders, key=key)
