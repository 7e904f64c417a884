"""Writing MP4 and GIF files, a frame at a time, with the ffmpeg that imageio-ffmpeg brings."""

import itertools
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg

from mario.base.errors import MarioError
from mario.base.files import replacing
from mario.envs.task import Film

ENCODINGS = {
    # Players want yuv420p, which halves the colour's resolution. Doubling first keeps all of it.
    ".mp4": "-vf scale=2*iw:2*ih:flags=neighbor -c:v libx264 -preset veryfast -crf 18 "
    "-pix_fmt yuv420p -movflags +faststart -f mp4",
    # A palette for each frame: one for the whole film would hold every frame in memory. The
    # encoder's tricks for unchanged pixels assume one palette, so they are turned off.
    ".gif": "-vf split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none "
    "-gifflags 0 -f gif",
}


def write(film: Film, path: Path) -> None:
    """The file appears only once it is whole."""
    first = next(film.frames)
    height, width, _ = first.shape
    flags = f"-v error -y -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {float(film.fps)} -i - "
    flags += ENCODINGS[path.suffix.lower()]
    with replacing(path) as temporary, tempfile.TemporaryFile() as log:
        command = [imageio_ffmpeg.get_ffmpeg_exe(), *flags.split(), f"file:{temporary}"]
        ffmpeg = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log)
        assert ffmpeg.stdin is not None
        try:
            with suppress(BrokenPipeError):  # ffmpeg has failed, and its log says why
                for frame in itertools.chain([first], film.frames):
                    ffmpeg.stdin.write(frame.tobytes())
        finally:
            ffmpeg.communicate()
        if ffmpeg.returncode != 0:
            log.seek(0)
            cause = " ".join(log.read(300).decode(errors="replace").split())
            raise MarioError(f"The video {path} can't be written. ffmpeg said: {cause}")
