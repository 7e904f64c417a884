"""Any NES game as a Task. Its name is its ROM and its game, as in `tetris.nes@mine.toml`."""

import re
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from mario.base.errors import MarioError, require_choice
from mario.base.files import path_name, user_path
from mario.envs.nes import loading
from mario.envs.nes.game import NesGame
from mario.envs.nes.vector import FRAMES_PER_SECOND, NesVectorEnv
from mario.envs.pads import name_of
from mario.envs.task import Emulation, Ending, EnvSettings, Film, Replay, not_pixels, stem_for
from mario.envs.wrappers import FrameStack, GreyResize, PreviousAction
from mario.nes.console import Button, press
from mario.nes.rom import Rom
from mario.nes.sound import Listener, Samples

NAME = re.compile(r"(.*?\.(?:nes|zip))(?:@(.+))?", re.IGNORECASE)
OWN_ACTIONS = "game"  # the one action set, which the description lists
LONGEST_EPISODE = 18_000  # frames, for a game with no limit of its own: a greedy policy can loop
FRAMES_AFTER_THE_END = 120  # of a film, so that the ending can be seen


def names_a_rom(target: str) -> bool:
    return bool(NAME.fullmatch(target.strip()))


def with_game(target: str | Path | None, game: str | Path) -> str:
    """The target that a ROM and `--game` make."""
    if not (match := NAME.fullmatch(str(target).strip())) or match[2]:
        raise MarioError(
            "--game describes one ROM. Name that too, as in GAME.nes --game FILE.toml."
        )
    return f"{match[1]}@{game}"


class NesTask:
    family, deterministic, all_actions = "nes", True, OWN_ACTIONS
    env_id = "mario:Nes-v0"
    threshold: float | None = None

    def __init__(self, target: str) -> None:
        match = NAME.fullmatch(target)
        assert match is not None
        self._rom = user_path(match[1])
        self.game = match[2] or loading.usual_game(self._rom)
        if self.game is not None and self.game not in loading.SHIPPED:
            self.game = path_name(self.game)
            self.game = f"./{self.game}" if self.game in loading.SHIPPED else self.game
        self.name = path_name(match[1]) + (f"@{self.game}" if self.game else "")
        self.file_stem = _file_stem(self._rom, self.game)
        self.description = loading.describe(self.game)
        self.searchable = bool(self.description.clear and self.description.place)
        self.goal = "clear" if self.searchable else "score"
        # A score from one exact start could be learned by heart.
        first = "fixed" if self.searchable else "sticky"
        self.protocols: tuple[str, ...] = (first, *sorted({"fixed", "delayed", "sticky"} - {first}))

    def __reduce__(self) -> tuple[Any, ...]:
        """Formulas can't leave their process, so a worker reads the files again."""
        return NesTask, (self.name,)

    def make_env(
        self, settings: EnvSettings, emulation: Emulation, num_envs: int, one_episode: bool = False
    ) -> VectorEnv:
        if self.description.reward is None and self.description.rewards == ["standard"]:
            raise MarioError(
                f"Nothing says what {self.name} pays for. Give --game a game file with a reward, "
                "or a folder of Stable Retro's. To find its score in RAM, use mario play."
            )
        env: VectorEnv = self.emulators(settings, emulation, num_envs, not one_episode)
        if settings.resize:
            env = GreyResize(env, *settings.resize)
        return PreviousAction(FrameStack(env, settings.stack), settings.past_actions)

    def ending(self, info: dict[str, Any], score: float, terminated: bool) -> Ending:
        if not self.searchable:
            return Ending(info["end"])
        return Ending(info["end"], int(info["x_pos"]), self._rom.name)

    def action_names(self, settings: EnvSettings) -> list[str]:
        return [*map(name_of, self.description.actions)]

    def rom(self, emulation: Emulation) -> str:
        return self.cartridge(emulation).sha1

    def film(self, settings: EnvSettings, emulation: Emulation, replay: Replay) -> Film:
        return Film.with_sound(FRAMES_PER_SECOND, self._every_frame(settings, emulation, replay))

    def fitted(self, settings: EnvSettings) -> EnvSettings:
        """A preset's settings, with the view, the actions and the reward that this game has."""
        return replace(
            settings,
            actions=OWN_ACTIONS,
            view="rgb" if settings.resize else "small",
            reward=self.description.rewards[-1],
        )

    def buttons(self, action_set: str) -> tuple[Button, ...]:
        require_choice(f"action set of {self.name}", action_set, [OWN_ACTIONS])
        return self.description.actions

    def cartridge(self, emulation: Emulation) -> Rom:
        return loading.cartridge(user_path(emulation.rom or self._rom), self.description)

    def course(self, emulation: Emulation, machines: int) -> NesGame:
        return NesGame(self.cartridge(emulation), self.description, machines, emulation.threads)

    def arguments(self, settings: EnvSettings) -> dict[str, Any]:
        rom = path_name(str(self._rom))
        return {"rom": rom, "game": self.game, "skip": settings.skip, "view": settings.view}

    def emulators(
        self, settings: EnvSettings, emulation: Emulation, num_envs: int, autoreset: bool
    ) -> NesVectorEnv:
        self.buttons(settings.actions)
        if emulation.emulator != "native":
            raise MarioError(f"--emulator nes-py is for Super Mario Bros., not {self.name}.")
        if settings.arguments or settings.power:
            raise MarioError(f"{self.name} takes no env.arguments or env.power. Use a game file.")
        if settings.view == "ram":
            raise not_pixels("The ram view")
        if (settings.view == "rgb") == (settings.resize is None):
            raise MarioError("env.resize is needed with the rgb view, and only with that.")
        arguments = self.arguments(settings)
        arguments["rom"] = emulation.rom or self._rom
        return NesVectorEnv(
            num_envs,
            **arguments,
            reward=settings.reward,
            protocol=settings.protocol,
            stall_frames=settings.stall_frames,
            max_frames=self.description.max_frames or LONGEST_EPISODE,
            threads=emulation.threads,
            autoreset=autoreset,
        )

    def _every_frame(
        self, settings: EnvSettings, emulation: Emulation, replay: Replay
    ) -> Iterator[tuple[np.ndarray, Samples]]:
        with closing(self.emulators(settings, emulation, 1, autoreset=False)) as env:
            console, shots = env.game.console, []
            listener = Listener(console, 0, FRAMES_PER_SECOND)
            env.game.on_frame = lambda: shots.append((console.rgb()[0], listener.last_frame()))
            env.reset(seed=replay.seed)
            for action in replay.actions:
                env.step(np.array([action]))
                yield from shots
                shots.clear()
            for _ in range(FRAMES_AFTER_THE_END):
                press(console, 0, Button.NONE)
                yield console.rgb()[0], listener.last_frame()


def _file_stem(rom: Path, game: str | None) -> str:
    """The two files' names, unless they are the same. Letters beyond ASCII leave a checksum."""
    words = " ".join(dict.fromkeys([rom.stem.lower(), Path(game or rom).stem.lower()]))
    checksum = "" if words.isascii() else f" {zlib.crc32(words.encode(errors='replace')):08x}"
    return f"nes_{stem_for(words + checksum)}"
