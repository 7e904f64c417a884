"""Native code from Clang and for ARM, held to g++'s: `python -m benchmarks.portability`.

On Debian: apt install clang-14 clang-16 valgrind g++-aarch64-linux-gnu qemu-user
"""

import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tyro

from benchmarks.processes import ROOT
from mario.nes.rom import load_rom

# valgrind's processor has no AVX-512, so code that assumes it dies there, as on most laptops.
WITHOUT_AVX_512 = ("valgrind", "--tool=none", "--smc-check=all", "-q")
BUILDS = {
    "g++": (),
    "clang++-14": WITHOUT_AVX_512,
    "clang++-16": WITHOUT_AVX_512,
    "aarch64-linux-gnu-g++": ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"),
}


def main(native: Path = ROOT / "native") -> None:
    """The emulator's states and pictures must be equal, and the encoder's results close."""
    expected, failed = None, False
    for compiler, runner in BUILDS.items():
        if missing := [tool for tool in (compiler, *runner[:1]) if not shutil.which(tool)]:
            sys.exit(f"{missing[0]} is not installed. The top of {__file__} lists the packages.")
        ran = _build_and_run(compiler, runner, native)
        if ran.returncode == 0:
            state, *sizes = ran.stdout.split()
            expected = expected or (state, sizes)
            pairs = zip(map(float, sizes), map(float, expected[1]), strict=True)
            same = state == expected[0] and all(math.isclose(*pair, rel_tol=1e-4) for pair in pairs)
            print(
                f"{compiler}: {'the same' if same else 'DIFFERENT'} "
                f"({' '.join(ran.stdout.split())})"
            )
        else:
            print(f"{compiler}: DIED with status {ran.returncode}")
        failed |= ran.returncode != 0 or not same
    sys.exit(int(failed))


def _build_and_run(
    compiler: str, runner: tuple[str, ...], native: Path
) -> subprocess.CompletedProcess[str]:
    sources = [*native.glob("*.cpp"), *native.glob("n*/*.cpp"), Path(__file__).with_suffix(".cpp")]
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/play"
        flags = "-std=c++17", "-O3", "-pthread", f"-I{native}", "-o", program
        subprocess.run([compiler, *flags, *sources], check=True)
        return subprocess.run([*runner, program, load_rom().path], capture_output=True, text=True)


if __name__ == "__main__":
    tyro.cli(main)
