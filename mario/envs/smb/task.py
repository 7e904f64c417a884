"""Mario as a Task."""

import hashlib
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from mario.base.errors import MarioError, require_choice
from mario.envs.pads import name_of
from mario.envs.smb import ram
from mario.envs.smb.actions import ACTION_SETS, ALL_ACTIONS
from mario.envs.smb.game import End, Game
from mario.envs.smb.own_parts import Rewarded, with_own_parts
from mario.envs.smb.sets import TargetSet
from mario.envs.smb.targets import Target, file_stem, is_stage
from mario.envs.smb.vector import MarioVectorEnv
from mario.envs.smb.views import VIEWS
from mario.envs.task import Emulation, Ending, EnvSettings, Film, Replay, not_pixels
from mario.envs.wrappers import FrameStack, GreyResize, PreviousAction
from mario.envs.wrappers.same_step_autoreset import SameStepAutoreset
from mario.nes.console import Button
from mario.nes.native import NativeConsole
from mario.nes.rom import load_rom
from mario.nes.sound import Listener, Samples

# A film runs on, with no buttons held, so that the ending can be seen.
SECONDS_AFTER_CLEAR, SECONDS_AFTER_FAILURE = 4, 1
SECONDS_AFTER_AXE = 12  # until Toad or the princess has spoken


class MarioTask:
    family, goal = "mario", "clear"
    protocols: tuple[str, ...] = ("fixed", "delayed", "sticky", "varied", "hard")
    threshold: float | None = None
    env_id, all_actions = "mario:Mario-v0", ALL_ACTIONS

    def __init__(self, targets: TargetSet) -> None:
        self.targets, self.name, self.file_stem = targets, targets.name, file_stem(targets.name)
        self.deterministic = targets.size == 1  # or else an episode's seed draws its level
        first = targets.first
        self.level = first if first.level and targets.size == 1 else None  # if it is just that
        self._game, self.searchable = first.game, is_stage(self.name)

    def make_env(
        self, settings: EnvSettings, emulation: Emulation, num_envs: int, one_episode: bool = False
    ) -> VectorEnv:
        restarts, own = not one_episode, settings.own_parts
        env: VectorEnv = self.emulators(settings, emulation, num_envs, restarts and not own)
        if own:
            env = with_own_parts(env, settings)
            env = SameStepAutoreset(env) if restarts else env
        if settings.resize:
            env = GreyResize(env, *settings.resize)
        env = PreviousAction(FrameStack(env, settings.stack), settings.past_actions)
        return Rewarded(env, own["reward"]) if "reward" in own else env

    def ending(self, info: dict[str, Any], score: float, terminated: bool) -> Ending:
        stage = info.get("level") or str(Target(info["world"], info["stage"], game=self._game))
        tally = [int(info[key]) for key in ("stages_cleared", "lives_lost") if key in info]
        return Ending(info["end"], int(info["x_pos"]), stage, *tally)

    def action_names(self, settings: EnvSettings) -> list[str] | None:
        return [*map(name_of, ACTION_SETS[settings.actions])]

    def rom(self, emulation: Emulation) -> str | None:
        return load_rom(emulation.rom, self._game).sha1

    def film(self, settings: EnvSettings, emulation: Emulation, replay: Replay) -> Film:
        fps = load_rom(emulation.rom, self._game).frames_per_second
        return Film.with_sound(fps, self._every_frame(settings, emulation, replay))

    def buttons(self, action_set: str) -> tuple[Button, ...]:
        require_choice("action set", action_set, ACTION_SETS)
        return ACTION_SETS[action_set]

    def course(self, emulation: Emulation, machines: int) -> Game:
        rom = load_rom(emulation.rom, self._game)
        return Game(NativeConsole(rom, machines), rom, self.targets.first)

    def arguments(self, settings: EnvSettings) -> dict[str, Any]:
        senses = {key: getattr(settings, key) for key in ("actions", "skip", "view")}
        return {"stage": self.name} | senses

    def emulators(
        self, settings: EnvSettings, emulation: Emulation, num_envs: int, autoreset: bool
    ) -> MarioVectorEnv:
        if settings.arguments:
            raise MarioError("env.arguments are for Atari and Gymnasium tasks, not for Mario.")
        if settings.view in VIEWS and not VIEWS[settings.view].pixels:
            raise not_pixels(f"The {settings.view} view")
        if settings.view.startswith("rgb") == (settings.resize is None):
            raise MarioError("env.resize is needed with an RGB view, and only with one.")
        return MarioVectorEnv(
            num_envs,
            stage=self.targets,
            actions=settings.actions,
            skip=settings.skip,
            view=settings.view,
            reward=EnvSettings.reward if "reward" in settings.own_parts else settings.reward,
            protocol=settings.protocol,
            stall_frames=settings.stall_frames,
            power=settings.power,
            emulator=emulation.emulator,
            rom=emulation.rom,
            threads=emulation.threads,
            autoreset=autoreset,
        )

    def _every_frame(
        self, settings: EnvSettings, emulation: Emulation, replay: Replay
    ) -> Iterator[tuple[np.ndarray, Samples]]:
        with closing(self.emulators(settings, emulation, 1, autoreset=False)) as env:
            game, frames, distinct = env.game, [], dict[bytes, np.ndarray]()
            listener = Listener(game.console, 0, env.metadata["render_fps"])

            def keep_frame() -> None:
                """The step in which the game locks up has thousands, nearly all alike."""
                frame = game.console.rgb()[0]
                frame = distinct.setdefault(hashlib.sha1(frame.data).digest(), frame)
                frames.append((frame, listener.last_frame()))

            game.on_frame = keep_frame
            played = with_own_parts(env, settings)
            played.reset(seed=replay.seed)
            for action in replay.actions:
                played.step(np.array([action]))
                yield from frames
                frames.clear()
                distinct.clear()
            for _ in range(_seconds_after(game)):
                game.idle(0, env.metadata["render_fps"])
                yield from frames
                frames.clear()
                distinct.clear()


def _seconds_after(game: Game) -> int:
    if game.ends.get(0) is not End.CLEAR:
        return SECONDS_AFTER_FAILURE
    return SECONDS_AFTER_AXE if game.ram[0, ram.MODE] == ram.AXE_TAKEN else SECONDS_AFTER_CLEAR
