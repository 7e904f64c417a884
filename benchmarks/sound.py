"""The sound's pitch beside another emulator's, and its timing in the video of a whole game."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import imageio_ffmpeg
import numpy as np
import tyro
from tyro.conf import Positional

import mario
from mario.nes.console import Button, press
from mario.nes.native import NativeConsole
from mario.nes.rom import Rom, load_rom, read_rom
from mario.nes.sound import SAMPLE_RATE, Listener

FRAMES, EXCERPT = 4200, 6  # that each game plays, and that one pitch is taken from
STARTS = (60, 150, 300, 400, 500, 600)  # frames on which Start goes down
LOWEST, HIGHEST, FFT_SIZE = 100, 4000, 16_384  # hertz, hertz and samples
TONAL = 30  # a peak this many times the median is a note, and not noise
CLOSE = 10  # cents, of which a semitone has 100
BLACK, HEARD = 4, 500  # a block's grey, and a sample's size
SHORTEST_CARD = 1.5  # seconds


def pitch(roms: Positional[tuple[Path, ...]] = ()) -> None:
    """Super Mario Bros., and then these ROMs, from power-on with Start pressed a few times."""
    close = f"within {CLOSE} cents"
    print(f"| game | notes | median difference | {close} | held notes | {close} | loudness |")
    print("|---|---|---|---|---|---|---|")
    mario_rom = load_rom()
    _compare("Super Mario Bros., 1-1", mario_rom, 50, 50)
    _compare("the same on an American clock, as a control", mario_rom, 60, 50)
    for path in roms:
        _compare(path.stem, read_rom(path), 60, 60)


def _compare(name: str, rom: Rom, our_fps: int, their_fps: int) -> None:
    buttons = [Button.START * (frame in STARTS or frame - 1 in STARTS) for frame in range(FRAMES)]
    ours, (theirs, their_rate) = _ours(rom, buttons, our_fps), _fceumm(rom, buttons, their_fps)
    cents, held = [], []
    for first in range(0, FRAMES, EXCERPT):
        excerpt = slice(first, first + EXCERPT)
        if notes := _notes(theirs[excerpt], their_rate):
            # Of a chord's notes, the emulators' mixers may favour different ones.
            our_notes = np.array(_notes(ours[excerpt], SAMPLE_RATE)[:3] or [1])
            cents.append(np.abs(1200 * np.log2(our_notes / notes[0])).min())
            held.append(_is_held(theirs[excerpt], their_rate))
    loudness = np.corrcoef([[frame.std() for frame in each] for each in (ours, theirs)])[0, 1]
    close = np.array(cents) <= CLOSE
    print(
        f"| {name} | {len(cents)} | {np.median(cents):.1f} cents | {close.mean():.1%} "
        f"| {sum(held)} | {close[held].mean():.1%} | {loudness:.2f} |"
    )


def _is_held(frames: list[np.ndarray], rate: float) -> bool:
    """Whether both halves have one strongest note. A scrap of a note has no exact pitch."""
    first, second = _notes(frames[: EXCERPT // 2], rate), _notes(frames[EXCERPT // 2 :], rate)
    return bool(first and second and abs(1200 * np.log2(first[0] / second[0])) <= CLOSE)


def _ours(rom: Rom, buttons: list[int], fps: int) -> list[np.ndarray]:
    console, frames = NativeConsole(rom, 1), []
    listener = Listener(console, 0, fps)
    for held in buttons:
        press(console, 0, held)
        frames.append(listener.last_frame())
    return frames


def _fceumm(rom: Rom, buttons: list[int], fps: int) -> tuple[list[np.ndarray], float]:
    from stable_retro import RetroEmulator

    with TemporaryDirectory() as folder:  # it takes the console's region from the file's name
        path = shutil.copy(rom.path, Path(folder, "game (E).nes" if fps == 50 else "game.nes"))
        nes, frames = RetroEmulator(str(path)), []
    for held in buttons:
        nes.set_button_mask(np.array([0, 0, 0, held == Button.START, 0, 0, 0, 0, 0], np.uint8), 0)
        nes.step()
        frames.append(nes.get_audio()[:, 0].copy())
    return frames, nes.get_audio_rate()


def _notes(frames: list[np.ndarray], rate: float) -> list[float]:
    """The spectrum's peaks in hertz, the strongest first."""
    samples, hertz = np.concatenate(frames), rate / FFT_SIZE
    if samples.std() < HEARD / 5:
        return []
    heights = np.abs(np.fft.rfft(samples * np.hanning(len(samples)), FFT_SIZE))
    bins = np.arange(int(LOWEST / hertz), int(HIGHEST / hertz))
    least = np.maximum(heights[bins - 1], heights[bins + 1]).clip(TONAL * np.median(heights[bins]))
    peaks = bins[heights[bins] > least]
    peaks = peaks[np.argsort(-heights[peaks])]
    before, top, after = (np.log(heights[peaks + offset]) for offset in (-1, 0, 1))
    between_bins = (before - after) / (2 * (before - 2 * top + after))  # the top of a parabola
    return (hertz * (peaks + between_bins)).tolist()


def timing() -> None:
    """Film a whole game. Then, from the file alone, time the music after each title card."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "game.mp4")
        (game,) = mario.evaluate(target="game", episodes=1, video=path, scale=1).episodes
        blocks = "-vf", "crop=iw:96:0:ih-96,scale=16:6:flags=area", "-pix_fmt", "gray"
        greys = np.frombuffer(_decoded(path, *blocks, "-f", "rawvideo"), np.uint8)
        black = greys.reshape(-1, 16 * 6).max(1) <= BLACK  # below a title card's words
        sound = np.frombuffer(_decoded(path, "-f", "s16le"), np.int16)
    fps, heard = load_rom().frames_per_second, np.flatnonzero(np.abs(sound) > HEARD) / SAMPLE_RATE
    spells = np.flatnonzero(np.diff(black, prepend=False, append=False)).reshape(-1, 2) / fps
    ends = np.array([end for start, end in spells if end - start > SHORTEST_CARD])
    delays = 1000 * (heard[np.searchsorted(heard, ends - 1)] - ends)
    print(
        f"The game cleared {game.stages_cleared} stages. Its video has {len(black) / fps:.2f} "
        f"seconds of pictures, and {len(sound) / SAMPLE_RATE:.2f} of sound.\n"
    )
    print("| minutes | title cards | music after the picture: median | earliest | latest |")
    print("|---|---|---|---|---|")
    for minute in range(0, int(ends[-1] / 60) + 1, 6):
        some = delays[ends // 360 == minute // 6]
        figures = " | ".join(f"{each:.0f} ms" for each in np.percentile(some, [50, 0, 100]))
        print(f"| {minute} to {minute + 6} | {len(some)} | {figures} |")


def _decoded(path: Path, *flags: str) -> bytes:
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-i", str(path), *flags, "-"]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"pitch": pitch, "timing": timing})
