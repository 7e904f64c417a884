import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mario.envs.smb import ram
from mario.envs.smb.actions import ACTION_SETS
from mario.envs.smb.vector import MarioVectorEnv
from mario.nes.console import Button
from mario.nes.rom import load_rom

ROOT = Path(__file__).parent.parent

if "PYTEST_XDIST_WORKER" in os.environ:  # the other cores are taken
    os.environ["OMP_NUM_THREADS"] = "1"


def pytest_addoption(parser):
    parser.addoption(
        "--frames", type=int, default=250, help="frames of each stage to compare with nes-py"
    )
    parser.addoption("--every-stage", action="store_true", help="export all 32 shipped policies")
    parser.addoption("--kills", type=int, default=3, help="times to kill -9 a run")
    parser.addoption("--manglings", type=int, default=30, help="of each kind of a game's files")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Default folders such as checkpoints/ and videos/ are then never the user's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)  # which filming with no display sets


@pytest.fixture(scope="session")
def shipped():
    return ROOT / "checkpoints" / "shipped" / "mario_1_1.pt"


@pytest.fixture(scope="session")
def fixtures():
    return ROOT / "tests" / "fixtures"


@pytest.fixture
def start_mario():
    """Starts the command line in a process of its own, with no display."""
    started = []

    def start(*arguments, **options):
        environment = {
            name: value for name, value in os.environ.items() if not name.endswith("DISPLAY")
        }
        environment["PYTHONPATH"] = str(ROOT / "tests" / "tasks")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-m", "mario", *map(str, arguments)]
        started.append(subprocess.Popen(command, env=environment, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def wait_for():
    def wait(condition, process=None, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert process is None or process.poll() is None, process.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


@pytest.fixture(scope="session")
def address_of():
    """Waits for a server's process to say where it listens."""

    def read(process):
        said = ""
        for line in process.stderr:
            said += line
            if found := re.search(r"http://127\.0\.0\.1:\d+", line):
                return found[0]
        pytest.fail(said)

    return read


@pytest.fixture
def run_mario(start_mario):
    def run(*arguments, **options):
        process = start_mario(*arguments, **options)
        out, err = process.communicate(timeout=300)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    return run


NO_COLLISIONS, Y, Y_SPEED, X_SPEED, INVULNERABLE, FOOTING = 0x716, 0xCE, 0x9F, 0x57, 0x79E, 0x1D


class Player:
    """Plays one episode a frame at a time, and can cheat its way to the place under test."""

    def __init__(self, stage, **arguments):
        self.env = MarioVectorEnv(1, stage=stage, actions="complex", autoreset=False, **arguments)
        self.env.reset(seed=0)
        self.game = self.env.game
        self.ram = self.game.ram[0]
        self.reward = 0.0
        self.flags = 0

    @property
    def x(self):
        return int(ram.x_position(self.ram))

    @property
    def end(self):
        return self.game.ends.get(0)

    def hold(self, buttons, steps=1, until=lambda: False):
        for _ in range(steps):
            if self.end or until():
                break
            action = ACTION_SETS["complex"].index(buttons)
            _, reward, self.terminated, self.truncated, self.info = self.env.step([action])
            self.reward += reward[0]
            self.flags += self.info["flag_get"][0]

    def float_on(self, y):
        """One step to the right at a fixed height, through walls and enemies."""
        self.ram[[NO_COLLISIONS, Y, ram.Y_SCREEN, Y_SPEED, INVULNERABLE, FOOTING]] = (
            1,
            y,
            1,
            0,
            5,
            0,
        )
        self.hold(Button.RIGHT | Button.B)

    def float_to(self, x, y):
        while self.x < x and not self.end:
            self.float_on(y)
        self.ram[[NO_COLLISIONS, X_SPEED]] = 0


@pytest.fixture
def player():
    return Player


@pytest.fixture
def generator():
    return pytest.importorskip("torch").Generator().manual_seed(0)


@pytest.fixture
def american_rom(tmp_path):
    """One of the package's restyled ROMs has the American program, and only other pictures."""
    european = load_rom()
    program = european.path.with_name("super-mario-bros-rectangle.nes").read_bytes()[: 16 + 0x8000]
    (path := tmp_path / "american.nes").write_bytes(program + european.data[len(program) :])
    return path
