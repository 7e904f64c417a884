"""The CPU on programs of our own, held to py65, a 6502 that shares nothing with ours."""

import re
from pathlib import Path

import numpy as np
import pytest

from mario import _core

MPU = pytest.importorskip("py65.devices.mpu6502").MPU

OPCODES = Path(__file__).parents[2] / "native" / "nes" / "opcodes.def"
OFFICIAL = {int(code, 16) for code in re.findall(r"OP\((0x\w+)", OPCODES.read_text())}
START, NOT_FLAGS = 0x8000, 0x30
DEC_ABSOLUTE = 0xCE


class Ricoh(MPU):
    """The NES's 6502 has a decimal flag, and no decimal arithmetic."""

    def step(self):
        decimal, opcode = self.p & self.DECIMAL, self.memory[self.pc]
        arithmetic = self.disassemble[opcode][0] in ("ADC", "SBC")
        self.p &= ~(decimal * arithmetic)
        super().step()
        self.p |= decimal * arithmetic
        if opcode == DEC_ABSOLUTE:  # it takes 6 cycles, as INC does, whatever py65's table says
            self.processorCycles += 6 - self.cycletime[opcode]


class Memory:
    """RAM with its mirrors, and the cartridge. Anything else ends the comparison."""

    def __init__(self, program):
        self.ram, self.program = bytearray(0x800), program

    def __getitem__(self, address):
        if address >= START:
            return self.program[address - START]
        return self.ram[self._in_ram(address)]

    def __setitem__(self, address, value):
        if address < START:
            self.ram[self._in_ram(address)] = value

    def _in_ram(self, address):
        if address >= 0x2000:
            raise IndexError
        return address % 0x800


def program_from(seed):
    """Any byte is an opcode, wherever a jump lands, and as an address it is seldom a device's."""
    choices = np.array(sorted(OFFICIAL), np.uint8)
    weights = np.where((choices >= 0x20) & (choices < 0x80), 0.3, 1)
    return np.random.default_rng(seed).choice(choices, 0x8000, p=weights / weights.sum()).tobytes()


def expected_trace(program, pc, met):
    cpu, rows = Ricoh(Memory(program), pc), []
    cpu.sp, cpu.p = 0xFD, 0x24
    try:
        while len(rows) < 200:
            rows.append(
                [cpu.pc, cpu.a, cpu.x, cpu.y, cpu.p | NOT_FLAGS, cpu.sp, cpu.processorCycles]
            )
            if (opcode := cpu.memory[cpu.pc]) not in OFFICIAL:
                break
            cpu.step()
            met.add(opcode)
    except IndexError:
        pass
    return rows


@pytest.mark.parametrize("stride", [1, 11, 60])
def test_registers_flags_and_cycles_match_for_every_official_opcode(stride):
    """One instruction at a time tests the interpreter; longer strides, the translation."""
    met = set()
    for seed in range(6):
        program = program_from(seed)
        ours = _core.Program(b"NES\x1a\x02\x01" + bytes(10) + program + bytes(0x2000))
        for pc in range(START, 0xFF00, 997):
            first, *rest = expected_trace(program, pc, met)
            stops = [first]
            for row in rest:
                stops += [row] * (row[6] >= stops[-1][6] + stride)
            found = ours.trace(pc, 0, stride, len(stops))
            assert [[*row[:4], row[4] | NOT_FLAGS, *row[5:]] for row in found] == stops
    assert met == OFFICIAL
    assert len(OFFICIAL) == 151
