"""The drop-in beside gym-super-mario-bros: `python -m benchmarks.drop_in parity`, or `speed`."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import tyro

from benchmarks.processes import ROOT
from benchmarks.real_package import MAJOR, RELEASE, compare, make_pair
from benchmarks.timing import rate

# Land by day and by night, underground, water, treetops, castles and a maze.
STAGES = ("1-1", "1-2", "1-4", "2-2", "3-1", "4-2", "5-3", "8-4")
IDS = tuple(f"SuperMarioBros-{stage}-v0" for stage in STAGES)
COLUMNS = (
    "episodes",
    "best x",
    "reward differs",
    "end differs",
    "info differs",
    "first observation differs",
    "observation differs",
    "most rows at once",
)

RUN_RIGHT, SKIP = 3, 4

OUR_IMPORTS = """import mario.dropin as gym_super_mario_bros
from mario.dropin import SIMPLE_MOVEMENT, JoypadSpace
"""
THEIR_IMPORTS = """import gym_super_mario_bros
from gym_super_mario_bros.actions import SIMPLE_MOVEMENT
from nes_py.wrappers import JoypadSpace
"""


def parity(steps: int = 20_000, ids: tuple[str, ...] = IDS) -> None:
    """Both get the same random actions. It counts the steps on which they differ."""
    print(f"{steps:,} steps of each, against release {RELEASE}\n")
    print("| id |", *(f"{column} |" for column in COLUMNS), "in rows |\n" + "|---" * 10 + "|")
    for seed, name in enumerate(ids):
        counts, rows = compare(name, steps, seed)
        cells = *(f"{counts[column]:,}" for column in COLUMNS), ", ".join(map(str, sorted(rows)))
        print(f"| `{name}` |", *(f"{cell} |" for cell in cells), flush=True)


def speed(steps: int = 1024, rounds: int = 1) -> None:
    """Each example with the real package's imports, and then with ours. Start-up is not timed."""
    if MAJOR < 8:
        sys.exit(
            f"The examples use Gymnasium, and gym-super-mario-bros {RELEASE} does not. "
            "docs/drop-in.md says how to put release 8 beside it."
        )
    print(f"Steps a second, of four frames each, against release {RELEASE}\n")
    print("| script | before | after | ratio |\n|---|---|---|---|")
    quick, slow = map(_rate_alone, make_pair(IDS[0]))
    print(f"| the environment alone | {slow:,.0f} | {quick:,.0f} | {quick / slow:.1f} |")
    for name in ("sb3_ppo.py", "cleanrl_ppo.py"):
        after = (ROOT / "examples" / name).read_text()
        assert OUR_IMPORTS in after
        before = after.replace(OUR_IMPORTS, THEIR_IMPORTS)
        pairs = [(_rate(before, steps), _rate(after, steps)) for _ in range(rounds)]
        slow, quick = map(median, zip(*pairs, strict=True))
        print(f"| `{name}` | {slow:,.0f} | {quick:,.0f} | {quick / slow:.1f} |", flush=True)
    batch = (ROOT / "examples" / "sb3_batch.py").read_text()
    print(f"| `sb3_batch.py` | | {median(_rate(batch, 2 * steps) for _ in range(rounds)):,.0f} | |")


def _rate_alone(env: Any) -> float:
    def run_right() -> None:
        if env.step(RUN_RIGHT)[2]:
            env.reset()

    env.reset()
    return rate(run_right) / SKIP


def _rate(source: str, steps: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "script.py")).write_text(source)
        command = [sys.executable, str(script), str(steps)]
        environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
        said = subprocess.check_output(command, text=True, env=environment)
    return float(re.findall(r"([\d.]+) steps/s", said)[-1])


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"parity": parity, "speed": speed})
