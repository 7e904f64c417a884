"""Made-up ROMs and states, fed to the core under the address and undefined-behaviour sanitisers.

    python -m benchmarks.fuzz

The sanitisers can't see into translated code, so each case also runs interpreted, and must give
the same bytes.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import tyro

from benchmarks.processes import ROOT

NATIVE = ROOT / "native"
SANITISERS = "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"
# With these checks too, GCC takes many minutes over the interpreter, which is one huge function.
LEFT_OUT = (
    "-fno-sanitize=null,alignment,vptr,object-size,pointer-overflow",
    "-fno-sanitize-address-use-after-scope",
)


def main(seeds: int = 300, first_seed: int = 0) -> None:
    """A seed makes one cartridge, and damages its header, its length and its states."""
    sources = [NATIVE / "pool.cpp", *NATIVE.glob("nes/*.cpp"), Path(__file__).with_suffix(".cpp")]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "fuzz")
        flags = "-std=c++17", "-O1", "-g1", "-pthread", f"-I{NATIVE}", *SANITISERS, *LEFT_OUT
        subprocess.run(["g++", *flags, *sources, "-o", program], check=True)
        sys.exit(subprocess.run([program, str(first_seed), str(seeds)], check=False).returncode)


if __name__ == "__main__":
    tyro.cli(main)
