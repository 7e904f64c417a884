"""Writing MP4 and GIF files, a frame at a time, with the ffmpeg that imageio-ffmpeg brings."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from mario.errors import MarioError
from mario.files import replacing

ENCODINGS = {
    # Players want yuv420p, which halves the colour's resolution. Doubling first keeps all of it.
    ".mp4": "-vf scale=2*iw:2*ih:flags=neighbor -c:v libx264 -preset veryfast -crf 18 "
    "-pix_fmt yuv420p -movflags +faststart -f mp4",
    # A palette for each frame: one for the whole film would hold every frame in memory.
    ".gif": "-vf split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none "
    "-f gif",
}


def prepare(path: Path) -> Path:
    """Fail now, not after the episodes, if a video can't be written there."""
    if path.is_dir():
        raise MarioError(f"{path} is a folder. Give --video the name of a file.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise MarioError(f"The video {path} can't be written: {error.strerror}.") from None
    return path


@contextmanager
def recording(path: Path, fps: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that adds an RGB frame. The file appears only once it is whole."""
    with replacing(path) as temporary, tempfile.TemporaryFile() as log:
        ffmpeg: subprocess.Popen[bytes] | None = None

        def add_frame(frame: np.ndarray) -> None:
            nonlocal ffmpeg
            if ffmpeg is None:
                height, width, _ = frame.shape
                flags = (
                    f"-v error -y -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {fps} -i - "
                    + ENCODINGS[path.suffix.lower()]
                )
                command = [imageio_ffmpeg.get_ffmpeg_exe(), *flags.split(), f"file:{temporary}"]
                ffmpeg = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log)
            assert ffmpeg.stdin is not None
            ffmpeg.stdin.write(frame.tobytes())

        try:
            with suppress(BrokenPipeError):  # ffmpeg has failed, and its log says why
                yield add_frame
        finally:
            if ffmpeg is not None:
                ffmpeg.communicate()
        if ffmpeg is not None and ffmpeg.returncode != 0:
            log.seek(0)
            cause = " ".join(log.read(300).decode(errors="replace").split())
            raise MarioError(f"The video {path} can't be written. ffmpeg said: {cause}")
