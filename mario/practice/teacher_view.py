"""What a stage's teacher would see, carried beside what its student sees."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from mario.envs.smb import ram
from mario.envs.smb.vector import Info, MarioVectorEnv
from mario.envs.smb.views import VIEWS
from mario.envs.task import EnvSettings
from mario.envs.wrappers.frame_stack import pushed

NO_TEACHER = -1
_UNFAMILIAR = [ram.POWER, ram.INJURY_TIMER, ram.STAR_TIMER]


class TeacherView(VectorWrapper):
    """Adds `teacher_pixels`, and `teacher`: the stage's number from 0. No policy reads these keys.

    Teachers have only ever been small, so a Mario who is big, blinking or starred has NO_TEACHER.
    As in FrameStack, the frames carry on from the array that was last returned.
    """

    def __init__(self, env: VectorEnv, settings: EnvSettings) -> None:
        super().__init__(env)
        assert isinstance(env.unwrapped, MarioVectorEnv)
        self._game, self._view, self._depth = (
            env.unwrapped.game,
            VIEWS[settings.view],
            settings.stack,
        )

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Info, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._stack = np.stack([self._view.draw(self._game.console, None)] * self._depth, -1)
        return self._with_teacher(observation), info

    def step(self, actions: Any) -> tuple[Info, np.ndarray, np.ndarray, np.ndarray, Info]:
        observation, rewards, terminated, truncated, info = self.env.step(actions)
        self._stack = pushed(self._stack, self._view.draw(self._game.console, None))
        return self._with_teacher(observation), rewards, terminated, truncated, info

    def _with_teacher(self, observation: Info) -> Info:
        memory = self._game.ram
        teacher = 4 * memory[:, ram.WORLD].astype(np.int64) + memory[:, ram.STAGE]
        teacher[memory[:, _UNFAMILIAR].any(1)] = NO_TEACHER
        return observation | {"teacher_pixels": self._stack, "teacher": teacher}
