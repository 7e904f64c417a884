import resource
import shutil
from itertools import groupby, islice
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest

import mario
from mario import MarioError
from mario.base.intervals import wilson
from mario.envs.make import find_task
from mario.envs.smb import ram
from mario.envs.smb.survey import survey
from mario.envs.smb.targets import STAGES
from mario.envs.smb.task import SECONDS_AFTER_CLEAR
from mario.envs.smb.vector import MarioVectorEnv
from mario.envs.task import Emulation, EnvSettings


def read_video(path):
    reader = imageio_ffmpeg.read_frames(str(Path(path).resolve()))
    facts = next(reader)
    width, height = facts["size"]
    scale = height // 240
    frames = (np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in reader)
    return facts["fps"], [frame[:: 4 * scale, :: 4 * scale].copy() for frame in frames]


@pytest.mark.parametrize("emulator", ["native", "nes-py"])
def test_the_shipped_policy_plays_before_any_training_and_clears(emulator, capsys):
    result = mario.evaluate(emulator=emulator, no_video=True)
    assert result.clear_rate == 1
    assert f"{result.checkpoint} (the shipped policy)" in capsys.readouterr().err


def test_with_no_checkpoint_it_says_how_to_get_one():
    with pytest.raises(MarioError, match="mario train CartPole-v1"):
        mario.evaluate(target="CartPole-v1")


def test_ten_greedy_episodes_from_the_fixed_start_are_reported_as_one():
    result = mario.evaluate(episodes=10, no_video=True)
    assert result.distinct == 1
    assert "All 10 episodes are one trajectory" in result.describe()


@pytest.mark.parametrize(
    "noise", [{"protocol": "sticky"}, {"protocol": "delayed"}, {"sample": True}]
)
def test_noise_follows_the_seed(noise):
    first, again, other = (
        mario.evaluate(episodes=18, seed=seed, no_video=True, **noise) for seed in (1, 1, 2)
    )
    assert first.episodes == again.episodes
    assert len(first.episodes) == 18
    assert first.distinct > 8
    assert not {e.replay.seed for e in first.episodes} & {e.replay.seed for e in other.episodes}


def test_a_policy_can_play_another_target(shipped):
    episode = mario.evaluate(target="1-1", no_video=True).episodes[0]
    whole_game = mario.evaluate(shipped, target="game", no_video=True)
    assert whole_game.episodes[0].replay.actions[: episode.steps] == episode.replay.actions
    assert whole_game.episodes[0].stage != "1-1"


@pytest.mark.parametrize(("name", "error"), [("-a: b.mp4", 4), ("new/%d.gif", 0)])
def test_the_video_has_every_frame_in_colour_at_real_speed_through_the_flag(name, error):
    result = mario.evaluate(video=name)
    env, expected = MarioVectorEnv(1, skip=4, autoreset=False), []
    env.reset()
    env.game.on_frame = lambda: expected.append(env.game.console.rgb()[0, ::4, ::4].copy())
    for action in result.episodes[0].replay.actions:
        *_, info = env.step([action])
    assert info["flag_get"]
    env.game.idle(0, 50 * SECONDS_AFTER_CLEAR)
    flag_y = env.game.ram[0, 0xD4]
    assert flag_y >= 0xAA  # at the foot of the pole

    fps, frames = read_video(name)
    assert (result.video, fps, len(frames)) == (Path(name), 50, len(expected))
    assert np.abs(np.array(frames, np.int16) - expected).mean((1, 2, 3)).max() <= error


def test_a_folder_plays_the_whole_game_with_each_stages_policy_and_three_lives(shipped):
    Path("mine").mkdir()
    shutil.copy(shipped, "mine/mario_1_1_clear.pt")
    mario.train("1-2", out="mine", guide="none", steps=0)  # untrained, and of another action set
    alone = mario.evaluate(shipped, no_video=True).episodes[0]
    result = mario.evaluate("mine", target="game", no_video=True)
    (game,) = result.episodes
    assert "policy in mine, and the shipped ones for 1-3, 1-4, 2-1" in result.describe()
    assert (game.stage, game.cleared) == ("1-2", False)

    env, lives = MarioVectorEnv(stage="game", actions="complex", skip=4, autoreset=False), []
    env.reset()
    for action in game.replay.actions:
        env.step([action])
        lives.append((int(env.game.ram[0, ram.STAGE]), int(env.game.ram[0, ram.LIVES])))
    assert list(dict.fromkeys(lives)) == [(0, 2), (1, 2), (1, 1), (1, 0)]
    assert lives.index((1, 2)) == alone.steps - 1


def test_policies_that_see_differently_cannot_share_a_game():
    mario.train("1-2", preset="classic", steps=0)
    with pytest.raises(MarioError, match=r"1-1 and 1-2 differ in env\.stack"):
        mario.evaluate("checkpoints", target="game", no_video=True)


def test_the_strip_follows_each_episode_over_a_true_panorama(shipped):
    result = mario.evaluate(protocol="sticky", episodes=3, no_video=True, strip="new/a.png")
    assert Path("new/a.png").read_bytes().startswith(b"\x89PNG")
    agent = mario.load(shipped)
    replays = [(agent.env_settings("sticky"), episode.replay) for episode in result.episodes]
    found = survey(agent.task, agent.emulation, replays)
    assert [path[-1][1] - 8 for path in found.paths] == [episode.x for episode in result.episodes]
    panorama = found.panorama(found.paths[0][0][0])
    sky, floor = panorama[0, 0], panorama[-8]
    gap = np.flatnonzero((floor[:1300] == sky).all(1))
    assert (gap[0], gap[-1]) == pytest.approx((69 * 16, 71 * 16), abs=4)  # the first pit


def test_a_video_that_cannot_be_finished_is_reported_and_leaves_no_file(run_mario):
    def shrink_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    failed = run_mario("eval", preexec_fn=shrink_disk)
    assert failed.returncode == 1
    assert "mario_1_1.mp4 can't be written" in failed.stderr.splitlines()[-1]
    assert not list(Path("videos").iterdir())


def test_all_plays_each_stage_and_gives_their_mean(shipped):
    result = mario.evaluate(shipped.parent, target="all", power="big", no_video=True).as_json()
    rates = {each["stage"]: each["clear_rate"] for each in result["stages"]}
    assert tuple(rates) == STAGES
    assert 0 < result["clear_rate"] == sum(rates.values()) / 32 < 1  # small, they clear them all


def test_a_varied_game_is_filmed_with_its_title_cards_and_counts_stages_and_lives(shipped):
    mario.train("1-2", out="mine", guide="none", steps=0)
    result = mario.evaluate("mine", target="game", protocol="varied", episodes=1, no_video=True)
    (game,) = result.as_json()["episodes"]
    assert (game["stage"], game["stages_cleared"], game["lives_lost"]) == ("1-2", 1, 3)
    settings = EnvSettings(actions="complex", protocol="varied", stall_frames=10**9)
    frames = find_task("game").film(settings, Emulation(), result.episodes[0].replay).frames
    black = [(frame[40::8, ::8] == 0).mean() > 0.95 for frame in islice(frames, 3500)]
    assert max(len(list(run)) for is_card, run in groupby(black) if is_card) > 100


@pytest.mark.parametrize(("emulator", "target"), [("native", "game"), ("nes-py", "1-1")])
def test_a_games_time_counts_its_scenes_and_its_points_are_the_screens(emulator, target, shipped):
    result = mario.evaluate(shipped, target=target, emulator=emulator, no_video=True)
    (game,), frames = result.episodes, []
    actions = mario.load(shipped).settings.env.actions
    env = MarioVectorEnv(stage=target, actions=actions, skip=4, autoreset=False)
    env.reset()
    env.game.on_frame = lambda: frames.append(None)
    for action in game.replay.actions:
        env.step([action])
    digits = "".join(map(str, env.ram[0, ram.SCORE : ram.SCORE + 6]))
    assert (game.seconds, game.points) == (len(frames) / 50, int(digits))
    assert (len(frames) > 4 * game.steps + 200) == (target == "game")
    (reported,) = result.as_json()["episodes"]
    assert (reported["seconds"], reported["points"]) == (game.seconds, game.points)
    minutes, seconds = divmod(game.seconds, 60)
    assert f"time {minutes:.0f}:{seconds:04.1f}, {game.points:,} points" in result.describe()


def test_points_go_past_a_million():
    memory = np.zeros(2048, np.uint8)
    memory[0x7DD:0x7E3] = 1, 2, 3, 4, 5, 6
    assert ram.points(memory) == 1_234_560


def test_each_stages_rate_has_its_interval(shipped):
    result = mario.evaluate(shipped, target="1-1,1-3", protocol="sticky", episodes=8, no_video=True)
    first, second = result.as_json()["stages"]
    assert first["interval"] == [*wilson(round(8 * first["clear_rate"]), 8)]
    assert second == {"stage": "1-3", "clear_rate": 0, "interval": [*wilson(0, 8)]}
    assert "1-3   0% (0-32%)" in result.describe()


def test_the_shipped_network_is_small(shipped):
    network = mario.load(shipped.with_name("mario_all.pt"))
    assert sum(each.numel() for each in network.policy.parameters()) <= 3_000_000


def test_the_shipped_network_plays_on_from_stage_to_stage():
    games = mario.evaluate(target="game", episodes=2, no_video=True).episodes
    assert max(game.stages_cleared for game in games) >= 4
