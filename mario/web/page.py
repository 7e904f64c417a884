"""The page, and the two routes that hand over a run's video and checkpoint."""

import os
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from itertools import cycle
from typing import Any
from urllib.parse import quote

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"

from pathlib import Path

import gradio as gr
import pandas as pd
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse

from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.hosting import hosted, listen, names_loopback
from mario.web import panels
from mario.web.runs import FIGURES, Runs

REFRESH_SECONDS = 2
COMPARED = 6  # of the latest runs, until some are chosen
COLOURS = ("#2563eb", "#ea580c", "#16a34a", "#dc2626", "#9333ea", "#0891b2", "#a16207", "#db2777")
TITLES = {
    "mean_x": "x at the episode's end",
    "clear_rate": "clear rate in training",
    "mean_score": "score",
    "steps_per_second": "steps a second",
    "entropy": "policy entropy",
    "value_loss": "value loss",
    "kl": "KL divergence",
}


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

    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    looks: dict[str, Any] = {"theme": theme, "css": panels.CSS, "footer_links": []}
    return gr.mount_gradio_app(app, _page(runs, videos), "/", "127.0.0.1", ssr_mode=False, **looks)


def _page(runs: Runs, videos: Path) -> gr.Blocks:
    def panel(name: str) -> gr.HTML:
        return gr.HTML(elem_id=name, elem_classes="panel", padding=False)

    with gr.Blocks(title="mario", analytics_enabled=False, fill_width=True) as page:
        with gr.Row():
            with gr.Column(scale=3):
                overview = gr.HTML(elem_id="runs", elem_classes="panel", max_height=260)
            with gr.Column(scale=2):
                grid = panel("stages")
        chosen = gr.Dropdown(
            multiselect=True,
            allow_custom_value=True,  # a run may go while it is chosen
            label="Runs to compare",
            info="By default the latest. The first also shows its video and where it ends.",
        )
        with gr.Row():
            curves = [
                gr.LinePlot(x="steps", y="value", color="run", title=TITLES[figure], y_title=" ",
                            height=260, min_width=400, elem_id=figure, container=False)
                for figure in FIGURES
            ]  # fmt: skip
        with gr.Row():
            with gr.Column(scale=2):
                title = "where recent training episodes ended"
                ends = gr.BarPlot(x="x", y="episodes", title=title, x_bin=64, y_aggregate="sum",
                                  y_lim=[0, None], height=300, elem_id="ends",
                                  container=False)  # fmt: skip
            with gr.Column():
                media = panel("media")
        shown, lock = gr.State({}), threading.Lock()
        outputs = [overview, grid, chosen, *curves, ends, media]

        def refresh(names: list[str] | None, before: dict[int, str]) -> list[Any]:
            """What has not changed is left alone, so that a video plays on."""
            with lock:
                contents = _contents(runs, videos, names or [])
            now = {number: repr(content) for number, content in enumerate(contents)}
            updates = [
                gr.skip() if before.get(number) == now[number] else _update(content)
                for number, content in enumerate(contents)
            ]
            return [*updates, now]

        triggers = [page.load, gr.Timer(REFRESH_SECONDS).tick, chosen.input]
        gr.on(triggers, refresh, [chosen, shown], [*outputs, shown], show_progress="hidden")
    return page


def _contents(runs: Runs, videos: Path, names: list[str]) -> list[dict[str, Any]]:
    """The properties of each output. `rows` and `columns` stand for a plot's table."""
    found = runs.refresh()
    # Those that are live keep one order, or the page would jump from one to another.
    found.sort(key=lambda run: (not run.live, run.name if run.live else ""))
    compared = [run for name in names for run in found if run.name == name] or found[:COMPARED]
    first = compared[0] if compared else None
    colours = dict(zip((run.name for run in compared), cycle(COLOURS)))
    curves = [
        [(*point, run.name) for run in compared for point in run.curve(figure)]
        for figure in FIGURES
    ]
    return [
        {"value": panels.overview(found, runs.folder)},
        {"value": panels.stage_grid(found)},
        {"choices": sorted(run.name for run in found)},
        *(_lines(rows, colours) for rows in curves),
        {"rows": sorted(first.ends.items()) if first else [], "columns": ["x", "episodes"]},
        {"value": panels.media(first, videos)},
    ]


def _lines(rows: list[tuple[float, float, str]], colours: dict[str, str]) -> dict[str, Any]:
    """Gradio draws a run that is new to a plot only if the plot's colour map changes."""
    used = {name: colours[name] for *_, name in rows}
    return {"rows": rows, "columns": ["steps", "value", "run"], "color_map": used}


def _update(content: dict[str, Any]) -> Any:
    if "rows" not in content:
        return gr.update(**content)
    table = pd.DataFrame(content.pop("rows"), columns=content.pop("columns"))
    if table.empty:  # taking a plot that was redrawn off the page makes Gradio's script throw
        return gr.update(visible="hidden")
    return gr.update(value=table, visible=True, **content)
