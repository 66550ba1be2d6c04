"""One scan: the files of a tree to the sections that a Catalog is made of."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from catdesign.catalog.cpp.declarations import Unreadable
from catdesign.catalog.cpp.evaluator import Evaluator
from catdesign.catalog.cpp.program import Program
from catdesign.catalog.cpp.sources import Sources as CppSources
from catdesign.catalog.cpp.sources import Unit
from catdesign.catalog.limits.lowering import lower_limits
from catdesign.catalog.model import Component, Example
from catdesign.catalog.records import to_json
from catdesign.catalog.scanner.components import Survey
from catdesign.catalog.scanner.examples import ExampleReader, in_order
from catdesign.catalog.scanner.index import flattened, header_name, index_of
from catdesign.catalog.scanner.requirements import least_cann
from catdesign.catalog.sections import LIMITS_PREFIX
from catdesign.catalog.trees.sources import (
    CPP_SUFFIXES,
    PROJECT_PREFIX,
    README,
    SHARED_BY_EXAMPLES,
    Sources,
    blob_id,
    example_folder,
)
from catdesign.core.chips import FAMILIES, Buffers
from catdesign.core.text import Text

_NPU_ARCHS = {family.arch: family.npu_arch for family in FAMILIES.values()}
_UNREADABLE = Text(
    "{header} cannot be read ({cause}), so its components are missing from the catalog.",
    "无法读取 {header}（{cause}），其中的组件未收入目录。",
)
_UNPARSED = Text(
    "The declaration at {place} could not be read, so what it declares is missing from the catalog.",
    "无法解析 {place} 处的声明，其声明的内容未收入目录。",
)
_NO_EXAMPLES = Text(
    "This catlass has no examples/, so nothing is checked against its examples.",
    "此 catlass 不含 examples/，因此未对照样例做任何检查。",
)
_NO_SIZES = Text(
    "The buffer sizes of {arch} could not be read from arch/arch.hpp, so that architecture is left out.",
    "无法从 arch/arch.hpp 读出 {arch} 的缓冲区大小，该架构未收入目录。",
)


class Scan:
    """Headers are parsed once, whichever parts are asked for."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._texts, self._unreadable = _decoded(sources)
        self._cpp = CppSources({path: text for path, text in self._texts.items() if path.endswith(CPP_SUFFIXES)})

    @cached_property
    def _sizes(self) -> dict[str, Buffers | None]:
        headers = sorted(path for path in self._cpp.texts if path.startswith("include/"))
        return {
            arch: _buffers(arch, [self._cpp.unit(path, npu) for path in headers]) for arch, npu in _NPU_ARCHS.items()
        }

    @cached_property
    def buffers(self) -> dict[str, Buffers]:
        return {arch: sizes for arch, sizes in self._sizes.items() if sizes and all(sizes)}

    def everything(self) -> dict[str, Any]:
        return self.overview() | {LIMITS_PREFIX + arch: self.limits(arch) for arch in self.buffers}

    def limits(self, arch: str) -> object:
        return lower_limits(self._cpp, {arch: _NPU_ARCHS[arch]})[arch]

    def overview(self) -> dict[str, Any]:
        """Every section but the limits."""
        cpp, contents = self._cpp, self.sources.contents
        paths = sorted((path for path in cpp.texts if not path.startswith(SHARED_BY_EXAMPLES)), key=_library_first)
        npu_archs = {arch: _NPU_ARCHS[arch] for arch in self.buffers}

        declared = Survey(index_of(cpp, paths, npu_archs or _NPU_ARCHS), npu_archs).components()
        reader = ExampleReader(cpp, npu_archs, declared)
        cmake = self._texts.get("examples/CMakeLists.txt", "")
        examples = [reader.read(folder, cmake) for folder in in_order(self.sources.example_folders)]
        components = sorted(_as_used(declared, examples, reader.blocks_by_policy), key=_library_first_component)

        findings = _faults(self._unreadable, cpp, [path for path in paths if not example_folder(path)])
        unsized = [arch for arch, sizes in self._sizes.items() if sizes and arch not in self.buffers]
        findings += [_finding("warning", _NO_SIZES.fill(arch=arch)) for arch in unsized]
        findings += [] if examples else [_finding("note", _NO_EXAMPLES)]
        return {
            "buffers": self.buffers,
            "components": to_json(components),
            "examples": to_json(examples),
            "findings": findings,
            "headers": {header_name(path): blob_id(contents[path].replace(b"\r\n", b"\n"))[:12] for path in paths},
            "least_cann": least_cann(self._texts.get(README, "")),
        }


def with_project(sections: Mapping[str, Any], project: Sources) -> Mapping[str, Any]:
    """The built-in catalog has no headers to compile a project's against, so only their components are added."""
    texts, unreadable = _decoded(project)
    cpp, paths = CppSources(texts), sorted(texts)
    components = Survey(index_of(cpp, paths, _NPU_ARCHS), _NPU_ARCHS).components()
    added = {
        "components": [*sections["components"], *to_json(components)],
        "findings": [*sections["findings"], *_faults(unreadable, cpp, paths)],
        "headers": sections["headers"] | dict.fromkeys(paths),
    }
    return ChainMap(added, sections)  # type: ignore[arg-type]


def _decoded(sources: Sources) -> tuple[dict[str, str], dict[str, str]]:
    """Code is ASCII, so a comment in another encoding does no harm."""
    binary = {path: "not text that a compiler reads" for path, content in sources.contents.items() if b"\0" in content}
    readable = {path: content for path, content in sources.contents.items() if path not in binary}
    texts = {path: content.decode("utf-8-sig", "replace").replace("\r\n", "\n") for path, content in readable.items()}
    return texts, sources.unreadable | binary


def _library_first(path: str) -> tuple[bool, bool, bool, str]:
    is_foreign = path.startswith(PROJECT_PREFIX)
    return is_foreign, bool(example_folder(path)), path.startswith("experimental/"), path


def _library_first_component(component: Component) -> tuple[object, ...]:
    """Of the components that share a name, `find` gives the first, which should be matmul's."""
    *groups, header = _library_first(component.header)
    return *groups, not header.startswith("gemm/"), header, component.line


def _buffers(arch: str, units: Iterable[Unit]) -> Buffers | None:
    """None if the tree has no such tag. A size that cannot be worked out is 0."""
    evaluator = Evaluator(Program(units))
    namespace = evaluator.program.namespaces.get("Catlass::Arch")
    if namespace is None or arch not in namespace.table.declared:
        return None

    def size(buffer: str) -> int:
        value = evaluator.attempt(lambda: evaluator.member(evaluator.member(namespace, arch), f"{buffer.upper()}_SIZE"))
        return value if type(value) is int else 0

    return Buffers(*map(size, Buffers._fields))


def _as_used(
    components: Sequence[Component], examples: Iterable[Example], blocks_by_policy: Mapping[str, Iterable[str]]
) -> Iterator[Component]:
    """What only the examples show: the architecture of their own kernels, and blocks that take any policy."""
    archs = {example.folder: example.arch for example in examples}
    places = {component.name: component.place for component in components if component.kind == "block"}
    for component in components:
        if arch := archs.get(example_folder(component.header) or ""):
            component = component._replace(archs=(arch,))
        if not component.implemented and component.name in blocks_by_policy:
            selects = tuple((block, places[block]) for block in blocks_by_policy[component.name] if block in places)
            component = component._replace(implemented=True, selects=selects)
        yield component


def _faults(unreadable: Mapping[str, str], cpp: CppSources, paths: Iterable[str]) -> list[object]:
    messages = [_UNREADABLE.fill(header=header_name(path), cause=cause) for path, cause in sorted(unreadable.items())]
    for path in paths:
        units = (cpp.unit(path, npu_arch) for npu_arch in _NPU_ARCHS.values())
        lines = [
            declaration.line
            for namespace, declaration in flattened(d for unit in units for d in unit.declarations)
            # A project's host code is full of macros, and declares no component.
            if isinstance(declaration, Unreadable) and ("Catlass" in namespace or not path.startswith(PROJECT_PREFIX))
        ]
        if lines:
            messages.append(_UNPARSED.fill(place=f"{header_name(path)}:{min(lines)}"))
    return [_finding("warning", message) for message in messages]


def _finding(severity: str, message: Text) -> object:
    return ["catlass-scan", severity, list(message)]
