from itertools import groupby

import imageio.v2 as imageio
import numpy as np
import pytest

import mario
from mario.evaluation import overlay
from mario.evaluation.films import film_of, insights
from mario.training import timelapse


def test_the_overlay_shows_each_steps_buttons_beside_the_unblurred_game(shipped):
    agent = mario.load(shipped)
    settings, names = agent.env_settings("sticky"), agent.task.action_names(agent.settings.env)
    steps = list(insights(agent, settings, 3))[:40]
    plain, overlaid = (film_of(agent, settings, 3, with_overlay=on).frames for on in (False, True))
    frames = [pair for pair, _ in zip(zip(plain, overlaid, strict=True), range(200), strict=False)]
    assert all(
        np.array_equal(game.repeat(2, 0).repeat(2, 1), both[:, :512]) for game, both in frames
    )
    assert all(step.action == step.probabilities.argmax() for step in steps)
    lit = [
        {name for name, (x, y) in overlay.PAD.items() if tuple(both[y, 512 + x]) == overlay.LIT}
        for _, both in frames
    ]
    held = [set(names[step.action].split("+")) - {"nothing"} for step in steps]
    assert [key for key, _ in groupby(lit)][:8] == [key for key, _ in groupby(held)][:8]


@pytest.mark.parametrize("target", ["Pendulum-v1", "CartPole-v1"])
def test_other_tasks_have_an_overlay_too(target):
    result = mario.evaluate(mario.train(target, steps=0).checkpoint, episodes=1, overlay=True)
    facts = imageio.get_reader(result.video).get_meta_data()
    assert (facts["codec"], facts["pix_fmt"][:7]) == ("h264", "yuv420p")
    assert facts["size"][0] == {"Pendulum-v1": 500, "CartPole-v1": 600}[target] + overlay.WIDTH


def test_a_film_of_learning_runs_from_the_first_step_to_the_clear(monkeypatch):
    captions, write = [], overlay.write
    monkeypatch.setattr(timelapse, "SECONDS_OF_A_FAILURE", 1)
    monkeypatch.setattr(overlay, "write", lambda *a: (captions.append(a[1]), write(*a)))
    result = mario.train(guide="search", film="learning.mp4")
    assert list(dict.fromkeys(captions)) == ["after 0 steps", f"after {result.steps:,} steps"]
    assert captions.count(captions[-1]) > 4 * result.steps  # all of the clear
    assert imageio.get_reader("learning.mp4").count_frames() == len(captions)
