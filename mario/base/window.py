"""A window that shows frames at a steady rate with their sound, and reports keys and gamepads."""

import os
import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from mario.base.errors import MarioError
from mario.base.speaker import Speaker

LEAST_HEIGHT = 480  # pixels; a frame is scaled up to this by a whole number, so without blur
LINE_HEIGHT, MARGIN = 22, 8
LONGEST_LAG = 0.05  # seconds that later frames make up for, after a late one


def require_display(needed_by: str) -> None:
    named = {"DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"}
    if sys.platform == "linux" and not any(map(os.environ.get, named)):
        raise MarioError(
            f"{needed_by} needs a display, and none was found. `mario eval` records a video "
            "without one."
        )


class Window:
    def __init__(self, needed_by: str, mute: bool = False) -> None:
        require_display(needed_by)
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or it would swallow SIGTERM
        import pygame

        self._pygame = pygame
        pygame.display.init()
        if pygame.display.get_driver() == "offscreen" and "SDL_VIDEODRIVER" not in os.environ:
            raise MarioError(
                f"{needed_by} can't open the display. `mario eval` records a video without one."
            )
        self._due = 0.0  # the next frame's time
        self._speaker: Speaker | None = None  # opened by the first sound
        self.mute = mute
        self.can_play = True  # until it turns out that there is no audio device
        self._gamepads: dict[int, Any] = {}
        self.closed = False  # by its user

    def show(self, frame: np.ndarray, fps: float, lines: Sequence[str] = ()) -> None:
        """An RGB frame, with lines of text below it. It waits for the frame's time."""
        pygame, (height, width, _) = self._pygame, frame.shape
        scale = max(1, -(-LEAST_HEIGHT // height))
        size = scale * width, scale * height + (len(lines) * LINE_HEIGHT + MARGIN if lines else 0)
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != size:  # a Gymnasium task may have quit pygame
            for module in (pygame.display, pygame.font, pygame.joystick):
                module.init()
            pygame.display.set_caption("mario")
            self._font = pygame.font.Font(None, LINE_HEIGHT)
            screen = pygame.display.set_mode(size)
        screen.fill("black")
        picture = pygame.image.frombuffer(frame.tobytes(), (width, height), "RGB")
        screen.blit(pygame.transform.scale_by(picture, scale), (0, 0))
        for number, line in enumerate(lines):
            place = MARGIN, scale * height + MARGIN + number * LINE_HEIGHT
            screen.blit(self._font.render(line, True, "white"), place)
        pygame.display.flip()
        if fps:  # pygame's own clock counts whole milliseconds, and would make 60 into 62.5
            now = time.perf_counter()
            self._due = max(self._due + 1 / fps, now - LONGEST_LAG)
            time.sleep(max(self._due - now, 0))

    def play(self, samples: np.ndarray, rate: int) -> None:
        """A frame's sound, in 16-bit mono samples. Without an audio device it does nothing."""
        if self.mute or not self.can_play:
            return
        try:
            self._speaker = self._speaker or Speaker(rate)
        except self._pygame.error:
            self.can_play = False
        else:
            self._speaker.play(samples)

    def events(self) -> list[tuple[str, bool]]:
        """The keys that have gone down (True) or up since the last call, in order, by name.

        A gamepad's are `pad 0` and so on for its buttons, and `pad left` and the like.
        """
        pygame, found = self._pygame, list[tuple[str, bool]]()
        for event in pygame.event.get() if pygame.display.get_init() else ():
            if event.type in (pygame.KEYDOWN, pygame.KEYUP):
                found.append((pygame.key.name(event.key), event.type == pygame.KEYDOWN))
            elif event.type in (pygame.JOYBUTTONDOWN, pygame.JOYBUTTONUP):
                found.append((f"pad {event.button}", event.type == pygame.JOYBUTTONDOWN))
            elif event.type == pygame.JOYHATMOTION:
                found += _directions(0, event.value[0]) + _directions(1, -event.value[1])
            elif event.type == pygame.JOYAXISMOTION and event.axis < 2:
                found += _directions(event.axis, event.value)
            elif event.type == pygame.JOYDEVICEADDED:  # it sends nothing unless it is kept open
                self._gamepads[event.device_index] = pygame.joystick.Joystick(event.device_index)
            self.closed |= event.type == pygame.QUIT
        self.closed |= ("escape", True) in found
        return found

    def close(self) -> None:
        if self._speaker is not None:
            self._speaker.close()
        self._pygame.display.quit()


def _directions(axis: int, value: float) -> list[tuple[str, bool]]:
    less, more = (("pad left", "pad right"), ("pad up", "pad down"))[axis]
    return [(less, value < -0.5), (more, value > 0.5)]
