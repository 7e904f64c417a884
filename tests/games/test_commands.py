import json
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.agent.privacy import shortened
from mario.commands.export import ExportOptions, export
from mario.commands.play import PlayOptions, play
from mario.envs.make import find_task
from mario.envs.task import Emulation, EnvSettings
from mario.practice.demonstrations import Demonstrations
from mario.practice.env import Practice
from mario.practice.settings import PracticeSettings
from mario.search import route
from mario.search.go_explore import Search

TARGET = "walker.nes@rules.toml"


@pytest.fixture
def at_the_keys(monkeypatch):
    """Runs `mario play` in a window that nobody sees. Keys come at the frames or steps given."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    import pygame

    real = pygame.event.get

    def run(keys, **options):
        looks = iter(range(10_000))

        def with_keys():
            for word in keys.get(next(looks), "").split():
                kind = pygame.KEYUP if word.startswith("-") else pygame.KEYDOWN
                pygame.event.post(
                    pygame.event.Event(kind, key=pygame.key.key_code(word.strip("-")))
                )
            return real()

        monkeypatch.setattr(pygame.event, "get", with_keys)
        play(PlayOptions("walker.nes", **options))

    return run


def test_a_game_is_searched_learned_filmed_exported_and_handed_over_to(game_file, at_the_keys):
    trained = mario.train("walker.nes", game="rules.toml", guide="search")
    assert (trained.solved, trained.method) == (True, "imitation")
    assert checkpoint.read(trained.checkpoint).settings.target == TARGET

    result = mario.evaluate("walker.nes", game="rules.toml")
    (episode,) = result.episodes
    assert (episode.end, result.checkpoint) == ("clear", trained.checkpoint) and episode.x >= 200
    assert result.video.stat().st_size > 1000
    assert episode.seconds == pytest.approx(4 * episode.steps / 60, abs=4 / 60)

    exported = export(ExportOptions(trained.checkpoint))
    session = onnxruntime.InferenceSession(exported.onnx)
    env, state = gymnasium.make(exported.env_id, **exported.env), session.get_inputs()[1].shape
    (frame, _), state = env.reset(), np.zeros(state, np.float32)
    for expected in episode.replay.actions:
        action, state, *_ = session.run(None, {"frame": frame, "state": state})
        frame, *_, info = env.step(action)
        assert action == expected
    assert info["end"] == "clear"

    at_the_keys({0: "f tab"}, game="rules.toml", record=Path("agents.json"))
    assert route.read(Path("agents.json")).actions == tuple(episode.replay.actions)


def test_practice_starts_along_a_route_and_pays_for_progress(game_file):
    task = find_task(TARGET)
    found = Search.of(task, Emulation(), seed=0, seconds=60).run()
    shown = Demonstrations(task, task.fitted(EnvSettings()), Emulation(), [list(found.actions)])
    with closing(Practice([shown], 16, PracticeSettings())) as env:
        env.reset(seed=0)
        starts = env.unwrapped.game.places()[1]
        assert starts[0] == 10 and starts.max() > 112
        paid, ends = [], set()
        for _ in range(30):
            _, rewards, *_, info = env.step(np.ones(16, int))
            paid += rewards.tolist()
            ends |= {*info.get("final_info", {"end": ()})["end"]}
    assert ends == {None, "clear", "death"}
    assert (min(paid) < -0.9, max(paid) > 2, np.median(paid)) == (True, True, 0.005 * 8)


def test_the_game_file_beside_a_rom_is_found_and_a_score_is_learned(walker):
    rules = 'actions = ["A", "right"]\nreward = "rise(ram[0x11])"\nmax_frames = 60'
    Path("walker.toml").write_text(f'opening = ["nothing 9"]\n{rules}')
    trained = mario.train("walker.nes", until_score=100, settings={"evaluation.every": 2048})
    assert trained.solved and trained.checkpoint.name == "nes_walker_clear.pt"
    walker.rename("moved.nes")
    assert mario.evaluate(trained.checkpoint, rom="moved.nes", no_video=True).mean_score >= 100


@pytest.mark.parametrize("game", ["score.toml", "rules.toml"])
def test_dqn_has_a_network_that_fits_the_game(game_file, game):
    Path("score.toml").write_text('reward = "rise(ram[0x11])"\nmax_frames = 60')
    flags = {"steps": 64, "num_envs": 2, "settings": {"dqn.warm_up_steps": 32}}
    trained = mario.train("walker.nes", game=game, algo="dqn", **flags)
    assert checkpoint.read(trained.checkpoint).optimizer["state"][0]["step"] > 0


def test_the_search_command_writes_a_route(game_file, run_mario):
    said = run_mario("search", "walker.nes", "--game", game_file, "--json").stdout
    result = json.loads(said.splitlines()[-1])
    assert route.read(Path(result["route"])).stage == TARGET


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("walker.nes", {}, "Nothing says what walker.nes pays for"),
        ("walker.nes", {"game": "gone"}, "gone is not a game"),
        ("gone.nes", {}, "gone.nes can't be played: No such file"),
        ("1-1", {"game": "rules.toml"}, "--game describes one ROM"),
        (TARGET, {"emulator": "nes-py"}, "nes-py is for Super Mario Bros."),
        (TARGET, {"settings": {"env.view": "ram"}}, "sees only pixels"),
    ],
)
def test_what_can_not_be_trained_is_refused(game_file, target, options, message):
    with pytest.raises(MarioError, match=message):
        mario.train(target, **options)


def test_play_lists_what_ram_did_and_saves_a_start(game_file, at_the_keys, capsys):
    at_the_keys({0: "f x -x", 30: "right", 40: "s", 80: "escape"}, game="rules.toml")
    rose, fell = capsys.readouterr().out.split("Bytes that only fell")
    assert "0x0011  10 to 112 x51" in rose and "0x6001   0 to 1   x1" in rose
    assert "0x0013   3 to 2   x1" in fell and "0x0012" not in rose + fell

    game_file.write_text(game_file.read_text().replace("opening", 'state = "walker-1.state" #'))
    _, info = gymnasium.make("mario:Nes-v0", rom="walker.nes", game=game_file).reset()
    assert (info["x"], info["score"]) == (30, 1)


def test_a_published_run_names_no_folder():
    assert shortened("/home/me@work/a.nes@/home/me/b.toml") == "a.nes@b.toml"
