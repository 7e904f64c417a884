"""Pictures of whole levels, for the dashboard to draw on."""

from dataclasses import replace
from functools import cache, lru_cache

import cv2
import numpy as np

from mario.base.errors import MarioError
from mario.envs.smb.flyover import fly_over
from mario.envs.smb.sets import TargetSet
from mario.envs.smb.survey import survey
from mario.envs.smb.targets import STAGES, Target, is_stage
from mario.envs.smb.task import MarioTask
from mario.envs.task import Emulation, Replay
from mario.levels.memory import level_memory
from mario.nes.rom import load_rom

Picture = tuple[bytes, int]  # a PNG, and its width


def level_picture(name: str | None) -> Picture | None:
    """None unless the target is one stage or level, and can still be read."""
    if name is None or not is_stage(name):
        return None
    if name in STAGES:
        return _along_its_route(name)
    try:
        level = Target.parse(name).level
        return _from_above(name, level_memory(level) if level else b"")
    except MarioError:
        return None


@lru_cache(maxsize=32)
def _from_above(name: str, contents: bytes) -> Picture:
    """`contents` only tells the cache that a level's file has changed."""
    target = Target.parse(name)
    return _encoded(fly_over(target, load_rom(game=target.game)).picture)


@cache
def _along_its_route(stage: str) -> Picture:
    """The stage's longest room, as its shipped policy's route shows it."""
    from mario.agent import checkpoint  # torch is slow to load, and only this needs it
    from mario.recipes.finding import SHIPPED_FOLDERS, first_run
    from mario.recipes.guidance import route_of

    path = first_run(stage, *SHIPPED_FOLDERS)
    assert path is not None
    shipped = checkpoint.read(path)
    played = replace(shipped.settings.env, protocol="fixed"), Replay(0, route_of(shipped))
    found = survey(MarioTask(TargetSet.parse(stage)), Emulation(threads=1), [played])
    return _encoded(found.panorama(max(found.views, key=lambda area: len(found.views[area]))))


def _encoded(picture: np.ndarray) -> Picture:
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes(), picture.shape[1]
