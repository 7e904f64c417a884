"""gym-super-mario-bros's ids."""

from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from mario.base.errors import MarioError, nearest
from mario.dropin.machine import ROM_MODES
from mario.envs.smb.targets import LOST_STAGES, STAGES, Target
from mario.nes.rom import LOST_LEVELS, ORIGINAL

UNREACHED = 9_999_999  # as an episode's length and as its score


def _specs() -> Iterator[EnvSpec]:
    def spec(name: str, entry: str = "SuperMarioBrosEnv", **arguments: Any) -> EnvSpec:
        limits: dict[str, Any] = {"reward_threshold": UNREACHED, "max_episode_steps": UNREACHED}
        return EnvSpec(
            name, f"mario.dropin:{entry}", kwargs=arguments, disable_env_checker=True, **limits
        )

    for game, title, stages in (ORIGINAL, "", STAGES), (LOST_LEVELS, "2", LOST_STAGES):
        for version, mode in enumerate(ROM_MODES[game]):
            rom: dict[str, Any] = {"rom_mode": mode, "lost_levels": game == LOST_LEVELS}
            yield spec(f"SuperMarioBros{title}-v{version}", **rom)
            for each in map(Target.parse, stages):
                name = f"SuperMarioBros{title}-{each.world}-{each.stage}-v{version}"
                yield spec(name, target=(each.world, each.stage), **rom)
    for version, mode in enumerate(ROM_MODES[ORIGINAL]):
        name = f"SuperMarioBrosRandomStages-v{version}"
        yield spec(name, "SuperMarioBrosRandomStagesEnv", rom_mode=mode)


SPECS = {spec.id: spec for spec in _specs()}


def find_spec(id: str) -> EnvSpec:
    if id not in SPECS:
        raise MarioError(f"Unknown id {id!r}. The nearest is {nearest(str(id), SPECS)}.")
    return SPECS[id]


def make(id: str, **arguments: Any) -> gymnasium.Env:
    """As `gymnasium.make`, but always of these environments, whoever has registered the id."""
    for keyword in "apply_api_compatibility", "new_step_api":
        if keyword in arguments:
            raise MarioError(f"{keyword} is the old gym's. Import mario.dropin.old_gym instead.")
    try:
        return gymnasium.make(find_spec(id), **arguments)
    except TypeError as error:
        raise MarioError(f"{id} can't be made: {error}") from None


def register_ids() -> None:
    """For `gymnasium.make`, unless the real package has been there first."""
    if SPECS.keys().isdisjoint(gymnasium.registry):
        gymnasium.registry.update(SPECS)
