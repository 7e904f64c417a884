"""Mario as a Gymnasium VectorEnv, with same-step autoreset."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mario.envs import palette, ram
from mario.envs.actions import ACTION_SETS
from mario.envs.console import HEIGHT, SHRINK, WIDTH, Bytes, Console, Window
from mario.envs.native import NativeConsole
from mario.envs.nes_py import NesPyConsole
from mario.envs.progress import Progress
from mario.envs.protocols import PROTOCOLS
from mario.envs.rewards import REWARDS
from mario.envs.rom import FRAMES_PER_SECOND, load_rom
from mario.envs.smb import End, Game
from mario.envs.targets import Target
from mario.errors import MarioError, require_choice, require_range

EMULATORS = ("native", "nes-py")
MOST_ENVS = 4096
DRAWN_AHEAD = 64  # steps of sticky noise
STATUS_BAR = 32  # lines
SMALL_ROWS = (HEIGHT - STATUS_BAR) // SHRINK
# Wherever he is, what is a jump ahead of Mario is then in the same place, and is learned only once.
AROUND_MARIO = Window(palette.MARIO_SHADE, left=32, above=64, width=128, height=160, top=STATUS_BAR)
VIEWS = {
    "rgb": (HEIGHT, WIDTH, 3),
    "rgb-max": (HEIGHT, WIDTH, 3),  # the maximum of a step's last two frames
    "small": (SMALL_ROWS, WIDTH // SHRINK),  # one shade a pixel, without the status bar
    "centred": AROUND_MARIO.shape,  # the same, around the pixels of Mario's colour
}

Info = dict[str, Any]
Moment = tuple[Any, int]  # a Console's state, and the buttons that were held
METADATA: Info = {"render_modes": ["rgb_array"], "render_fps": FRAMES_PER_SECOND}


class MarioVectorEnv(VectorEnv):
    """A batch of episodes of one target. docs/environment.md describes the arguments."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        *,
        stage: str = "1-1",
        actions: str = "simple",
        emulator: str = "native",
        skip: int = 1,
        view: str = "rgb",
        reward: str = "standard",
        protocol: str = "fixed",
        stall_frames: int | None = None,
        rom: str | Path | None = None,
        render_mode: str | None = None,
        threads: int | None = None,
        autoreset: bool = True,
    ) -> None:
        require_range("The number of environments", num_envs, 1, MOST_ENVS)
        require_range("The frame skip", skip, 1, 60)
        require_choice("action set", actions, ACTION_SETS)
        require_choice("emulator", emulator, EMULATORS)
        require_choice("view", view, VIEWS)
        require_choice("reward", reward, REWARDS)
        require_choice("protocol", protocol, PROTOCOLS)
        target, cartridge = Target.parse(stage), load_rom(rom)

        self.num_envs, self.render_mode = num_envs, render_mode
        self._autoreset = autoreset  # without it, a finished episode stands still until `reset`
        if not autoreset:
            self.metadata = METADATA | {"autoreset_mode": AutoresetMode.DISABLED}
        self.single_observation_space = spaces.Box(0, 255, VIEWS[view], np.uint8)
        self.single_action_space = spaces.Discrete(len(ACTION_SETS[actions]))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

        self._console: Console = (
            NativeConsole(cartridge, num_envs, threads)
            if emulator == "native"
            else NesPyConsole(cartridge, num_envs)
        )
        self.game = Game(self._console, cartridge, target)
        self._progress = Progress(self.game.ram)
        self._skip, self._view, self._stall_frames = skip, view, stall_frames
        self._reward, self._noise = REWARDS[reward], PROTOCOLS[protocol]
        self._buttons = np.array(ACTION_SETS[actions], np.uint8)[:, None].repeat(skip, 1)
        self._held = np.zeros(num_envs, np.uint8)
        self._clock = np.zeros(num_envs, np.int64)
        # One each, so that an episode's seed decides its noise whatever batch it is in.
        self._generators = [np.random.default_rng() for _ in range(num_envs)]
        self._lateness: list[np.ndarray] = []

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        super().reset(seed=seed)
        if seed is not None:
            self._generators = [np.random.default_rng(seed + i) for i in range(self.num_envs)]
            self._lateness = []
        self.game.forget_events()
        for machine in range(self.num_envs):
            self._restart(machine)
        return self._picture(), self._info()

    def step(self, actions: Any) -> tuple[Bytes, np.ndarray, np.ndarray, np.ndarray, Info]:
        game = self.game
        game.forget_events()
        observations = self._play(self._buttons_for(actions))
        self._progress.update(self._skip, game.cuts)
        clock = ram.clock(game.ram)
        rewards = self._reward(
            game, self._progress, np.maximum(self._clock - clock, 0) * ~game.cuts
        )
        self._clock = clock
        if self._stall_frames is not None:
            stalled = self._progress.stuck_frames >= self._stall_frames
            for machine in stalled.nonzero()[0].tolist():
                game.ends.setdefault(machine, End.STALL)

        terminated, truncated = np.zeros((2, self.num_envs), bool)
        for machine, end in game.ends.items():
            (truncated if end is End.STALL else terminated)[machine] = True
        if game.ends and self._autoreset:
            info = self._finish_episodes(observations, terminated | truncated)
        else:
            info = self._info()
        return observations, rewards, terminated, truncated, info

    def save(self, machine: int) -> Moment:
        """The middle of an episode, for `restore`. Only the native core can keep more than one."""
        return self._console.save(machine), int(self._held[machine])

    def restore(self, machine: int, moment: Moment) -> None:
        """Begin an episode there, in place of the one that this machine is playing."""
        state, self._held[machine] = moment
        self._console.load(machine, state)
        self.game.ends.pop(machine, None)
        self._begin(machine)

    def render(self) -> tuple[Any, ...] | None:
        return tuple(self._console.rgb()) if self.render_mode == "rgb_array" else None

    def close_extras(self, **kwargs: Any) -> None:
        self._console.close()

    def _buttons_for(self, actions: Any) -> Bytes:
        """[num_envs, skip]: what each frame of the step holds."""
        actions = np.asarray(actions)
        valid = actions.shape == (self.num_envs,) and actions.dtype.kind in "iu"
        if not valid or not set(actions.tolist()) <= set(range(len(self._buttons))):
            raise MarioError(
                f"Each environment takes one action from 0 to {len(self._buttons) - 1}, "
                f"not {actions}."
            )
        buttons = self._buttons[actions]
        if self._noise.stickiness:
            late = np.arange(self._skip) < self._late_frames()[:, None]
            buttons = np.where(late, self._held[:, None], buttons)
            self._held = buttons[:, -1].copy()
        return buttons

    def _late_frames(self) -> np.ndarray:
        """Once the new buttons get through, staying changes nothing, so one draw is enough."""
        if not self._lateness:
            through = 1 - self._noise.stickiness
            draws = [generator.geometric(through, DRAWN_AHEAD) for generator in self._generators]
            self._lateness = list(np.transpose(draws) - 1)
        return self._lateness.pop()

    def _play(self, buttons: Bytes) -> Bytes:
        if self._view != "rgb-max":
            self.game.play(buttons)
            return self._picture()
        self.game.play(buttons[:, :-1])
        second_last = self._picture()
        self.game.play(buttons[:, -1:])
        return np.maximum(second_last, self._picture())

    def _picture(self) -> Bytes:
        if self._view == "small":
            return self._console.small(palette.KEYED, SMALL_ROWS)
        if self._view == "centred":
            return self._console.window(palette.KEYED, AROUND_MARIO)
        return self._console.rgb()

    def _info(self, mask: np.ndarray | None = None) -> Info:
        memory = self.game.ram
        info = {
            "x_pos": self._progress.x.copy(),
            "y_pos": ram.y_position(memory),
            "time": self._clock.copy(),
            "flag_get": self.game.flags.copy(),
            "world": memory[:, ram.WORLD] + np.int64(1),
            "stage": memory[:, ram.STAGE] + np.int64(1),
        }
        mask = np.ones(self.num_envs, bool) if mask is None else mask
        info |= {f"_{key}": mask for key in info}
        if self.game.ends:
            info["end"] = np.full(self.num_envs, None, object)
            info["_end"] = np.zeros(self.num_envs, bool)
            for machine, end in self.game.ends.items():
                info["end"][machine], info["_end"][machine] = end.value, True
        return info

    def _finish_episodes(self, observations: Bytes, done: np.ndarray) -> Info:
        """Restart the finished episodes, whose new first pictures go into `observations`."""
        final_obs, final_info = np.full(self.num_envs, None, object), self._info(done)
        for machine in list(self.game.ends):
            final_obs[machine] = observations[machine].copy()
            self._restart(machine)
        observations[done] = self._picture()[done]
        return self._info() | {
            "final_obs": final_obs,
            "_final_obs": done,
            "final_info": final_info,
            "_final_info": done,
        }

    def _restart(self, machine: int) -> None:
        delays = self._noise.delays
        self.game.restart(machine, delays[self._generators[machine].integers(len(delays))])
        self._held[machine] = 0
        self._begin(machine)

    def _begin(self, machine: int) -> None:
        self.game.flags[machine] = False
        self._progress.restart(machine)
        self._clock[machine] = ram.clock(self.game.ram[machine])
