"""From an idea to a figure, in two commands: `python -m benchmarks.sweep`."""

import tempfile
from pathlib import Path

from benchmarks.processes import run_json

SWEEP = "sweep 1-1 --seeds 0 1 2 3 4 --vary ppo.entropy_weight=0.005,0.05"


def main() -> None:
    with tempfile.TemporaryDirectory() as out:
        swept = run_json("-m", "mario", *SWEEP.split(), "--out", out, "--json")
        compared = run_json(
            "-m",
            "mario",
            "compare",
            out,
            "--out",
            f"{out}/table.md",
            "--out",
            f"{out}/plot.png",
            "--json",
        )
        print(Path(out, "table.md").read_text(encoding="utf-8"))
    seconds = swept["wall_seconds"], compared["wall_seconds"]
    print("`mario sweep` took {:.0f} seconds, and `mario compare` {:.0f}.".format(*seconds))


if __name__ == "__main__":
    main()
