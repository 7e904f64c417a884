"""Writing MP4 and GIF files, a frame at a time."""

import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import imageio.v2 as imageio
import imageio_ffmpeg

from mario.base.files import replacing
from mario.base.signals import Signals
from mario.envs.task import Film
from mario.evaluation.edit import UNEDITED, Edit
from mario.nes.sound import SAMPLE_RATE

# A palette for each frame: one for the whole film would hold every frame in memory.
PALETTES = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none"
COMMON: dict[str, Any] = {"quality": None, "macro_block_size": 1, "ffmpeg_log_level": "error"}
H264_FLAGS = ("-preset", "veryfast", "-crf", "18")
INDEX_FIRST = ("-movflags", "+faststart")
RAW_SOUND = ("-f", "s16le", "-ar", str(SAMPLE_RATE), "-ac", "1")
AAC_FLAGS = ("-c:a", "aac", "-aac_coder", "fast", "-b:a", "96k")
# Browsers and phones need yuv420p, which halves the colour's resolution. Doubling a small picture
# first keeps all of it.
DOUBLE_IF_SMALL = "if(lt(ih,400),2,1)"
EVEN_SIZE = "pad='ceil(iw/2)*2':'ceil(ih/2)*2'"
GIF_FLAGS = ("-gifflags", "0", "-f", "gif")  # its tricks for unchanged pixels assume one palette
FASTEST_GIF = 50  # frames a second. Browsers stretch a delay of under 20 ms to 100 ms
GIF_COMMENT = b"\x21\xfe"
MP4_TITLE = re.compile(rb"\xa9nam(?P<size>.{4})data.{8}", re.DOTALL)  # its text follows
LARGEST_INDEX = 1 << 23  # bytes, which is enough for an hour
FFMPEG: Any = "FFMPEG"  # imageio's plugin, which takes only names that end as a film's do


def write(film: Film, path: Path, comment: str = "", edit: Edit = UNEDITED) -> None:
    """The file appears only once it is whole. `comment` goes into its metadata."""
    signals = Signals()
    film = replace(film, frames=signals.heeded(film.frames))
    with signals.caught(), replacing(path, suffix=".mp4") as temporary:  # SIGTERM cleans up too
        if path.suffix.lower() == ".gif":
            _write_gif(film, temporary.absolute(), comment, edit)
        else:
            _write_mp4(film, temporary.absolute(), comment, edit)


def comment_of(path: Path) -> str:
    """The comment that `write` gave an MP4 file. It is in the index, which comes first."""
    with path.open("rb") as file:
        start = file.read(LARGEST_INDEX)
    if not (found := MP4_TITLE.search(start)):
        return ""
    end = found.start("size") + int.from_bytes(found["size"])
    return start[found.end() : end].decode(errors="replace")


def _write_mp4(film: Film, path: Path, comment: str, edit: Edit) -> None:
    """Only one pipe into ffmpeg is portable, so the sound is joined on afterwards."""
    filters = f"{_scaling(edit.scale or DOUBLE_IF_SMALL)},{EVEN_SIZE}"
    with TemporaryDirectory(prefix=path.name, dir=path.parent) as folder:
        pictures, sound = Path(folder, "pictures.mp4"), Path(folder, "sound.raw")
        with sound.open("wb") as track:
            film = edit.apply(film, track)
            _encode(film, pictures, "libx264", "yuv420p", ["-vf", filters, *H264_FLAGS])
        flags = ["-i", str(pictures)]
        if sound.stat().st_size:
            flags += [*RAW_SOUND, "-i", str(sound), "-af", _tempo(edit.speed), *AAC_FLAGS]
        _ffmpeg(*flags, "-c:v", "copy", *INDEX_FIRST, "-metadata", f"title={comment}", str(path))


def _write_gif(film: Film, path: Path, comment: str, edit: Edit) -> None:
    film = edit.apply(film)
    thinning = f"fps={FASTEST_GIF}," if film.fps > FASTEST_GIF else ""
    filters = f"{thinning}{_scaling(edit.scale or 1)},{PALETTES}"
    _encode(film, path, "gif", "pal8", ["-vf", filters, *GIF_FLAGS])
    if comment:
        _comment_on_gif(path, comment)


def _encode(film: Film, path: Path, codec: str, pixels: str, flags: list[str]) -> None:
    encoding = COMMON | {"codec": codec, "pixelformat": pixels, "output_params": flags}
    with imageio.get_writer(path, FFMPEG, "I", fps=film.fps, **encoding) as out:
        for frame in film.frames:
            out.append_data(frame)
    imageio.get_reader(path, FFMPEG).close()  # ffmpeg may have failed silently


def _ffmpeg(*arguments: str) -> None:
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-nostdin", "-y", "-v", "error", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise OSError(done.stderr or f"ffmpeg ended with code {done.returncode}")


def _scaling(factor: int | str) -> str:
    return f"scale=w='iw*{factor}':h='ih*{factor}':flags=neighbor"


def _tempo(speed: float) -> str:
    """A filter that keeps the pitch. One atempo can't go below half speed, so that takes two."""
    if speed == 1:
        return "anull"
    return f"atempo={speed}" if speed >= 0.5 else f"atempo=0.5,atempo={2 * speed}"


def _comment_on_gif(path: Path, comment: str) -> None:
    """ffmpeg writes none. A comment block goes before the trailer, which is the last byte."""
    text = comment.encode("ascii", "replace")[:255]
    with path.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(GIF_COMMENT + bytes([len(text)]) + text + b"\0;")
