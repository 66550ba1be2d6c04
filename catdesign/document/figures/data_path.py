"""The way that data takes from GM through the on-chip buffers and back, as a Mermaid flowchart."""

import re

from catdesign.core.design import Design
from catdesign.core.text import printable
from catdesign.document.merging import keys_by_fact, keys_remark

# These get a box for each tensor; one box for all would bend the path into a loop.
_OFF_CHIP = ("GM", "Workspace")


def data_path(design: Design) -> str:
    """One chart for all branches; a hop that only some take names their keys."""
    hops = keys_by_fact(design, lambda branch: branch.path)
    nodes: dict[str, str] = {}
    labels: dict[tuple[str, str], list[str]] = {}
    for hop, keys in hops.items():
        names = [f"{place}: {hop.data}" if place in _OFF_CHIP else place for place in (hop.source, hop.destination)]
        source, destination = (nodes.setdefault(name, f"n{len(nodes)}") for name in names)
        remark = keys_remark(design, keys).say(design.request.lang)
        labels.setdefault((source, destination), []).append(_label(f"{hop.data}: {hop.layout}{remark}"))
    lines = [f'    {node}["{_label(name)}"]' for name, node in nodes.items()]
    lines += [f'    {source} -->|"{"<br>".join(texts)}"| {target}' for (source, target), texts in labels.items()]
    return "\n".join(["flowchart LR", *lines]) if hops else ""


def _label(words: str) -> str:
    """Mermaid reads `#35;` as the character with that number."""
    return re.sub(r"[^\w ,:/()（）]", lambda found: f"#{ord(found[0])};", printable(words))
