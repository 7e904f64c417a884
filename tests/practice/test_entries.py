from dataclasses import replace

import numpy as np
import pytest

from mario.agent import checkpoint
from mario.config.presets import one_network
from mario.envs.make import find_task
from mario.envs.smb import ram
from mario.envs.smb.game import End
from mario.envs.task import Emulation
from mario.practice.demonstrations import Demonstrations
from mario.practice.entries import Entries
from mario.practice.env import ENTRY_DRILLS, Practice
from mario.practice.settings import PracticeSettings
from mario.practice.starts import Snapshot, row_of

SETTINGS = one_network(("1-1",)).env


def route_of(shipped, stage):
    return checkpoint.read(shipped.with_name(f"mario_{stage.replace('-', '_')}.pt")).guidance.route


def test_a_stage_is_entered_with_the_frames_and_actions_that_a_game_has_there(shipped):
    def last_observation(target):
        env = find_task(target).make_env(replace(SETTINGS, protocol="fixed"), Emulation(), 1, True)
        env.reset()
        for action in route_of(shipped, "1-1"):
            observation, *_, info = env.step(np.array([action]))
        assert info["flag_get"][0]
        return row_of(observation, 0)

    in_a_game, generator = last_observation("game"), np.random.default_rng(0)
    alone = {
        "pixels": in_a_game["pixels"][..., [-1, -1]],
        "previous_action": 0 * in_a_game["previous_action"],
    }
    before, entries = Entries(), Entries(*[[Snapshot(None, None, 0, alone)]] * 2)
    entries.arrivals = before.clears
    before.remember(End.CLEAR, last_observation("1-1"))
    before.remember(End.STALL, alone)

    def share_like(observation, as_in_a_game):
        drawn = [entries.draw(generator, as_in_a_game)[0].observation for _ in range(500)]
        return np.mean([all(np.array_equal(o[key], observation[key]) for key in o) for o in drawn])

    assert share_like(in_a_game, True) == pytest.approx(0.85 * 0.75 * 0.75, abs=0.07)
    assert share_like(alone, False) == 1


def test_a_stages_clears_lead_into_the_next_and_some_drills_begin_there(shipped):
    stages = [
        Demonstrations(find_task(stage), SETTINGS, Emulation(), [route_of(shipped, stage)])
        for stage in ("1-1", "4-1")
    ]
    env = Practice(stages, 1, PracticeSettings(true_starts=0, own_states=0))
    env.reset(seed=0)
    first, second = (stage.entries for stage in env._stages)
    assert second.arrivals is first.clears
    assert first.arrivals is not second.clears

    entered = {id(state.moment) for e in (first, second) for state in e.beginnings + e.halfway}
    begun = [id(env._fresh(0).run_up[0].state.moment) in entered for _ in range(1000)]
    assert np.mean(begun) == pytest.approx(ENTRY_DRILLS, abs=0.04)

    env.unwrapped.game.ram[0, ram.PLAYER_STATE] = ram.ON_FLAGPOLE
    *_, info = env.step(np.array([3]))
    assert [*first.clears, *second.clears][0] is info["final_obs"][0]
