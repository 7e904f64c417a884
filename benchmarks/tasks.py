"""Scores beyond Mario: `python -m benchmarks.tasks`. Run it again to carry on."""

from dataclasses import dataclass
from pathlib import Path

import tyro

from benchmarks.processes import run_json

HIDDEN_MODULE = "benchmarks.hidden_velocity"
HIDDEN = f"{HIDDEN_MODULE}:CartPoleNoVelocity-v1"


@dataclass(frozen=True)
class Trial:
    flags: str
    steps: int
    score: float  # that the final evaluation must reach
    episodes: int = 100
    seeds: tuple[int, ...] = (0, 1, 2)
    measure: str = "mean_score"  # the key of `mario eval --json` that is the score


TRIALS = {
    "cartpole": Trial("CartPole-v1 --until-score 500", 100_000, 500),
    "pendulum": Trial("Pendulum-v1 --until-score -150", 100_000, -175),
    "hidden-recurrent": Trial(f"{HIDDEN} --recurrent --until-score 495", 150_000, 475),
    "hidden-control": Trial(f"{HIDDEN} --until-score 495", 150_000, 475),  # it should fail
    "q": Trial("CartPole-v1 --algo q --workers 2 --until-score 495", 500_000, 475),
    "sarsa": Trial("CartPole-v1 --algo sarsa --workers 2 --until-score 495", 500_000, 475),
    "dqn-cartpole": Trial("CartPole-v1 --algo dqn --until-score 495", 100_000, 475),
    "dqn-1-1": Trial("1-1 --algo dqn", 500_000, 1, 1, (0, 1, 2, 3, 4), measure="clear_rate"),
    "dqn-pong": Trial("ALE/Pong-v5 --algo dqn --until-score 18.5", 1_500_000, 18, 32, (0,)),
}


def main(only: tuple[str, ...] = tuple(TRIALS), out: Path = Path("checkpoints/benchmarks")) -> None:
    """Each score is `mario eval`'s, on seeds that training never saw."""
    print("| trial | seed | steps | score | must reach | reached |\n|---|---|---|---|---|---|")
    for name in only:
        trial = TRIALS[name]
        for seed in trial.seeds:
            folder = out.resolve() / f"{name}-{seed}"
            flags = "--seed", seed, "--steps", trial.steps, "--out", folder, "--device", "cpu"
            run = run_json("-m", "mario", "train", *trial.flags.split(), *flags, "--json")
            command = "-m", "mario", "eval", run["checkpoint"], "--allow-import", HIDDEN_MODULE
            result = run_json(*command, "--episodes", trial.episodes, "--no-video", "--json")
            score = result[trial.measure]
            reached = "yes" if score >= trial.score else "no"
            row = name, seed, f"{run['steps']:,}", f"{score:.1f}", trial.score, reached
            print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
