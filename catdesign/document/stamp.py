"""The mark by which catdesign knows a file as its own, and knows whether anyone has edited it."""

import hashlib
import re
from typing import Literal

FORMAT = 1
Origin = Literal["untouched", "edited", "foreign", "newer", "unreadable"]

_STAMP = re.compile(r"(?P<head>catdesign:[a-z]+ format=(?P<format>[0-9]{1,9}) digest=)(?P<digest>[0-9a-f]*)")


def blank(kind: str) -> str:
    """A stamp for `seal` to complete."""
    return f"catdesign:{kind} format={FORMAT} digest="


def _with_digest(text: str, digest: str) -> str:
    return _STAMP.sub(lambda stamp: stamp["head"] + digest, text, count=1)


def _digest(text: str) -> str:
    # Editors trim the ends of lines and of files without being asked; that is no edit.
    lines = map(str.rstrip, _with_digest(text, "").rstrip().split("\n"))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def seal(text: str) -> str:
    return _with_digest(text, _digest(text))


def origin(text: str) -> Origin:
    stamp = _STAMP.search(text)
    if stamp is None:
        return "foreign"
    if int(stamp["format"]) > FORMAT:
        return "newer"
    return "untouched" if stamp["digest"] == _digest(text) else "edited"


def is_untouched(text: str) -> bool:
    return origin(text) == "untouched"
