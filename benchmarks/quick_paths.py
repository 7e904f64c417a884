"""What each hand-written piece gains a whole run: `python -m benchmarks.quick_paths`."""

import sys
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

from benchmarks.processes import hardware, run_json, scratch_run
from mario import cli
from mario.base.imports import load_torch
from mario.base.openmp import spin_briefly

ROUNDS = 3


def with_torchs_adam() -> None:
    import torch

    from mario.algorithms import ppo

    class Adam(torch.optim.Adam):
        def __init__(self, *groups: Sequence[torch.Tensor]) -> None:
            self.all = [parameter for group in groups for parameter in group]
            super().__init__(self.all, eps=1e-5, fused=True)

        def step(self, loss: Any, rates: Any, max_norm: float, group: Any) -> Any:  # type: ignore[override]
            self.zero_grad()
            loss.backward()
            norm = torch.nn.utils.clip_grad_norm_(self.all, max_norm)
            self.param_groups[0]["lr"] = rates[0]
            super().step()
            return norm

    ppo.OPTIMIZERS["adam"] = Adam  # type: ignore[assignment]


def with_torchs_convolutions() -> None:
    from mario.models import convolution

    convolution.MOST_UNFOLDED = 0


# For each piece: what takes it out, and the flags of a run that uses it.
PIECES: dict[str, tuple[Callable[[], None], str]] = {
    "Adam": (with_torchs_adam, "1-1 --guide none --until never --steps 40960"),
    "convolution": (with_torchs_convolutions, "ALE/Pong-v5 --steps 12288"),
}


def main() -> None:
    print(f"On {hardware()}\n\n| piece | run | seconds with | without | median ratio |")
    print("|---|---|---|---|---|")
    for piece, (_, flags) in PIECES.items():
        pairs = [[_seconds(without, flags) for without in ("-", piece)] for _ in range(ROUNDS)]
        times = (" / ".join(f"{each:.1f}" for each in side) for side in zip(*pairs, strict=True))
        ratio = median(theirs / ours for ours, theirs in pairs)
        print(f"| {piece} | `{flags}` | {' | '.join(times)} | {ratio:.2f} |", flush=True)


def _seconds(without: str, flags: str) -> float:
    with scratch_run() as train:
        return run_json("-m", "benchmarks.quick_paths", without, *train, *flags.split())[
            "wall_seconds"
        ]


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:  # one contender: the piece to take out, and then a `mario` command
        spin_briefly()
        load_torch("mario.training.runner")
        if (name := sys.argv.pop(1)) in PIECES:
            PIECES[name][0]()
        cli.main()
