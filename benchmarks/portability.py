"""Native code for ARM, for Windows and from Clang, held to g++'s on x86-64 Linux.

    python -m benchmarks.portability

On Debian, install clang, clang-16, valgrind, g++-aarch64-linux-gnu, qemu-user,
g++-mingw-w64-x86-64-posix, wine and wine64.
"""

import math
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import groupby, takewhile
from pathlib import Path

import tyro

from benchmarks.processes import ROOT
from mario.nes.rom import load_rom

NATIVE = ROOT / "native"
COUNTED_FRAMES = 100


@dataclass(frozen=True)
class Results:
    translated: str  # a hash of the states that random programs reach
    interpreted: str
    game: str  # a hash of the game's states and pictures
    sizes: list[float]  # of the encoder's features and gradients

    def agree_with(self, other: "Results") -> bool:
        sizes = zip(self.sizes, other.sizes, strict=True)
        return (
            self.translated == self.interpreted == other.interpreted
            and self.game == other.game
            and all(math.isclose(*pair, rel_tol=1e-4) for pair in sizes)
        )


@dataclass(frozen=True)
class Platform:
    compiler: str
    runner: tuple[str, ...] = ()

    def missing_tools(self) -> list[str]:
        return [tool for tool in (self.compiler, *self.runner[:1]) if not shutil.which(tool)]

    def build(self, folder: Path, optimisation: str = "-O3") -> Path:
        program = folder / f"{self.compiler}.exe"
        sources = [
            *NATIVE.glob("*.cpp"),
            *NATIVE.glob("n*/*.cpp"),
            Path(__file__).with_suffix(".cpp"),
        ]
        flags = "-std=c++17", optimisation, "-pthread", "-static", f"-I{NATIVE}", "-o", program
        subprocess.run([self.compiler, *flags, *sources], check=True)
        return program

    def run(self, program: Path) -> Results:
        wine = {
            "WINEPREFIX": str(program.with_name("wine")),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",  # no downloads, no menus
        }
        command = [*self.runner, str(program), str(load_rom().path)]
        output = subprocess.check_output(command, env=os.environ | wine, text=True)
        translated, interpreted, game, *sizes = output.split()
        return Results(translated, interpreted, game, [float(size) for size in sizes])


X86 = Platform("g++")
ARM = Platform("aarch64-linux-gnu-g++", ("qemu-aarch64",))
WINDOWS = Platform("x86_64-w64-mingw32-g++-posix", ("wine",))
# valgrind's processor has no AVX-512, so code that assumes it dies there, as on most laptops.
WITHOUT_AVX_512 = ("valgrind", "--tool=none", "--smc-check=all", "-q")
CLANGS = Platform("clang++", WITHOUT_AVX_512), Platform("clang++-16", WITHOUT_AVX_512)


def instructions_a_frame(qemu: str, program: Path) -> float:
    """qemu logs a line for each instruction, and again for each turn of a repeated one."""
    one_at_a_time = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}  # its old and new names
    command = [qemu, "-d", "exec,nochain", str(program), str(load_rom().path), str(COUNTED_FRAMES)]
    with subprocess.Popen(command, env=os.environ | one_at_a_time, stderr=subprocess.PIPE) as run:
        assert run.stderr is not None
        lines = (line for line, _ in groupby(run.stderr))
        _before, between, _after = (
            sum(1 for _ in takewhile(lambda line: line != b"mark\n", lines)) for _ in range(3)
        )
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, command)
    return between / COUNTED_FRAMES


def main() -> None:
    """Compare the results, and then count the instructions that a frame takes on x86-64 and ARM."""
    platforms = X86, ARM, WINDOWS, *CLANGS
    if missing := [tool for platform in platforms for tool in platform.missing_tools()]:
        sys.exit(f"{missing[0]} is not installed. The top of {__file__} lists the packages.")
    with tempfile.TemporaryDirectory() as folder:
        programs = {platform: platform.build(Path(folder)) for platform in platforms}
        results = {platform: platform.run(program) for platform, program in programs.items()}
        for platform, found in results.items():
            verdict = "the same" if found.agree_with(results[X86]) else f"DIFFERENT, {found}"
            print(f"- `{platform.compiler}`: {verdict}")
        x86 = instructions_a_frame("qemu-x86_64", programs[X86])
        arm = instructions_a_frame("qemu-aarch64", programs[ARM])
    print(f"\nInstructions a frame: x86-64 {x86:,.0f}, AArch64 {arm:,.0f}, {arm / x86:.2f} times")
    sys.exit(0 if all(found.agree_with(results[X86]) for found in results.values()) else 1)


if __name__ == "__main__":
    tyro.cli(main)
