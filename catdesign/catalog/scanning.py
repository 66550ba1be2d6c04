"""A tree's sections, each part taken from the cache or scanned when it is first needed."""

import gc
import os
import sys
import threading
from collections import ChainMap
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from catdesign.catalog.cache import SCANS
from catdesign.catalog.sections import LIMITS_PREFIX, OnDemand, decode_sections, encode_sections
from catdesign.catalog.trees.sources import MISSING, Sources

if TYPE_CHECKING:
    from catdesign.catalog.scanner.scan import Scan

FILES_WORTH_A_PROCESS = 50


def scanned_sections(content_key: str, read: Callable[[], Sources]) -> Mapping[str, Any]:
    parts = _Parts(content_key, read)
    overview = parts.overview()
    limits = OnDemand({LIMITS_PREFIX + arch: arch for arch in overview["buffers"]}, parts.limits)
    return ChainMap(limits, overview)  # type: ignore[arg-type]


class _Parts:
    def __init__(self, content_key: str, read: Callable[[], Sources]) -> None:
        self._key, self._read = content_key, read
        self._wait_for: dict[str, Callable[[], None]] = {}

    @cached_property
    def _scan(self) -> "Scan":
        from catdesign.catalog.scanner.scan import Scan

        return Scan(self._read())

    def overview(self) -> Mapping[str, Any]:
        def work_out() -> Mapping[str, object]:
            for arch in list(self._scan.buffers)[:1]:
                self._start_early(arch)
            return self._scan.overview()

        return self._part("overview", work_out)

    def limits(self, arch: str) -> Any:
        if arch in self._wait_for:
            self._wait_for.pop(arch)()
        return self._part(arch, lambda: {arch: self._scan.limits(arch)})[arch]

    def _part(self, name: str, work_out: Callable[[], Mapping[str, object]]) -> Mapping[str, Any]:
        text = SCANS.get(self._key, name)
        if text is None:
            text = encode_sections(_without_collecting(work_out))
            # An object that a clone lacks today may be fetched tomorrow, under the same commit.
            if MISSING not in self._scan.sources.unreadable.values():
                SCANS.put(text, self._key, name)
        return decode_sections(text)

    def _start_early(self, arch: str) -> None:
        """Another core puts the likeliest limits into the cache. If it fails, they are simply not there."""
        can_fork = sys.platform == "linux" and threading.active_count() == 1 and len(os.sched_getaffinity(0)) > 1
        if not can_fork or len(self._scan.sources.contents) < FILES_WORTH_A_PROCESS:
            return
        import multiprocessing

        process = multiprocessing.get_context("fork").Process(target=self._limits_quietly, args=(arch,), daemon=True)
        with suppress(OSError):
            process.start()
            self._wait_for[arch] = process.join

    def _limits_quietly(self, arch: str) -> None:
        with suppress(Exception, KeyboardInterrupt):
            self.limits(arch)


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
