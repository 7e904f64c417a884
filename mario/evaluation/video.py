"""Writing MP4 and GIF files, a frame at a time."""

from pathlib import Path
from typing import Any

import imageio.v2 as imageio

from mario.base.errors import MarioError
from mario.base.files import replacing
from mario.envs.task import Film

# A palette for each frame: one for the whole film would hold every frame in memory.
PALETTES = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none"
ENCODINGS: dict[str, dict[str, Any]] = {
    # Players want yuv420p, which halves the colour's resolution. Doubling first keeps all of it.
    ".mp4": {
        "codec": "libx264",
        "pixelformat": "yuv420p",
        "output_params": [
            *("-vf", "scale=2*iw:2*ih:flags=neighbor"),
            *("-preset", "veryfast", "-crf", "18", "-movflags", "+faststart"),
        ],
    },
    # The encoder's tricks for unchanged pixels assume one palette, so they are turned off.
    ".gif": {
        "codec": "gif",
        "pixelformat": "pal8",
        "output_params": ["-vf", PALETTES, "-gifflags", "0", "-f", "gif"],
    },
}
FFMPEG: Any = "FFMPEG"  # imageio's plugin, which takes only names that end as a film's do


def write(film: Film, path: Path) -> None:
    """The file appears only once it is whole."""
    encoding = ENCODINGS[path.suffix.lower()] | {"quality": None, "macro_block_size": 1}
    try:
        with replacing(path.absolute(), suffix=".mp4") as temporary:
            with imageio.get_writer(
                temporary, FFMPEG, "I", fps=film.fps, ffmpeg_log_level="error", **encoding
            ) as writer:
                for frame in film.frames:
                    writer.append_data(frame)
            imageio.get_reader(
                temporary, FFMPEG
            ).close()  # the writer is silent if ffmpeg fails last
    except OSError as error:
        cause = error.strerror or str(error).strip().splitlines()[0]
        raise MarioError(f"The video {path} can't be written: {cause}") from None
