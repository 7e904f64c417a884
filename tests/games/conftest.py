"""A small game of our own, since no other game's ROM may be kept here."""

from pathlib import Path

import pytest

from mario.nes.assembler import assemble

# A square walks right, two pixels a frame. A jumps, for 24 frames. Standing in the pit, from x 96
# to 111, is death, and x 200 is the goal. Each jump scores a point, in decimal digits in work RAM.
WALKER = """
reset:  lda $2002
        bpl reset
again:  lda $2002
        bpl again
        lda #$3f
        sta $2006
        lda #$10
        sta $2006
        lda #$0f
        sta $2007
        lda #$30
        sta $2007
        lda #3
        sta lives
        lda #1
        sta $0201
        lda #$80
        sta $2000
        lda #$14
        sta $2001
idle:   jmp idle

frame:  pla             ; the interrupt never returns
        pla
        pla
        lda #1
        sta $4016
        lda #0
        sta $4016
        ldx #8
bit:    lda $4016
        lsr
        lda pad
        adc pad
        sta pad
        dex
        bne bit

        and #1
        asl
        adc x
        sta x
        sta $0203

        ldx air
        beq ground
        dex
        stx air
        jmp draw
ground: lda x
        and #$f0
        cmp #96
        bne safe
        lda #2
        sta lives
safe:   lda pad
        bpl draw
        lda #24
        sta air
        inc ones
        lda ones
        cmp #10
        bne draw
        lda #0
        sta ones
        inc tens

draw:   lda #120
        sec
        sbc air
        sta $0200
        lda #2
        sta $4014
        jmp idle
"""
NAMES = {"pad": 0x10, "x": 0x11, "air": 0x12, "lives": 0x13, "tens": 0x6000, "ones": 0x6001}

GAME_FILE = """
opening = ["nothing 10", "right 5"]
actions = ["right", "right+A", "A"]
reward = "change(x) + 10 * rise(score)"
clear = "x >= 200"
death = "fall(lives)"

[variables]
x = 0x11
air = 0x12
lives = 0x13
score = { address = 0x6000, type = ">n2" }

[progress]
x = "x"
steady = "not air"
"""


@pytest.fixture
def walker():
    """walker.nes, in the working folder."""
    code, labels = assemble(WALKER, 0xC000, NAMES)
    vectors = b"".join(labels[name].to_bytes(2, "little") for name in ("frame", "reset", "idle"))
    patterns = (bytes(16) + b"\xff" * 8).ljust(0x2000, b"\0")
    header = b"NES\x1a\x01\x01".ljust(16, b"\0")
    Path("walker.nes").write_bytes(header + code.ljust(0x4000 - 6, b"\0") + vectors + patterns)
    return Path("walker.nes")


@pytest.fixture
def game_file(walker):
    Path("rules.toml").write_text(GAME_FILE)
    return Path("rules.toml")
