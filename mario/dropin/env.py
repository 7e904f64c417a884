"""gym-super-mario-bros's two environments, with Gymnasium's interface."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from mario.base.errors import MarioError, require_choice
from mario.dropin.actions import Keys, checked_action, keys_to_actions
from mario.dropin.rules import REWARD_BOUND, Stage
from mario.envs.smb.save_state import DropInEpisode, SaveState, machine_of
from mario.envs.smb.screen import Screen
from mario.envs.smb.targets import STAGES, Target
from mario.envs.smb.vector import METADATA, Info
from mario.nes.console import HEIGHT, WIDTH, Bytes
from mario.nes.rom import LOST_LEVELS, ORIGINAL, Rom, installed_rom, load_rom, read_rom

# The package's restyled ROMs, in the order of the ids' versions.
ROM_MODES = {
    ORIGINAL: ("vanilla", "downsample", "pixel", "rectangle"),
    LOST_LEVELS: ("vanilla", "downsample"),
}
PADS = 256  # the ways to hold eight buttons


def _rom(game: str, mode: str) -> Rom:
    require_choice("rom_mode", mode, ROM_MODES[game])
    if mode == "vanilla":
        return load_rom(game=game)
    file = installed_rom(f"super-mario-bros{'-2' * (game == LOST_LEVELS)}-{mode}.nes")
    if not file.exists():
        raise MarioError(
            f"The installed gym-super-mario-bros has no {mode} ROM: it was dropped in release 9. "
            "Use the id that ends in -v0, or install release 8 or 7.4."
        )
    return read_rom(file)


class SuperMarioBrosEnv(gymnasium.Env):
    """A step is one frame, and an action is a byte of buttons."""

    metadata = METADATA | {"render_fps": 60}
    reward_range = (-REWARD_BOUND, REWARD_BOUND)
    _window: Screen | None = None

    def __init__(
        self,
        rom_mode: str = "vanilla",
        lost_levels: bool = False,
        target: tuple[int, int] | None = None,
        render_mode: str | None = None,
    ) -> None:
        """`target` is a world and a stage. Without one it is the whole game."""
        if render_mode is not None:
            require_choice("render mode", render_mode, self.metadata["render_modes"])
        game = LOST_LEVELS if lost_levels else ORIGINAL
        self._rom_mode, self.render_mode = rom_mode, render_mode
        self.observation_space = gymnasium.spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(PADS)
        self._power_on(
            Target(whole_game=True, game=game)
            if target is None
            else Target.parse("-".join(map(str, target)), game)
        )

    @property
    def ram(self) -> Bytes:
        """[2048]. Writing to it writes to the machine."""
        return self._stage.console.ram[0]

    @property
    def screen(self) -> Bytes:
        return self._stage.console.rgb(torn=True)[0]

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        super().reset(seed=seed)
        self._stage.restart()
        return self.screen, self._stage.info()

    def step(self, action: Any) -> tuple[Bytes, float, bool, bool, Info]:
        if self._stage.episode.over:
            raise MarioError("No episode is in play. Call reset before step, and after each end.")
        outcome = self._stage.step(checked_action(action, PADS))
        return self.screen, *outcome

    def clone_state(self, include_rng: bool = False) -> SaveState:
        """Nothing in an episode is drawn at random, so `include_rng` makes no difference."""
        return SaveState(self._rom.sha1, bytes(self._stage.console.save(0)), self._stage.episode)

    def restore_state(self, state: SaveState) -> tuple[Bytes, Info]:
        """Carry on from there. Returns the observation and the info, as `reset` does."""
        self._stage.console.load(0, machine_of(state, self._rom))
        if isinstance(state.episode, DropInEpisode):
            self._stage.episode = state.episode
        else:
            self._stage.begin()
        return self.screen, self._stage.info()

    def render(self) -> Any:
        if self.render_mode == "human":
            self.show()
        return self.screen if self.render_mode == "rgb_array" else None

    def show(self) -> None:
        """In a window. It does not wait for the frame's time."""
        self._window = self._window or Screen()
        self._window.show(self.screen, fps=0)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()

    def get_action_meanings(self) -> list[str]:
        return ["NOOP"]  # which is what Atari's wrappers ask of action 0

    def get_keys_to_action(self) -> Keys:
        return keys_to_actions(range(PADS))

    def __getstate__(self) -> Info:
        """A copy carries on from the same moment."""
        remade = dict.fromkeys(("_rom", "_stages", "_window"))
        return vars(self) | remade | {"_stage": self.clone_state()}

    def __setstate__(self, kept: Info) -> None:
        vars(self).update(kept)
        self._power_on(kept["_target"])
        self.restore_state(kept["_stage"])

    def _power_on(self, target: Target) -> None:
        self._rom = _rom(target.game, self._rom_mode)
        self._stages: dict[Target, Stage] = {}
        self._go_to(target)

    def _go_to(self, target: Target) -> None:
        if target not in self._stages:
            self._stages[target] = Stage(self._rom, target)
        self._target, self._stage = target, self._stages[target]


class SuperMarioBrosRandomStagesEnv(SuperMarioBrosEnv):
    """Each episode is of a stage drawn from `stages`, or from all 32."""

    def __init__(
        self,
        rom_mode: str = "vanilla",
        stages: Sequence[str] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.stages = _checked(stages)
        super().__init__(rom_mode, target=(1, 1), render_mode=render_mode)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        """`options={"stages": [...]}` chooses for this episode alone."""
        gymnasium.Env.reset(self, seed=seed)
        if stages := _checked((options or {}).get("stages", self.stages)):
            self._go_to(Target.parse(self.np_random.choice(stages)))
        else:
            world, stage = (1 + int(self.np_random.integers(count)) for count in (8, 4))
            self._go_to(Target(world, stage))
        return super().reset()


def _checked(stages: Sequence[str] | None) -> list[str] | None:
    if stages is not None and (isinstance(stages, str) or any(s not in STAGES for s in stages)):
        raise MarioError(
            f"stages is a list of names from 1-1 to 8-4, such as ['1-4', '2-4'], not {stages!r}."
        )
    return None if stages is None else list(stages)
