"""The examples that a document cites."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from catdesign.catalog.catalog import Catalog
from catdesign.catalog.model import Example
from catdesign.core.findings import Finding
from catdesign.core.text import nearest, spelling_key
from catdesign.lint.checks.names import MAX_UNKNOWN, did_you_mean
from catdesign.lint.codes import UNKNOWN_EXAMPLE
from catdesign.lint.labels import is_under
from catdesign.lint.reading import Document
from catdesign.lint.reporting import found
from catdesign.lint.statements import Statement
from catdesign.lint.values import chosen_part
from catdesign.lint.vocabulary import says

_FOLDER = r"(examples/|experimental/(?:[a-z]+/)?)?(?<![\w.-])([0-9]{2,3}_[0-9]*[A-Za-z_]\w*)(?![\w*]|\.\.\.|\.md)"
_NUMBER = r"(?i)(?:examples?[/ ]#?|样例 ?|示例 ?)([0-9]{2,3})(?![\w.])|(?<!\d)([0-9]{2,3}) ?号样例"


class Citation(NamedTuple):
    name: str  # a folder, or only a number
    example: Example | None
    line: int
    is_reference: bool  # the design builds on it, as against mentioning it
    remark: str


def citations(document: Document) -> list[Citation]:
    catalog = document.catalog
    paths = [Statement((), line.text, line.line, (), (), line.text, False) for line in document.lines]
    cited: dict[str, Citation] = {}
    for said in (*document.said("example"), *(path for path in paths if "examples/" in path.text)):
        for name in _names(said, catalog):
            numbered = (catalog.examples[full] for full in catalog.examples if full.startswith(f"{name}_"))
            example = next(numbered, None) if name.isdigit() else catalog.find_example(name)
            cited.setdefault(name, Citation(name, example, said.line, bool(said.fields), said.remark))
    return list(cited.values())


def _names(said: Statement, catalog: Catalog) -> list[str]:
    text = chosen_part(re.sub(r"(?is)(?:^|;)[^;]*cutlass.*", "", said.text))
    is_about_examples = said.labelled or (
        said.fields and (re.search("(?i)example|sample|样例", text) or is_under("Reference example", said.titles[-1:]))
    )
    folders = re.findall(_FOLDER, text, re.ASCII)
    names = [
        name
        for path, name in folders
        if path or is_about_examples or catalog.example_name(name) or (said.fields and "matmul" in name)
    ]
    if said.fields and not names:
        names = [f"{int(before or after):02}" for before, after in re.findall(_NUMBER, text, re.ASCII)]
    if said.labelled and not names:
        unnumbered = re.findall(r"(?:examples|experimental/[a-z]+)/([a-z]\w*)/?(?![\w/.])", text, re.ASCII)
        names = [name for name in unnumbered if not any(h.startswith(f"examples/{name}/") for h in catalog.headers)]
    return names


def example_findings(document: Document, cited: list[Citation]) -> Iterator[Finding]:
    examples = document.catalog.examples
    missing = [citation for citation in cited if examples and citation.name not in examples]
    for citation in missing[:MAX_UNKNOWN]:
        name, example, is_sure = citation.name, citation.example, citation.is_reference and not document.is_newer
        if example is None and not _is_own_folder(document, citation):
            fix = None if name.isdigit() else did_you_mean(nearest(name, examples, 2))
            yield found(UNKNOWN_EXAMPLE, citation.line, f"This catlass has no example {name}.", fix, is_sure=is_sure)
        elif example and citation.is_reference and "_" in name and name[0].isdigit():
            is_renumbered = example.folder.startswith("examples/") and example.name.lower() != name.lower()
            message = f"This catlass has no examples/{name}; it has {example.folder}."
            yield found(UNKNOWN_EXAMPLE, citation.line, message, is_sure=is_sure and is_renumbered)


def _is_own_folder(document: Document, citation: Citation) -> bool:
    """Designs for catlass itself name the folder that they will have."""
    clauses = re.split(r"[,;()。]", citation.remark)
    words = ",".join(clause for clause in clauses if citation.name in clause or "examples/" not in clause)
    if says("new", re.sub("(?i)derived from", "", words)) and not document.claims_the_template:
        return True
    if citation.is_reference and (document.claims_the_template or says("cites", words)):
        return False
    title = spelling_key(citation.name.partition("_")[2] or citation.name)
    return says("own_folder", words) or title in spelling_key(document.title)
