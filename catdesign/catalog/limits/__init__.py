"""What a catlass tree's headers demand of a block, as data that needs no C++ reader to be judged."""

from catdesign.catalog.limits.book import LimitBook
from catdesign.catalog.limits.judging import Judgement, Limits

__all__ = ["Judgement", "LimitBook", "Limits"]
