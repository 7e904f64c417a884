import shutil
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

import mario


@pytest.fixture(autouse=True)
def datasets(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))


def replayed(name):
    """Its episodes, each checked step by step against its own environment."""
    dataset = minari.load_dataset(name)
    env, episodes = dataset.recover_environment(), list(dataset)
    notes = dataset.storage.get_episode_metadata(dataset.episode_indices)
    for episode, note in zip(episodes, notes, strict=True):
        first, _ = env.reset(seed=note["seed"], options=note["options"])
        later, rewards, terminations, truncations, _ = zip(
            *map(env.step, episode.actions), strict=True
        )
        np.testing.assert_equal(
            [rewards, terminations, truncations],
            [episode.rewards, episode.terminations, episode.truncations],
        )
        seen = [first, *later]
        if isinstance(first, dict):
            seen = {key: [each[key] for each in seen] for key in first}
        np.testing.assert_equal(episode.observations, seen)
        assert all(action in dataset.action_space for action in episode.actions)
    return episodes


def test_minari_loads_marios_episodes_and_their_actions_replay_to_the_same_rewards(shipped):
    flags = {"target": "1-1,gen:1003", "protocol": "sticky", "sample": True, "no_video": True}
    result = mario.evaluate(shipped, episodes=2, dataset="mario/mixed-v0", **flags)
    episodes = replayed("mario/mixed-v0")
    assert [each.rewards.sum() for each in episodes] == [each.score for each in result.episodes]
    actions = mario.load(shipped).act(
        {key: part[:-1] for key, part in episodes[0].observations.items()}
    )
    assert (actions == episodes[0].actions).mean() > 0.5
    with pytest.raises(mario.MarioError, match="already exists"):
        mario.evaluate(shipped, dataset="mario/mixed-v0")
    assert minari.load_dataset("mario/mixed-v0").total_episodes == 4


def test_a_vector_tasks_dataset_has_plain_arrays_and_its_true_last_observation():
    policy = mario.train("Pendulum-v1", steps=0).checkpoint
    mario.evaluate(policy, episodes=1, sample=True, no_video=True, dataset="swing-v0")
    (episode,) = replayed("swing-v0")
    assert episode.observations.shape == (201, 3) and episode.truncations[-1]
    assert abs(episode.observations[-1] - episode.observations[-2])[:2].max() < 0.41  # top speed


def test_a_stored_dataset_still_replays(fixtures):
    shutil.copytree(fixtures / "dataset_1", "datasets")
    assert len(replayed("cart-v0")) == 1


class Unseeded(CartPoleEnv):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, np.random.default_rng().random(), *rest


def test_an_environment_that_does_not_repeat_leaves_no_dataset():
    gymnasium.register("Unseeded-v0", Unseeded, max_episode_steps=5)
    policy = mario.train("Unseeded-v0", steps=0).checkpoint
    with pytest.raises(mario.MarioError, match="another episode for the same seed"):
        mario.evaluate(policy, no_video=True, dataset="noise-v0")
    assert not Path("datasets/noise-v0").exists()


@pytest.mark.parametrize("name", ["expert", "../up-v0", "/root-v0", "a b-v0", ""])
def test_a_bad_id_is_refused(shipped, name):
    with pytest.raises(mario.MarioError, match="takes a Minari id"):
        mario.evaluate(shipped, dataset=name)
