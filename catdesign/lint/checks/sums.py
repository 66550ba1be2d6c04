"""The document's own arithmetic on buffers."""

import re
from collections.abc import Iterator

from catdesign.core.findings import Finding
from catdesign.core.text import size_text
from catdesign.lint.arithmetic import UNITS, constant
from catdesign.lint.codes import WRONG_SUM
from catdesign.lint.reading import Document
from catdesign.lint.reporting import found

_TIMES = r" ?[×x*] ?"
_SUM = re.compile(
    rf"(?:^|[=:|] ?)(\(*[0-9]+(?:\)*(?:{_TIMES}| ?[+/] ?)\(*[0-9]+){{2,24}}\)*) ?B? ?= ?([0-9]+(?:\.[0-9]+)?) ?(?:([KM])i?B|B|bytes|字节)(?![A-Za-z])"
)
_ROUNDING = 0.05  # also covers a KB of 1000 bytes


def sum_findings(document: Document) -> Iterator[Finding]:
    for line in document.lines:
        for match in _SUM.finditer(line.text) if "=" in line.text and len(line.text) < 1000 else ():
            real, claimed = constant(match[1]), float(match[2]) * UNITS.get((match[3] or "").lower(), 1)
            if real and abs(real - claimed) > _ROUNDING * real:
                message = f"{match[1]} bytes are {size_text(real)}, not {match[0].rpartition('=')[2].strip()}."
                yield found(WRONG_SUM, line.line, message, severity="warning")
