import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.algorithms.settings import DistillationSettings
from mario.envs.make import find_task
from mario.envs.smb import ram
from mario.envs.task import Emulation
from mario.practice.demonstrations import Demonstrations
from mario.practice.env import Practice
from mario.practice.settings import PracticeSettings
from mario.recipes.guidance import route_of
from mario.recipes.one_network import one_network
from mario.training.metrics import read_rows

BOTH = "1-1,4-1"
SMALL = {
    "network": {"hidden": 64, "blocks": 1},
    "ppo": {"minibatch": 256, "rollout_steps": 16, "anneal_steps": 40_960},
    "distillation": {"hold_steps": 32_768, "fade_steps": 8192},
    "evaluation": {"every": 10**9},
}


def train(**flags):
    return mario.train(BOTH, one_network=True, num_envs=64, **{"settings": SMALL} | flags)


def mean_x_by_stage(path):
    episodes = mario.evaluate(path, power="small", episodes=16, no_video=True).episodes
    return {s: np.mean([each.x for each in episodes if each.target == s]) for s in BOTH.split(",")}


def test_one_network_improves_on_both_stages_resumes_and_fine_tunes(shipped, capsys):
    before = mean_x_by_stage(train(teachers=shipped.parent, steps=0).checkpoint)
    train(teachers=shipped.parent, steps=32_768)
    result = train(teachers=shipped.parent, steps=40_960)
    assert (result.start_step, result.method) == (32_768, "distillation+ppo")
    assert (result.checkpoint.name, result.teacher_steps) == ("mario_all_1_1+4_1.pt", 696_959)
    assert "4-1" in capsys.readouterr().err.splitlines()[-2]  # the table of stages
    after = mean_x_by_stage(result.checkpoint)
    assert all(after[stage] > max(2 * before[stage], 1200) for stage in after), (before, after)
    rows = list(read_rows(result.checkpoint.with_suffix(".jsonl")))
    assert list(dict.fromkeys(row["phase"] for row in rows if "phase" in row)) == [
        "distil",
        "kickstart",
    ]
    assert rows[-1]["stages"].keys() == {"1-1", "4-1"}
    assert mario.evaluate(target=BOTH, no_video=True, episodes=1).checkpoint == result.checkpoint

    tables = {"practice": {"routes": 1}}
    tuned = mario.train("3-2", resume=result.checkpoint, until="0.9", steps=45_056, settings=tables)
    old, new = (checkpoint.read(each.checkpoint) for each in (result, tuned))
    assert (tuned.checkpoint.name, new.settings.stages, tuned.updates) == ("mario_3_2.pt", (), 41)
    assert 0 < (new.weights["critic.weight"] - old.weights["critic.weight"]).abs().max() < 0.01


def test_teachers_that_are_lacking_are_trained_first(shipped):
    Path("mine").mkdir()
    shutil.copy(shipped, "mine")
    tables = SMALL | {"distillation": {"teacher_steps": 300}}
    assert "not all trained" in train(teachers="mine", settings=tables, minutes=0).describe()
    result = train(teachers="mine", settings=tables, steps=0)
    assert {path.name[:9] for path in Path("checkpoints/teachers").glob("*.pt")} == {"mario_4_1"}
    assert result.teacher_steps == checkpoint.read(shipped).counters.steps + 300


def test_a_policy_that_cannot_teach_is_named():
    mario.train("1-1", out="mine", steps=0)
    with pytest.raises(MarioError, match=r"mario_1_1\.pt can't teach: .* route through 1-1"):
        mario.train("1-1", one_network=True, teachers="mine")


def test_the_teachers_weight_holds_and_then_falls_geometrically():
    settings = DistillationSettings(
        hold_weight=20, weight=8, hold_steps=10, fade_steps=30, final_weight=1
    )
    assert [settings.weight_at(step) for step in (0, 10, 20, 30, 40, 99)] == pytest.approx(
        [20, 8, 4, 2, 1, 1]
    )


@pytest.fixture
def mixed(shipped):
    teachers = [checkpoint.read(shipped.with_name(f"mario_{name}.pt")) for name in ("1_1", "4_1")]
    stages = [
        Demonstrations(
            find_task(each.settings.target),
            one_network(("1-1",)).env,
            Emulation(),
            [route_of(each)],
            each.settings.env,
        )
        for each in teachers
    ]
    env = Practice(stages, 32, PracticeSettings(true_starts=1, rewinds=0))
    env.reset(seed=0)
    return env


def test_starts_are_as_a_player_meets_them_and_only_small_mario_has_a_teacher(mixed):
    memory, starts = mixed.unwrapped.game.ram, Counter()
    for _ in range(300):
        observation, _, terminated, truncated, _ = mixed.step(np.full(32, 3))
        for i in np.flatnonzero(terminated | truncated):
            halfway, power = ram.x_position(memory[i]) > 1000, memory[i, ram.POWER]
            starts[bool(halfway), power, observation["previous_action"][i].any()] += 1
            assert observation["teacher"][i] == (-1 if power else 4 * int(memory[i, ram.WORLD]))
    alone = {(False, power, False) for power in range(3)}
    assert starts.keys() == alone | {(halfway, 0, True) for halfway in (False, True)}


def test_stages_are_drawn_by_how_often_they_fail_with_a_floor(mixed):
    easy, hard = mixed._stages
    easy.failure_rate.value, hard.failure_rate.value = 0, 0.23
    assert np.mean([mixed._draw_stage() is easy for _ in range(2000)]) == pytest.approx(
        0.2, abs=0.03
    )


def test_a_stages_first_episodes_count_equally_and_later_ones_fade(mixed):
    rate = mixed._stages[0].failure_rate
    for failed in [True] * 2 + [False] * 16:
        rate.record(failed)
    assert rate.value == pytest.approx(3 / 20)  # it begins as if one of two had failed
    for _ in range(30):
        rate.record(failed=False)
    assert rate.value == pytest.approx(3 / 20 * 0.95**30)


def test_a_policy_ignores_what_its_teachers_are_shown(mixed):
    agent = mario.agent.agent.Agent(one_network(("1-1",)), device="cpu")
    observation, *_ = mixed.step(np.full(32, 3))
    own = {key: observation[key] for key in ("pixels", "previous_action")}
    logits = [
        agent.policy.peek(each, agent.policy.initial_state(32))[0].logits
        for each in (observation, own)
    ]
    assert torch.equal(*logits)
