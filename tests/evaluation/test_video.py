import signal
from collections import deque
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

import mario
from mario.envs.task import Film
from mario.evaluation import video

COMMENT = "-i a=b; 100% $(mine).pt"


def one_second(fps):
    return Film(fps, (np.full((16, 16, 3), 4 * number, np.uint8) for number in range(fps)))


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


def test_the_last_castles_film_runs_on_until_the_princess_has_spoken():
    result = mario.evaluate(target="8-4", no_video=True)
    agent = mario.load(result.checkpoint)
    film = agent.task.film(agent.env_settings("fixed"), agent.emulation, result.episodes[0].replay)
    (last,) = deque(film.frames, maxlen=1)
    white = (last > 240).all(-1)
    assert white[184:208, 130:170].sum() > 50  # her dress
    assert white[100:112].sum() > 200  # YOUR QUEST IS OVER
