"""A small assembler for the 6502, for the code that is patched into a cartridge.

A line is `label:`, an instruction, or both, and `;` begins a comment. An operand is a sum of
decimal numbers, `$hex` numbers and names, written as `#n`, `n`, `n,x`, `n,y` or `(n),y`.
"""

import re
from collections.abc import Mapping

# fmt: off
IMPLIED = {
    "asl": 0x0A, "lsr": 0x4A, "clc": 0x18, "sec": 0x38, "rts": 0x60, "pha": 0x48, "pla": 0x68,
    "tax": 0xAA, "tay": 0xA8, "txa": 0x8A, "tya": 0x98,
    "inx": 0xE8, "iny": 0xC8, "dex": 0xCA, "dey": 0x88,
    "nop": 0xEA, "cli": 0x58, "sei": 0x78, "rti": 0x40,
}
BRANCHES = {"bpl": 0x10, "bmi": 0x30, "bcc": 0x90, "bcs": 0xB0, "bne": 0xD0, "beq": 0xF0}
# The opcode for a plain address. Those of the other modes lie at fixed distances from it.
ARITHMETIC = {
    "ora": 0x0D, "and": 0x2D, "eor": 0x4D, "adc": 0x6D,
    "sta": 0x8D, "lda": 0xAD, "cmp": 0xCD, "sbc": 0xED,
}
INDEXES = {"ldx": 0xAE, "ldy": 0xAC, "cpx": 0xEC, "cpy": 0xCC}
ADDRESS_ONLY = {"jmp": 0x4C, "jsr": 0x20, "inc": 0xEE, "stx": 0x8E, "sty": 0x8C}
# fmt: on

OPCODES = {
    **{(name, "n"): opcode for name, opcode in (ARITHMETIC | INDEXES | ADDRESS_ONLY).items()},
    **{(name, "#n"): opcode - 12 for name, opcode in INDEXES.items()},
    **{
        (name, mode): opcode + distance
        for name, opcode in ARITHMETIC.items()
        for mode, distance in {"#n": -4, "(n),y": 4, "n,y": 12, "n,x": 16}.items()
    },
}
LINE = re.compile(r"(?:(\w+):)?\s*(\w*)\s*([#(]?)([^),]*)(.*)")


def assemble(source: str, start: int, names: Mapping[str, int]) -> tuple[bytes, dict[str, int]]:
    """The code, to be placed at `start`, and the names with its labels' addresses among them."""
    matches = (LINE.fullmatch(line.partition(";")[0].strip()) for line in source.splitlines())
    lines = [match.groups() for match in matches if match]
    known = dict(names)
    for final in (False, True):  # the first pass only finds the labels
        code = bytearray()
        for label, name, before, operand, after in lines:
            address = start + len(code)
            if label:
                known[label] = address
            if name:
                value = _sum(operand, known) if final and operand else 0
                code += _encode(name, f"{before}n{after}", value, address if final else 0)
    return bytes(code), known


def _sum(operand: str, names: Mapping[str, int]) -> int:
    def value(term: str) -> int:
        if term.startswith("$"):
            return int(term[1:], 16)
        return int(term) if term.isdigit() else names[term]

    return sum(value(term.strip()) for term in operand.split("+"))


def _encode(name: str, mode: str, value: int, address: int) -> bytes:
    if name in IMPLIED:
        return bytes([IMPLIED[name]])
    if name in BRANCHES:
        return bytes([BRANCHES[name]]) + (value - address - 2).to_bytes(1, signed=True)
    size = 1 if mode in ("#n", "(n),y") else 2
    return bytes([OPCODES[name, mode]]) + value.to_bytes(size, "little")
