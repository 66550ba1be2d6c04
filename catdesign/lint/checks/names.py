"""Classes, headers and examples that this catlass lacks."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from catdesign.catalog.model import Example
from catdesign.core.findings import Finding
from catdesign.core.text import nearest, spelling_key
from catdesign.lint.codes import UNKNOWN_COMPONENT, UNKNOWN_EXAMPLE
from catdesign.lint.facts import Mention
from catdesign.lint.reading import Document
from catdesign.lint.reporting import found
from catdesign.lint.values import chosen_part
from catdesign.lint.vocabulary import MISTAKEN_NAMES, says

MAX_UNKNOWN = 100  # of each sort in one document; looking for the nearest name is what takes time
_HEADER = re.compile(
    r"(?<![\w/.-])(?:[\w.-]+/)*?((?:gemm|gemv|conv|epilogue|arch|layout)/(?:\w+/){0,3}\w+\.hpp)", re.ASCII
)
_FOLDER = re.compile(
    r"(examples/|experimental/(?:[a-z]+/)?)?(?<![\w.-])([0-9]{2,3}_[0-9]*[A-Za-z_]\w*)(?![\w*]|\.\.\.|\.md)", re.ASCII
)
_NUMBER = re.compile(
    r"(?:examples?[/ ]#?|样例 ?|示例 ?)([0-9]{2,3})(?![\w.])|(?<!\d)([0-9]{2,3}) ?号样例", re.ASCII | re.IGNORECASE
)


class Citation(NamedTuple):
    name: str  # a folder, or only a number
    example: Example | None
    line: int
    is_reference: bool  # the design builds on it, as against mentioning it
    remark: str


def _did_you_mean(names: list[str]) -> str | None:
    return f"Did you mean {' or '.join(names)}?" if names else None


def _is_newer(document: Document) -> bool:
    """Whether the document says that it was written for a later release than the one that it is checked against."""
    ours = re.match(r"v(\d+)\.(\d+)\.(\d+)", document.catalog.provenance.revision or "")
    cited = re.findall(
        r"(?i)catlass[^\n]{0,24}?\bv?(\d{1,2})\.(\d{1,2})\.(\d{1,2})\b",
        "\n".join(line.text for line in document.lines if "CANN" not in line.text),
    )
    return bool(ours) and any(tuple(map(int, version)) > tuple(map(int, ours.groups())) for version in cited if ours)


def new_names(document: Document) -> set[str]:
    """The words of every line that announces new code, without case or underscores, so that a file stands for its class."""
    texts = [
        line.text
        for line in document.lines
        if says("new", line.text) or any(says("new", t.text) for t in line.titles[-1:] if t.level != 1)
    ]
    texts += [heading.text for heading in document.page.headings if says("new", heading.text)]
    return {spelling_key(word) for text in texts for word in re.findall(r"[A-Za-z]\w{5,}", text, re.ASCII)}


def component_findings(document: Document) -> Iterator[Finding]:
    first: dict[str, Mention] = {}
    for mention in sorted(document.strangers, key=lambda mention: not mention.said.labelled):
        first.setdefault(mention.name, mention)
    announced = cache(lambda: new_names(document))
    for mention in list(first.values())[:MAX_UNKNOWN]:
        name, said = mention.name, mention.said
        is_reused = says("reused", said.remark) and not says("new", said.remark)
        if says("new", said.text) or (not is_reused and spelling_key(name) in announced()):
            continue
        catalog = document.catalog
        near = [real for real in MISTAKEN_NAMES.get(name, ()) if catalog.find(real)]
        near = near or nearest(name, (c.name for c in catalog.components if c.kind == mention.kind))
        near = near or nearest(name, (c.name for c in catalog.components))
        # A design that adds code to catlass often leaves its own classes unmarked.
        may_be_own = not (is_reused or document.claims_the_template or name in MISTAKEN_NAMES) and document.adds_headers
        fix = " ".join(filter(None, (_did_you_mean(near), "If the project supplies it, mark it as new.")))
        severity = "warning" if may_be_own or _is_newer(document) else "error"
        yield found(UNKNOWN_COMPONENT, said.line, f"This catlass has no {name}.", fix, severity)


def header_findings(document: Document) -> Iterator[Finding]:
    headers = document.catalog.headers
    missing = {
        match[1]: line
        for line in reversed(document.lines)
        if ".hpp" in line.text
        for match in _HEADER.finditer(chosen_part(line.text))
        if match[1] not in headers and "op_kernel" not in match[0]
    }
    announced = new_names(document) if missing else set()
    for header, line in list(missing.items())[:MAX_UNKNOWN]:
        if spelling_key(header.rpartition("/")[2].removesuffix(".hpp")) not in announced:
            is_sure = (document.claims_the_template or says("reused", line.text)) and not _is_newer(document)
            yield found(
                UNKNOWN_COMPONENT,
                line.line,
                f"This catlass has no header {header}.",
                _did_you_mean(nearest(header, (known for known in headers if known.startswith(header[:4])))),
                "error" if is_sure else "warning",
            )


def citations(document: Document) -> list[Citation]:
    catalog = document.catalog
    cited: dict[str, Citation] = {}
    stated = [(said.text, said.line, True, said.remark, said.labelled) for said in document.said("example")]
    for text, line, is_reference, remark, is_labelled in (
        *stated,
        *((line.text, line.line, False, line.text, False) for line in document.lines if "examples/" in line.text),
    ):
        text = chosen_part(text)
        names = [
            match[2]
            for match in _FOLDER.finditer(text)
            if match[1]
            or is_labelled
            or catalog.find_example(match[2])
            or (is_reference and re.search("(?i)example|样例", text))
        ]
        names += [f"{int(match[1] or match[2]):02}" for match in _NUMBER.finditer(text) if is_reference and not names]
        if is_labelled and not names:
            folders = re.findall(r"examples/([a-z]\w*)/?(?![\w/.])", text, re.ASCII)
            names = [name for name in folders if not any(h.startswith(f"examples/{name}/") for h in catalog.headers)]
        for name in names:
            if name not in cited and "cutlass" not in text.lower():
                numbered = (example for example in catalog.examples.values() if example.name.startswith(f"{name}_"))
                example = next(numbered, None) if name.isdigit() else catalog.find_example(name)
                cited[name] = Citation(name, example, line, is_reference, remark)
    return list(cited.values())


def example_findings(document: Document, cited: list[Citation]) -> Iterator[Finding]:
    catalog = document.catalog
    if not catalog.examples:
        return
    for name, example, line, is_reference, remark in [c for c in cited if not c.example or c.example.name != c.name][
        :MAX_UNKNOWN
    ]:
        if example:
            if not name.isdigit() and is_reference:
                is_renumbered = example.name[0].isdigit() and example.name.lower() != name.lower()
                message = f"This catlass has no example {name}; it has {example.folder}."
                yield found(
                    UNKNOWN_EXAMPLE,
                    line,
                    message,
                    None,
                    "error" if is_renumbered and not _is_newer(document) else "warning",
                )
            continue
        is_own = (
            says("new", remark)
            or says("own_folder", remark)
            or spelling_key(name.partition("_")[2] or name) in spelling_key(document.title)
        )
        if is_own and not (
            is_reference and (document.claims_the_template or says("cites", remark)) and not says("new", remark)
        ):
            continue
        near = nearest(name, catalog.examples, 2) if not name.isdigit() else []
        is_sure = is_reference and not _is_newer(document)
        yield found(
            UNKNOWN_EXAMPLE,
            line,
            f"This catlass has no example {name}.",
            _did_you_mean(near),
            "error" if is_sure else "warning",
        )
