"""When each pipe of one core is busy, and for how much of the whole run."""

from collections import Counter

from catdesign.core.design import Timing
from catdesign.core.text import Language
from catdesign.document.figures.svg import MARGIN, Canvas, Figure, text_width
from catdesign.document.wording import estimate_label, shape_label, time_label, word

_ROW = 24
_TOTALS_WIDTH = 170


def pipe_timeline(timing: Timing, tiling_key: int, language: Language) -> Figure | None:
    busy = {pipe: time for pipe, time in timing.pipes_us.items() if time > 0}
    pipes = list(dict.fromkeys([*busy, *(pipe for pipe, _, _ in timing.timeline)]))
    # A roofline bound says nothing about how busy a pipe really is.
    if timing.error is None or not pipes or timing.time_us <= 0:
        return None
    caption = word("pipes_caption", key=tiling_key, shape=shape_label(timing.shape), time=estimate_label(timing))
    canvas = Canvas(word("pipes_title"), caption, language)
    left, top = 2 * MARGIN + max(map(text_width, pipes)), Canvas.TOP + 18
    tops = {pipe: top + index * _ROW for index, pipe in enumerate(pipes)}
    totals_left = canvas.width - MARGIN - _TOTALS_WIDTH if timing.timeline else left
    totals_width = canvas.width - MARGIN - totals_left
    canvas.text(totals_left, top - 8, word("pipes_totals"), "faint")
    for pipe, y in tops.items():
        share = min(busy.get(pipe, 0) / timing.time_us, 1)
        canvas.text(MARGIN, y + 14, pipe)
        canvas.box(totals_left, y, totals_width, 20, "track")
        canvas.box(totals_left, y, totals_width * share, 20, "s1" if pipe == timing.bottleneck else "s0")
        canvas.text(totals_left + 6, y + 14, f"{time_label(busy.get(pipe, 0))} ({share:.0%})")
    bottom = top + len(pipes) * _ROW
    if timing.timeline:
        canvas.text(left, top - 8, word("pipes_steps"), "faint")
        _draw_steps(canvas, timing, tops, left, totals_left - 2 * MARGIN, bottom)
        bottom += 12
    return canvas.finish(bottom)


def _draw_steps(canvas: Canvas, timing: Timing, tops: dict[str, int], left: int, right: int, bottom: int) -> None:
    last = max(end for _, _, end in timing.timeline) or 1
    scale = (right - left) / last
    for y in tops.values():
        canvas.box(left, y, right - left, 20, "track")
    steps = Counter[str]()
    for pipe, start, end in timing.timeline:
        # Alternate colours keep back-to-back steps apart.
        canvas.box(left + start * scale, tops[pipe], max((end - start) * scale, 1), 20, ("s2", "s3")[steps[pipe] % 2])
        steps[pipe] += 1
    for quarter in range(5):
        canvas.text(left + (right - left) * quarter / 4, bottom + 10, time_label(last * quarter / 4), "mid small faint")
