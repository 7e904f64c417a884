"""The page, and the routes that hand over a run's video, checkpoint and level."""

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
from mario.web.contents import Contents, Dashboard
from mario.web.levels import level_picture
from mario.web.markup import as_text
from mario.web.media import video_of

REFRESH_SECONDS = 2
# The choice is kept in the page's address, so it lasts a reload and can be linked to.
READ_CHOICE = "() => [new URLSearchParams(location.search).getAll('run')]"
KEEP_CHOICE = """names => {
  const address = new URL(location);
  address.searchParams.delete('run');
  for (const name of names ?? []) address.searchParams.append('run', name);
  history.replaceState(null, '', address);
}"""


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
    app, dashboard = FastAPI(openapi_url=None), Dashboard(folder, videos)
    runs = dashboard.runs

    @app.middleware("http")
    async def admit(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        if not names_loopback(request.headers.get("host", "")):
            return Response("Only requests to a loopback name are taken.", 403)
        return await answer(request)

    @app.get("/video/{key}")
    def video(key: str) -> Response:
        with dashboard.lock:
            if not (run := runs.by_key(key)) or not (found := video_of(run, videos)):
                raise HTTPException(404)
        return FileResponse(found[0])

    @app.get("/checkpoint/{key}")
    def checkpoint(key: str) -> Response:
        if not (run := runs.by_key(key)) or not (paths := run.checkpoints):
            raise HTTPException(404)
        path = paths[0]
        saved_as = f"attachment; filename*=UTF-8''{quote(os.fsencode(path.name))}"
        # Read at once, since training may replace the file at any moment.
        return Response(path.read_bytes(), headers={"Content-Disposition": saved_as})

    @app.get("/level/{key}")
    def level(key: str) -> Response:
        if not (run := runs.by_key(key)) or not (found := level_picture(run.target)):
            raise HTTPException(404)
        return Response(found[0], media_type="image/png")

    css = Path(__file__).with_name("style.css").read_text()
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    looks: dict[str, Any] = {"theme": theme, "css": css, "footer_links": []}
    return gr.mount_gradio_app(app, _page(dashboard), "/", "127.0.0.1", ssr_mode=False, **looks)


def _page(dashboard: Dashboard) -> gr.Blocks:
    panels: dict[str, gr.HTML] = {}

    def panel(name: str) -> None:
        panels[name] = gr.HTML(elem_id=name, elem_classes="panel", padding=False)

    def refresh(words: list[str] | None, unfolded: bool, before: Contents) -> dict[Any, Any]:
        """What has not changed is left alone, so that a video plays on."""
        now = dashboard.contents(words or [], unfolded)
        changes: dict[Any, Any] = {shown: now}
        for name, html in now.panels.items():
            if html != before.panels.get(name):
                changes[panels[name]] = html
        if now.chosen != (words or []):  # a typed word becomes the names that hold it, or goes
            changes[chosen] = gr.update(choices=now.names, value=now.chosen)
        elif now.names != before.names:
            changes[chosen] = gr.update(choices=now.names)
        return changes

    with gr.Blocks(title="mario", analytics_enabled=False, fill_width=True) as page:
        folder = as_text(dashboard.runs.folder.absolute())
        title = f"<h1>Training runs</h1><p>in <code>{folder}</code></p>"
        gr.HTML(title, elem_classes="panel", padding=False)
        with gr.Row(elem_id="top"):
            with gr.Column(elem_id="choosing"):
                panel("runs")
                chosen = gr.Dropdown(
                    multiselect=True,
                    allow_custom_value=True,
                    label="Runs to compare",
                    info="By default the latest. The first also shows its video and where it ends.",
                    elem_id="chosen",
                )
            panel("stages")
            panel("media")
        for name in ("network", "curves", "ends"):
            panel(name)
        with gr.Accordion("Everything else that is logged", open=False) as fold:
            panel("others")
        shown, unfolded = gr.State(Contents({}, [], [])), gr.State(False)
        inputs, outputs = [chosen, unfolded, shown], [*panels.values(), chosen, shown]
        refreshing: dict[str, Any] = {
            "inputs": inputs,
            "outputs": outputs,
            "show_progress": "hidden",
        }
        page.load(None, None, chosen, js=READ_CHOICE).then(refresh, **refreshing)
        chosen.change(None, chosen, js=KEEP_CHOICE)
        fold.expand(lambda: True, None, unfolded).then(refresh, **refreshing)
        fold.collapse(lambda: False, None, unfolded)
        triggers = [gr.Timer(REFRESH_SECONDS).tick, chosen.input]
        gr.on(triggers, refresh, trigger_mode="always_last", **refreshing)
    return page
