"""The overlay: a panel beside the game that shows what the network sees, thinks and does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

WIDTH, HEIGHT, MARGIN = 256, 480, 12  # of the panel
PAPER, INK, FAINT, LIT = (24, 24, 28), (235, 235, 235), (80, 80, 88), (255, 184, 48)
VALUES_SHOWN = 200  # steps
# Where each of the pad's buttons is drawn.
PAD = {
    "up": (52, 30),
    "left": (30, 52),
    "right": (74, 52),
    "down": (52, 74),
    "B": (160, 52),
    "A": (208, 52),
}


@dataclass(frozen=True)
class Insight:
    """One step, as the network met it."""

    action: Any
    value: float
    probabilities: np.ndarray | None  # of discrete actions
    picture: np.ndarray | None  # the newest of the frames that it saw: grey, or RGB and opacity


def write(canvas: np.ndarray, words: str, x: int, y: int, size: float = 0.42) -> None:
    cv2.putText(canvas, words, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, INK, 1, cv2.LINE_AA)


def panel(history: Sequence[Insight], names: list[str] | None) -> np.ndarray:
    """[HEIGHT, WIDTH, 3], of the history's last step. `names` are those of Mario's actions."""
    canvas, now = np.full((HEIGHT, WIDTH, 3), PAPER, np.uint8), history[-1]
    if names:
        _draw_pad(canvas, names[now.action].split("+"))
    else:
        write(canvas, f"action {np.round(now.action, 2)}"[:30], MARGIN, 52)
    if now.probabilities is not None:
        _draw_probabilities(canvas[96:256], now, names)
    _draw_values(canvas[260:330], [each.value for each in history[-VALUES_SHOWN:]])
    if now.picture is not None:
        write(canvas, "it sees", MARGIN, 350)
        scale = 132 / max(now.picture.shape)
        seen = cv2.resize(now.picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
        canvas[338 : 338 + len(seen), 96 : 96 + seen.shape[1]] = np.atleast_3d(seen)[..., :3]
    return canvas


def beside(frame: np.ndarray, side: np.ndarray) -> np.ndarray:
    """The frame, scaled up by a whole number to about the panel's height, with the panel."""
    scale = max(1, round(HEIGHT / len(frame)))
    frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    height, width = max(len(frame), HEIGHT), frame.shape[1]
    canvas = np.zeros((height + height % 2, width + width % 2 + WIDTH, 3), np.uint8)
    canvas[: len(frame), :width], canvas[:HEIGHT, -WIDTH:] = frame, side
    return canvas


def _draw_pad(canvas: np.ndarray, held: list[str]) -> None:
    for name, (x, y) in PAD.items():
        colour = LIT if name in held else FAINT
        if len(name) > 1:
            cv2.rectangle(canvas, (x - 10, y - 10), (x + 10, y + 10), colour, cv2.FILLED)
        else:
            cv2.circle(canvas, (x, y), 16, colour, cv2.FILLED, cv2.LINE_AA)
            write(canvas, name, x - 4, y + 32)


def _draw_probabilities(canvas: np.ndarray, now: Insight, names: list[str] | None) -> None:
    assert now.probabilities is not None
    likeliest = sorted(np.argsort(-now.probabilities)[:12])  # as many as there is room for
    pitch = len(canvas) // max(len(likeliest), 8)
    for row, action in enumerate(likeliest):
        y, length = row * pitch + 11, round(140 * float(now.probabilities[action]))
        write(canvas, names[action] if names else str(action), MARGIN, y, 0.38)
        colour = LIT if action == now.action else FAINT
        cv2.rectangle(canvas, (100, y - 8), (100 + length, y), colour, cv2.FILLED)


def _draw_values(canvas: np.ndarray, values: list[float]) -> None:
    write(canvas, f"value {values[-1]:.2f}", MARGIN, 12)
    heights = (np.array(values) - min(values)) / (np.ptp(values) or 1)
    xs = MARGIN + np.arange(len(values)) * (WIDTH - 2 * MARGIN) / VALUES_SHOWN
    points = np.column_stack([xs, len(canvas) - 3 - heights * (len(canvas) - 24)])
    cv2.polylines(canvas, [points.round().astype(np.int32)], False, LIT, 1, cv2.LINE_AA)
