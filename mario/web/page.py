"""The page, and the two routes that hand over a run's video and checkpoint."""

import os
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"

from pathlib import Path

import gradio as gr
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse

from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.hosting import hosted, listen, names_loopback
from mario.web import panels
from mario.web.levels import level_picture
from mario.web.runs import Runs

REFRESH_SECONDS = 2
COMPARED = 6  # of the latest runs, until some are chosen
COLOURS = ("#3b82f6", "#ea580c", "#16a34a", "#dc2626", "#a855f7", "#0891b2", "#a16207", "#db2777")
PANELS = ("media", "runs", "stages", "curves", "ends")


def show(folder: Path, videos: Path, port: int, browser: bool) -> None:
    if folder.is_file():
        raise MarioError(f"{folder} is a file. Give the folder that holds the runs.")
    with (
        listen("127.0.0.1", port) as listener,
        hosted(_application(folder, videos), listener) as address,
    ):
        say(f"The dashboard is at {address}. Ctrl-C closes it, and leaves training alone.")
        if browser:
            webbrowser.open(address)
        threading.Event().wait()


def _application(folder: Path, videos: Path) -> FastAPI:
    app, runs = FastAPI(openapi_url=None), Runs(folder)

    @app.middleware("http")
    async def admit(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        if not names_loopback(request.headers.get("host", "")):
            return Response("Only requests to a loopback name are taken.", 403)
        return await answer(request)

    @app.get("/video/{key}")
    def video(key: str) -> Response:
        if not (run := runs.by_key(key)) or not (path := panels.latest_video(run, videos)):
            raise HTTPException(404)
        return FileResponse(path)

    @app.get("/checkpoint/{key}")
    def checkpoint(key: str) -> Response:
        if not (run := runs.by_key(key)) or not (path := run.checkpoint):
            raise HTTPException(404)
        saved_as = f"attachment; filename*=UTF-8''{quote(os.fsencode(path.name))}"
        # Read at once, since training may replace the file at any moment.
        return Response(path.read_bytes(), headers={"Content-Disposition": saved_as})

    @app.get("/level/{key}")
    def level(key: str) -> Response:
        if not (run := runs.by_key(key)) or not (found := level_picture(panels.level_of(run))):
            raise HTTPException(404)
        return Response(found[0], media_type="image/png")

    css = Path(__file__).with_name("style.css").read_text()
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    looks: dict[str, Any] = {"theme": theme, "css": css, "footer_links": []}
    return gr.mount_gradio_app(app, _page(runs, videos), "/", "127.0.0.1", ssr_mode=False, **looks)


def _page(runs: Runs, videos: Path) -> gr.Blocks:
    shown_in: dict[str, gr.HTML] = {}
    colours: dict[str, str] = {}  # a run keeps the one that it was first given
    lock = threading.Lock()

    def panel(name: str) -> None:
        shown_in[name] = gr.HTML(elem_id=name, elem_classes="panel", padding=False)

    def refresh(names: list[str] | None, before: dict[str, Any]) -> list[Any]:
        """What has not changed is left alone, so that a video plays on."""
        with lock:
            now = _contents(runs, videos, names or [], colours)
        changes = {name: gr.update(value=now[name]) for name in PANELS}
        changes["choices"] = gr.update(choices=now["choices"])
        return [
            *(gr.skip() if before.get(k) == now[k] else each for k, each in changes.items()),
            now,
        ]

    def clicked(request: gr.Request) -> list[str]:
        """A click on a run or a stage puts its key in the page's address."""
        with lock:
            return [
                run.name for run in runs.refresh() if run.key == request.query_params.get("run")
            ]

    with gr.Blocks(title="mario", analytics_enabled=False, fill_width=True) as page:
        gr.HTML(panels.title(runs.folder), elem_classes="panel", padding=False)
        with gr.Row():
            with gr.Column(scale=2):
                panel("media")
            with gr.Column(scale=3):
                panel("runs")
                panel("stages")
        chosen = gr.Dropdown(
            multiselect=True,
            allow_custom_value=True,  # a run may go while it is chosen
            label="Runs to compare",
            info="By default the latest. The first also shows its video and where it ends.",
            elem_id="chosen",
        )
        panel("curves")
        panel("ends")
        shown = gr.State({})
        outputs = [*(shown_in[name] for name in PANELS), chosen, shown]
        loaded = page.load(clicked, None, chosen, show_progress="hidden")
        loaded.then(refresh, [chosen, shown], outputs, show_progress="hidden")
        triggers = [gr.Timer(REFRESH_SECONDS).tick, chosen.input]
        gr.on(triggers, refresh, [chosen, shown], outputs, show_progress="hidden")
    return page


def _contents(
    runs: Runs, videos: Path, names: list[str], colours: dict[str, str]
) -> dict[str, Any]:
    found = runs.refresh()
    # Those that are live keep one order, or the page would jump from one to another.
    found.sort(key=lambda run: (not run.live, run.name if run.live else ""))
    for run in found:
        colours.setdefault(run.name, COLOURS[len(colours) % len(COLOURS)])
    chosen = [run for name in names for run in found if run.name == name]
    compared = chosen or found[:COMPARED]
    first = compared[0] if compared else None
    return {
        "media": panels.media(first, videos),
        "runs": panels.overview(found, chosen, colours, runs.folder),
        "stages": panels.stage_grid(found, first),
        "curves": panels.curves(compared, colours),
        "ends": panels.ends(first),
        "choices": sorted(run.name for run in found),
    }
