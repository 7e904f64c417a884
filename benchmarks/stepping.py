"""What a large batch's step is spent on: `python -m benchmarks.stepping serial` or `levels`.

The player mostly runs and jumps to the right, at random. Its episodes are short, so resets weigh
more here than with a trained policy.
"""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import tyro

from mario.base.cores import usable_cores
from mario.envs.smb.vector import MarioVectorEnv

MACHINES, WARM_UP, TURN = 256, 150, 25  # the last two in steps
PEERS = ("1-1", "2-2", "3-3", "4-4", "5-1", "6-2", "7-3", "8-4")  # a world each, in turn
CLOCK = time.perf_counter
ACTIONS = np.array([1, 2, 3, 3, 4, 4, 4, 0])


class Player:
    def __init__(self, stage: str, protocol: str, view: str, threads: int) -> None:
        self.env = MarioVectorEnv(
            MACHINES, stage=stage, protocol=protocol, view=view, threads=threads, skip=4,
            stall_frames=500,
        )  # fmt: skip
        self.env.reset(seed=0)
        self._generator = np.random.default_rng(0)
        self.steps, self.episodes, self.seconds = 0, 0, 0.0
        self.play(WARM_UP)
        self.steps, self.episodes, self.seconds = 0, 0, 0.0

    def play(self, steps: int) -> None:
        for actions in self._generator.choice(ACTIONS, (steps, MACHINES)):
            began = CLOCK()
            _, _, terminated, truncated, _ = self.env.step(actions)
            self.seconds += CLOCK() - began
            self.steps += MACHINES
            self.episodes += int((terminated | truncated).sum())

    @property
    def speed(self) -> float:
        return self.steps / self.seconds


class TimedBatch:
    """Stands before the native batch, and sums the time of the calls that use its threads."""

    def __init__(self, batch: Any) -> None:
        self.seconds = self.lone_seconds = 0.0
        for name in (name for name in dir(batch) if not name.startswith("_")):
            is_pooled = name in ("run", "perform") or name.startswith("draw_")
            setattr(self, name, self._timed(name, batch) if is_pooled else getattr(batch, name))

    def _timed(self, name: str, batch: Any) -> Callable[..., Any]:
        method = getattr(batch, name)

        def call(*arguments: Any) -> Any:
            began = CLOCK()
            result = method(*arguments)
            spent = CLOCK() - began
            self.seconds += spent
            if name == "perform" and len(arguments[0]) == 1:
                self.lone_seconds += spent
            return result

        return call


def _in_turns(players: list[Player], steps: int) -> None:
    """So that a busy moment of the machine's slows them all alike."""
    for _ in range(steps // TURN):
        for player in players:
            player.play(TURN)


def _timed(player: Player) -> TimedBatch:
    console: Any = player.env.game.console
    console._batch = timed = TimedBatch(console._batch)
    return timed


def serial(
    stages: tuple[str, ...] = ("1-1", "8-1", "game"), view: str = "tracked", steps: int = 500
) -> None:
    """The parts of a step under `hard` that one thread does alone, as shares of one thread's step.

    Python takes longer beside one thread, whose 256 machines push it out of the core's cache. A
    lone restart is one that has no other in its step, so that only one thread has work.
    """
    cores = usable_cores()
    print(
        f"| target | steps an episode | ms a step | Python, 1 thread | Python, {cores} threads "
        f"| lone restarts | speed of {cores} threads |\n" + "|---" * 7 + "|"
    )
    for stage in stages:
        one, many = (Player(stage, "hard", view, threads) for threads in (1, cores))
        ones, manys = _timed(one), _timed(many)
        _in_turns([one, many], steps)
        alone = one.seconds - ones.seconds, many.seconds - manys.seconds, ones.lone_seconds
        shares = " | ".join(f"{seconds / one.seconds:.1%}" for seconds in alone)
        print(
            f"| {stage} | {one.steps / one.episodes:.0f} | {1000 * one.seconds / steps:.1f} "
            f"| {shares} | {many.speed / one.speed:.1f} times |"
        )


def levels(
    protocol: str = "hard", view: str = "colour", threads: int = 1, steps: int = 300
) -> None:
    """Changing levels, beside batches on one stage each. `generated` makes its levels as it goes.

    Speed follows the length of episodes, which differs from stage to stage, so there are eight.
    """
    names = (*PEERS, "gen:1000..1199", "generated")
    players = [Player(name, protocol, view, threads) for name in names]
    _in_turns(players, steps)
    usual = median(player.speed for player in players[: len(PEERS)])
    print("| target | steps an episode | steps a second | of the stages' median | of 1-1's |")
    print("|---|---|---|---|---|")
    for name, player in zip(names, players, strict=True):
        print(
            f"| {name} | {player.steps / player.episodes:.0f} | {player.speed:,.0f} "
            f"| {player.speed / usual:.0%} | {player.speed / players[0].speed:.0%} |"
        )


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"serial": serial, "levels": levels})
