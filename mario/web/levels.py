"""Pictures of whole levels, for the dashboard to draw on."""

from dataclasses import replace
from functools import cache

import cv2

from mario.envs.smb.sets import TargetSet
from mario.envs.smb.survey import survey
from mario.envs.smb.task import MarioTask
from mario.envs.task import Emulation, Replay


@cache
def level_picture(stage: str) -> tuple[bytes, int]:
    """A PNG of the stage's longest room, as its shipped policy's route shows it, and its width."""
    from mario.agent import checkpoint  # torch is slow to load, and only this needs it
    from mario.recipes.finding import SHIPPED_FOLDERS, first_run
    from mario.recipes.guidance import route_of

    path = first_run(stage, *SHIPPED_FOLDERS)
    assert path is not None
    shipped = checkpoint.read(path)
    played = replace(shipped.settings.env, protocol="fixed"), Replay(0, route_of(shipped))
    found = survey(MarioTask(TargetSet.parse(stage)), Emulation(threads=1), [played])
    picture = found.panorama(max(found.views, key=lambda area: len(found.views[area])))
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes(), picture.shape[1]
