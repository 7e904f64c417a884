"""`mario dashboard`: watch runs in a browser."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from mario.base.extras import require_extra
from mario.commands.options import Options


@dataclass(frozen=True)
class DashboardOptions(Options):
    folder: Positional[Annotated[Path, arg(metavar="FOLDER")]] = Path("checkpoints")
    """The runs in it and in its subfolders are shown."""
    videos: Path = Path("videos")
    """Where `mario eval` has put its videos."""
    port: int = 7860
    """0 takes any that is free."""
    no_browser: bool = False
    """Only print the address."""


def dashboard(options: DashboardOptions) -> None:
    require_extra("dashboard", "mario dashboard")
    from mario.web.page import show

    show(options.folder, options.videos, options.port, browser=not options.no_browser)
