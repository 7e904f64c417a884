"""Training beyond one process, all on loopback: `python -m benchmarks.cluster`. Keep it idle."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import fmean, median

import psutil
import tyro

from benchmarks.processes import hardware, train
from benchmarks.two_nodes import two_nodes
from mario.training.metrics import Row, read_rows

KILL_AT = 10_000  # steps
METRICS = "mario_1_1.jsonl"


def main(rounds: int = 3, steps: int = 122_880) -> None:
    print(f"On {hardware()}\n")
    with two_nodes() as address:
        _compare_with_local(address, rounds, steps)
        _lose_a_worker(address)
    _serve_two_workers(steps)


@contextmanager
def _mario(*arguments: object) -> Iterator[subprocess.Popen]:
    command = [sys.executable, "-m", "mario", *map(str, arguments)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def _finish(process: subprocess.Popen) -> tuple[Row, str]:
    out, err = process.communicate()
    if process.returncode:
        sys.exit(err)
    return json.loads(out), err


def _updates(folder: str) -> list[Row]:
    path = Path(folder, METRICS)
    return [row for row in read_rows(path) if "kl" in row] if path.exists() else []


def _compare_with_local(address: str, rounds: int, steps: int) -> None:
    def speed(*flags: object) -> float:
        """Of the whole run, but for imports and for joining the cluster."""
        run = train(
            "--guide", "search", "--until", "never", "--steps", steps, "--device", "cpu", *flags
        )
        return run["steps_per_second"]

    pairs = [(speed("--workers", 2), speed("--cluster", address)) for _ in range(rounds)]
    local, remote = map(median, zip(*pairs, strict=True))
    print(
        f"Two workers: {local:,.0f} steps/s. On two Ray nodes: {remote:,.0f}, {remote / local:.0%}."
    )


def _lose_a_worker(address: str) -> None:
    flags = "--cluster", address, "--guide", "none", "--steps", 2_000_000, "--json"
    with tempfile.TemporaryDirectory() as out, _mario("train", "--out", out, *flags) as process:
        _wait(lambda: any(row["step"] >= KILL_AT for row in _updates(out)), process)
        ours = psutil.Process().children(recursive=True)
        next(each for each in ours if each.name().startswith("ray::Learner")).kill()
        result, said = _finish(process)
    print(
        f"Two Ray workers, one killed at step {KILL_AT:,}: {said.count('was lost')} replaced, "
        f"solved {result['solved']}, {result['steps']:,} steps, {result['seconds']:.0f} seconds."
    )


def _wait(condition: Callable[[], bool], process: subprocess.Popen) -> None:
    while not condition():
        if process.poll() is not None:
            sys.exit(f"The run ended too soon: {process.communicate()}")
        time.sleep(0.5)


def _serve_two_workers(steps: int) -> None:
    with ExitStack() as stack:
        out = stack.enter_context(tempfile.TemporaryDirectory())
        flags = "--out", out, "--port", 0, "--until", "never", "--steps", steps, "--json"
        server = stack.enter_context(_mario("serve", *flags))
        assert server.stderr is not None
        address = next(filter(None, (re.search(r"http://[\d.:]+\d", s) for s in server.stderr)))
        for seed in (1, 2):
            stack.enter_context(_mario("work", address[0], "--seed", seed))
        result, _ = _finish(server)
        ends = [x for row in _updates(out) for x in row.get("ends", ())]
    print(
        f"Two HTTP workers: {result['steps']:,} steps, at {result['steps_per_second']:,.0f} a "
        f"second. Mean x of the first 50 episodes {fmean(ends[:50]):,.0f}, and of the last 50 "
        f"{fmean(ends[-50:]):,.0f}."
    )


if __name__ == "__main__":
    tyro.cli(main)
