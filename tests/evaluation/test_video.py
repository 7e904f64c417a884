import signal
import subprocess
from collections import deque
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

import mario
from mario import MarioError
from mario.base.signals import Interrupted
from mario.envs.task import Film
from mario.evaluation import video
from mario.evaluation.edit import Edit, parse_trim
from mario.nes.sound import SAMPLE_RATE

COMMENT = "-i a=b; 100% $(mine).pt"


def one_second(fps):
    return Film(fps, (np.full((16, 16, 3), 4 * number, np.uint8) for number in range(fps)))


def flashes_with_beeps(fps, seconds):
    """Each second has a white picture and a tone of 1,000 Hz from 0.5 to 0.7."""

    def shots():
        for number in range(round(fps * seconds)):
            times = np.arange(*(round(n * SAMPLE_RATE / fps) for n in (number, number + 1)))
            lit = 0.5 <= number / fps % 1 < 0.7
            tone = 10_000 * lit * np.sin(2 * np.pi * 1000 * times / SAMPLE_RATE)
            yield np.full((16, 16, 3), 255 * lit, np.uint8), np.int16(tone)

    return Film.with_sound(fps, shots())


def decoded(path, *flags):
    """Nothing, if the file has no such track."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", Path(path).absolute(), *flags, "-"]
    return subprocess.run(command, capture_output=True).stdout


def sound_of(path):
    return np.frombuffer(decoded(path, "-f", "s16le"), np.int16).astype(float)


def beginnings(is_on, rate):
    times = np.flatnonzero(is_on) / rate
    return times[np.diff(times, prepend=-1) > 0.2]


@pytest.mark.parametrize(
    ("fps", "edit", "count"),
    [
        (60.0988, Edit(), 20),
        (50, Edit(start=2.2, end=5), 3),
        (50, Edit(speed=2), 20),
        (60, Edit(speed=1.5, start=10), 10),
        (50, Edit(speed=0.3, end=3), 3),
    ],
)
def test_sound_keeps_its_pitch_and_stays_with_the_picture(fps, edit, count):
    video.write(flashes_with_beeps(fps, 20), Path("a.mp4"), COMMENT, edit)
    pictures = decoded("a.mp4", "-vf", "fps=200,scale=1:1", "-pix_fmt", "gray", "-f", "rawvideo")
    sound = sound_of("a.mp4")
    loud = np.abs(sound[: len(sound) // 48 * 48]).reshape(-1, 48).max(1) > 2000
    expected = (np.arange(count) + (0.5 - edit.start) % 1) / edit.speed
    slack = 0.025 if edit.speed == 1 else 0.05 / min(edit.speed, 1)
    assert beginnings(np.frombuffer(pictures, np.uint8) > 128, 200) == pytest.approx(
        expected, abs=slack
    )
    assert beginnings(loud, 1000) == pytest.approx(expected, abs=slack)
    pitch = np.abs(np.fft.rfft(sound)).argmax() * SAMPLE_RATE / len(sound)
    assert pitch == pytest.approx(1000, abs=5)
    assert video.comment_of(Path("a.mp4")) == COMMENT
    assert [path.name for path in Path().iterdir()] == ["a.mp4"]


@pytest.mark.parametrize(
    ("name", "flags", "size", "seconds", "heard"),
    [
        ("a.mp4", {}, (512, 480), 1, True),
        ("a.mp4", {"overlay": True, "speed": 2}, (768, 480), 0.5, True),
        ("a.mp4", {"mute": True, "scale": 1}, (256, 240), 1, False),
        ("a.gif", {"scale": 3, "speed": 10}, (768, 720), 0.1, False),
    ],
)
def test_eval_edits_its_video(name, flags, size, seconds, heard):
    mario.evaluate(video=name, trim="1..2", **flags)
    facts = next(imageio_ffmpeg.read_frames(name))
    assert (facts["size"], facts["duration"]) == (size, pytest.approx(seconds, abs=0.03))
    assert (np.abs(sound_of(name)).max(initial=0) > 3000) == heard


@pytest.mark.parametrize(
    ("text", "seconds"), [("5..20", (5, 20)), ("1:30..", (90, np.inf)), (" .. 7.5s", (0, 7.5))]
)
def test_a_trim_is_read_as_people_type_it(text, seconds):
    assert parse_trim(text) == seconds


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"trim": "5"}, "such as 5..20"),
        ({"trim": "-1..nan"}, "such as 5..20"),
        ({"trim": "9..3"}, "end after it begins"),
        ({"trim": "5:00.."}, r"only \d+\.\d seconds long"),
        ({"speed": float("nan")}, "--speed must be between"),
        ({"scale": 0}, "--scale must be between"),
        ({"speed": 2, "no_video": True}, "are for a video"),
    ],
)
def test_an_impossible_edit_is_refused_and_spares_the_old_video(flags, message):
    Path("videos").mkdir()
    (old := Path("videos/mario_1_1.mp4")).write_text("old")
    with pytest.raises(MarioError, match=message):
        mario.evaluate(**flags)
    assert (list(Path("videos").iterdir()), old.read_text()) == ([old], "old")


@pytest.mark.parametrize("fps", [15, 50, 60])
def test_a_gif_keeps_real_time_with_no_delay_that_a_browser_would_stretch(fps):
    video.write(one_second(fps), Path("a.gif"))
    with Image.open("a.gif") as gif:
        delays = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert min(delays) >= 20 and sum(delays) == pytest.approx(1000, abs=20)


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_a_comment_is_stored_as_text_and_the_film_still_plays(name):
    video.write(one_second(15), Path(name), COMMENT)
    assert COMMENT.encode() in Path(name).read_bytes()
    assert imageio_ffmpeg.count_frames_and_secs(name)[0] == 15
    assert video.comment_of(Path(name)) == (COMMENT if name == "a.mp4" else "")


def test_sigterm_leaves_no_partial_file(start_mario, wait_for):
    process = start_mario("eval", "--target", "8-4")
    wait_for(lambda: list(Path().glob("videos/.*partial*")), process)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert not list(Path("videos").iterdir())


def test_a_signal_stops_the_writing_even_if_a_library_swallows_it():
    def frames():
        with suppress(Interrupted):
            signal.raise_signal(signal.SIGTERM)
        yield from one_second(15).frames

    with pytest.raises(Interrupted):
        video.write(Film(15, frames()), Path("a.mp4"))
    assert not list(Path().glob("*a.mp4*"))


def test_the_last_castles_film_runs_on_until_the_princess_has_spoken():
    result = mario.evaluate(target="8-4", no_video=True)
    agent = mario.load(result.checkpoint)
    film = agent.task.film(agent.env_settings("fixed"), agent.emulation, result.episodes[0].replay)
    (last,) = deque(film.frames, maxlen=1)
    white = (last > 240).all(-1)
    assert white[184:208, 130:170].sum() > 50  # her dress
    assert white[100:112].sum() > 200  # YOUR QUEST IS OVER
