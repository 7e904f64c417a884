"""`make bench`: each contender in turn, for several rounds. Run it on an idle machine."""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from typing import Any, Literal, get_args

import tyro

from benchmarks.processes import ROOT, hardware, run_json, train

PEER_PYTHON = ROOT / ".venv-peers" / "bin" / "python"
LONG = 512_000  # steps: the first annealing of the default recipe
EMULATOR_TURNS = 5  # in a round: each is two seconds, which one busy neighbour can spoil
APART = "first", "second"  # cores

Trial = Callable[[], dict[str, Any]]  # runs a contender that has the machine to itself


class Peer(partial[dict[str, Any]]):
    """A contender that needs the peers' environment."""


def own_part(part: str, *flags: object) -> dict[str, Any]:
    return run_json("-m", "benchmarks.contenders", part, *flags)


def ours(part: str, name: str, cores: str, *others: object) -> Trial:
    return partial(own_part, part, "--name", name, "--cores", cores, *others)


def peer(module: str, *arguments: str) -> Trial:
    return Peer(run_json, "-m", f"benchmarks.{module}", *arguments, python=str(PEER_PYTHON))


def training(steps: int, *flags: object) -> Trial:
    return partial(train, "--device", "cpu", "--until", "never", "--steps", steps, *flags)


def two_apart(part: str, *flags: object) -> dict[str, Any]:
    """What a second core is worth with nothing shared. Far below 2 if the two are hyperthreads."""
    on_core = partial(own_part, part, *flags, "--cores")
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(on_core, APART)
    return {key: one[key] + other[key] for key in ("steps_per_second", "peak_mb")}


# Those that are compared stand near each other, since a shared machine's speed drifts.
EMULATORS: dict[str, Trial] = {
    "core, two separate processes": partial(two_apart, "emulator", "--name", "native"),
    "core, two cores": ours("emulator", "native", "two"),
    "core, one core": ours("emulator", "native", "first"),
    "nes-py, one core": ours("emulator", "nes-py", "first"),
    "Stable Retro, one core": peer("peer_emulators", "--name", "stable-retro"),
    "cynes, one core": peer("peer_emulators", "--name", "cynes"),
    "128 machines, one core": ours("emulator", "native", "first", "--machines", 128),
    "128 machines, two cores": ours("emulator", "native", "two", "--machines", 128),
    "environment, one core": ours("environment", "native", "first"),
    "environment on nes-py, one core": ours("environment", "nes-py", "first"),
}
TRAINERS: dict[str, Trial] = {
    "training in one process": training(LONG, "--guide", "search", "--workers", 1),
    "SB3, Atari settings on nes-py": peer("peer_trainers", "usual"),
    "classic on nes-py": training(3072, "--preset", "classic", "--emulator", "nes-py"),
    "plain training, 80 environments": training(LONG // 4, "--guide", "none", "--num-envs", 80),
    "plain training": training(LONG // 4, "--guide", "none"),
    "SB3, as our plain training": peer("peer_trainers", "like-ours"),
}
RATIOS = [
    ("core, one core", "nes-py, one core"),
    ("core, one core", "Stable Retro, one core"),
    ("core, one core", "cynes, one core"),
    ("core, two cores", "core, one core"),
    ("core, two separate processes", "core, one core"),
    ("128 machines, two cores", "128 machines, one core"),
    ("environment, one core", "environment on nes-py, one core"),
    ("training in one process", "classic on nes-py"),
    ("training in one process", "SB3, Atari settings on nes-py"),
    ("plain training", "SB3, as our plain training"),
    ("plain training, 80 environments", "plain training"),
]


Part = Literal["emulators", "trainers"]


def main(rounds: int = 3, peers: bool = True, parts: tuple[Part, ...] = get_args(Part)) -> None:
    """Prints two tables, and the same figures as one line of JSON."""
    runs = defaultdict(list)
    for number in range(rounds):
        for name, result in _round(parts, peers):
            runs[name].append(result)
            speed = f"{result['steps_per_second']:,.0f} steps/s"
            print(f"Round {number + 1} of {rounds}: {name}: {speed}", file=sys.stderr)
    _compare(runs)


def _round(parts: Sequence[Part], peers: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    alone = {"emulators": [*EMULATORS.items()] * EMULATOR_TURNS, "trainers": [*TRAINERS.items()]}
    for part in parts:
        for name, contender in alone.get(part, ()):
            if peers or type(contender) is not Peer:
                yield name, contender()


def _compare(runs: dict[str, list[dict[str, Any]]]) -> None:
    print(f"On {hardware()}\n")
    print("| contender | median steps/s | lowest to highest | peak MB |\n|---|---|---|---|")
    figures: dict[str, dict[str, Any]] = {}
    for name, results in runs.items():
        speeds = [result["steps_per_second"] for result in results]
        peak = max(result["peak_mb"] for result in results)
        figures[name] = {"median": median(speeds), "rounds": speeds, "peak_mb": peak}
        spread = f"{min(speeds):,.0f} to {max(speeds):,.0f}"
        print(f"| {name} | {median(speeds):,.0f} | {spread} | {peak:,.0f} |")

    print("\n| this | over this | median ratio | lowest to highest |\n|---|---|---|---|")
    ratios = {}
    for top, bottom in RATIOS:
        if bottom in figures:
            pairs = zip(figures[top]["rounds"], figures[bottom]["rounds"], strict=True)
            each = [this / that for this, that in pairs]
            ratios[f"{top} / {bottom}"] = ratio = median(each)
            print(f"| {top} | {bottom} | {ratio:.2f} | {min(each):.2f} to {max(each):.2f} |")
    print("\n" + json.dumps({"hardware": hardware(), "contenders": figures, "ratios": ratios}))


if __name__ == "__main__":
    tyro.cli(main)
