import math
from statistics import stdev

import pytest

from mario.base.intervals import student, wilson


@pytest.mark.parametrize(
    ("successes", "trials", "expected"),
    [(81, 263, (0.2553, 0.3662)), (15, 148, (0.0624, 0.1605)), (0, 20, (0, 0.1611))],
)
def test_wilsons_interval_is_that_of_newcombes_examples(successes, trials, expected):
    low, high = wilson(successes, trials)
    assert (low, high) == pytest.approx(expected, abs=1e-4)
    assert wilson(trials - successes, trials) == pytest.approx((1 - high, 1 - low))


@pytest.mark.parametrize(("count", "t"), [(2, 12.706), (3, 4.303), (10, 2.262), (10_000, 1.960)])
def test_students_interval_has_the_tables_critical_value(count, t):
    values = [float(number) for number in range(count)]
    low, high = student(values)
    assert (low + high) / 2 == pytest.approx((count - 1) / 2)
    assert (high - low) / 2 / stdev(values) * math.sqrt(count) == pytest.approx(t, abs=1e-3)


def test_one_value_gives_no_bounds():
    assert student([3.0]) == (None, None)
