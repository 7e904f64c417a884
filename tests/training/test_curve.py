"""A run's own curve, and the series that it is drawn from."""

import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from mario.training.curve import draw_curve
from mario.training.series import POINTS, Series


def update(step, **figures):
    return {"kind": "update", "step": step} | figures


def series_of(rows):
    series = Series()
    for row in rows:
        series.add(row)
    return series


@pytest.fixture
def draw(monkeypatch):
    figures = []
    monkeypatch.setattr(
        Figure, "savefig", lambda figure, path, **_: (figures.append(figure), path.touch())
    )

    def drawn(rows):
        Path("run.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        draw_curve(Path("run.jsonl"), "1-1", Path("run.png"))
        return figures[-1]

    return drawn


def test_a_long_run_is_averaged_into_few_points():
    steps, values = series_of(update(step, kl=2 * step) for step in range(10_000)).line("kl")
    assert POINTS / 2 <= len(steps) <= POINTS
    assert (values == 2 * steps).all()


def test_smoothing_takes_out_noise_and_keeps_the_jump_between_two_phases():
    noise, truth = np.random.default_rng(0).normal(0, 1, 200), np.repeat([0, 10], 100)
    phases = ["practise"] * 100 + ["finish"] * 100
    rows = zip((truth + noise).tolist(), phases, strict=True)
    series = series_of(update(step, kl=kl, phase=phase) for step, (kl, phase) in enumerate(rows))
    errors = series.smoothed("kl").values - truth
    assert errors.std() < noise.std() / 2
    assert abs(errors).max() < 1


def test_the_clear_rate_is_of_the_episodes_at_each_step_and_weighs_them_alike():
    rows = [
        update(1000, episodes=9, cleared=[True] * 9, clear_rate=0.1),
        update(1001, episodes=10, cleared=[False], clear_rate=0.1),
        update(2000, episodes=10, clear_rate=0.1),
    ]
    assert series_of(rows).line("clear_rate").values.tolist() == [0.9]


def test_phases_and_lessons_are_marked_where_they_begin(draw):
    figure = draw(
        [
            update(1000, target="1-1", entropy=2),
            update(2000, target="1-2", entropy=1),
            update(2010, target="1-2", agreement=1, phase="widen"),
            update(3000, target="1-2", entropy=1, phase="practise"),
        ]
    )
    labels = [(text.get_position()[0], text.get_text()) for text in figure.axes[0].texts]
    assert labels == [(1000, "1-2"), (2000, "imitate, practise")]
    marks = [line.get_xdata()[0] for line in figure.axes[0].lines if line.get_linestyle() == ":"]
    assert marks == [1000, 2000, 2010]


def test_a_resumed_run_that_begins_with_checks_has_the_same_colours_and_legend(draw):
    def legend(rows):
        (found,) = draw(rows).legends
        pairs = zip(found.texts, found.legend_handles, strict=True)
        return [(text.get_text(), line.get_color()) for text, line in pairs]

    checks = [
        {"kind": "evaluation", "step": 1, "protocol": protocol, "mean_x": 9}
        for protocol in ("fixed", "sticky")
    ]
    updates = [update(step, entropy=1) for step in (1, 2)]  # the first panel has none of these
    fresh = legend(updates + checks)
    assert [label for label, _ in fresh] == ["training", "greedy, fixed", "greedy, sticky"]
    assert legend(checks[::-1] + updates) == fresh
    assert legend(checks[1:] + updates) == [fresh[0], fresh[2]]
