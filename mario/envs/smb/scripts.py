"""What the rules have a machine do while the pad is ignored. Each script is made only once."""

from functools import cache, lru_cache

from mario.envs.smb import luck, ram
from mario.nes.console import Script, Wait

LONGEST_WAIT = 5000  # frames; no scene in the game is that long
PICTURE_LAG = 2  # frames that the picture may be behind RAM

IN_A_SCENE = {ram.PLAYER_STATE: ram.BUSY, ram.MODE: (ram.AXE_TAKEN,)}
_SCENES = Wait(LONGEST_WAIT, during=IN_A_SCENE)
_CUT_SCENES = _SCENES._replace(held={ram.SCREEN_TIMER: 0})

SCENES, CUT_SCENES = Script([_SCENES]), Script([_CUT_SCENES])
DEATH = Script([Wait(LONGEST_WAIT, until={ram.PLAYER_STATE: ram.BUSY})])
CUT_DEATH = Script([Wait(1, first={ram.PLAYER_STATE: ram.DEAD})])


@lru_cache(maxsize=256)
def idling(frames: int) -> Script:
    return Script([Wait(frames)])


@cache
def rescue(*clock: int) -> Script:
    """From the axe to the next world, whose clock has other digits than these."""
    others = {ram.CLOCK + i: set(range(256)) - {digit} for i, digit in enumerate(clock)}
    return Script([Wait(LONGEST_WAIT, until=others)])


@cache
def respawning(power: str, lives: int) -> Script:
    """The game sets the stage up anew, at its halfway point if Mario is past that.

    It does so twice, with time between for its random generator to settle.
    """
    kill = {ram.LIVES: (lives + 1) % 256, ram.PLAYER_STATE: ram.DEAD}
    die = Wait(LONGEST_WAIT, first=kill, during={ram.PLAYER_STATE: (ram.DEAD,)})
    enter = _CUT_SCENES._replace(first=_with_power(power))
    return Script([die, enter, Wait(luck.SETTLING_FRAMES), die, enter, Wait(PICTURE_LAG)])


@cache
def entering(power: str) -> Script:
    """A game that has just left its title screen sets its level up."""
    first = _with_power(power) | {ram.PLAYER_STATE: ram.BUSY[0]}
    return Script([_CUT_SCENES._replace(first=first), Wait(PICTURE_LAG)])


def _with_power(power: str) -> dict[int, int]:
    return {ram.POWER: ram.POWERS.index(power), ram.IS_SMALL: int(power == "small")}
