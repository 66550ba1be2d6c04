"""Reading users' text files, and writing files whole or not at all."""

import codecs
import math
import os
import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from catdesign.core.errors import InputError
from catdesign.core.text import size_text

_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be"]
_NARROW_ENCODINGS = ["utf_8", "gb18030"]


def read_text(path: Path, max_bytes: int) -> str:
    """The text of a UTF-8, UTF-16 or GBK file, without a BOM and with `\\n` line ends."""
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path and its permissions.", path) from error
    if len(data) > max_bytes:
        raise InputError(f"is larger than the limit of {size_text(max_bytes)}. Split it or shorten it.", path)
    # Almost any bytes are valid UTF-16, but ours has a BOM, or the zero bytes of much ASCII.
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or data.count(0) > 1 + len(data) // 20
    encodings = _WIDE_ENCODINGS if is_wide else _NARROW_ENCODINGS
    readings = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    # A few characters are too few to rank by language, so valid UTF-8 is taken as UTF-8.
    decoded = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if decoded is None or "\0" in str(decoded):
        raise InputError("is not UTF-8, UTF-16 or GBK text. Save it as UTF-8.", path)
    return str(decoded).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def home_expanded(path: Path | str) -> Path:
    """A shell leaves `~` alone in `--out=~/ops`, and never sees the paths in a file."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def unused_path(path: Path, suffix: str) -> Path:
    """`path` with the suffix, and with a number if that is taken."""
    spares = (path.with_name(f"{path.name}{suffix}{number if number > 1 else ''}") for number in count(1))
    return next(spare for spare in spares if not os.path.lexists(spare))


def write_atomically(path: Path, text: str) -> None:
    """Replace `path` in one step, so that a kill or a full disk leaves the old file whole."""
    write_together({path: text})


def write_together(texts: Mapping[Path, str]) -> None:
    """Replace each file in one step, in order, and none of them unless the disk has taken every text."""
    drafts: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            target = path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = drafts[target] = target.with_name(f".{target.name}.{os.getpid()}.tmp")
            draft.write_bytes(text.encode())
            if target.exists():
                shutil.copymode(target, draft)
        for target, draft in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
