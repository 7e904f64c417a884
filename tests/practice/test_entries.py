import numpy as np
import pytest

import mario
from mario.agent import checkpoint
from mario.envs.make import find_task
from mario.envs.smb import ram
from mario.envs.smb.game import End
from mario.envs.task import Emulation
from mario.models.policy import Player
from mario.practice.demonstrations import Demonstrations
from mario.practice.entries import CARRIED_SHARE, Carrier, Entries
from mario.practice.env import ENTRY_DRILLS, Practice
from mario.practice.settings import PracticeSettings
from mario.practice.starts import row_of
from mario.recipes.guidance import route_of
from mario.recipes.one_network import one_network

SETTINGS = one_network(("1-1",)).env
MOTION = [ram.X_IN_PAGE, ram.Y_IN_SCREEN, 0x57, 0x705]  # those two are his speed


def route_through(shipped, stage):
    return route_of(checkpoint.read(shipped.with_name(f"mario_{stage.replace('-', '_')}.pt")))


def shown(shipped, stage, settings=SETTINGS):
    return Demonstrations(find_task(stage), settings, Emulation(), [route_through(shipped, stage)])


def as_met(observation, memory):
    parts = observation["pixels"], observation["previous_action"], memory[MOTION]
    return b"".join(part.tobytes() for part in parts)


@pytest.mark.parametrize(("after", "stage", "games"), [("death", "1-1", 8), ("clear", "1-2", 1)])
def test_a_life_begins_with_the_frames_actions_and_motion_that_it_has_in_a_game(
    shipped, after, stage, games
):
    agent, generator = mario.load(shipped), np.random.default_rng(0)
    settings = agent.env_settings("varied")
    entered = shown(shipped, stage, settings)
    carrier, (start, _) = Carrier(entered), entered.new_lives()
    carrier.env.reset(seed=0)
    memory, motions = carrier.env.unwrapped.ram[0], set()
    player = Player(agent.policy, 1)
    env = find_task("game").make_env(settings, Emulation(), 1, True)
    game = env.unwrapped.game
    for seed in range(games):
        observation, _ = env.reset(seed=seed)
        while not (game.lives_lost if after == "death" else game.stages_cleared)[0]:
            actions = np.array([3]) if after == "death" else player.act(observation)
            observation, *_ = env.step(actions)
        in_a_game = row_of(observation, 0)
        past = in_a_game | {"pixels": in_a_game["pixels"] * np.array([1, 0], np.uint8)}
        carried = (carrier.carry(past, start, generator).observation for _ in range(4000))
        assert as_met(in_a_game, game.ram[0]) in (as_met(each, memory) for each in carried)
        motions.add(game.ram[0, MOTION].tobytes())
    assert len(motions) >= min(games, 2)


def test_a_past_of_a_clear_leads_to_the_true_start_and_one_of_a_death_there_or_halfway(shipped):
    stage, generator = shown(shipped, "1-1"), np.random.default_rng(0)
    carrier, lives = Carrier(stage), stage.new_lives()
    carrier.env.reset(seed=0)
    entries = Entries([lives[0]], lives)
    entries.arrivals = entries.clears
    for end, action in {End.CLEAR: 1, End.DEATH: 3, End.STALL: 6}.items():
        entries.remember(end, lives[0].observation | {"previous_action": np.full(12, action)})

    drawn = [entries.draw(generator, carrier) for _ in range(300)]
    kinds = {(state.observation["previous_action"][0], half) for state, half in drawn}
    assert kinds == {(0, False), (1, False), (3, False), (3, True)}
    assert {(state.place.x > 1000, half) for state, half in drawn} == {(False, False), (True, True)}
    carried = [state is not lives[0] for state, _ in drawn]
    assert np.mean(carried) == pytest.approx(CARRIED_SHARE, abs=0.07)
    assert entries.draw(generator, None) == (lives[0], False)


def test_a_stages_clears_lead_into_the_next_and_some_drills_begin_there(shipped):
    stages = [shown(shipped, "1-1"), shown(shipped, "4-1")]
    env = Practice(stages, 1, PracticeSettings(true_starts=0, own_states=0))
    env.reset(seed=0)
    first, second = (stage.entries for stage in env._stages)
    assert second.arrivals is first.clears
    assert first.arrivals is not second.clears

    entered = {id(state.moment) for e in (first, second) for state in e.beginnings}
    begun = [id(env._fresh(0).run_up[0].state.moment) in entered for _ in range(1000)]
    assert np.mean(begun) == pytest.approx(ENTRY_DRILLS, abs=0.04)

    env.unwrapped.game.ram[0, ram.PLAYER_STATE] = ram.ON_FLAGPOLE
    *_, info = env.step(np.array([3]))
    assert [*first.clears, *second.clears][0] is info["final_obs"][0]
