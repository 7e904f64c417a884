"""`mario watch` and `mario play` in real windows under Xvfb, with real key presses."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import mario
from mario.agent import checkpoint
from mario.base.window import Window
from mario.envs.pads import name_of
from mario.envs.smb.actions import ACTION_SETS, nearest_action
from mario.envs.task import Replay
from mario.evaluation.films import film_of
from mario.evaluation.playback import Playback
from mario.nes.console import Button
from mario.recipes.guidance import route_of
from mario.search import route

WIDTH, HEIGHT = 800, 600
X_KEYS = {"right": "Right", "left": "Left", "down": "Down", "A": "x", "B": "z"}


class Desktop:
    def __init__(self, display, wait_for):
        self.environment = os.environ | {"DISPLAY": display, "SDL_VIDEO_WINDOW_POS": "0,0"}
        self.wait_for, self.process = wait_for, None

    def open(self, *arguments):
        command = [sys.executable, "-m", "mario", *map(str, arguments)]
        self.process = subprocess.Popen(
            command, env=self.environment, stderr=subprocess.PIPE, text=True
        )
        self.wait_for(lambda: self.screen().any(), self.process)
        self.send("search", "--onlyvisible", "--class", ".", "windowfocus", "--sync")

    def send(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env=self.environment, check=True)

    def step_through(self, names):
        """Hold each step's buttons, and press the key for one step."""
        words, held = [], set()
        for name in [*names, None]:
            wanted = {X_KEYS[each] for each in (name or "").split("+") if each in X_KEYS}
            for verb, keys in (("keyup", held - wanted), ("keydown", wanted - held)):
                words += [word for key in keys for word in (verb, "--delay", 2, key)]
            # SDL takes a press that follows a release at once for the keyboard's own repeat.
            words += ["key", "--delay", 2, "period", "sleep", 0.01] * bool(name)
            held = wanted
        self.send(*words)

    def screen(self):
        dump = np.fromfile("Xvfb_screen0", np.uint8)[-4 * WIDTH * HEIGHT :]
        return dump.reshape(HEIGHT, WIDTH, 4)[..., 2::-1]

    def game(self):
        return self.screen()[:480:2, :512:2]

    def quit(self):
        self.send("key", "Escape")
        return self.ending()

    def ending(self):
        said = self.process.communicate(timeout=120)[1]
        assert self.process.returncode == 0, said
        return said


@pytest.fixture
def desktop(wait_for):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are needed")
    screen = "-screen", "0", f"{WIDTH}x{HEIGHT}x24", "-fbdir", ".", "-br", "-nocursor", "-noreset"
    with subprocess.Popen(["Xvfb", "-displayfd", "1", *screen], stdout=subprocess.PIPE) as server:
        made = Desktop(f":{int(server.stdout.readline())}", wait_for)
        yield made
        if made.process:
            with made.process:
                made.process.kill()
        server.terminate()


def test_keys_move_mario_as_the_same_buttons_do(desktop):
    names = ["right+B"] * 12 + ["right+A+B"] * 5 + ["left"] * 3
    env = gymnasium.make("mario:Mario-v0", actions="complex", skip=4)
    env.reset()
    for name in names:
        picture, *_, info = env.step([*map(name_of, ACTION_SETS["complex"])].index(name))

    desktop.open("play", "1-1")
    desktop.send("key", "space", "r", "period")
    desktop.step_through(names)
    desktop.wait_for(lambda: np.array_equal(desktop.game(), picture), desktop.process)
    assert info["x_pos"] > 120
    assert f"Stopped at x {info['x_pos']}." in desktop.quit()


def test_a_route_recorded_from_keys_trains_a_policy_that_clears(desktop, shipped):
    actions = route_of(checkpoint.read(shipped))
    desktop.open("play", "1-1", "--record", "mine.json")
    desktop.send("key", "space", "r", "period")
    desktop.step_through([name_of(ACTION_SETS["pipes"][action]) for action in actions])
    assert f"Saved a route of {len(actions)} steps" in desktop.ending()
    assert route.read(Path("mine.json")).in_action_set("pipes").actions == tuple(actions)

    result = mario.train(route="mine.json")
    assert (result.solved, result.method, result.search_steps) == (True, "imitation", 0)
    assert mario.evaluate(no_video=True).clear_rate == 1


def test_tab_hands_over_to_the_agent_and_back(desktop):
    desktop.open("play", "1-1")
    desktop.send("key", "space", "r", "period", "Tab")
    desktop.step_through(["nothing"] * 15)
    desktop.send("key", "Tab")
    desktop.step_through(["nothing"] * 3)
    agent = mario.load(mario.evaluate(no_video=True).checkpoint)
    env = agent.make_env()
    observation, _ = env.reset()
    for step in range(18):
        observation, *_, info = env.step(agent.act(observation) * (step < 15))
    assert info["x_pos"] > 120
    assert f"Stopped at x {info['x_pos'][0]}." in desktop.quit()


def test_watch_pauses_steps_hurries_and_takes_up_new_weights(desktop, shipped):
    stored, latest = checkpoint.read(shipped), Path("checkpoints/mario_1_1.pt")
    latest.parent.mkdir()
    for path in (latest, latest.with_stem("mario_1_1_clear")):
        checkpoint.write(stored, path)
    agent, actions = mario.load(shipped), mario.evaluate(no_video=True).episodes[0].replay.actions
    film = agent.task.film(agent.env_settings("fixed"), agent.emulation, Replay(0, actions))
    frames = [frame[::4, ::4].tobytes() for frame in film.frames]

    def shown():
        now = desktop.game()[::4, ::4].tobytes()
        return {number for number, frame in enumerate(frames) if frame == now}

    desktop.open("watch", "--overlay", "--episodes", 2)
    desktop.wait_for(lambda: min(shown(), default=0) > 60, desktop.process)
    desktop.send("key", "space")
    paused = None
    while paused != (paused := shown()):
        time.sleep(0.3)
    desktop.send("key", *["period"] * 10)
    desktop.wait_for(lambda: min(paused) + 10 in shown(), desktop.process)
    assert desktop.screen()[:480, 512:768].std() > 20  # the overlay

    checkpoint.write(replace(stored, counters=replace(stored.counters, steps=777_777)), latest)
    desktop.send("key", "space", "keydown", "f")
    first, second = desktop.ending().splitlines()
    assert f"at step {stored.counters.steps:,}" in first
    assert "mario_1_1.pt (your run) at step 777,777" in second


def test_watch_outlasts_a_task_that_closes_pygame(desktop):
    desktop.open("watch", mario.train("CartPole-v1", steps=4096).checkpoint, "--episodes", 2)
    desktop.send("keydown", "f")
    assert "Episode 2" in desktop.ending()


def test_the_environment_shows_itself_to_a_human(desktop):
    script = """
import gymnasium, sys
env = gymnasium.make("mario:Mario-v0", render_mode="human")
env.reset()
sys.stdin.read()
"""
    expected, _ = gymnasium.make("mario:Mario-v0").reset()
    with subprocess.Popen(
        [sys.executable, "-c", script], env=desktop.environment, stdin=subprocess.PIPE
    ):
        desktop.wait_for(lambda: np.array_equal(desktop.game(), expected))


@pytest.mark.parametrize("command", ["watch", "play"])
def test_without_a_display_it_says_so_and_names_eval(run_mario, command):
    ended = run_mario(command)
    (line,) = ended.stderr.splitlines()
    assert (ended.returncode, "needs a display" in line, "mario eval" in line) == (1, True, True)


@pytest.fixture
def sound_card(monkeypatch):
    """SDL's own driver that plays into a file, in real time. Gives what has been played."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "disk")
    monkeypatch.setenv("SDL_DISKAUDIOFILE", str(played := Path("played.raw").absolute()))
    return lambda: np.fromfile(played, np.int16) if played.exists() else np.empty(0, np.int16)


def test_watch_plays_the_films_sound(sound_card, start_mario, wait_for, shipped):
    agent = mario.load(shipped)
    film = film_of(agent, agent.env_settings("fixed"), 0)
    sounds = [film.sound() for _ in islice(film.frames, 200)]
    loud = [sound.tobytes() for sound in sounds if sound.std() > 1000]

    def frames_heard():
        played = sound_card().tobytes()
        return sum(sound in played for sound in loud)

    wait_for(lambda: frames_heard() > 20, start_mario("watch"), seconds=60)


@pytest.mark.parametrize(
    ("mute", "keys", "heard"),
    [
        (False, "", True),
        (False, "m", False),
        (True, "", False),
        (True, "m", True),
        (False, "f", False),
    ],
)
def test_m_turns_the_sound_on_and_off_and_hurrying_is_silent(sound_card, mute, keys, heard):
    with closing(Window("the test", mute)) as window:
        import pygame

        playback = Playback(window)
        for key in keys:
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=ord(key)))
        for _ in range(25):
            playback.wait(None)
            playback.show(np.zeros((8, 8, 3), np.uint8), 50, [], np.full(960, 1234, np.int16))
    assert (1234 in sound_card()) == heard


def test_without_an_audio_device_a_window_is_silent(monkeypatch, capfd):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "alsa")
    monkeypatch.setenv("AUDIODEV", "no-such-device")
    with closing(Window("the test")) as window:
        Playback(window).show(np.zeros((8, 8, 3), np.uint8), 50, [], np.ones(960, np.int16))
        assert not window.can_play
    assert capfd.readouterr().err == ""


def test_a_gamepads_events_become_keys(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    window = Window("the test")
    import pygame

    pygame.event.post(pygame.event.Event(pygame.JOYBUTTONDOWN, button=0))
    pygame.event.post(pygame.event.Event(pygame.JOYHATMOTION, value=(1, -1)))
    pygame.event.post(pygame.event.Event(pygame.JOYAXISMOTION, axis=0, value=-0.9))
    assert [key for key, down in window.events() if down] == [
        "pad 0",
        "pad right",
        "pad down",
        "pad left",
    ]
    window.close()


@pytest.mark.parametrize(
    ("buttons", "action_set", "name"),
    [
        (Button.RIGHT | Button.DOWN | Button.A, "complex", "right+A"),
        (Button.A | Button.B, "complex", "A"),
        (Button.B, "complex", "nothing"),
        (Button.LEFT | Button.A, "pipes", "left"),
    ],
)
def test_buttons_that_no_action_holds_become_the_nearest_that_one_does(buttons, action_set, name):
    assert name_of(ACTION_SETS[action_set][nearest_action(buttons, action_set)]) == name
