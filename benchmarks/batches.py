"""Whether many workers' batch wastes steps: `python -m benchmarks.batches`.

One process is given the whole batch, so it needs no more cores than there are.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import tyro

import mario
from mario.algorithms.settings import PPOSettings
from mario.recipes.guided import GUIDED_MARIO

EPISODES = 128


def _rate(stage: str, workers: int, each: PPOSettings, envs: int, seed: int) -> float:
    ppo = vars(replace(each, minibatch=workers * each.minibatch))
    tables = {"ppo": ppo, "evaluation": {"every": 10**8}}
    with tempfile.TemporaryDirectory() as out:
        flags = {"num_envs": workers * envs, "steps": each.anneal_steps}
        mario.train(
            stage,
            guide="search",
            until="never",
            out=out,
            seed=seed,
            workers=1,
            settings=tables,
            **flags,
        )
        (last,) = Path(out).glob("mario_?_?.pt")
        return mario.evaluate(last, protocol="sticky", episodes=EPISODES, no_video=True).clear_rate


def _cell(stage: str, workers: int, each: PPOSettings, envs: int, seeds: int) -> str:
    rates = [_rate(stage, workers, each, envs, seed) for seed in range(seeds)]
    return f"{fmean(rates):.0%} ({', '.join(f'{100 * rate:.0f}' for rate in rates)})"


def main(stages: tuple[str, ...] = ("1-1", "2-3"), steps: int = 384_000, seeds: int = 4) -> None:
    one = replace(GUIDED_MARIO.ppo, anneal_steps=steps)
    usual = GUIDED_MARIO.num_envs
    batches = {"1 worker": (1, one, usual)}
    for workers in (2, 8):
        in_full = replace(one, learning_rate=one.learning_rate * workers**0.5)
        batches[f"{workers} workers, by the rule"] = workers, *one.for_workers(workers, usual)
        batches[f"{workers} workers, grown in full"] = workers, in_full, usual
    print("| batch of | environments, rollout, minibatch, learning rate |", " | ".join(stages), "|")
    print("|---" * (2 + len(stages)) + "|")
    for name, (workers, each, envs) in batches.items():
        sizes = workers * envs, each.rollout_steps, workers * each.minibatch
        rates = " | ".join(_cell(stage, workers, each, envs, seeds) for stage in stages)
        print(
            f"| {name} | {', '.join(map(str, sizes))}, {each.learning_rate:.1e} | {rates} |",
            flush=True,
        )


if __name__ == "__main__":
    tyro.cli(main)
