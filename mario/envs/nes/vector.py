"""Any NES game as a Gymnasium VectorEnv, with same-step autoreset: `mario:Nes-v0`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mario.base.errors import MarioError, require_choice, require_range
from mario.base.files import user_path
from mario.envs.chance import Chance
from mario.envs.course import End, Moment, final_entries, with_masks
from mario.envs.nes import loading
from mario.envs.nes.game import Frames, NesGame
from mario.envs.pads import Pads
from mario.envs.progress import Progress, new_ground_reward
from mario.envs.protocols import PROTOCOLS
from mario.envs.screen import Screen
from mario.envs.smb.save_state import NesEpisode, SaveState, machine_of
from mario.envs.wrappers.batches import MOST_ENVS, Info, Step, reset_mask
from mario.nes import palette
from mario.nes.console import HEIGHT, SHRINK, Bytes, Machines, Script, Wait
from mario.nes.native import NativeConsole

FRAMES_PER_SECOND = 60
METADATA: Info = {"render_modes": ["rgb_array", "human"], "render_fps": FRAMES_PER_SECOND}
NOISES = {name: noise for name, noise in PROTOCOLS.items() if not noise.varied}

GREY = (palette.RGB @ (0.299, 0.587, 0.114)).round().astype(np.uint8)
VIEWS: dict[str, Callable[[NativeConsole, Machines], Bytes]] = {
    "rgb": lambda console, machines: console.rgb(machines),
    "small": lambda console, machines: console.small(GREY, HEIGHT // SHRINK, machines),
    "ram": lambda console, machines: console.ram[... if machines is None else machines].copy(),
}


class NesVectorEnv(VectorEnv):
    """A batch of episodes of one game. docs/games.md describes the arguments."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        *,
        rom: str | Path | None = None,
        game: str | Path | None = None,
        state: str | Path | None = None,
        patch: str | Path | None = None,
        skip: int = 1,
        view: str = "rgb",
        reward: str = "standard",
        protocol: str = "fixed",
        stall_frames: int | None = None,
        max_frames: int | None = None,
        render_mode: str | None = None,
        threads: int | None = None,
        autoreset: bool = True,
    ) -> None:
        if rom is None:
            raise MarioError('Nes-v0 needs a game\'s ROM, as in rom="tetris.nes".')
        description = loading.with_overrides(loading.describe(game), state, patch)
        require_range("The number of environments", num_envs, 1, MOST_ENVS)
        require_range("The frame skip", skip, 1, 60)
        require_choice("view of a NES game", view, VIEWS)
        require_choice("reward of this game", reward, description.rewards)
        require_choice("protocol of a NES game", protocol, NOISES)
        self.rom = loading.cartridge(user_path(rom), description)
        self.game = NesGame(self.rom, description, num_envs, threads)

        self.num_envs, self.render_mode, self._autoreset = num_envs, render_mode, autoreset
        self.autoreset_mode = AutoresetMode.SAME_STEP if autoreset else AutoresetMode.DISABLED
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode, "pixels": view != "ram"}
        self._skip, self._view, self._reward = skip, VIEWS[view], reward
        self.single_observation_space = spaces.Box(0, 255, self.observe([0]).shape[1:], np.uint8)
        self.single_action_space = spaces.Discrete(len(description.actions))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

        self._chance = Chance(NOISES[protocol], num_envs)
        self._pads = Pads(description.actions, skip, self._chance)
        self._place = self.game.now().place()  # as it was last read
        self._progress = Progress(num_envs, self._where)
        self._frames = np.zeros(num_envs, np.int64)  # of each one's episode so far
        self._stall_frames = stall_frames if description.place else None
        self._max_frames = max_frames or description.max_frames
        self._window = Screen() if render_mode == "human" else None

    @property
    def ram(self) -> Bytes:
        """[num_envs, 2048], read-only. It changes as the games go on."""
        return np.broadcast_to(self.game.ram, self.game.ram.shape)

    def read(self, address: int, count: int = 1, index: int = 0) -> bytes:
        """Bytes of one environment's address space, as its CPU sees it, with no side effect."""
        self._require_index(index)
        require_range("The address", address, 0, 0xFFFF)
        require_range("The number of bytes", count, 0, 0x10000 - address)
        return self.game.console.read(index, address, count)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        super().reset(seed=seed)
        mask = reset_mask(options, self.num_envs)
        machines = mask.nonzero()[0].tolist()
        if seed is not None:
            self._chance.seed(seed, machines)
        now = self._restart(machines)
        self._show()
        return self.observe(), self._info(now, mask)

    def step(self, actions: Any) -> Step:
        game, progress = self.game, self._progress
        frames, counted = game.play(self._pads.press(actions))
        self._frames += counted.sum(0)
        areas, self._place = self._place[0], game.place
        progress.update(self._place[1], self._skip, cuts=self._place[0] != areas)
        rewards = self._rewards(frames, counted)
        self._cut_off(End.TIMEOUT, self._frames, self._max_frames)
        self._cut_off(End.STALL, progress.stuck_frames, self._stall_frames)

        terminated, truncated = np.zeros((2, self.num_envs), bool)
        for machine, end in game.ends.items():
            (terminated if end in (End.CLEAR, End.DEATH) else truncated)[machine] = True
        observations, done = self.observe(), terminated | truncated
        if game.ends and self._autoreset:
            machines, final_info = list(game.ends), self._info(frames, done)
            info = self._info(self._restart(machines))
            info |= final_entries(observations, self.observe(machines), machines, final_info)
        else:
            info = self._info(frames)
        self._show()
        return observations, rewards, terminated, truncated, info

    def clone_state(self, index: int, include_rng: bool = False) -> SaveState:
        """All that decides how one environment's episode goes on. Its noise too, if asked."""
        self._require_index(index)
        (machine, held), end = self.save(index), self.game.ends.get(index)
        episode = NesEpisode(held, self._frames.item(index), end, self._progress.save(index))
        draws = self._chance.save() if include_rng else None
        return SaveState(self.rom.sha1, bytes(machine), episode, draws)

    def restore_state(self, index: int, state: SaveState) -> tuple[Bytes, Info]:
        """Have one environment carry on from there. Returns what `reset` does, for them all."""
        self._require_index(index)
        machine, episode = machine_of(state, self.rom), state.episode
        assert isinstance(episode, NesEpisode)
        if state.draws is not None:
            self._chance.load(state.draws)
        self.restore(index, (machine, episode.held))
        self._frames[index] = episode.frames
        self._progress.load(index, episode.ground)
        if episode.end is not None:
            self.game.ends[index] = episode.end
        return self.observe(), self._info(self.game.now())

    def save(self, machine: int) -> Moment:
        """For `restore`: quicker than `clone_state`, and without the episode so far."""
        return self.game.console.save(machine), self._pads.held.item(machine)

    def restore(self, machine: int, moment: Moment) -> None:
        """Begin an episode there, in place of the one that this machine is playing."""
        state, held = moment
        self.game.console.load(machine, state)
        self._count_from_here([machine])
        self._pads.held[machine] = held

    def observe(self, machines: Machines = None) -> Bytes:
        """The pictures of these machines, or of all, as they are now."""
        return self._view(self.game.console, machines)

    def render(self) -> tuple[Any, ...] | None:
        return tuple(self.game.console.rgb()) if self.render_mode == "rgb_array" else None

    def close_extras(self, **kwargs: Any) -> None:
        if self._window is not None:
            self._window.close()

    def _rewards(self, frames: Frames, counted: np.ndarray) -> np.ndarray:
        if self._reward == "new-ground":
            cleared, died = np.zeros((2, self.num_envs), bool)
            for machine, end in self.game.ends.items():
                (cleared if end is End.CLEAR else died)[machine] = counted[1, machine]
            return new_ground_reward(self._progress.gained, cleared, died)
        rules = self.game.description
        formula = rules.shaped_reward if self._reward == "shaped" else rules.reward
        return (frames.of(formula) * counted).sum(0, np.float64)

    def _cut_off(self, end: End, frames: np.ndarray, limit: int | None) -> None:
        if limit is not None:
            for machine in (frames >= limit).nonzero()[0].tolist():
                self.game.ends.setdefault(machine, end)

    def _restart(self, machines: list[int]) -> Frames:
        console = self.game.console
        for machine in machines:
            console.load(machine, self.game.start)
        console.perform({each: Script([Wait(self._chance.delay(each))]) for each in machines})
        return self._count_from_here(machines)

    def _count_from_here(self, machines: list[int]) -> Frames:
        now = self.game.now()
        self._place = now.place()
        self._frames[machines] = self._pads.held[machines] = 0
        for machine in machines:
            self.game.ends.pop(machine, None)
            self._progress.restart(machine)
        return now

    def _where(self, machine: int) -> tuple[tuple[int, ...], int]:
        return (self._place.item(0, machine),), self._place.item(1, machine)

    def _info(self, frames: Frames, mask: np.ndarray | None = None) -> Info:
        description = self.game.description
        info = {name: frames.values[name][-1].copy() for name in description.variables.formulas}
        if description.place:
            info["x_pos"] = self._progress.x.copy()
        everyone = np.ones(self.num_envs, bool)
        return with_masks(info, everyone if mask is None else mask, self.game.ends)

    def _require_index(self, index: int) -> None:
        require_range("The environment's index", index, 0, self.num_envs - 1)

    def _show(self) -> None:
        if self._window is not None:
            self._window.show(self.game.console.rgb([0])[0], FRAMES_PER_SECOND / self._skip)
