"""The Lost Levels, as a second game under the same rules."""

import gymnasium
import numpy as np
import pytest

from mario import MarioError
from mario.envs.smb import luck, ram
from mario.envs.smb.targets import LOST_STAGES
from mario.envs.smb.vector import MarioVectorEnv
from mario.nes.console import Button
from mario.nes.rom import load_rom

WATER, UNDERGROUND, CASTLE = 0, 2, 3  # values of AREA_TYPE


def test_the_game_is_chosen_by_an_argument_or_by_the_stages_name():
    named, prefixed, original = (
        gymnasium.make("mario:Mario-v0", **arguments)
        for arguments in ({"game": "lost-levels", "stage": "1-1"}, {"stage": "lost:1-1"}, {})
    )
    assert np.array_equal(named.reset()[0], prefixed.reset()[0])
    assert not np.array_equal(named.reset()[0], original.reset()[0])
    assert (named.metadata["render_fps"], original.metadata["render_fps"]) == (60, 50)


def test_each_stage_begins_in_a_room_of_its_own(player):
    memories = {stage: player(stage).ram for stage in LOST_STAGES}
    assert len({ram.area(memory)[2:] for memory in memories.values()}) == 16
    kinds = {stage: memory[ram.AREA_TYPE] for stage, memory in memories.items()}
    assert [stage for stage in kinds if kinds[stage] == CASTLE] == list(LOST_STAGES[3::4])
    assert (kinds["lost:1-2"], kinds["lost:3-2"]) == (UNDERGROUND, WATER)


def test_varied_draws_from_the_cycle_that_this_games_generator_has_too(player):
    mario, found = player("lost:1-1"), []
    for _ in range(40):
        mario.hold(Button.NONE)
        generator = mario.ram[ram.RANDOM : ram.RANDOM + luck.BYTES]
        found.append((luck.generator_states() == generator).all(1).any())
    assert np.mean(found) > 0.5
    env = MarioVectorEnv(30, stage="lost:3-3", protocol="varied", view="small")
    _, info = env.reset(seed=0)
    assert set(env.game.ram[:, ram.POWER]) == {0, 1, 2}
    assert (set(info["x_pos"]), set(info["world"]), set(info["stage"])) == ({40}, {3}, {3})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"stage": "lost:5-1"}, "lost:1-1 to lost:4-4"),
        ({"game": "lost-levels", "stage": "game"}, "lost:1-1 to lost:4-4"),
        ({"game": "zelda"}, "original, lost-levels"),
        ({"stage": "lost:1-1", "rom": load_rom().path}, "it is the original game"),
    ],
)
def test_what_can_not_be_played_is_refused(arguments, message):
    with pytest.raises(MarioError, match=message):
        MarioVectorEnv(**arguments)
