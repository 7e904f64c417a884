import gymnasium
import numpy as np
import pytest
import zstandard
from gymnasium import spaces

from mario import MarioError
from mario.algorithms import replay_file
from mario.algorithms.games import Games
from mario.algorithms.replay import Replay, Step, row_bytes
from mario.envs.make import find_task
from mario.envs.task import Emulation, EnvSettings

GAMMA = 0.5


class Counter(gymnasium.Env):
    """Every picture is new. An episode ends at random, by its own rules or by a limit."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        view=spaces.Box(0, 255, (16, 16, 2), np.uint8), count=spaces.Box(0, np.inf, (1,))
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show(), {}

    def step(self, action):
        terminated, truncated = self.np_random.random(2) < 0.12
        return self._show(), self.np_random.random(), bool(terminated), bool(truncated), {}

    def _show(self):
        view = np.broadcast_to(self.np_random.integers(256, size=2, dtype=np.uint8), (16, 16, 2))
        return {"view": view, "count": self.np_random.random(1, np.float32)}


gymnasium.register("Counter-v0", Counter)


def one(observation, index):
    return {key: part[index].tobytes() for key, part in observation.items()}


def play(target, settings, capacity, steps, envs=3):
    """A replay, and beside it each environment's steps with their whole observations."""
    games = Games(find_task(target).make_env(settings, Emulation(), envs), seed=0)
    replay = Replay(games.env.single_observation_space, settings.stack, envs, capacity)
    replay.begin(games.observation, np.arange(envs))
    diaries, random = [[] for _ in range(envs)], np.random.default_rng(0)
    for _ in range(steps):
        before, actions = games.observation, random.integers(2, size=envs)
        finals = games.step(actions)
        (rewards,), (ends,), *_ = games.outcomes()
        replay.add([Step(actions, rewards, ends, finals, games.observation)])
        for env, diary in enumerate(diaries):
            after = None if ends[env] else one(games.observation, env)
            if env in finals:
                after = {key: part.tobytes() for key, part in finals[env].items()}
            diary.append((one(before, env), actions[env], rewards[env], ends[env], after))
    games.env.close()
    return replay, diaries


def from_the_diary(diary, start, n):
    total, discount = 0, 1
    for _, _, reward, ended, after in diary[start : start + n]:  # noqa: B007
        total, discount = total + discount * reward, discount * GAMMA
        if ended:
            break
    return *diary[start][:2], pytest.approx(total, abs=1e-5), discount if after else 0, after


@pytest.mark.parametrize(
    ("target", "settings", "capacity", "n"),
    [
        ("Counter-v0", EnvSettings(stack=3), 1000, 3),
        ("Counter-v0", EnvSettings(stack=4), 100, 5),
        ("Counter-v0", EnvSettings(stack=1), 50, 4),
        ("Counter-v0", EnvSettings(stack=2), 1, 1),
        ("CartPole-v1", EnvSettings(arguments={"max_episode_steps": 12}), 100, 3),
        ("1-1", EnvSettings(stack=2, view="colour", past_actions=3, stall_frames=40), 150, 3),
        ("ALE/Pong-v5", EnvSettings(arguments={"max_num_frames_per_episode": 90}), 150, 3),
    ],
)
def test_every_transition_that_can_be_drawn_is_one_that_was_played(target, settings, capacity, n):
    replay, diaries = play(target, settings, capacity, steps=80)
    for env, diary in enumerate(diaries):
        rows = len(replay.arrays["priority"]) // 3
        oldest_first = (np.arange(rows) + replay.written[env]) % rows * 3 + env
        places = oldest_first[replay.priorities(oldest_first) > 0]
        batch = replay.transitions(places, n, GAMMA)
        assert len(places) == 80 if capacity == 1000 else 0 < len(places) < rows
        for i, start in enumerate(range(80 - len(places), 80)):  # it keeps the newest
            after = one(batch.next_observations, i) if batch.discounts[i] else None
            found = batch.actions[i], batch.returns[i], batch.discounts[i], after
            assert (one(batch.observations, i), *found) == from_the_diary(diary, start, n)


def test_steps_are_drawn_in_proportion_to_their_priorities_and_new_ones_get_the_highest():
    replay, _ = play("Counter-v0", EnvSettings(stack=2), 100, steps=4)
    (places,) = replay.arrays["priority"].nonzero()
    replay.prioritise(places, np.arange(1, 13))
    drawn = replay.draw(78_000, np.random.default_rng(0))
    counts = np.bincount(drawn, minlength=100)
    assert counts[places].sum() == len(drawn)
    np.testing.assert_allclose(counts[places] / 1000, np.arange(1, 13), rtol=0.1)

    seen = replay.transitions(places[:3], 1, GAMMA).observations
    replay.add([Step(np.zeros(3, int), np.zeros(3), np.zeros(3, bool), {}, seen)])
    assert (replay.arrays["priority"] == 12).sum() == 4


def test_a_row_of_atari_holds_one_frame():
    space = spaces.Dict(pixels=spaces.Box(0, 255, (84, 84, 4), np.uint8))
    held = sum(array.nbytes for array in Replay(space, 4, 2, 100).arrays.values())
    assert held == 100 * row_bytes(space, 4) == 100 * (84 * 84 + 18)


SPACE = spaces.Dict(pixels=spaces.Box(0, 255, (2, 2, 2), np.uint8))
CONDITIONS = {"target": "tiny", "arguments": {"size": (2, 2)}}


def tiny(steps=0, envs=2, capacity=20):
    """Step t shows frames t and t + 1, and its action and its reward are t."""
    replay = Replay(SPACE, 2, envs, capacity)

    def seen(t):
        return {"pixels": np.broadcast_to(np.uint8([t, t + 1]), (envs, 2, 2, 2))}

    if steps:
        replay.begin(seen(0), np.arange(envs))
    for t in range(steps):
        replay.add(
            [Step(np.full(envs, t), np.full(envs, t), np.zeros(envs, bool), {}, seen(t + 1))]
        )
    return replay


@pytest.mark.parametrize("steps", [3, 30])
def test_a_replay_comes_back_whole_from_its_file(tmp_path, steps):
    replay_file.write(saved := tiny(steps), CONDITIONS, path := tmp_path / "tiny.replay")
    loaded = tiny()
    assert replay_file.read_into(loaded, CONDITIONS, path)
    np.testing.assert_equal(vars(loaded), vars(saved))


def test_a_replay_of_version_1_opens(fixtures):
    replay = tiny()
    assert replay_file.read_into(replay, CONDITIONS, fixtures / "replay_1/tiny.replay")
    batch = replay.transitions(replay.draw(200, np.random.default_rng(0)), 1, GAMMA)
    assert set(batch.actions) == set(batch.returns) == set(range(22, 30))
    assert (batch.next_observations["pixels"][:, 0, 0] == batch.actions[:, None] + [1, 2]).all()


@pytest.mark.parametrize(
    ("sizes", "conditions"), [({"envs": 4}, CONDITIONS), ({"capacity": 40}, CONDITIONS), ({}, {})]
)
def test_a_file_of_other_sizes_or_conditions_is_not_read(tmp_path, sizes, conditions):
    replay_file.write(tiny(5), CONDITIONS, path := tmp_path / "tiny.replay")
    replay = tiny(**sizes)
    assert not replay_file.read_into(replay, conditions, path)
    assert replay.used == 0


def test_damage_anywhere_in_a_file_is_noticed_or_changes_nothing(tmp_path):
    replay_file.write(saved := tiny(30), CONDITIONS, path := tmp_path / "tiny.replay")
    sound = path.read_bytes()
    flipped = [sound[:i] + bytes([sound[i] ^ 4]) + sound[i + 1 :] for i in range(len(sound))]
    for damaged in [*flipped, *(sound[:i] for i in range(len(sound)))]:
        path.write_bytes(damaged)
        try:
            if replay_file.read_into(loaded := tiny(), CONDITIONS, path):
                np.testing.assert_equal(vars(loaded), vars(saved))
        except MarioError as error:
            assert "Delete it to carry on" in str(error)


def test_a_later_version_is_refused(tmp_path):
    path = tmp_path / "later.replay"
    path.write_bytes(zstandard.compress(b'{"format": "mario-replay", "version": 2}\n'))
    with pytest.raises(MarioError, match="it is mario-replay 2, and not mario-replay 1"):
        replay_file.read_into(tiny(), CONDITIONS, path)
