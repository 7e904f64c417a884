from pathlib import Path

import numpy as np
import pytest

from mario import _core
from mario.nes.assembler import assemble
from mario.nes.console import Button, press
from mario.nes.native import SAMPLE_FETCH, NativeConsole
from mario.nes.nes_py import NesPyConsole
from mario.nes.rom import Rom, load_rom
from mario.nes.sound import SAMPLE_RATE, Listener

CYCLES = 29_781  # of a frame
NTSC, PAL = 1_789_773, 1_662_607  # cycles a second
PULSE, SECOND_PULSE, TRIANGLE, NOISE, DMC = range(0x4000, 0x4014, 4)
ENABLE, SEQUENCER = 0x4015, 0x4017
HELD = 0x3F  # at full volume, with no end
NO_SWEEP = 0x08


def registers(channel, *values):
    return [(0, channel + index, value) for index, value in enumerate(values)]


def note(channel, timer, control=HELD, sweep=NO_SWEEP, length=1):
    return registers(channel, control, sweep, timer & 0xFF, length << 3 | timer >> 8)


def played(*frames, fps=60):
    """A second of sound, whose first frames have these events."""
    synthesiser = _core.Synthesiser(fps == 50, fps)
    logs = [*frames, *[[]] * (fps - len(frames))]
    logs = [np.array(log, np.int32).reshape(-1, 3) for log in logs]
    sound = b"".join(synthesiser.play_frame(log, CYCLES) for log in logs)
    return np.frombuffer(sound, np.int16).astype(float)


def spectrum(samples):
    """A bin for each hertz."""
    return np.abs(np.fft.rfft(samples * np.blackman(len(samples)), SAMPLE_RATE))


def seconds_heard(samples):
    return np.flatnonzero(np.abs(np.diff(samples)) > 100)[-1] / SAMPLE_RATE


@pytest.mark.parametrize(("fps", "clock"), [(60, NTSC), (50, PAL)])
@pytest.mark.parametrize(
    ("channel", "control", "divider"),
    [(PULSE, 0xBF, 16), (SECOND_PULSE, 0xBF, 16), (TRIANGLE, 0xFF, 32)],
)
@pytest.mark.parametrize("timer", [40, 253, 1100])
def test_a_note_has_its_regions_pitch(fps, clock, channel, control, divider, timer):
    pitch = spectrum(played(note(channel, timer, control), fps=fps)).argmax()
    assert pitch == pytest.approx(clock / divider / (timer + 1), abs=0.6)


@pytest.mark.parametrize(("duty", "share"), [(0, 1 / 8), (1, 1 / 4), (2, 1 / 2), (3, 3 / 4)])
def test_a_pulse_is_high_for_its_duty(duty, share):
    settled = played(note(PULSE, 200, duty << 6 | HELD))[4800:]
    assert (settled > 0).mean() == pytest.approx(share, abs=0.02)


def test_a_high_note_has_no_false_notes_below_it():
    heights = spectrum(played(note(PULSE, 20)))
    assert heights[50:5200].max() < heights[5327] / 1000


@pytest.mark.parametrize(
    ("events", "seconds"),
    [
        (note(PULSE, 100, 0x1F, length=10), 60 / 120),
        (note(NOISE, 3, 0x1F, length=4), 40 / 120),
        ([(0, SEQUENCER, 0x80), *note(PULSE, 100, 0x1F, length=10)], 60 / 96),
        (note(PULSE, 100, 0x07), (1 + 15 * 8) / 240),  # the envelope falls to 0
        (note(TRIANGLE, 20, 48), (1 + 48) / 240),  # the linear counter
        (note(PULSE, 100, 0xBF, 0xF1), (1 + 6 * 8) / 120),  # an eighth sweep would overflow
        ([*note(PULSE, 20), (CYCLES // 2, ENABLE, 0x0E)], 1 / 120),
    ],
)
def test_a_note_ends_when_its_counters_say(events, seconds):
    assert seconds_heard(played(events)) == pytest.approx(seconds, abs=0.006)


@pytest.mark.parametrize(
    "events",
    [
        [],
        note(PULSE, 7),
        note(PULSE, 0x400, sweep=0),
        note(TRIANGLE, 1, 0xFF),
        [(0, ENABLE, 0), *note(PULSE, 100)],
    ],
)
def test_what_a_console_would_not_play_is_silent(events):
    assert not played(events).any()


def test_the_two_pulses_sweep_to_slightly_different_notes():
    for channel, timer in ((PULSE, 49), (SECOND_PULSE, 50)):
        once = played(note(channel, 100, sweep=0xF9), [(0, channel + 1, NO_SWEEP)])
        assert spectrum(once).argmax() == round(NTSC / 16 / (timer + 1))


def test_noise_is_a_hiss_in_its_long_mode_and_a_tone_in_its_short_one():
    hiss, tone = (spectrum(played(note(NOISE, mode | 5))) ** 2 for mode in (0, 0x80))
    harmonics = np.round(np.arange(1, 100) * NTSC / 96 / 93).astype(int)[:, None] + range(-3, 4)
    assert tone[harmonics].sum() > 0.99 * tone.sum()
    assert hiss[harmonics].sum() < 0.1 * hiss.sum()


def test_a_recording_plays_at_its_rate_as_its_bytes_come():
    frames = [registers(DMC, 15, 64), *([] for _ in range(59))]
    for cycle in range(0, 60 * CYCLES, 8 * 54):
        frames[cycle // CYCLES].append((cycle % CYCLES, SAMPLE_FETCH, 0x0F))
    assert spectrum(played(*frames)).argmax() == pytest.approx(NTSC / 54 / 8, rel=0.003)


@pytest.mark.parametrize("fps", [50, 60, 60.0988])
def test_any_writes_give_as_much_sound_as_their_frames_last(fps):
    synthesiser, random, count = _core.Synthesiser(fps == 50, fps), np.random.default_rng(0), 0
    for _ in range(1000):
        log = random.integers([-9, PULSE, 0], [CYCLES + 600, SAMPLE_FETCH + 1, 256], (20, 3))
        count += len(synthesiser.play_frame(np.int32(log[log[:, 0].argsort()]), CYCLES)) // 2
    assert count == round(1000 / fps * SAMPLE_RATE)


def test_a_note_that_began_before_a_state_was_saved_is_heard_after_it_is_loaded():
    writes = [(0, ENABLE, 1), *note(PULSE, 300, 0xBF)]
    source = "".join(f"lda #{value}\nsta {address}\n" for _, address, value in writes)
    code, _ = assemble(source + "idle: jmp idle", 0xC000, {})
    program = code.ljust(0x4000 - 6, b"\0") + b"\x00\xc0" * 3
    console = NativeConsole(Rom(Path(), b"NES\x1a\x01".ljust(16, b"\0") + program), 1)
    press(console, 0, Button.NONE)
    listener, sounds = Listener(console, 0, 60), []
    console.load(0, console.save(0))
    assert len(listener.last_frame()) == 0
    for _ in range(60):
        press(console, 0, Button.NONE)
        sounds.append(listener.last_frame())
    assert spectrum(np.concatenate(sounds)).argmax() == round(NTSC / 16 / 301)


def test_nes_py_is_silent():
    console = NesPyConsole(load_rom(), 1)
    listener = Listener(console, 0, 50)
    press(console, 0, Button.NONE)
    assert len(listener.last_frame()) == 0


def test_the_tune_of_1_1_is_heard_and_hearing_it_changes_nothing():
    console, sounds = NativeConsole(load_rom(), 2), []
    listener = Listener(console, 0, 50)
    for frame in range(300):
        for machine in (0, 1):
            press(console, machine, Button.START * (frame == 60))
        sounds.append(listener.last_frame())
    assert bytes(console.save(0)) == bytes(console.save(1))

    first, beat = next(number for number in range(100, 300) if sounds[number].std() > 500), 6
    tune = []
    for start in first + beat * np.array([0, 1, 3, 5, 6, 8]):
        heights = spectrum(np.concatenate(sounds[start + 1 : start + 5]))
        tune.append(round(12 * np.log2((520 + heights[520:850].argmax()) / 440)))
    assert tune == [7, 7, 7, 3, 7, 10]  # E E E C E G, in semitones above A
