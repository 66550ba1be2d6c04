import pytest

from tests.families.quantised_requests import QUANTISED, answers
from tests.interview.scripts import CTRL_C


def test_a_batched_product_asks_whether_b_is_shared(script):
    given = answers(QUANTISED["62"]).changed({"b.batch_stride": None, "formula": "a @ b", "lang": "en"})
    with pytest.raises(KeyboardInterrupt):
        script.run(given, CTRL_C)
    assert "share one B" in script.prompts[0]
