import numpy as np
import pytest

from mario.base.resampling import band, bootstrap_interval, interquartile_mean, permutation_p


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert interquartile_mean([1000, 2, 3, 4, 5, 6, 7, -1000]) == 4.5
    assert interquartile_mean([9, 1, 2, 3, -9]) == 2
    assert interquartile_mean([1, 2, 6]) == 3


def test_the_bootstrap_interval_of_many_runs_covers_the_truth_about_95_times_in_100():
    draws = np.random.default_rng(0).normal(size=(200, 20))
    intervals = [bootstrap_interval(scores) for scores in draws]
    assert 0.89 <= np.mean([low < 0 < high for low, high in intervals]) <= 0.98


def test_the_permutation_test_gives_the_p_of_the_mann_whitney_tables():
    assert permutation_p([1, 2, 3], [4, 5, 6]) == pytest.approx(2 / 20)
    assert permutation_p([1, 2, 3, 5, 6], [4, 7, 8, 9, 10]) == pytest.approx(8 / 252)
    assert permutation_p([1, 1, 1], [1, 1, 1, 1]) == 1
    # Two groups of 10 differ at 5% up to a U of 23.
    evens = range(0, 20, 2)
    assert permutation_p([*range(-9, -2), 11, 13, 19], evens) < 0.05
    assert permutation_p([*range(-9, -2), 13, 13, 19], evens) > 0.05


def test_a_band_holds_the_runs_that_ended_and_stops_with_one_that_has_not():
    quick, slow = [(0, 0), (10, 1)], [(0, 0), (100, 1)]
    whole = band([quick, slow], [True, True])
    assert (whole.steps[-1], whole.centre[-1]) == (100, 1)
    assert np.interp(50, whole.steps, whole.centre) == pytest.approx(0.75)
    assert (whole.low <= whole.centre).all() and (whole.centre <= whole.high).all()
    assert band([quick, slow], [False, True]).steps[-1] == 10
