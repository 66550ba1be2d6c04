"""A set of files, each read once for all the architectures on which it reads the same."""

import posixpath
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from catdesign.catalog.cpp.declarations import Declaration
from catdesign.catalog.cpp.parser import parse
from catdesign.catalog.cpp.preprocessor import device_defines, preprocess, without_comments


class Unit(NamedTuple):
    path: str
    declarations: tuple[Declaration, ...]
    includes: tuple[str, ...]  # paths in the set, from the branches that this architecture takes
    skipped_includes: tuple[str, ...]
    missing_includes: tuple[str, ...] = ()  # as written; also the system's headers


@lru_cache(maxsize=4096)
def _joined(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


class Sources:
    """`texts` is keyed by paths such as include/catlass/arch/arch.hpp. Includes are sought beside the file, then
    under `roots`."""

    def __init__(self, texts: Mapping[str, str], roots: Iterable[str] = ("include", "examples/common")) -> None:
        self.texts, self.roots = texts, tuple(roots)
        self._stripped: dict[str, str] = {}
        self._parsed: dict[tuple[str, str], tuple[Declaration, ...]] = {}
        self._units: dict[tuple[str, int], Unit] = {}

    def unit(self, path: str, npu_arch: int) -> Unit:
        if path not in self._stripped:
            self._stripped[path] = without_comments(self.texts[path])
        key = (path, npu_arch if "_ARCH" in self._stripped[path] else 0)
        if key not in self._units:
            text, taken, skipped = preprocess(self._stripped[path], device_defines(npu_arch))
            if (path, text) not in self._parsed:
                self._parsed[path, text] = parse(text, path)
            found = {name: self._find(name, path) for name in (*taken, *skipped)}
            includes = [tuple(found[name] for name in names if found[name]) for names in (taken, skipped)]
            missing = tuple(name for name in taken if not found[name])
            self._units[key] = Unit(path, self._parsed[path, text], includes[0], includes[1], missing)
        return self._units[key]

    def _find(self, name: str, including: str) -> str:
        paths = (_joined(folder, name) for folder in (including.rpartition("/")[0], *self.roots))
        return next((path for path in paths if path in self.texts), "")

    def closure(self, paths: Iterable[str], npu_arch: int) -> list[Unit]:
        """The files and all that they include, each once, and each after its includes."""
        ordered: list[Unit] = []
        seen: set[str] = set()
        pending: list[str | Unit] = [*reversed(list(paths))]
        while pending:
            item = pending.pop()
            if isinstance(item, Unit):
                ordered.append(item)
            elif item not in seen:
                seen.add(item)
                unit = self.unit(item, npu_arch)
                pending += [unit, *reversed(unit.includes)]
        return ordered
