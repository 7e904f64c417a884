import multiprocessing
import subprocess
import sys
import time
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from mario import MarioError
from mario.envs.make import find_task
from mario.envs.smb import ram
from mario.envs.smb.targets import Target
from mario.envs.smb.vector import MarioVectorEnv
from mario.envs.task import Emulation, EnvSettings
from wrappers import Halves

PAD = 0x6FC  # the buttons as the game read them
RUN = 3


@pytest.mark.parametrize("emulator", ["native", "nes-py"])
def test_mario_v0_passes_gymnasiums_checks(emulator):
    env = gymnasium.make("mario:Mario-v0", stage="1-1", actions="simple", emulator=emulator)
    with warnings.catch_warnings(action="error"):
        check_env(env.unwrapped)
    observation, info = env.reset()
    assert (observation.shape, observation.dtype) == ((240, 256, 3), np.uint8)
    assert (info["x_pos"], info["y_pos"], info["time"], info["flag_get"]) == (40, 79, 400, False)


def test_mario_v0_is_gym_super_mario_bros_frame_for_frame():
    if sys.version_info < (3, 13):
        pytest.skip("before Python 3.13, gym-super-mario-bros does not run under NumPy 2")
    theirs = gymnasium.make("gym_super_mario_bros:SuperMarioBros-1-2-v0")
    ours = gymnasium.make("mario:Mario-v0", stage="1-2")
    assert np.array_equal(theirs.reset()[0], ours.reset()[0])
    done, keys = False, ("x_pos", "y_pos", "time", "flag_get")
    while not done:
        _, _, done, _, their_info = theirs.step(0x82)
        _, _, our_done, _, our_info = ours.step(RUN)
        assert [our_done, *map(our_info.get, keys)] == [done, *map(their_info.get, keys)]


def test_make_vec_gives_the_batch_and_it_restarts_in_the_same_step():
    env = gymnasium.make_vec("mario:Mario-v0", num_envs=2, skip=4)
    assert isinstance(env, MarioVectorEnv)
    first, _ = env.reset()
    terminated = [False]
    while not any(terminated):
        observations, rewards, terminated, _, info = env.step(np.array([0, RUN]))
    assert terminated.tolist() == info["_final_obs"].tolist() == [False, True]
    assert np.array_equal(observations[1], first[1])
    assert not np.array_equal(info["final_obs"][1], first[1])
    assert (info["final_info"]["end"][1], rewards[1]) == ("death", -15)
    assert info["final_info"]["x_pos"][1] > 200 > info["x_pos"][1]


@pytest.mark.parametrize("emulator", ["native", "nes-py"])
@pytest.mark.parametrize("view", [{}, {"view": "rgb-max", "resize": (84, 84)}])
def test_a_kept_observation_stays_as_it_was_and_its_frames_differ(emulator, view):
    env = find_task("1-1").make_env(EnvSettings(stack=4, **view), Emulation(emulator), 1)
    env.reset()
    for _ in range(12):
        kept, *_ = env.step(np.array([RUN]))
    copy = kept["pixels"].copy()
    env.step(np.array([RUN]))
    assert kept in env.observation_space
    assert np.array_equal(kept["pixels"], copy)
    assert len({copy[..., i].tobytes() for i in range(copy.shape[-1])}) == copy.shape[-1] == 4


def test_rgb_max_is_the_maximum_of_the_last_two_frames():
    pooled, single = MarioVectorEnv(1, skip=4, view="rgb-max"), MarioVectorEnv(1)
    pooled.reset(), single.reset()
    for _ in range(10):
        frames = [single.step([RUN])[0] for _ in range(4)]
        assert np.array_equal(pooled.step([RUN])[0], np.maximum(*frames[2:]))


def test_delays_cover_0_to_30_frames():
    idle, env = MarioVectorEnv(1).game, MarioVectorEnv(8, protocol="delayed")
    expected, found = set(), set()
    for _ in range(31):
        expected.add(idle.ram.tobytes())
        idle.idle(0, 1)
    for seed in range(0, 400, 8):
        env.reset(seed=seed)
        found |= {memory.tobytes() for memory in env.game.ram}
    assert found == expected
    assert len(found) == 31


def test_sticky_buttons_stay_on_a_quarter_of_frames():
    env = MarioVectorEnv(1, protocol="sticky", skip=4, view="small")
    env.reset(seed=0)
    read = []
    env.game.on_frame = lambda: read.append(env.game.ram[0, PAD] != 0)
    for step in range(1200):
        env.step([6 * (step % 2)])  # nothing and left, in turn
    late = (np.reshape(read, (-1, 2, 4)) != [[False], [True]]).mean((0, 1))
    assert late == pytest.approx([1 / 4, 1 / 16, 1 / 64, 1 / 256], abs=0.025)


def test_an_episodes_noise_depends_on_its_seed_and_not_on_its_batch():
    batch, alone = (MarioVectorEnv(n, protocol="sticky", skip=4, view="small") for n in (3, 1))
    batch.reset(seed=10), alone.reset(seed=12)
    for action in np.random.default_rng(0).integers(7, size=60):
        batch.step([action] * 3), alone.step([action])
    assert np.array_equal(batch.game.ram[2], alone.game.ram[0])
    assert not np.array_equal(batch.game.ram[1], alone.game.ram[0])


@pytest.mark.parametrize("actions", [[7], [-1], [1.0], [1, 1]])
def test_a_bad_action_is_refused(actions):
    with pytest.raises(MarioError, match="from 0 to 6"):
        MarioVectorEnv(1).step(actions)


@pytest.mark.parametrize("name", ["1-1", "1_1", "SuperMarioBros-1-1-v0"])
def test_a_stage_has_three_spellings(name):
    assert Target.parse(name) == Target(1, 1)


def test_the_whole_game_has_two():
    assert Target.parse("game") == Target.parse("SuperMarioBros-v0") == Target(whole_game=True)


def test_worker_processes_work_under_spawn():
    assert "spawn" in multiprocessing.get_all_start_methods()
    env = gymnasium.make_vec("mario:Mario-v0", 2, "async", vector_kwargs={"context": "spawn"})
    env.reset()
    for _ in range(30):
        *_, info = env.step(np.array([0, RUN]))
    env.close()
    assert info["x_pos"][0] == 40 < info["x_pos"][1]


def test_the_environment_imports_neither_torch_nor_the_old_gym():
    program = (
        "import sys, gymnasium\n"
        "for emulator in 'native', 'nes-py': gymnasium.make('mario:Mario-v0', emulator=emulator)\n"
        "sys.exit(bool({'torch', 'gym'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("autoreset", [True, False])
def test_the_batch_has_the_autoreset_mode_that_torchrl_reads(autoreset):
    env = gymnasium.make_vec("mario:Mario-v0", 2, autoreset=autoreset)
    expected = AutoresetMode.SAME_STEP if autoreset else AutoresetMode.DISABLED
    assert env.autoreset_mode == env.metadata["autoreset_mode"] == expected


def under_hard(num_envs, **arguments):
    usual = {"skip": 4, "view": "tracked", "protocol": "hard", "stall_frames": 12}
    return MarioVectorEnv(num_envs, **usual | arguments)


def test_halves_play_the_episodes_of_the_whole_batch():
    whole, halves, ends = under_hard(5), Halves(under_hard, 5), 0
    firsts = [observations for observations, _ in halves.reset(seed=7)]
    assert np.array_equal(np.concatenate(firsts), whole.reset(seed=7)[0])
    for actions in np.random.default_rng(0).integers(7, size=(80, 5)):
        steps = halves.step(0, actions[:2]), halves.step(1, actions[2:])
        expected = whole.step(actions)
        for part in range(4):
            found = np.concatenate([step.result()[part] for step in steps])
            assert np.array_equal(found, expected[part])
        ends += expected[3].sum()
    halves.close()
    assert ends > 5


def test_python_runs_while_a_half_emulates():
    """With no switching by the clock, this thread gets the GIL only when the other lets go."""
    halves = Halves(lambda size: under_hard(size, skip=60, threads=1, stall_frames=None), 128)
    halves.reset(seed=0)
    counters, interval = halves.envs[0].ram[:, ram.FRAME_COUNTER], sys.getswitchinterval()
    before, seen = counters.copy(), set()
    sys.setswitchinterval(100)
    try:
        step = halves.step(0, np.zeros(64, int))
        while not step.done():
            seen.add(int((counters != before).sum()))
            time.sleep(0.0001)
    finally:
        sys.setswitchinterval(interval)
    halves.close()
    assert seen - {0, 64}  # some machines had played, and others not yet


def test_a_step_restarts_all_its_machines_in_two_native_calls(monkeypatch):
    env, calls = under_hard(6, stall_frames=1), []
    env.reset(seed=0)
    perform = env.game.console.perform
    monkeypatch.setattr(env.game.console, "perform", lambda each: calls.append(perform(each)))
    assert env.step([0] * 6)[3].all()
    assert len(calls) == 2  # the respawns, and the delays
