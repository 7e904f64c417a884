"""`make bench-gpu`: whether a GPU works, and how it compares with the same machine's CPU.

Without a GPU, only the CPU's column is filled.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from subprocess import run
from typing import Any

import tyro

import mario
from benchmarks.processes import ROOT, SHIPPED, hardware, run_json, train
from benchmarks.timing import report_since

GPU_TESTS = "tests/training/test_gpu.py", "tests/algorithms"
PONG_SCORE, PONG_MINUTES = 20, 2
FAILED = "failed"
TRAINING: dict[str, dict[str, Any]] = {
    "one network": {"target": "1-1,1-2,1-3,1-4", "one_network": True},
    "two workers": {"target": "1-1", "guide": "search", "workers": 2},
    "Pong": {"target": "ALE/Pong-v5"},
    "generated": {"target": "generated"},
}


def speed(name: str, device: str, seconds: float, num_envs: int | None = None) -> None:
    """The steps a second of one of TRAINING, after as many seconds of PPO to warm up."""
    marks = []

    def time_it(row: dict[str, Any], agent: object) -> None:
        if "kl" in row:
            marks.append((time.monotonic(), row["step"]))
            warm = [mark for mark in marks if mark[0] >= marks[0][0] + seconds]
            if len(warm) > 1 and warm[-1][0] - warm[0][0] > seconds:
                began, first = warm[0]
                report_since(began, row["step"] - first)
                sys.exit()

    with tempfile.TemporaryDirectory() as out:
        flags: dict[str, Any] = TRAINING[name] | {
            "out": out,
            "device": device,
            "num_envs": num_envs,
        }
        mario.train(until="never", callback=time_it, **flags)


@dataclass(frozen=True)
class Table:
    seconds: float = 4
    """How long each speed is timed for."""
    small: bool = False
    """Use few environments and little time, to see only that each row runs."""
    rows: tuple[str, ...] = ()
    """Run only the rows that have one of these words."""

    def show(self) -> None:
        import torch

        from mario.models.device import choose_device

        gpu = choose_device().type
        name = torch.cuda.get_device_name() if gpu == "cuda" else "no GPU" if gpu == "cpu" else gpu
        print(f"{hardware()}, {name}, torch {torch.__version__}\n")
        print("| | CPU | GPU |\n|---|---|---|")
        failed = []
        for title, cell in self._rows().items():
            if not self.rows or any(word in title for word in self.rows):
                cells = [_tried(cell, "cpu"), "" if gpu == "cpu" else _tried(cell, gpu)]
                print(f"| {title} | {' | '.join(cells)} |", flush=True)
                if FAILED in cells:
                    failed.append(title)
        if failed:
            sys.exit(f"These rows failed: {'; '.join(failed)}.")

    def _rows(self) -> dict[str, Callable[[str], str]]:
        return {
            "the GPU's tests": _tests,
            "`make train`, where `--device auto` takes the CPU": self._make_train,
            "`train 1-1 --until 0.9`": partial(self._time, "--until", 0.9),
            "`eval --target game`": self._game,
            **{f"{name}, steps a second": partial(self._speed, name) for name in TRAINING},
            "generated, by Stable-Baselines3": self._peer,
            f"Pong to {PONG_SCORE}": self._pong,
        }

    def _make_train(self, device: str) -> str:
        if device == "cpu":
            return self._time(device)
        return f"{self._time('auto')}; with `--device {device}`, {self._time(device)}"

    def _time(self, *arguments: object) -> str:
        *flags, device = arguments
        result = train(*flags, "--device", device, *(["--steps", 1024] if self.small else []))
        outcome = "" if result["solved"] else "not solved in "
        return f"{outcome}{result['wall_seconds']:.1f} s, {result['steps']:,} steps"

    def _game(self, device: str) -> str:
        flags = "--target", "1-1" if self.small else "game", "--no-video", "--json"
        result = run_json(
            "-m", "mario", "eval", SHIPPED / "mario_all.pt", *flags, "--device", device
        )
        return f"{result['wall_seconds']:.1f} s, {'won' if result['clear_rate'] else 'lost'}"

    def _speed(self, name: str, device: str) -> str:
        flags = "--name", name, "--device", device, "--seconds", 0 if self.small else self.seconds
        return self._steps_a_second("benchmarks.gpu", "speed", *flags)

    def _peer(self, device: str) -> str:
        if device == "cpu" and not self.small:
            return ""
        return self._steps_a_second("benchmarks.peer_trainers", "generated", "--device", device)

    def _steps_a_second(self, *command: object) -> str:
        result = run_json("-m", *command, *(["--num-envs", 2] if self.small else []))
        return f"{result['steps_per_second']:,.0f}"

    def _pong(self, device: str) -> str:
        if device == "cpu":
            return ""
        flags = "--until-score", PONG_SCORE, "--minutes", PONG_MINUTES
        return self._time("ALE/Pong-v5", *flags, device)


def _tried(cell: Callable[[str], str], device: str) -> str:
    """One failure need not hide the other rows."""
    try:
        return cell(device)
    except SystemExit as failure:
        print(failure, file=sys.stderr)
        return FAILED


def _tests(device: str) -> str:
    if device == "cpu":
        return ""
    command = sys.executable, "-m", "pytest", "-q", "-n", "auto", "-k", device, *GPU_TESTS
    done = run(
        command, cwd=ROOT, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stdout)
    return done.stdout.splitlines()[-1]


if __name__ == "__main__":
    if table := tyro.extras.subcommand_cli_from_dict({"table": Table, "speed": speed}):
        table.show()
