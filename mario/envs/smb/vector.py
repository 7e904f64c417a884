"""Mario as a Gymnasium VectorEnv, with same-step autoreset."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mario.base.errors import MarioError, require_choice, require_range
from mario.envs.chance import Chance
from mario.envs.course import End, Moment, final_entries, with_masks
from mario.envs.pads import Pads
from mario.envs.progress import Progress
from mario.envs.protocols import PROTOCOLS
from mario.envs.screen import Screen
from mario.envs.smb import luck, ram
from mario.envs.smb.actions import ACTION_SETS
from mario.envs.smb.game import Game
from mario.envs.smb.ram import Readings
from mario.envs.smb.rewards import REWARDS
from mario.envs.smb.save_state import Episode, SaveState, machine_of
from mario.envs.smb.sets import TargetSet
from mario.envs.smb.targets import Target
from mario.envs.smb.views import VIEWS
from mario.envs.wrappers.batches import MOST_ENVS, reset_mask
from mario.levels.level import Level
from mario.levels.memory import level_width
from mario.nes.console import Bytes, Console, Machines
from mario.nes.native import NativeConsole
from mario.nes.nes_py import NesPyConsole
from mario.nes.rom import FRAMES_PER_SECOND, GAMES, ORIGINAL, load_rom

EMULATORS = ("native", "nes-py")

Info = dict[str, Any]
METADATA: Info = {"render_modes": ["rgb_array", "human"], "render_fps": FRAMES_PER_SECOND}


def _target_set(stage: str | Level | TargetSet, game: str) -> TargetSet:
    require_choice("game", game, GAMES)
    if isinstance(stage, Level):
        return TargetSet.of(Target(game=game, level=stage))
    return stage if isinstance(stage, TargetSet) else TargetSet.parse(stage, game)


def _where(memory: Bytes, machine: int) -> tuple[tuple[int, ...], int]:
    return ram.area(memory[machine]), ram.x_of(memory[machine])


class MarioVectorEnv(VectorEnv):
    """A batch of episodes of a target, or of a set. docs/environment.md describes the arguments."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        *,
        game: str = ORIGINAL,
        stage: str | Level | TargetSet = "1-1",
        actions: str = "simple",
        emulator: str = "native",
        skip: int = 1,
        view: str = "rgb",
        reward: str = "standard",
        protocol: str = "fixed",
        stall_frames: int | None = None,
        power: str | None = None,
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
        if power is not None:
            require_choice("power", power, ram.POWERS)
        self._targets = _target_set(stage, game)
        target = self._targets.first
        cartridge = load_rom(rom, target.game)
        if power is not None and target.whole_game:
            raise MarioError("A whole game begins with small Mario. A power is for one stage.")

        self.num_envs, self.render_mode = num_envs, render_mode
        self._autoreset = autoreset  # without it, a finished episode stands still until `reset`
        self.autoreset_mode = AutoresetMode.SAME_STEP if autoreset else AutoresetMode.DISABLED
        self.metadata = METADATA | {
            "autoreset_mode": self.autoreset_mode,
            "render_fps": cartridge.frames_per_second,
            "pixels": VIEWS[view].pixels,
        }
        self.single_observation_space = spaces.Box(
            0, VIEWS[view].highest, VIEWS[view].shape, np.uint8
        )
        self.single_action_space = spaces.Discrete(len(ACTION_SETS[actions]))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

        self._console: Console = (
            NativeConsole(cartridge, num_envs, threads)
            if emulator == "native"
            else NesPyConsole(cartridge, num_envs)
        )
        self._console.track(VIEWS[view].marks)
        self._reward, self._noise = REWARDS[reward], PROTOCOLS[protocol]
        self.game = Game(self._console, cartridge, target, uncut=self._noise.varied)
        if self._noise.varied:
            self.game.on_entry = self._delay
        self._power = power
        self._draws_power = self._noise.varied and not (power or target.whole_game)
        self._progress = Progress(num_envs, partial(_where, self.game.ram))
        self._skip, self._view, self._stall_frames = skip, VIEWS[view], stall_frames
        self._chance = Chance(self._noise, num_envs)
        self._pads = Pads(ACTION_SETS[actions], skip, self._chance)
        self._held, self.sticky = self._pads.held, self._pads.sticky
        self.widths = np.zeros(num_envs, np.int64)  # of each one's level, in pixels. A stage's is 0
        # What each one is playing, unless the world and the stage in `info` say it all.
        is_named = target.level or self._targets.size > 1
        self._names = np.full(num_envs, "", object) if is_named else None
        self._clock = np.zeros(num_envs, np.int64)
        self._everyone = np.ones(num_envs, bool)
        self._window = Screen() if render_mode == "human" else None

    @property
    def ram(self) -> Bytes:
        """[num_envs, 2048], read-only. It changes as the games go on."""
        memory = self.game.ram.view()
        memory.flags.writeable = False
        return memory

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        super().reset(seed=seed)
        mask = reset_mask(options, self.num_envs)
        self.game.forget_events()
        machines = mask.nonzero()[0].tolist()
        if seed is not None:
            self._chance.seed(seed, machines)
        if options and "targets" in options:  # a Target for each machine, in place of the batch's
            self._begin({machine: options["targets"][machine] for machine in machines})
        else:
            self._restart(machines)
        self._show()
        return self.observe(), self._info(mask=mask)

    def step(self, actions: Any) -> tuple[Bytes, np.ndarray, np.ndarray, np.ndarray, Info]:
        game = self.game
        game.forget_events()
        observations = self._play(self._pads.press(actions))
        now = ram.read(game.ram)
        self._progress.update(now.x, self._skip, game.cuts)
        ticks = np.maximum(self._clock - now.clock, 0)
        ticks[game.cuts], self._clock = 0, now.clock.copy()
        rewards = self._reward(game, self._progress, ticks)
        if self._stall_frames is not None:
            stalled = self._progress.stuck_frames >= self._stall_frames
            for machine in stalled.nonzero()[0].tolist():
                game.ends.setdefault(machine, End.STALL)

        terminated, truncated = np.zeros((2, self.num_envs), bool)
        for machine, end in game.ends.items():
            (truncated if end is End.STALL else terminated)[machine] = True
        if game.ends and self._autoreset:
            info = self._finish_episodes(observations, now, terminated | truncated)
        else:
            info = self._info(now)
        self._show()
        return observations, rewards, terminated, truncated, info

    def clone_state(self, index: int, include_rng: bool = False) -> SaveState:
        """All that decides how one environment's episode goes on. Its noise too, if asked."""
        self._require_save_states(index)
        game, machine = self.game, bytes(self._console.save(index))
        tally = int(game.stages_cleared[index]), int(game.lives_lost[index])
        held, ground = int(self._held[index]), self._progress.save(index)
        episode = Episode(held, game.stages[index], *tally, game.ends.get(index), ground)
        pak, draws = game.starts.pak(index), self._chance.save() if include_rng else None
        return SaveState(pak.rom.sha1, machine, episode, draws, pak.expansion or None)

    def restore_state(self, index: int, state: SaveState) -> tuple[Bytes, Info]:
        """Have one environment carry on from there. Returns what `reset` does, for them all."""
        self._require_save_states(index)
        game, machine = self.game, machine_of(state, self.game.starts.rom_like(state))
        if state.draws is not None:
            self._chance.load(state.draws)
        game.load(index, machine)
        self._held[index] = 0
        self._count_from_here(index)
        if isinstance(episode := state.episode, Episode):
            self._held[index], game.stages[index] = episode.held, episode.level
            game.stages_cleared[index] = episode.stages_cleared
            game.lives_lost[index] = episode.lives_lost
            self._progress.load(index, episode.ground)
            if episode.end is not None:
                game.ends[index], game.flags[index] = episode.end, episode.end is End.CLEAR
        return self.observe(), self._info()

    def begin(self, levels: Mapping[int, Level], game: str | None = None) -> None:
        """Begin an episode of its level on each of these machines, as the protocol has it.

        The physics are `game`'s, by default those of the batch's own.
        """
        game = game or self.game.target.game
        require_choice("game", game, GAMES)
        self._begin({machine: Target(game=game, level=level) for machine, level in levels.items()})

    def observe(self, machines: Machines = None) -> Bytes:
        """The pictures of these machines, or of all, as they are now."""
        return self._view.draw(self._console, machines)

    @property
    def distances(self) -> np.ndarray:
        """Each Mario's x. A level's exit room counts as lying to the right of the level."""
        return self._progress.x + self.widths * (self.game.ram[:, ram.AREA_DATA] != 0)

    def save(self, machine: int) -> Moment:
        """For `restore`: quicker than `clone_state`, and without the episode so far."""
        return self._console.save(machine), self._held.item(machine)

    def restore(self, machine: int, moment: Moment) -> None:
        """Begin an episode there, in place of the one that this machine is playing."""
        state, self._held[machine] = moment
        self.game.load(machine, state)
        if self._noise.varied:
            self._vary(machine)
        self._count_from_here(machine)

    def render(self) -> tuple[Any, ...] | None:
        return tuple(self._console.rgb()) if self.render_mode == "rgb_array" else None

    def close_extras(self, **kwargs: Any) -> None:
        self._console.close()
        if self._window is not None:
            self._window.close()

    def _require_save_states(self, index: int) -> None:
        if not self._console.shares_states:
            raise MarioError('Save states need emulator="native": nes-py can not give its own out.')
        require_range("The environment's index", index, 0, self.num_envs - 1)

    def _show(self) -> None:
        """The first machine's picture, at the game's own speed."""
        if self._window is not None:
            self._window.show(self._console.rgb()[0], self.metadata["render_fps"] / self._skip)

    def _play(self, buttons: Bytes) -> Bytes:
        if not self._view.pooled:
            self.game.play(buttons)
            return self.observe()
        self.game.play(buttons[:, :-1])
        second_last = self.observe()
        self.game.play(buttons[:, -1:])
        return np.maximum(second_last, self.observe())

    def _info(self, now: Readings | None = None, mask: np.ndarray | None = None) -> Info:
        now = now or ram.read(self.game.ram)
        info = {
            "x_pos": self._progress.x.copy(),
            "y_pos": now.y,
            "time": now.clock,
            "flag_get": self.game.flags.copy(),
            "world": now.world,
            "stage": now.stage,
        }
        if self._names is not None:
            info["level"] = self._names.copy()
        if self.game.target.whole_game:
            info["stages_cleared"] = self.game.stages_cleared.copy()
            info["lives_lost"] = self.game.lives_lost.copy()
        return with_masks(info, self._everyone.copy() if mask is None else mask, self.game.ends)

    def _finish_episodes(self, observations: Bytes, now: Readings, done: np.ndarray) -> Info:
        """Restart the finished episodes, whose new first pictures go into `observations`."""
        machines, final_info = list(self.game.ends), self._info(now, done)
        self._restart(machines)
        firsts = self.observe(machines)
        return self._info() | final_entries(observations, firsts, machines, final_info)

    def _restart(self, machines: Iterable[int]) -> None:
        draw, generators = self._targets.draw, self._chance.generators
        self._begin({machine: draw(generators[machine]) for machine in machines})

    def _begin(self, targets: Mapping[int, Target]) -> None:
        powers = dict.fromkeys(targets, self._power)
        for machine, target in targets.items():
            self.game.go_to(machine, target)
            if self._noise.varied:
                self._vary(machine)
            if self._draws_power:
                drawn = self._chance.generators[machine].integers(len(ram.POWERS))
                powers[machine] = ram.POWERS[drawn]
        self.game.set_up(powers)
        self._delay(targets)
        for machine in targets:
            self._held[machine] = 0
            self._count_from_here(machine)

    def _vary(self, machine: int) -> None:
        interval = self.game.starts.pak(machine).rom.interval
        luck.redraw(self.game.ram[machine], interval, self._chance.generators[machine])

    def _delay(self, machines: Iterable[int]) -> None:
        self.game.idle_each({machine: self._chance.delay(machine) for machine in machines})

    def _count_from_here(self, machine: int) -> None:
        self.game.flags[machine] = False
        self._progress.restart(machine)
        self._clock[machine] = ram.clock_of(self.game.ram[machine])
        pak = self.game.starts.pak(machine)
        self.widths[machine] = level_width(pak.expansion)
        if self._names is not None:
            self._names[machine] = pak.label or str(self.game.target)
