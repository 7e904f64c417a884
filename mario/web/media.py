"""A run's video and its checkpoint."""

from contextlib import suppress
from functools import lru_cache
from html import escape
from pathlib import Path

from mario.base.files import short_digest
from mario.evaluation.video import comment_of
from mario.web.markup import as_text, command
from mario.web.runs import Run


def media(run: Run | None, videos: Path) -> str:
    if run is None or not (checkpoints := run.checkpoints):
        return ""
    best, parts = checkpoints[0], [f"<h2>{escape(run.name)}</h2>"]
    if found := video_of(run, videos):
        path, written = found
        source = f"video/{run.key}?written={written}"
        parts.append(f'<video src="{source}" controls muted playsinline></video>')
        parts.append(f'<p class="meaning">Played by {escape(_comment(path, written))}</p>')
    else:  # beside the run, where another seed's video will not replace it
        record = command("eval", best, "--video", run.metrics.with_suffix(".mp4"))
        parts.append(f"<p>It has no video yet. Record one with {record}</p>")
    parts.append(
        f'<p><a href="checkpoint/{run.key}" download>Download {as_text(best.name)}</a></p>'
    )
    return "".join(parts)


def video_of(run: Run, videos: Path) -> tuple[Path, int] | None:
    """The latest that one of the run's checkpoints played, and when it was written.

    A video's name says only what was played. Its comment has the digest of the file that did so.
    """
    found = []
    for path in run.checkpoints:
        with suppress(OSError):  # it was moved just now
            run.digests.add(_digest(path, path.stat().st_mtime_ns))
    for path in (*videos.glob("[!.]*.mp4"), *run.metrics.parent.glob("[!.]*.mp4")):
        with suppress(OSError):
            written = path.stat().st_mtime_ns
            if any(digest in _comment(path, written) for digest in run.digests):
                found.append((path, written))
    return max(found, key=lambda video: video[1], default=None)


@lru_cache(maxsize=1024)
def _digest(checkpoint: Path, written: int) -> str:
    return short_digest(checkpoint)


@lru_cache(maxsize=1024)
def _comment(video: Path, written: int) -> str:
    return comment_of(video)
