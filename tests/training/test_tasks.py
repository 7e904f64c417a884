"""Atari and other Gymnasium tasks, through the same train and evaluate."""

import sys
from pathlib import Path

import cv2
import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
import torch

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.envs import atari, gym_task
from mario.envs.make import find_task
from mario.envs.task import Emulation, EnvSettings, Replay
from mario.evaluation.episodes import evaluate
from mario.training.metrics import read_rows


def brief(text=""):
    Path("brief.toml").write_text(f"num_envs = 2\n{text}\n[evaluation]\nepisodes = 1\n")
    return "brief.toml"


@pytest.mark.parametrize(
    ("target", "flags", "extra_frames"),
    [
        ("CartPole-v1", {}, 1),
        ("CartPole-v1", {"recurrent": True}, 1),
        ("CartPole-v1", {"algo": "q"}, 1),
        ("CartPole-v1", {"algo": "sarsa", "workers": 1}, 1),
        ("Pendulum-v1", {}, 1),
        ("ALE/Pong-v5", {}, 1),
        ("1-1", {"recurrent": True}, None),
        ("1-1", {"algo": "q", "workers": 1}, None),
    ],
)
def test_each_learner_resumes_and_records_a_video(target, flags, extra_frames):
    first = checkpoint.read(mario.train(target, steps=64, config=brief(), **flags).checkpoint)
    result = mario.train(target, steps=128)
    second = checkpoint.read(result.checkpoint)
    assert (result.start_step, result.steps, second.all_settings()) == (
        64,
        128,
        first.all_settings(),
    )
    assert second.optimizer["state"][0]["step"] > first.optimizer["state"][0]["step"] > 1
    assert not torch.equal(first.weights["critic.weight"], second.weights["critic.weight"])

    played = mario.evaluate(target=target, episodes=1)
    frames, _ = imageio_ffmpeg.count_frames_and_secs(played.video)
    if extra_frames is None:
        assert frames > 4 * played.episodes[0].steps
    else:
        assert frames == played.episodes[0].steps + extra_frames


@pytest.mark.parametrize("name", ["Image", "Planes", "Rooms", "Mixed"])
def test_a_users_own_task_needs_no_flags(name, capsys):
    target = f"users_tasks:{name}-v0"
    assert mario.train(target, steps=64).steps == 64
    played = mario.evaluate(target=target)
    assert (played.mean_score, played.video) == (5, None)
    assert "no video" in capsys.readouterr().err


def test_a_task_stops_at_its_registered_threshold():
    result = mario.train("CartPole-v1", steps=100_000)
    assert result.solved
    assert result.checkpoint.name == "cartpole_v1_clear.pt"
    *_, last = read_rows(Path("checkpoints/cartpole_v1.jsonl"))
    assert last["episodes"] == 100
    assert last["mean_score"] >= 475


@pytest.mark.parametrize(("score", "solved"), [(5, True), (5.1, False)])
def test_until_score_sets_the_goal(score, solved):
    assert mario.train("users_tasks:Rooms-v0", steps=8, until_score=score).solved == solved


def test_running_statistics_are_saved_and_evaluation_leaves_them_be():
    agent = mario.load(mario.train("Pendulum-v1", steps=1024).checkpoint)
    saved = {name: buffer.clone() for name, buffer in agent.policy.named_buffers()}
    assert saved["moments.vector.count"] == saved["critic.targets.count"] == 1024
    assert saved["moments.vector.variance"][2] > 2  # of the angular speed
    assert saved["critic.targets.mean"] < -10
    evaluate(agent, "fixed", 2, seed=0)
    assert all(torch.equal(buffer, saved[name]) for name, buffer in agent.policy.named_buffers())


def test_a_task_without_a_time_limit_still_ends(monkeypatch):
    monkeypatch.setattr(gym_task, "LONGEST_EPISODE", 20)
    mario.train("users_tasks:Rooms-v0", steps=0, config=brief("env.arguments.length = -1"))
    episode = mario.evaluate(target="users_tasks:Rooms-v0", no_video=True).episodes[0]
    assert (episode.end, episode.steps) == ("timeout", 20)


def always(target, action):
    agent = mario.load(mario.train(target, steps=0).checkpoint)
    agent.policy.head.logits.bias.data[action] = 100
    return agent


def test_breakout_ends_for_a_policy_that_never_fires():
    (episode,) = evaluate(always("ALE/Breakout-v5", 0), "delayed", 1, seed=0).episodes
    assert episode.end == "stall"
    assert episode.steps < atari.LONGEST_DROUGHT / 4 + 500


def test_an_atari_score_is_the_whole_games_unclipped():
    agent = always("ALE/SpaceInvaders-v5", 1)  # stand and fire
    (episode,) = evaluate(agent, "fixed", 1, seed=0).episodes
    game = gymnasium.make("ALE/SpaceInvaders-v5", repeat_action_probability=0)
    game.reset(seed=0)
    rewards, over = [], False
    while not over:
        _, reward, over, _, info = game.step(1)
        rewards.append(reward)
    assert (info["lives"], max(rewards) > 1) == (0, True)
    assert episode.score == sum(rewards)


def test_an_atari_film_shows_the_episode_that_was_scored():
    task, settings = find_task("ALE/Pong-v5"), EnvSettings(protocol="sticky")
    env, actions = (
        task.make_env(settings, Emulation(), 3),
        np.random.default_rng(0).integers(6, size=200),
    )
    env.reset(seed=2**40)
    for action in actions:
        observation, *_ = env.step(np.full(3, action))
    *_, last = task.film(settings, Emulation(), Replay(2**40 + 2, actions)).frames

    small = cv2.resize(
        cv2.cvtColor(last, cv2.COLOR_RGB2GRAY), (84, 84), interpolation=cv2.INTER_AREA
    )
    errors = np.abs(observation["pixels"][..., -1].astype(int) - small).max((1, 2))
    assert errors[2] < 10 < errors[:2].min()


def test_without_the_extra_atari_names_the_install_command(monkeypatch):
    monkeypatch.delitem(gymnasium.registry, "ALE/Pong-v5", raising=False)
    monkeypatch.setitem(sys.modules, "ale_py", None)  # which makes it unfindable
    with pytest.raises(MarioError, match=r'pip install "\.\[atari\]"'):
        mario.train("ALE/Pong-v5")


def test_a_dry_run_projects_the_budget_and_writes_nothing():
    result = mario.train("CartPole-v1", dry_run=True, steps=10**6)
    assert result.projected_seconds == pytest.approx(10**6 / result.steps_per_second)
    assert not list(Path().iterdir())


CURRICULUM = """
target = "users_tasks:Rooms-v0"
[[curriculum]]
arguments.pay = 1.0
steps = 40
[[curriculum]]
arguments.pay = 2.0
until_score = 10
[[curriculum]]
arguments.pay = 3.0
until_score = 15
"""


def test_a_curriculum_moves_on_by_steps_and_by_score_across_resumes():
    for steps, lesson, solved in [(20, 0, False), (40, 1, False), (60, 2, True)]:
        result = mario.train(config=brief(CURRICULUM), steps=steps, allow_import="users_tasks")
        assert (checkpoint.read(result.checkpoint).settings.lesson, result.solved) == (
            lesson,
            solved,
        )
    rows = list(read_rows(Path("checkpoints/users_tasks_rooms_v0.jsonl")))
    assert [(r["step"], r["mean_score"]) for r in rows if r["kind"] == "update"] == [
        (20, 5),
        (40, 5),
        (60, 15),
    ]
    assert mario.train(resume=result.checkpoint, out="elsewhere").solved


def test_a_list_of_stages_is_one_network_that_moves_on_at_a_clear(shipped):
    stored = checkpoint.read(shipped)
    start = stored.counters.steps
    result = mario.train("1-1,1-2,1-3", resume=shipped, steps=start)
    moved = checkpoint.read(result.checkpoint)
    assert (result.checkpoint.name, moved.settings.target) == ("mario_1_1+1_2+1_3.pt", "1-2")
    assert all(torch.equal(moved.weights[name], stored.weights[name]) for name in stored.weights)
    assert mario.train("1-1,1-2,1-3", steps=start + 8).start_step == start
    assert mario.evaluate(target="1-1,1-2,1-3", no_video=True).episodes[0].stage == "1-2"
