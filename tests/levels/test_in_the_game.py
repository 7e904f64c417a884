"""A Level, played by the real game."""

from dataclasses import replace

import numpy as np
import pytest

from mario import SaveState
from mario.base.errors import MarioError
from mario.envs.smb import luck, ram
from mario.envs.smb.vector import MarioVectorEnv
from mario.levels.level import (
    IS_SCENERY,
    MOST_COLUMNS,
    MOST_THINGS,
    ROWS,
    Area,
    Backdrop,
    Block,
    Kind,
    Level,
    Palette,
    Scenery,
    Thing,
)
from mario.nes.console import Button
from mario.nes.rom import GAMES, LOST_LEVELS

RUN, JUMP = Button.RIGHT | Button.B, Button.RIGHT | Button.A | Button.B
FRENZY, HARD_MODE, IN_A_WHIRLPOOL = 0x06CB, 0x06CC, 0x047D
QUEUE_LENGTH = 0x0300
SPINY, FLAG, SPRING, CANNON_BULLET = 0x12, 0x30, 0x32, 0x33
POLE = Block.POLE_BALL, *[Block.POLE] * 9, Block.STAIR

in_both_games = pytest.mark.parametrize("game", GAMES)


def flat(width=48):
    blocks = np.zeros((ROWS, width), np.uint8)
    blocks[11:] = Block.GROUND
    return blocks


def with_pole(width=48):
    blocks = flat(width)
    blocks[:11, -1] = POLE
    return blocks


def actors(memory):
    """The kind, x and y of each."""
    slots = [slot for slot in range(ram.ACTOR_SLOTS) if memory[ram.ACTOR_PRESENT + slot] == 1]
    memory = memory.astype(int)
    return [
        (
            memory[ram.ACTOR_KIND + slot],
            256 * memory[ram.X_PAGE + 1 + slot] + memory[ram.X_IN_PAGE + 1 + slot],
            memory[ram.Y_IN_SCREEN + 1 + slot],
        )
        for slot in slots
    ]


def kinds(memory):
    return [kind for kind, *_ in actors(memory)]


def column_in_ram(memory, column):
    first = ram.BLOCKS + column // 16 % 2 * ROWS * 16 + column % 16
    return memory[first : first + 16 * ROWS : 16]


@pytest.mark.parametrize("seed", range(8))
def test_the_blocks_in_ram_are_where_a_random_grid_has_them(player, seed):
    generator = np.random.default_rng(seed)
    width = MOST_COLUMNS if seed == 0 else generator.integers(16, 120)
    blocks = generator.choice(list(Block), (ROWS, width)).astype(np.uint8)
    blocks[generator.random(blocks.shape) < 0.3] = Block.EMPTY
    blocks[:3, :4] = Block.EMPTY  # or he would take a coin as he enters
    looks = Area(seed % 4), *(each(generator.choice(each)) for each in (Palette, Scenery, Backdrop))
    mario = player(Level(blocks, (), *looks, start=(1, 1)), game=list(GAMES)[seed // 4])
    expected, seen = np.where(IS_SCENERY[blocks], 0, blocks), 0
    for _ in range(20 * width):
        while seen < min(ram.scroll(mario.ram) // 16 + 17, width):
            assert column_in_ram(mario.ram, seen).tolist() == expected[:, seen].tolist()
            seen += 1
        if seen < width:
            mario.float_on(0x20)
    assert seen == width


@in_both_games
def test_every_kind_begins_at_its_place(game):
    env = MarioVectorEnv(1, game=game, view="ram")
    placeless = {kind for kind in Kind if kind.name.endswith(("FRENZY", "STOP"))}
    for kind in set(Kind) - placeless:
        env.begin({0: Level(flat(), [Thing(kind, 12, 7)])})
        found, x, y = actors(env.ram[0])[0]
        assert found == (SPINY if kind is Kind.SPINY else kind)
        centred = {Kind.PIRANHA: 8, Kind.SMALL_RISING_LIFTS: 12, Kind.SMALL_SINKING_LIFTS: 12}
        assert abs(x - 12 * 16 - centred.get(kind, 0)) <= 5, kind
        if kind not in (Kind.PODOBOO, Kind.TOAD):
            # Walkers are drawn 24 pixels tall, and Bowser 32. The rest begin at their block's top.
            height = 8 if kind < 0x15 and kind is not Kind.PIRANHA else 16 * (kind is Kind.BOWSER)
            assert abs(y + height - (32 + 7 * 16)) <= 4, kind


@in_both_games
def test_every_one_of_the_most_things_comes_in_turn(player, game):
    things = [Thing(Kind.FIREBAR, 20 + 6 * i, 2 + i % 9) for i in range(68)]
    things += [Thing(Kind.STOP_FRENZY, 20 + i) for i in range(MOST_THINGS - len(things))]
    mario, seen = player(Level(flat(MOST_COLUMNS), things[::-1]), game=game, skip=4), set()
    for _ in range(1000):
        mario.float_on(0x20)
        seen |= {(x // 16, y // 16 - 2) for _, x, y in actors(mario.ram)}
    assert seen == {(column, row) for _, column, row in things[:68]}


def test_a_sixth_enemy_is_skipped_and_bowser_needs_two_slots(player):
    firebars = [Thing(Kind.FIREBAR, 8 + i, 3) for i in range(5)]
    for things in [*firebars, Thing(Kind.GOOMBA, 14, 10)], [*firebars[:4], Thing(Kind.BOWSER, 14)]:
        mario = player(Level(flat(), things))
        mario.hold(Button.NONE, 10)
        assert kinds(mario.ram) == [Kind.FIREBAR] * (len(things) - 1)


@in_both_games
@pytest.mark.parametrize(
    ("cause", "area", "comes"),
    [
        (Kind.FLYING_CHEEP_FRENZY, Area.OVERWORLD, {Kind.FLYING_CHEEP_FRENZY}),
        (Kind.FLAME_FRENZY, Area.CASTLE, {Kind.FLAME_FRENZY}),
        (Kind.BULLET_FRENZY, Area.OVERWORLD, {Kind.BULLET_BILL}),
        (Kind.BULLET_FRENZY, Area.WATER, {Kind.GREY_CHEEP, Kind.RED_CHEEP}),
        (Kind.LAKITU, Area.OVERWORLD, {SPINY}),
    ],
)
def test_a_frenzy_lasts_until_it_is_stopped(player, game, cause, area, comes):
    things = [Thing(cause, 20, 1), Thing(Kind.STOP_FRENZY, 60)]
    mario, seen = player(Level(flat(80), things, area), game=game, skip=2), set()
    while mario.x < 45 * 16:
        mario.float_on(0x60)
        seen.update(kinds(mario.ram))
    assert (bool(seen & comes), mario.ram[FRENZY] != 0) == (True, True)
    mario.float_to(66 * 16, 0x60)
    assert mario.ram[FRENZY] == 0


@in_both_games
@pytest.mark.parametrize("area", [Area.OVERWORLD, Area.WATER])
def test_a_cannon_fires_even_on_the_first_screen_but_not_under_water(player, game, area):
    blocks = flat()
    blocks[5, 12] = Block.CANNON
    mario = player(Level(blocks, area=area), game=game, skip=4)
    mario.hold(Button.NONE, 200, until=lambda: actors(mario.ram))
    assert kinds(mario.ram) == ([] if area is Area.WATER else [CANNON_BULLET])


@in_both_games
@pytest.mark.parametrize("others", [0, 5])
def test_a_spring_throws_mario_up_even_when_no_slot_is_free(player, game, others):
    blocks = flat()
    blocks[9:11, 26] = Block.SPRING, Block.SPRING_BASE
    mario = player(Level(blocks, [Thing(Kind.FIREBAR, 15, 0)] * others), game=game)
    mario.float_to(26 * 16 - 2, 0x70)
    assert SPRING in kinds(mario.ram)
    mario.hold(Button.NONE, 60, until=lambda: mario.ram[ram.Y_IN_SCREEN] >= 0x90)
    mario.hold(Button.NONE, 60, until=lambda: mario.ram[ram.Y_IN_SCREEN] < 0x70)
    assert mario.ram[ram.Y_IN_SCREEN] < 0x70


@in_both_games
@pytest.mark.parametrize("width", [16, 33, 48])
def test_a_pole_in_the_last_column_clears_the_level(player, game, width):
    mario = player(Level(with_pole(width)), game=game, skip=4)
    mario.hold(RUN, 120)
    assert FLAG in kinds(mario.ram)
    mario.hold(JUMP, 20)
    assert mario.end == "clear"
    assert abs(ram.scroll(mario.ram) - 16 * (width - 16)) <= 3


@in_both_games
def test_the_axe_clears_the_level(player, game):
    blocks = flat()
    blocks[11, 30:32] = Block.AXE
    mario = player(Level(blocks, area=Area.CASTLE), game=game, skip=4)
    mario.hold(RUN, 200)
    assert (mario.end, mario.x // 16) == ("clear", 29)


@in_both_games
@pytest.mark.parametrize("own_room", [False, True])
def test_a_side_pipe_leads_to_the_exit_room(player, game, own_room):
    blocks, room = flat(), with_pole(20)
    blocks[9:11, 40] = Block.SIDE_MOUTH_TOP, Block.SIDE_MOUTH_BOTTOM
    room[9:11, 3:5] = Block.PIPE_LEFT
    exit_room = Level(room, [Thing(Kind.FIREBAR, 10, 0)], Area.CASTLE) if own_room else None
    mario = player(Level(blocks, area=Area.UNDERGROUND, exit_room=exit_room), game=game, skip=4)
    mario.hold(RUN, 200, until=lambda: mario.game.cuts[0])
    assert mario.ram[ram.AREA_TYPE] == (Area.CASTLE if own_room else Area.OVERWORLD)
    assert (Kind.FIREBAR in kinds(mario.ram)) == own_room
    assert mario.x // 16 == 3
    assert mario.env.distances[0] == 48 * 16 + mario.x
    mario.hold(RUN, 100)
    mario.hold(JUMP, 20)
    assert mario.end == "clear"


@in_both_games
def test_a_pit_under_water_has_a_whirlpool(player, game):
    blocks = flat()
    blocks[11:, 24:28] = Block.EMPTY
    mario, pulled = player(Level(blocks, area=Area.WATER), game=game), set()
    while mario.x < 32 * 16:
        mario.float_on(0x60)
        if mario.ram[IN_A_WHIRLPOOL]:
            pulled.add((mario.x - 2) // 16)
    assert pulled - {22} == set(range(23, 28))


@in_both_games
def test_a_solid_field_of_coins_does_not_crash_the_game(game):
    """Each coin queues an update of the status bar, and holds up the queue for a frame."""
    blocks = flat(200)
    blocks[:11, 6:] = Block.COIN
    env = MarioVectorEnv(8, stage=Level(blocks), game=game, power="big", view="ram", skip=2)
    env.reset()
    for actions in np.random.default_rng(0).choice([3, 4, 4, 4], (300, 8)):
        memory, *_ = env.step(actions)
        assert memory[:, QUEUE_LENGTH].max() < 0x40
    assert ram.x_position(memory).min() > 1000


def test_the_screen_stops_at_a_scroll_stop(player):
    mario = player(Level(flat(), [Thing(Kind.SCROLL_STOP, 29)]), skip=4)
    mario.hold(RUN, 120)
    assert abs(ram.scroll(mario.ram) + 256 - 30 * 16) <= 3


@in_both_games
def test_the_start_the_clock_and_the_world_are_the_levels(player, game):
    blocks = flat()
    blocks[1, 9] = Block.STAIR
    for world in (5, 6):
        mario = player(Level(blocks, clock=200, world=world, start=(9, 0)), game=game)
        mario.hold(Button.NONE, 5)
        place = mario.x, mario.ram[ram.Y_IN_SCREEN], mario.ram[ram.PLAYER_STATE]
        assert place == (9 * 16, 16, ram.IN_CONTROL)
        assert (mario.info["time"], mario.info["world"]) == (200, world)
        assert mario.ram[HARD_MODE] == (world == 6)


@in_both_games
def test_each_area_palette_scenery_and_backdrop_looks_different(game):
    blocks = flat()
    blocks[5, 5:7] = Block.PIPE_LEFT, Block.CLOUD
    blocks[11:, 8:] = Block.EMPTY
    usual = Level(blocks)
    choices = {"area": Area, "palette": Palette, "scenery": Scenery, "backdrop": Backdrop}
    changes = [{key: one} for key in choices for one in choices[key] if one != getattr(usual, key)]
    changes.remove({"palette": Palette.GREY})  # a castle's colours
    levels = [usual, *(replace(usual, **change) for change in changes)]
    env = MarioVectorEnv(len(levels), game=game)
    env.begin(dict(enumerate(levels)))
    assert len({picture.tobytes() for picture in env.observe()}) == len(levels)


def test_the_american_release_plays_levels_too(player, american_rom):
    mario = player(Level(with_pole(), [Thing(Kind.FIREBAR, 40, 0)]), rom=american_rom, skip=4)
    mario.hold(RUN, 120)
    mario.hold(JUMP, 20)
    assert (mario.end, Kind.FIREBAR in kinds(mario.ram)) == ("clear", True)


@in_both_games
def test_hard_draws_powers_luck_and_delays(game):
    env = MarioVectorEnv(24, game=game, stage=Level(flat()), protocol="hard", view="ram")
    memory, info = env.reset(seed=0)
    assert set(memory[:, ram.POWER]) == {0, 1, 2}
    assert np.array_equal(memory[:, ram.IS_SMALL], memory[:, ram.POWER] == 0)
    assert len(set(info["time"])) > 3
    drawn = {row.tobytes() for row in memory[:, ram.RANDOM : ram.RANDOM + luck.BYTES]}
    assert len(drawn) == 24
    assert drawn <= {row.tobytes() for row in luck.generator_states()}
    assert np.array_equal(env.reset(seed=0)[0], memory)


def play(env, steps=30):
    return [env.step([3] * env.num_envs)[0] for _ in range(steps)][-1]


def test_each_machine_plays_its_own_level_or_stage_as_it_would_alone():
    goomba = Level(flat(), [Thing(Kind.GOOMBA, 30, 10)])
    alone = [{}, {"stage": goomba}, {"stage": goomba, "game": LOST_LEVELS}]
    batch = MarioVectorEnv(3, skip=4)
    batch.reset()
    batch.begin({1: goomba})
    batch.begin({2: goomba}, LOST_LEVELS)
    assert batch.widths.tolist() == [0, 768, 768]
    pictures = play(batch)
    for machine, arguments in enumerate(alone):
        env = MarioVectorEnv(1, skip=4, **arguments)
        env.reset()
        assert np.array_equal(play(env)[0], pictures[machine])
        assert np.array_equal(env.ram[0], batch.ram[machine])


def test_a_moment_and_a_save_state_carry_their_level():
    env, other = MarioVectorEnv(2, skip=4), MarioVectorEnv(1, skip=4)
    env.reset()
    env.begin({0: Level(with_pole(40), scenery=Scenery.FENCES)})
    moment, stage, state = env.save(0), env.save(1), env.clone_state(0)
    expected = play(env, 60)
    env.restore(1, moment)
    env.restore(0, stage)
    assert env.widths.tolist() == [0, 640]
    assert np.array_equal(play(env, 60), expected[::-1])
    other.restore_state(0, SaveState.from_bytes(state.to_bytes()))
    assert np.array_equal(play(other, 60)[0], expected[0])


def under_way_in_a_level():
    blocks = with_pole(64)
    blocks[7, 20:50:3] = Block.CANNON
    env = MarioVectorEnv(1, stage=Level(blocks, [Thing(Kind.SPINY, 60, 10)]), skip=4)
    env.reset()
    play(env)
    return env


def test_a_stored_state_of_version_2_plays_on_as_it_did(fixtures):
    env, original = MarioVectorEnv(1, skip=4), under_way_in_a_level()
    env.restore_state(0, SaveState.from_bytes((fixtures / "save_state_2/level.state").read_bytes()))
    assert np.array_equal(play(env, 20), play(original, 20))
    assert np.array_equal(env.ram, original.ram)


def test_nes_py_refuses_a_level():
    with pytest.raises(MarioError, match='need emulator="native"'):
        MarioVectorEnv(1, stage=Level(flat()), emulator="nes-py")
