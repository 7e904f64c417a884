"""docs/figures.md, which is made of the benchmarks' stored output.

    python -m benchmarks.figures list
    python -m benchmarks.figures run NAME
    python -m benchmarks.figures store NAME OUTPUT.txt --hardware "an H100, with 16 cores"
    python -m benchmarks.figures page

figures.toml lists the figures, and results/NAME.md holds each one's latest output.
"""

import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import tyro
from tyro.conf import Positional

from benchmarks.processes import ROOT, hardware

RESULTS, PAGE = ROOT / "benchmarks" / "results", ROOT / "docs" / "figures.md"
LIST = tomllib.loads((ROOT / "benchmarks" / "figures.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Figure:
    title: str
    about: str
    command: str
    minutes: int  # roughly, on two idle cores


FIGURES = {name: Figure(**table) for name, table in LIST["figures"].items()}


def show_list() -> None:
    """Each figure's name, how long it takes, and whether it has a result."""
    for name, figure in FIGURES.items():
        state = "stored" if _result(name).exists() else "missing"
        print(f"{name:24} {figure.minutes:3} min  {state:8} {figure.command}")


def run(name: Positional[str], command: str | None = None) -> None:
    """Measure a figure here, by its own command or by this one. Keep the machine idle."""
    command = command or _figure(name).command
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path}  # so that `python` and `mario` are this Python's
    done = subprocess.run(
        command, shell=True, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True
    )
    print(done.stdout, end="")
    if done.returncode:
        sys.exit(f"`{command}` failed, so nothing was stored.")
    _store(name, done.stdout, command, hardware())


def store(
    name: Positional[str], output: Positional[Path], hardware: str, command: str | None = None
) -> None:
    """Store what a figure's command, or this one, printed on another machine."""
    _store(name, output.read_text(encoding="utf-8"), command or _figure(name).command, hardware)


def write_page() -> None:
    """Write the page from the stored results."""
    PAGE.write_text(page(), encoding="utf-8")


def page() -> str:
    parts = [LIST["introduction"]]
    for name, figure in FIGURES.items():
        unmeasured = f"    {figure.command}\n\nThis has not been measured on the present code."
        path = _result(name)
        result = path.read_text(encoding="utf-8") if path.exists() else unmeasured
        parts += [f"## {figure.title}", figure.about, result]
    return "\n\n".join(part.strip("\n") for part in parts) + "\n"


def _figure(name: str) -> Figure:
    if name not in FIGURES:
        sys.exit(f"There is no figure {name!r}. figures.toml has {', '.join(FIGURES)}.")
    return FIGURES[name]


def _result(name: str) -> Path:
    _figure(name)
    return RESULTS / f"{name}.md"


def _store(name: str, output: str, command: str, hardware: str) -> None:
    """Lines of JSON, which repeat the tables, and a line on the hardware are left out."""
    lines = [line for line in output.splitlines() if not line.startswith(("{", "On "))]
    text = "\n".join(lines).strip()
    if not text:
        sys.exit(f"The output for {name} has no figures, so nothing was stored.")
    _result(name).write_text(f"    {command}\n\nOn {hardware}:\n\n{text}\n", encoding="utf-8")
    write_page()


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict(
        {"list": show_list, "run": run, "store": store, "page": write_page}
    )
