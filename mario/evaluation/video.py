"""Writing MP4 and GIF files, a frame at a time."""

import os
import re
from pathlib import Path
from typing import Any

import imageio.v2 as imageio

from mario.base.files import replacing
from mario.base.signals import Signals
from mario.envs.task import Film

# A palette for each frame: one for the whole film would hold every frame in memory.
PALETTES = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none"
COMMON: dict[str, Any] = {"quality": None, "macro_block_size": 1, "ffmpeg_log_level": "error"}
MP4_FLAGS = ("-preset", "veryfast", "-crf", "18", "-movflags", "+faststart")
# Browsers and phones need yuv420p, which halves the colour's resolution. Doubling a small picture
# first keeps all of it.
SMALL = "if(lt(ih,400),2,1)"
SCALING = f"scale=w='iw*{SMALL}':h='ih*{SMALL}':flags=neighbor,pad='ceil(iw/2)*2':'ceil(ih/2)*2'"
GIF_FLAGS = ("-gifflags", "0", "-f", "gif")  # its tricks for unchanged pixels assume one palette
FASTEST_GIF = 50  # frames a second. Browsers stretch a delay of under 20 ms to 100 ms
GIF_COMMENT = b"\x21\xfe"
MP4_TITLE = re.compile(rb"\xa9nam(?P<size>.{4})data.{8}", re.DOTALL)  # its text follows
LARGEST_INDEX = 1 << 22  # bytes, which is enough for an hour
FFMPEG: Any = "FFMPEG"  # imageio's plugin, which takes only names that end as a film's do


def write(film: Film, path: Path, comment: str = "") -> None:
    """The file appears only once it is whole. `comment` goes into its metadata."""
    is_gif = path.suffix.lower() == ".gif"
    encoding = _gif(film.fps) if is_gif else _mp4(comment)
    with Signals().caught(), replacing(path, suffix=".mp4") as temporary:  # SIGTERM cleans up too
        with imageio.get_writer(temporary.absolute(), FFMPEG, "I", fps=film.fps, **encoding) as out:
            for frame in film.frames:
                out.append_data(frame)
        imageio.get_reader(temporary.absolute(), FFMPEG).close()  # ffmpeg may have failed silently
        if is_gif and comment:
            _comment_on_gif(temporary, comment)


def comment_of(path: Path) -> str:
    """The comment that `write` gave an MP4 file. It is in the index, which comes first."""
    with path.open("rb") as file:
        start = file.read(LARGEST_INDEX)
    if not (found := MP4_TITLE.search(start)):
        return ""
    end = found.start("size") + int.from_bytes(found["size"])
    return start[found.end() : end].decode(errors="replace")


def _mp4(comment: str) -> dict[str, Any]:
    flags = ["-vf", SCALING, *MP4_FLAGS, "-metadata", f"title={comment}"]
    return COMMON | {"codec": "libx264", "pixelformat": "yuv420p", "output_params": flags}


def _gif(fps: float) -> dict[str, Any]:
    filters = f"fps={FASTEST_GIF},{PALETTES}" if fps > FASTEST_GIF else PALETTES
    flags = ["-vf", filters, *GIF_FLAGS]
    return COMMON | {"codec": "gif", "pixelformat": "pal8", "output_params": flags}


def _comment_on_gif(path: Path, comment: str) -> None:
    """ffmpeg writes none. A comment block goes before the trailer, which is the last byte."""
    text = comment.encode("ascii", "replace")[:255]
    with path.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(GIF_COMMENT + bytes([len(text)]) + text + b"\0;")
