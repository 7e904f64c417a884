"""Save states, RAM, and the views that are not pixels."""

import copy
import pickle
import subprocess
import sys
import zlib

import gymnasium
import msgspec
import numpy as np
import pytest

from mario import MarioError, SaveState, dropin
from mario.envs.make import find_task
from mario.envs.smb import ram, tiles
from mario.envs.smb.save_state import GZIP, MAGIC
from mario.envs.smb.vector import MarioVectorEnv
from mario.envs.task import Emulation, EnvSettings
from mario.nes.rom import load_rom

RUN = 3

# A checksum of all that 1,000 frames give. The whole game, so that they cross deaths and cuts.
PLAY = """
import zlib, numpy
def play(env):
    crc = 0
    for action in numpy.random.default_rng(1).integers(1, 5, 100).repeat(10):
        picture, *rest = env.step(action)
        crc = zlib.crc32(repr(rest).encode(), zlib.crc32(picture[::3].copy(), crc))
        if rest[1]:
            env.reset()
    return crc
"""
MAKERS = [
    "gymnasium.make('mario:Mario-v0', stage='game', protocol='hard')",
    "dropin.JoypadSpace(dropin.make('SuperMarioBros-v0'), dropin.SIMPLE_MOVEMENT)",
]


def under_way(steps=20, **arguments):
    env = gymnasium.make("mario:Mario-v0", skip=4, **arguments).unwrapped
    env.reset(seed=0)
    for _ in range(steps):
        env.step(RUN)
    return env


@pytest.mark.parametrize("maker", MAKERS)
def test_a_restored_state_gives_the_same_1000_frames_here_and_in_another_process(maker, tmp_path):
    exec(PLAY, scope := {})
    env = eval(maker)
    env.reset(seed=5)
    for action in [RUN] * 50 + [6] * 30:  # back from his best x, which the reward remembers
        env.step(action)
    state = env.unwrapped.clone_state(include_rng=True)
    (tmp_path / "state").write_bytes(state.to_bytes())
    expected = scope["play"](env)
    assert scope["play"](env) != expected
    env.unwrapped.restore_state(state)
    assert scope["play"](env) == expected

    script = PLAY + (
        f"import gymnasium, mario\nfrom mario import dropin\nenv = {maker}\nenv.reset()\n"
        "env.unwrapped.restore_state(mario.SaveState.from_bytes(open('state', 'rb').read()))\n"
        "print(play(env))"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script])) == expected


def test_a_state_brings_back_the_stall_count_the_best_x_and_the_end():
    env = under_way(reward="new-ground", stall_frames=80, view="tracked")
    for _ in range(12):
        picture, *_, info = env.step(6)
    state, turns = env.clone_state(), [0] * 5 + [6] * 30

    def outcomes():
        return [env.step(action)[1:4] for action in turns]

    expected, ended = outcomes(), env.clone_state()
    assert expected[0] == (0, False, False) != expected[-1]
    env.reset()
    restored_picture, restored_info = env.restore_state(state)
    assert (np.array_equal(restored_picture, picture), restored_info) == (True, info)
    assert outcomes() == expected
    assert env.restore_state(ended)[1]["end"] == "stall"


def test_a_state_goes_between_machines_stages_and_the_drop_in():
    source, batch = under_way(stage="4-1"), MarioVectorEnv(3, skip=4)
    batch.reset()
    pictures, info = batch.restore_state(2, source.clone_state())
    assert info["world"].tolist() == [1, 1, 4]
    pictures, rewards, *_ = batch.step([RUN] * 3)
    picture, reward, *_ = source.step(RUN)
    assert (np.array_equal(pictures[2], picture), rewards[2]) == (True, reward)

    other = dropin.SuperMarioBrosEnv()
    assert other.restore_state(batch.clone_state(2))[1]["world"] == 4
    assert 0 < other.step(0x82)[1] <= 3
    assert source.restore_state(other.clone_state())[1]["x_pos"] == ram.x_position(other.ram)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_an_environment_carries_on_as_the_original_does(duplicate):
    env = under_way(protocol="sticky", view="small")
    twin = duplicate(env)
    for action in [4, 0, 6, 3] * 20:
        assert np.array_equal(env.step(action)[0], twin.step(action)[0])
    assert duplicate(under_way(0, emulator="nes-py")).reset()[1]["x_pos"] == 40


def test_a_stored_state_of_version_1_plays_on_as_it_did(fixtures):
    stored = SaveState.from_bytes((fixtures / "save_state_1" / "mario_1_1.state").read_bytes())
    env, original = under_way(0, protocol="sticky"), under_way(protocol="sticky")
    env.restore_state(stored)
    for action in [4, 3, 0] * 10:
        ours, theirs = env.step(action), original.step(action)
        assert (np.array_equal(ours[0], theirs[0]), ours[1:]) == (True, theirs[1:])


def test_a_state_holds_none_of_the_rom():
    machine, rom = under_way().clone_state().machine, load_rom().data
    runs = (machine[start : start + 32] for start in range(len(machine) - 32))
    assert not [run for run in runs if len(set(run)) > 4 and run in rom]


def packed(fields):
    return MAGIC + b"\x01" + zlib.compress(msgspec.msgpack.encode(fields), wbits=GZIP)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "does not begin"),
        (pickle.dumps, "does not begin"),
        (lambda data: "state.bin", "takes bytes, not str"),
        (lambda data: data[:-5], "cut short"),
        (lambda data: data + b"\0", "too long"),
        (lambda data: data[:300] + bytes([data[300] ^ 1]) + data[301:], "damaged"),
        (lambda data: MAGIC + b"\x04" + data[len(MAGIC) + 1 :], "version 4"),
        (lambda data: packed({"rom": 3}), "damaged"),
        (lambda data: packed(bytes(1 << 21)), "too long"),
    ],
)
def test_bytes_that_are_damaged_or_foreign_are_refused(damage, message):
    with pytest.raises(MarioError, match=message):
        SaveState.from_bytes(damage(under_way(0).clone_state().to_bytes()))


def test_any_machine_with_a_true_checksum_is_refused_or_safe_to_run():
    env, generator = under_way(view="tracked"), np.random.default_rng(0)
    state, reasons, played = env.clone_state(), set(), 0
    # The CPU and the frame count follow RAM, and the PPU's registers come last.
    registers = [*range(2048, 2080), *range(-40, 0)]
    for place in registers * 3:
        machine = np.frombuffer(state.machine, np.uint8).copy()
        machine[2080:-40] = generator.integers(256, size=len(machine) - 2120)
        machine[place] = generator.choice([0, 240, 255, generator.integers(256)])
        data = msgspec.structs.replace(state, machine=machine.tobytes()).to_bytes()
        try:
            env.restore_state(SaveState.from_bytes(data))
            env._batch.game.idle(0, 2)
            env._batch.game.console.rgb(torn=True)
            played += 1
        except MarioError as error:
            reasons.add(str(error))
    assert played > 50
    assert len([reason for reason in reasons if "save state" in reason]) == 4


def test_what_can_not_be_restored_is_refused_and_changes_nothing():
    env, lost = under_way(), under_way(0, game="lost-levels").clone_state()
    before = env.clone_state()
    for attempt, message in [
        (lambda: env.restore_state(lost), "another game or ROM"),
        (lambda: env.restore_state(before.to_bytes()), "takes a SaveState, not bytes"),
        (under_way(0, emulator="nes-py").clone_state, 'need emulator="native"'),
        (lambda: MarioVectorEnv(2).clone_state(2), "between 0 and 1"),
        (lambda: MarioVectorEnv(2).clone_state(0, include_rng=True), "single environment"),
    ]:
        with pytest.raises(MarioError, match=message):
            attempt()
    assert env.clone_state() == before


def test_ram_is_live_and_read_only_and_its_view_is_a_copy():
    env = under_way(0, view="ram")
    memory, (kept, *_, info) = env.ram, env.step(RUN)
    assert np.array_equal(kept, memory)
    for _ in range(10):
        *_, info = env.step(RUN)
    assert ram.x_position(kept) < ram.x_position(memory) == info["x_pos"]
    with pytest.raises(ValueError, match="read-only"):
        memory[0] = 0


def test_the_tile_grid_shows_what_the_picture_does():
    env = under_way(21, view="tiles", render_mode="rgb_array")
    grid, picture = env.step(RUN)[0], env.render()
    assert env.observation_space.contains(grid)
    assert [np.argwhere(grid == kind)[:, 0].tolist() for kind in (tiles.MARIO, tiles.ENEMY)] == [
        [10],
        [10],
    ]
    assert (grid[11:] == tiles.BLOCK).all()
    # The picture is a frame or two behind RAM.
    shift, sky = (ram.scroll(env.ram) + 8) % 16 - 8, picture[0, 0]
    for row, column in np.argwhere(grid[:, 1:-1]):
        tile = picture[32 + 16 * row :, 16 + 16 * column - shift :][:16, :16]
        assert (tile != sky).any(-1).mean() > (0.7 if grid[row, column + 1] == tiles.BLOCK else 0.1)
    assert (under_way(0, view="tiles", power="big").step(0)[0] == tiles.MARIO).sum() == 2


def test_the_tile_grid_tells_coins_and_lifts(player):
    mario, seen = player("1-3"), set()
    while mario.x < 900:
        mario.float_on(y=40)
        seen.update(tiles.tile_grid(mario.game.ram).flat)
    assert seen == set(range(6))


@pytest.mark.parametrize("view", ["ram", "tiles"])
def test_no_policy_of_ours_is_given_a_view_of_ram(view):
    assert under_way(0, view=view).metadata["pixels"] is False
    for target, settings in [
        ("1-1", EnvSettings(view=view)),
        ("mario:Mario-v0", EnvSettings(arguments={"view": view})),
    ]:
        with pytest.raises(MarioError, match="sees only pixels"):
            find_task(target).make_env(settings, Emulation(), 1)
