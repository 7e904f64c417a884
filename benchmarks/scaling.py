"""What many workers would cost, from two: `python -m benchmarks.scaling`. Keep the machine idle.

It reads Linux's count of the bytes that cross loopback.
"""

import tempfile
import time
from itertools import pairwise
from statistics import median
from typing import Any

import psutil
import torch

import mario
from benchmarks.processes import SHIPPED, hardware
from benchmarks.timing import keep_to
from mario.config.settings import PPORunSettings
from mario.distributed.local_pool import LocalPool
from mario.distributed.process_group import ProcessGroup
from mario.envs.smb.targets import STAGES
from mario.recipes.guided import GUIDED_MARIO
from mario.recipes.one_network import one_network

WORKERS = (8, 64, 512)
LINKS = {"1 Gbit/s": 125e6, "10 Gbit/s": 1250e6}  # bytes a second
UPDATES = 6
STAGE: dict[str, Any] = {"target": "1-1", "guide": "search"}
NETWORK: dict[str, Any] = {"target": "1-1,2-1,5-3,8-3", "one_network": True, "teachers": SHIPPED}


def _iteration(**flags: Any) -> tuple[int, float, float, int]:
    """Its steps, and the median of its seconds and of its bytes on loopback. Then the weights."""
    marks, weights = [], []

    def mark(row: dict[str, Any], agent: Any) -> bool:
        if "kl" in row:
            marks.append((row["step"], time.monotonic(), psutil.net_io_counters(True)["lo"][0]))
            weights.append(sum(each.numel() for each in agent.policy.parameters()))
        return len(marks) > UPDATES

    with tempfile.TemporaryDirectory() as out:
        mario.train(out=out, until="never", device="cpu", callback=mark, **flags)
    steps, seconds, sent = (
        median(b - a for a, b in pairwise(each)) for each in zip(*marks, strict=True)
    )
    return round(steps), seconds, sent, weights[0]


def _exchange_seconds() -> float:
    """Of one number, which is the fixed cost."""
    group, times = ProcessGroup(), []
    for _ in range(200):
        began = time.monotonic()
        group.average([torch.zeros(1)])
        times.append(time.monotonic() - began)
    return median(times)


def _latency() -> float:
    """Of one message. Two workers' all-reduce has two in a row."""
    pool = LocalPool(2)
    pool.start()
    try:
        pool.connect("cpu")
        pool.call("run", [(_exchange_seconds,)])
        return _exchange_seconds() / 2
    finally:
        pool.stop()


def _project(
    name: str, settings: PPORunSettings, step: float, weights: int, latency: float
) -> None:
    """A ring all-reduce is 2(N - 1) messages in a row, each of an Nth of the gradient."""
    for workers in WORKERS:
        ppo, envs = settings.ppo.for_workers(workers, settings.num_envs)
        steps = envs * ppo.rollout_steps
        exchanges = 1 + ppo.epochs * round(steps / ppo.minibatch)  # with that of the weights
        messages, cells = 2 * (workers - 1), []
        for link in LINKS.values():
            waiting = messages * (
                (exchanges + 3) * latency + exchanges * 4 * weights / workers / link
            )
            cells.append(f"{workers * steps / (steps * step + waiting):,.0f}")
        print(
            f"| {name} | {workers} | {workers * steps:,} | {steps * step:.2f} |",
            " | ".join(cells),
            "|",
        )


def main() -> None:
    print(f"On {hardware()}\n\n| two workers on 1-1 | steps an iteration | its bytes on loopback |")
    print("|---|---|---|")
    for times in (1, 4):
        ppo = {"rollout_steps": 32 * times, "minibatch": 512 * times}
        steps, _, sent, _ = _iteration(**STAGE, workers=2, settings={"ppo": ppo})
        print(f"| {times} times the rollout and minibatch | {steps:,} | {sent:,.0f} |")
    latency = _latency()
    keep_to("first")
    torch.set_num_threads(1)
    alone = {"one stage": (GUIDED_MARIO, STAGE), "one network": (one_network(STAGES), NETWORK)}
    costs = {name: _iteration(**flags, workers=1) for name, (_, flags) in alone.items()}
    print(f"\nA message takes {1000 * latency:.2f} ms.")
    print("\n| run | workers | steps an iteration | computing, s |", " | ".join(LINKS), "|")
    print("|---|---|---|---|---|---|")
    for name, (steps, seconds, _, weights) in costs.items():
        _project(name, alone[name][0], seconds / steps, weights, latency)


if __name__ == "__main__":
    main()
