"""When an output counts as right. The figures for 16- and 32-bit types are those of catlass's example tests."""

from typing import NamedTuple

from catdesign.core.dtypes import DType

LONG_SUM = 2048  # from this K on, catlass allows twice the error
# catlass has no rule for these. A quantised value may be one step of its type away.
_ONE_STEP = {
    DType.INT8: (1 / 128, 128),
    DType.UINT8: (1 / 256, 256),
    DType.INT4: (1 / 8, 8),
    DType.FP8_E4M3: (1 / 8, 1),
    DType.FP8_E5M2: (1 / 4, 1),
    DType.FP4_E2M1: (1 / 2, 1),
    DType.FP4_E1M2: (1 / 4, 1),
}


class Tolerance(NamedTuple):
    """An output is right if |got - expected| <= relative * max(floor, |expected|)."""

    relative: float
    floor: float


def tolerance(dtype: DType, k: int) -> Tolerance:
    """For an output of this type that sums `k` products."""
    if dtype in _ONE_STEP:
        return Tolerance(*_ONE_STEP[dtype])
    if dtype.is_integer:
        return Tolerance(0.0, 1.0)
    relative, floor = (1 / 128, 1 / 256) if dtype is DType.BF16 else (1 / 256, 1.0)
    return Tolerance(relative * 2 if k >= LONG_SUM else relative, floor)
