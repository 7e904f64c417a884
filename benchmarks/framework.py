"""200 levels of the Mario AI Framework: whether they load, and how a checkpoint does on them.

`python -m benchmarks.framework CHECKOUT [--checkpoint FILE]`, with a checkout of
github.com/amidos2006/Mario-AI-Framework. They are a test set: never train or tune on them.
"""

from collections import defaultdict
from pathlib import Path
from statistics import mean

import tyro

from benchmarks.processes import run_json
from mario.base.errors import MarioError
from mario.base.text import read_text
from mario.envs.smb.flyover import fly_over
from mario.envs.smb.targets import Target
from mario.levels.text import parse
from mario.nes.rom import load_rom

GENERATORS = (
    *("ge", "hopper", "notch", "notchParam", "notchParamRand", "ore"),
    *("patternCount", "patternOccur", "patternWeightCount"),
)
COUNT, HIDDEN_ROWS = 200, 3
# What the game's RAM may hold for each symbol. It is written apart from the reader's own table.
IN_RAM = {
    "X": {0x54},
    "#": {0x61},
    "S": {0x51},
    "C": {0x58},
    "U": {0x55},
    "L": {0x59},
    "D": {0xC4},
    "1": {0x60},
    "2": {0x5F},
    "o": {0xC2},
    "%": {0x16, 0x17, 0x18},
    **{symbol: {0xC0} for symbol in "Q!"},
    **{symbol: {0xC1} for symbol in "?@"},
    **{symbol: {0x64, 0x65, 0x66} for symbol in "*Bb"},
    **{symbol: {0x12, 0x13, 0x14, 0x15, 0x61} for symbol in "tT<>[]"},
}
POLE = {0x24, 0x25, 0x61}


def chosen(checkout: Path) -> list[Path]:
    """Level 1 of each of the nine generators, then level 2 of each, and so on."""
    numbers = range(1, COUNT // len(GENERATORS) + 2)
    files = [checkout / "levels" / name / f"lvl-{n}.txt" for n in numbers for name in GENERATORS]
    return files[:COUNT]


def misplaced(text: str) -> int:
    """The cells of the lowest 13 of 16 rows for which the running game has another block."""
    level, _ = parse(text)
    blocks = fly_over(Target(level=level), load_rom()).level.blocks
    wrong = 0
    for row, line in enumerate(text.splitlines()[HIDDEN_ROWS:]):
        for column, symbol in enumerate(line):
            nothing = POLE if blocks[0, column] == 0x24 and row < 11 else {0}
            wrong += blocks[row, column] not in IN_RAM.get(symbol, nothing)
    return wrong


def main(checkout: Path, /, checkpoint: Path | None = None, episodes: int = 10) -> None:
    """With a checkpoint, also its clear rate under `varied`, in `episodes` a level."""
    files, loaded, exact, too_high = chosen(checkout), [], 0, 0
    for file in files:
        try:
            text = read_text(file)
            exact += not misplaced(text)
        except MarioError as error:
            print(f"{file} does not load: {error}")
            continue
        loaded.append(file)
        too_high += bool(set("".join(text.splitlines()[:HIDDEN_ROWS])) & set(IN_RAM))
    print(f"{len(loaded)} of {len(files)} load.")
    print(f"{exact} have every block of the game's 13 rows in RAM where the text has it.")
    print(f"{too_high} also have blocks above those rows, which are left out.")
    if checkpoint:
        _clear_rates(checkpoint, loaded, episodes)


def _clear_rates(checkpoint: Path, files: list[Path], episodes: int) -> None:
    flags = "--protocol", "varied", "--episodes", episodes, "--no-video", "--json"
    result = run_json(
        "-m", "mario", "eval", checkpoint, "--target", ",".join(map(str, files)), *flags
    )
    rates = defaultdict(list)
    for file, stage in zip(files, result["stages"], strict=True):
        rates[file.parent.name].append(stage["clear_rate"])
    print("\n| generator | levels | clear rate |\n|---|---|---|")
    for name, each in rates.items():
        print(f"| {name} | {len(each)} | {mean(each):.1%} |")
    overall = sum(map(sum, rates.values())) / COUNT  # a level that doesn't load is not cleared
    print(f"| all | {COUNT} | {overall:.1%} |")


if __name__ == "__main__":
    tyro.cli(main)
