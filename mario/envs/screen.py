"""The window of `render_mode="human"`."""

import logging

import numpy as np

from mario.base.errors import MarioError
from mario.base.window import Window


class Screen:
    """Without a display it shows nothing, since Gymnasium's checker tries every render mode."""

    def __init__(self) -> None:
        self._window: Window | None = None
        try:
            self._window = Window('render_mode="human"')
        except MarioError as error:
            logging.getLogger("mario").warning("%s", error)

    def show(self, frame: np.ndarray, fps: float) -> None:
        """Until its user closes the window. With an `fps` of 0 it does not wait."""
        if self._window is not None:
            self._window.show(frame, fps)
            self._window.events()
            if self._window.closed:
                self.close()

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window = None
