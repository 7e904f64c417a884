"""Writing MP4 and GIF files, a frame at a time."""

from pathlib import Path
from typing import Any

import imageio.v2 as imageio

from mario.base.errors import MarioError
from mario.base.files import replacing
from mario.envs.task import Film

# A palette for each frame: one for the whole film would hold every frame in memory.
PALETTES = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none"
MP4: dict[str, Any] = {
    "codec": "libx264",
    "pixelformat": "yuv420p",
}  # which browsers and phones play
MP4_FLAGS = ("-preset", "veryfast", "-crf", "18", "-movflags", "+faststart")
# That format halves the colour's resolution. Doubling a small picture first keeps all of it.
SMALL = "if(lt(ih,400),2,1)"
SCALING = f"scale=w='iw*{SMALL}':h='ih*{SMALL}':flags=neighbor,pad='ceil(iw/2)*2':'ceil(ih/2)*2'"
GIF_FLAGS = ("-gifflags", "0", "-f", "gif")  # its tricks for unchanged pixels assume one palette
ENCODINGS: dict[str, dict[str, Any]] = {
    ".mp4": MP4 | {"output_params": ["-vf", SCALING, *MP4_FLAGS]},
    ".gif": {"codec": "gif", "pixelformat": "pal8", "output_params": ["-vf", PALETTES, *GIF_FLAGS]},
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
