"""Plain PPO on a set of stages or levels, with a curve on others."""

import pytest

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.training.metrics import read_rows

BRIEF = {"evaluation": {"every": 512, "episodes": 1, "held_out_episodes": 2}}


def checks(result):
    rows = read_rows(result.checkpoint.with_suffix(".jsonl"))
    return [row for row in rows if row["kind"] == "evaluation"]


def test_it_trains_on_its_set_alone_and_plays_the_held_out_at_each_check():
    played = set()

    def reward(step):
        played.update(zip(step.info["world"].tolist(), step.info["stage"].tolist(), strict=True))
        return step.reward

    flags = {"one_network": True, "num_envs": 16, "settings": BRIEF}
    mario.train("1-1,2-1,3-1", guide="none", held_out="4-1,5-1", reward=reward, steps=512, **flags)
    result = mario.train("3-1,1-1,2-1", steps=1024, **flags)  # which keeps its recipe and curve
    assert played == {(1, 1), (2, 1), (3, 1)}
    assert (result.start_step, result.method, result.teacher_steps) == (512, "ppo", 0)
    held_out = [row for row in checks(result) if row.get("group") == "held_out"]
    assert {(row["step"], row["target"], *row["stages"]) for row in held_out} == {
        (step, "4-1,5-1", "4-1", "5-1") for step in (512, 1024)
    }
    episodes = mario.evaluate(result.checkpoint, episodes=1, no_video=True).episodes
    assert [each.target for each in episodes] == ["1-1", "2-1", "3-1"]


def test_a_target_that_is_a_set_is_judged_on_each_of_its_levels():
    flags = {"held_out": "gen:3000..3002", "num_envs": 8, "steps": 256, "settings": BRIEF}
    result = mario.train("gen:2000..2003", **flags)
    assert checkpoint.read(result.checkpoint).settings.recipe == "many-levels"
    own, held_out = (list(row["stages"]) for row in checks(result))
    assert (own, len(held_out)) == ([f"gen:{seed}" for seed in range(2000, 2004)], 3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"target": "gen:2000..2009", "held_out": "gen:2009..2020"}, "gen:2009 is trained on"),
        ({"target": "1-1", "held_out": "CartPole-v1"}, "can't be held out"),
        ({"target": "gen:2000..2009", "one_network": True}, "add --guide none"),
        ({"target": "1-1,CartPole-v1", "one_network": True, "guide": "none"}, "CartPole-v1"),
    ],
)
def test_a_set_that_cannot_be_used_so_is_refused(flags, message):
    with pytest.raises(MarioError, match=message):
        mario.train(**flags)
