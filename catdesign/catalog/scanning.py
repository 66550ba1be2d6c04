"""A tree's sections, each part taken from the cache or scanned when it is first needed."""

import gc
from collections import ChainMap
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from catdesign.catalog.cache import SCANS
from catdesign.catalog.sections import LIMITS_PREFIX, OnDemand, decode_sections, encode_sections
from catdesign.catalog.trees.sources import MISSING, Sources

if TYPE_CHECKING:
    from catdesign.catalog.scanner.scan import Scan


def scanned_sections(content_key: str, read: Callable[[], Sources]) -> Mapping[str, Any]:
    sources = cache(read)

    @cache
    def scan() -> "Scan":
        from catdesign.catalog.scanner.scan import Scan

        return Scan(sources())

    def part(name: str, work_out: Callable[[], Mapping[str, object]]) -> Mapping[str, Any]:
        text = SCANS.get(content_key, name)
        if text is None:
            text = encode_sections(_without_collecting(work_out))
            # An object that a clone lacks today may be fetched tomorrow, under the same commit.
            if MISSING not in sources().unreadable.values():
                SCANS.put(text, content_key, name)
        return decode_sections(text)

    overview = part("overview", lambda: scan().overview())
    names = {LIMITS_PREFIX + arch: arch for arch in overview["buffers"]}
    limits = OnDemand(names, lambda arch: part(arch, lambda: {arch: scan().limits(arch)})[arch])
    return ChainMap(limits, overview)  # type: ignore[arg-type]


def _without_collecting(work_out: Callable[[], Mapping[str, object]]) -> Mapping[str, object]:
    """A scan keeps nearly all that it allocates, so looking for garbage in it, now or later, only adds time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return work_out()
    finally:
        gc.freeze()
        if was_collecting:
            gc.enable()
