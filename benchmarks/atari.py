"""PPO on Atari: `python -m benchmarks.atari race` or `scores`. Run either again to carry on."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import tyro

from benchmarks.processes import run_json
from mario.base.cores import usable_cores
from mario.training.metrics import read_rows

OUT = Path("checkpoints/benchmarks/atari")
RECENT_GAMES = 100  # as in Stable-Baselines3's `ep_rew_mean`
EVALUATED_GAMES = 32

Row = tuple[str, ...]


class Point(NamedTuple):
    seconds: float
    steps: int
    score: float  # the mean of the last RECENT_GAMES games of training


def learning_curve(metrics: Path) -> Iterator[Point]:
    scores, games = list[float](), 0
    for row in read_rows(metrics):
        if row["kind"] == "update" and "mean_score" in row:
            scores += [row["mean_score"]] * (row["episodes"] - games)
            games = row["episodes"]
            yield Point(row["seconds"], row["step"], fmean(scores[-RECENT_GAMES:]))


def race(
    games: tuple[str, ...] = ("Breakout", "Pong"), minutes: float = 60, out: Path = OUT
) -> None:
    """Stable-Baselines3 trains for so many minutes, and then we do for a quarter of that.

    The games run side by side, each on one core, which takes Linux.
    """
    heads = "game", "their steps", "their score", "our steps", "our score"
    _print_heads(*heads, "our minutes to their score", "share of their time")
    for row in _each_on(1, partial(_race, minutes=minutes, out=out.resolve()), games):
        _print_row(*row)


def _race(game: str, minutes: float, out: Path) -> Row:
    (folder := out / f"race-{game}").mkdir(parents=True, exist_ok=True)
    flags = "--game", game, "--minutes", minutes, "--path", folder / "peer.state"
    theirs = run_json("-m", "benchmarks.peer_atari", *flags)
    their_score = fmean(theirs["scores"][-RECENT_GAMES:])
    ours = _curve_of(game, minutes / 4, folder)
    level = next((point.seconds for point in ours if point.score >= their_score), None)
    return (
        game,
        f"{theirs['steps']:,}",
        f"{their_score:.1f}",
        f"{ours[-1].steps:,}",
        f"{ours[-1].score:.1f}",
        "not reached" if level is None else f"{level / 60:.1f}",
        "" if level is None else f"{level / theirs['seconds']:.0%}",
    )


def scores(
    games: tuple[str, ...] = ("Breakout", "Pong", "Qbert", "SpaceInvaders", "Seaquest"),
    steps: int = 3_000_000,
    out: Path = OUT,
) -> None:
    """Seed 0 of each game, for so many steps. The games share out the cores, which takes Linux."""
    _print_heads("game", "steps", "last 100 games of training", f"{EVALUATED_GAMES} greedy games")
    cores = max(usable_cores() // len(games), 1)
    for row in _each_on(cores, partial(_scores, steps=steps, out=out.resolve()), games):
        _print_row(*row)


def _scores(game: str, steps: int, out: Path) -> Row:
    path = Path(_train(game, out / game, "--steps", steps)["checkpoint"])
    *_, last = learning_curve(path.with_suffix(".jsonl"))
    flags = "--episodes", EVALUATED_GAMES, "--no-video", "--json"
    greedy = run_json("-m", "mario", "eval", path, *flags)["mean_score"]
    return game, f"{steps:,}", f"{last.score:,.1f}", f"{greedy:,.1f}"


def _each_on(cores: int, play: Callable[[str], Row], games: Sequence[str]) -> Iterator[Row]:
    """Each game's row. The processes that `play` starts keep to so many cores of their own."""
    every = sorted(os.sched_getaffinity(0))
    shares = [every[i : i + cores] for i in range(0, len(every) - cores + 1, cores)]
    os.environ["OMP_NUM_THREADS"] = str(cores)
    with ThreadPoolExecutor(
        len(shares), initializer=lambda: os.sched_setaffinity(0, shares.pop())
    ) as pool:
        yield from pool.map(play, games)


def _curve_of(game: str, minutes: float, folder: Path) -> list[Point]:
    """Of our run, once it has had so many minutes in all."""
    before = [point for path in folder.glob("*.jsonl") for point in learning_curve(path)]
    left = max(minutes - before[-1].seconds / 60, 0) if before else minutes
    path = Path(_train(game, folder, "--minutes", left, "--device", "cpu")["checkpoint"])
    curve = learning_curve(path.with_suffix(".jsonl"))
    return [point for point in curve if point.seconds <= 60 * minutes]


def _train(game: str, folder: Path, *flags: object) -> dict[str, Any]:
    return run_json("-m", "mario", "train", f"ALE/{game}-v5", *flags, "--out", folder, "--json")


def _print_heads(*heads: str) -> None:
    _print_row(*heads)
    print("|---" * len(heads) + "|")


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"race": race, "scores": scores})
