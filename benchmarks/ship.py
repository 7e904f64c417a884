"""Make runs the shipped policies: `python -m benchmarks.ship`."""

from dataclasses import replace
from pathlib import Path

import tyro

from benchmarks.processes import SHIPPED
from mario.agent import checkpoint
from mario.envs.make import find_task
from mario.envs.smb.targets import STAGES
from mario.training.run_files import RunFiles


def main(runs: Path = Path("checkpoints")) -> None:
    """A stage gets the weights of its run's clear, and the counters of all that the run spent."""
    one_network = RunFiles(runs, [*map(find_task, STAGES)], one_network=True).existing()
    generalist = RunFiles(runs, [find_task("generated")]).existing()
    for network in filter(None, (one_network, generalist)):
        light = replace(checkpoint.read(network), optimizer=None, random_state=None)
        checkpoint.write(light, SHIPPED / network.name.replace("_clear", ""))
    for stage in STAGES:
        files = RunFiles(runs, [find_task(stage)])
        if not files.clear.exists():
            print(f"{stage} has no clear in {runs}, so it stays as it was.")
            continue
        clear, latest = checkpoint.read(files.clear), checkpoint.read(files.latest)
        light = replace(
            clear, counters=latest.counters, state=latest.state, optimizer=None, random_state=None
        )
        checkpoint.write(light, SHIPPED / files.latest.name)


if __name__ == "__main__":
    tyro.cli(main)
