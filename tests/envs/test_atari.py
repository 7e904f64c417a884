"""Atari's arguments, from the settings and from a registered id."""

import gymnasium
import numpy as np
import pytest

from mario import MarioError
from mario.envs.make import find_task
from mario.envs.task import Emulation, EnvSettings, JudgedSettings, Replay

pytest.importorskip("ale_py")

ACTIONS = np.random.default_rng(0).integers(2, 4, size=60)


def batch(name, settings, games=1):
    env = find_task(name).make_env(settings, Emulation(threads=1), games)
    return env, env.reset(seed=2**61)[0]["pixels"]


def last_pictures(name, settings, games=1, actions=ACTIONS):
    env, _ = batch(name, settings, games)
    return [env.step(np.array([action] * games))[0]["pixels"] for action in actions][-1]


@pytest.fixture
def registered(monkeypatch):
    def register(game, **arguments):
        entry = "ale_py.env:AtariEnv"
        spec = gymnasium.envs.registration.EnvSpec(
            "My-v0", entry, kwargs={"game": game} | arguments
        )
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return spec.id

    return register


@pytest.mark.parametrize(
    ("protocol", "noise", "alike"),
    [
        ("fixed", {"noop_max": 30, "repeat_action_probability": 0.5}, True),
        ("sticky", {"noop_max": 0, "repeat_action_probability": 0.0}, False),
    ],
)
def test_the_protocol_alone_decides_an_evaluations_noise(protocol, noise, alike):
    first, second = last_pictures(
        "ALE/Pong-v5", JudgedSettings(protocol=protocol, arguments=noise), 2
    )
    assert np.array_equal(first, second) == alike


def test_episodic_life_ends_training_episodes_and_no_evaluation():
    def steps_to_the_end(kind):
        env, _ = batch("ALE/Breakout-v5", kind(arguments={"episodic_life": True}))
        return next(step for step in range(1000) if env.step(np.array([1]))[2][0])

    assert 3 * steps_to_the_end(EnvSettings) < steps_to_the_end(JudgedSettings)


def test_a_registered_ids_action_set_is_kept(registered):
    env, _ = batch(registered("pong", full_action_space=True), EnvSettings())
    assert env.single_action_space.n == 18


@pytest.mark.parametrize(("game", "key"), [("freeway", "mode"), ("pong", "difficulty")])
def test_a_registered_ids_mode_and_difficulty_are_played_and_filmed(registered, game, key):
    pictures, films = [], []
    for value in 0, 1:
        name = registered(game, **{key: value})
        pictures.append(last_pictures(name, EnvSettings(), actions=[1] * 30))
        *_, last = find_task(name).film(EnvSettings(), Emulation(), Replay(0, [1] * 30)).frames
        films.append(last)
    assert (pictures[0].shape, films[0].shape) == ((1, 84, 84, 4), (210, 160, 3))
    assert not np.array_equal(*pictures) and not np.array_equal(*films)


def test_a_game_with_a_mode_ends_with_its_last_picture(registered):
    env, _ = batch(registered("freeway", mode=1, max_num_frames_per_episode=12), EnvSettings())
    *_, truncated, info = [env.step(np.array([1])) for _ in range(3)][-1]
    assert truncated[0] and info["final_obs"][0]["pixels"].shape == (84, 84, 4)


def test_a_mode_that_the_game_lacks_is_named(registered):
    with pytest.raises(MarioError, match=r"My-v0 can't be made: .*mode"):
        batch(registered("pong", mode=99), EnvSettings())


def test_an_id_that_shows_ram_is_played_from_ram(registered):
    env = find_task(registered("pong", obs_type="ram")).make_env(EnvSettings(), Emulation(), 1)
    assert env.single_observation_space["vector"].shape == (128,)


@pytest.mark.parametrize(("angle", "button"), [(0, 3), (1, 4), (5, 4)])  # right, left, and beyond
def test_continuous_actions_span_the_whole_joystick(angle, button):
    def played(action, **arguments):
        settings = EnvSettings(arguments=arguments)
        return last_pictures("ALE/Boxing-v5", settings, actions=[action] * 8)

    pushed = played([1.0, angle, -1.0], continuous=True)
    assert np.array_equal(pushed, played(button, full_action_space=True))


def test_colour_gives_three_channels_for_each_frame():
    settings = EnvSettings(arguments={"grayscale": False, "max_num_frames_per_episode": 4})
    env, pictures = batch("ALE/Pong-v5", settings)
    assert pictures in env.observation_space["pixels"] and pictures.shape == (1, 84, 84, 12)
    assert env.step(np.array([0]))[4]["final_obs"][0]["pixels"].shape == (84, 84, 12)


def test_an_argument_that_is_not_used_is_named(caplog):
    _, pictures = batch("ALE/Pong-v5", EnvSettings(arguments={"stack_num": 2}))
    assert pictures.shape[-1] == 4 and "stack_num is not used: set env.stack" in caplog.text
