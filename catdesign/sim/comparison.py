"""Outputs against their reference, a block at a time."""

from collections.abc import Callable

import numpy as np

from catdesign.core.dtypes import DType
from catdesign.core.text import Text
from catdesign.sim.numbers import Array, is_whole, largest, rounded
from catdesign.sim.tolerance import tolerance

_WRONG = Text(
    "{wrong} of {total} outputs are wrong. The first, at row {row}, column {col}, is {got} and should be {expected}.",
    "{total} 个输出中有 {wrong} 个错误。首个错误位于第 {row} 行第 {col} 列，得到 {got}，应为 {expected}。",
)
_SET_ASIDE = Text(
    "{share} of the outputs miss the tolerance only as far as rounding or overflow in the design's types explains. "
    "They are left out of the maximum error; a test on the device will meet them too.",
    "{share} 的输出超出容差，但偏差均可由本设计所用数据类型的舍入或溢出解释，未计入最大误差；上板测试同样会遇到。",
)
_NOISE = 1e-9  # below this, an error is the reference's own and differs between machines


class Comparison:
    def __init__(self, dtype: DType, k: int) -> None:
        self.dtype, self.tolerance = dtype, tolerance(dtype, k)
        self.total = self.wrong = self._set_aside = 0
        self._worst = 0.0
        self._first_wrong: dict[str, object] = {}

    def add(self, got: Array, expected: Array, rounding_bound: Callable[[], Array], first_row: int = 0) -> None:
        """`rounding_bound` says how far rounding alone may move each output. It is called only after a miss."""
        top = largest(self.dtype)
        if is_whole(self.dtype):
            expected = rounded(expected, self.dtype)
        elif self.dtype.bits <= 8:
            expected = np.clip(expected, -top, top)
        scale = np.maximum(np.abs(expected), self.tolerance.floor)
        errors = np.abs(got - expected) / scale
        self.total += errors.size
        if not errors.max() <= self.tolerance.relative:
            errors[np.isnan(errors)] = np.inf
            missed = errors > self.tolerance.relative
            bound = rounding_bound()
            if is_whole(self.dtype):  # a value near a tie may round either way
                bound = np.where(bound > _NOISE, np.ceil(bound), 0)
            explained = errors <= self.tolerance.relative + bound / scale
            excused = missed & (explained | ~(np.abs(expected) + bound <= top))
            errors[excused] = 0
            self._set_aside += int(excused.sum())
            wrong = missed & ~excused
            if wrong.any() and not self.wrong:
                row, col = np.unravel_index(wrong.argmax(), wrong.shape)
                values = {"got": f"{got[row, col]:.4g}", "expected": f"{expected[row, col]:.4g}"}
                self._first_wrong = {"row": first_row + row, "col": col, **values}
            self.wrong += int(wrong.sum())
        self._worst = max(self._worst, float(errors.max()))

    @property
    def max_error(self) -> float:
        """On the scale of `tolerance.relative`, to two digits. Infinite if an output is not a number."""
        figure = float(f"{self._worst:.1e}") if self._worst > _NOISE else 0.0
        return figure if self.wrong else min(figure, self.tolerance.relative)

    def notes(self) -> list[Text]:
        if self.wrong:
            return [_WRONG.fill(wrong=self.wrong, total=self.total, **self._first_wrong)]
        if self._set_aside:
            return [_SET_ASIDE.fill(share=f"{float(f'{100 * self._set_aside / self.total:.0e}'):g}%")]
        return []
