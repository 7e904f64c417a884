import pytest

from mario import MarioError
from mario.base.numbers import parse_count
from mario.training.until import parse_rate


@pytest.mark.parametrize(
    "typed", ["100000", "100,000", "100_000", "100k", "100K", "0.1M", "1e5", "1E+5", " 100 k", 1e5]
)
def test_each_way_to_write_a_count_gives_it(typed):
    assert parse_count("--steps", typed) == 100_000


@pytest.mark.parametrize(
    "typed", ["100.000", "1,5", "1,00,000", "1.5", "1e-3", "1e999", "nan", "inf", "k", "", True]
)
def test_what_is_ambiguous_or_not_whole_is_refused(typed):
    with pytest.raises(MarioError, match="--steps takes a whole number"):
        parse_count("--steps", typed)


@pytest.mark.parametrize("typed", ["0.9", ".9", "90%", "90 %", "90.0%", 0.9])
def test_a_rate_may_be_a_percentage(typed):
    assert parse_rate(typed) == 0.9
