"""What training observes of a batch: pixels or RAM's sketches, and a few examples of both."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorWrapper
from gymnasium.vector.utils import batch_space

from mario.base.sketches import EXAMPLES, GRID, STATUS
from mario.envs.smb.sketch import Scene, sketch
from mario.envs.smb.vector import Info, MarioVectorEnv
from mario.envs.smb.views import VIEWS
from mario.envs.task import Emulation, EnvSettings
from mario.envs.wrappers import batches
from mario.nes.native import NativeConsole
from mario.nes.rom import FRAMES_PER_SECOND

SKETCH_SPACES: dict[str, spaces.Space] = {
    "sketch": spaces.Box(-127, 127, GRID, np.int8),
    "status": spaces.Box(0, 1, (STATUS,), np.float32),
}


class Sight(NamedTuple):
    sketched: bool  # an observation has a sketch in place of its two frames
    examples: float  # the share of the machines that also give the other form

    @property
    def name(self) -> str:
        return "sketches" if self.sketched else "pixels"


def examples_in(info: Info) -> Info:
    """The part of a step's info that a wrapper must pass on, for the eye to learn from."""
    return {EXAMPLES: info[EXAMPLES]} if EXAMPLES in info else {}


class Senses(VectorWrapper):
    """It draws only the pictures that are wanted, and begins no episode itself.

    A step's `info[EXAMPLES]` has the observation in both forms, for a share of the machines that
    is drawn anew each time. Past actions carry on from the array that was last returned.
    """

    def __init__(
        self, target: str, settings: EnvSettings, emulation: Emulation, sight: Sight, num_envs: int
    ) -> None:
        self.mario = MarioVectorEnv(
            num_envs,
            stage=target,
            actions=settings.actions,
            skip=settings.skip,
            view="ram",
            protocol=settings.protocol,
            stall_frames=settings.stall_frames,
            power=settings.power,
            autoreset=False,
            **vars(emulation),
        )
        super().__init__(self.mario)
        console = self.mario.game.console
        assert isinstance(console, NativeConsole)  # the recipes refuse any other
        self._view, self._console = VIEWS[settings.view], console
        self._console.track(self._view.marks)
        self._sketched, self._examples = sight.sketched, math.ceil(sight.examples * num_envs)
        self._past = np.zeros((num_envs, settings.past_actions), np.int64)
        self._random = np.random.default_rng()
        self._lost_physics = np.zeros(num_envs, bool)
        pixels: Info = {"pixels": spaces.Box(0, 255, (*self._view.shape, 2), np.uint8)}
        actions = spaces.flatdim(self.single_action_space)
        past = {"previous_action": spaces.MultiDiscrete([actions] * settings.past_actions)}
        space = spaces.Dict({**(SKETCH_SPACES if sight.sketched else pixels), **past})
        batches.set_observation_space(self, space)
        if self._examples:
            both = batch_space(spaces.Dict({**SKETCH_SPACES, **pixels, **past}), self._examples)
            self.metadata = self.mario.metadata | {EXAMPLES: both}

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Info, Info]:
        _, info = self.env.reset(seed=seed)
        if seed is not None:
            self._random = np.random.default_rng(seed)
        observation = self.first_observations([*range(self.num_envs)])
        self._past = observation["previous_action"]
        return observation, info

    def step(self, actions: Any) -> batches.Step:
        chosen = self._random.choice(self.num_envs, self._examples, replace=False).tolist()
        with_pixels, with_sketch = (chosen, None) if self._sketched else (None, chosen)
        earlier = self._view.draw(self._console, with_pixels)
        before = self._scene(with_sketch)
        _, rewards, terminated, truncated, info = self.env.step(actions)
        self._past = np.column_stack([actions, self._past[:, :-1]])
        pixels, sketches = self._pixels(with_pixels, earlier), self._sketches(with_sketch, before)
        observation, others = (sketches, pixels) if self._sketched else (pixels, sketches)
        observation["previous_action"] = self._past
        examples = {key: part[chosen] for key, part in observation.items()} | others
        info |= {EXAMPLES: examples} if chosen else {}
        return observation, rewards, terminated, truncated, info

    def first_observations(self, machines: list[int]) -> Info:
        """Those with which these machines' episodes begin, where nothing has moved yet."""
        for machine in machines:
            self.notice_game(machine)
        past = {"previous_action": np.zeros_like(self._past[machines])}
        if self._sketched:
            return self._sketches(machines, self._scene(machines)) | past
        return self._pixels(machines, self._view.draw(self._console, machines)) | past

    def notice_game(self, machine: int) -> None:
        """To be called when a machine has been given a state, which may be of the other ROM."""
        rom = self.mario.game.starts.pak(machine).rom
        self._lost_physics[machine] = rom.frames_per_second != FRAMES_PER_SECOND

    def _ram(self, machines: list[int] | None) -> np.ndarray:
        return self.mario.ram if machines is None else self.mario.ram[machines]

    def _scene(self, machines: list[int] | None) -> Scene:
        return Scene.of(self._ram(machines), self._console.layout(machines))

    def _pixels(self, machines: list[int] | None, earlier: np.ndarray) -> Info:
        """Pairs of bytes are far quicker to write as words."""
        later = self._view.draw(self._console, machines)
        return {"pixels": (later.astype("<u2") << 8 | earlier)[..., None].view(np.uint8)}

    def _sketches(self, machines: list[int] | None, before: Scene) -> Info:
        lost = self._lost_physics if machines is None else self._lost_physics[machines]
        return sketch(self._ram(machines), self._scene(machines), before, lost)
