"""The rules of gym-super-mario-bros 7.4 and 8, as the hooks that a subclass may override.

They differ from `Mario-v0`'s in small ways that a script may depend on, so they are kept apart.
"""

from typing import Any

from mario.base.errors import MarioError
from mario.dropin.actions import PADS, checked_action
from mario.dropin.machine import Machine
from mario.envs.smb import ram
from mario.envs.smb.save_state import DropInEpisode, SaveState
from mario.envs.smb.vector import Info
from mario.nes.console import Bytes

LONGEST_STRIDE = 5  # pixels in a frame. A longer one is a pipe or a new life, and is not paid
DEATH_COST, REWARD_BOUND = 25, 15
# The package's methods whose work `Game` does here.
UNCALLED = {"_runout_prelevel_timer", "_skip_change_area", "_skip_start_screen", "_write_stage"}


class Rules(Machine):
    """What the environments of Gymnasium and of the old gym share."""

    reward_range: Any = (-REWARD_BOUND, REWARD_BOUND)
    _locked_up = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if ignored := sorted(UNCALLED & vars(cls).keys()):
            raise MarioError(
                f"{cls.__name__} overrides {ignored[0]}, which the drop-in never calls. Do that "
                "work in _did_reset or _did_step."
            )

    def restore_state(self, state: SaveState) -> tuple[Bytes, Info]:
        """Carry on from there. Returns the observation and the info, as `reset` does."""
        self.load_state(state)
        if isinstance(episode := state.episode, DropInEpisode):
            self._x_position_last, self._time_last = episode.x, episode.clock
            self.done = episode.over
        else:
            self._did_reset()
        return self.screen, self._get_info()

    def _begin(self) -> None:
        """`reset`, but for the seed and what is returned."""
        self._will_reset()
        self._restore()
        self._did_reset()
        self.done = self._locked_up = False

    def _play(self, action: Any) -> tuple[float, bool, bool, Info]:
        """One frame is played and judged. Any scene that it begins is cut only after that."""
        if self.done:
            raise MarioError("No episode is in play. Call reset before step, and after each end.")
        self._frame_advance(checked_action(action, PADS))
        reward = self._get_reward()
        terminated, truncated = bool(self._get_terminated()), bool(self._get_truncated())
        self.done, self._locked_up = terminated or truncated, False
        info = self._get_info()
        self._did_step(self.done)
        if self._locked_up:
            self.done = truncated = True
        lowest, highest = self.reward_range
        return float(min(max(reward, lowest), highest)), terminated, truncated, info

    def _get_reward(self) -> float:
        return self._x_reward + self._time_penalty + self._death_penalty

    @property
    def _x_reward(self) -> int:
        before, self._x_position_last = self._x_position_last, self._x_position
        stride = self._x_position_last - before
        return stride if abs(stride) <= LONGEST_STRIDE else 0

    @property
    def _time_penalty(self) -> int:
        before, self._time_last = self._time_last, self._time
        return min(self._time_last - before, 0)

    @property
    def _death_penalty(self) -> int:
        return -DEATH_COST if self._is_dying or self._is_dead else 0

    def _get_done(self) -> bool:
        if self.is_single_stage_env:
            return self._is_dying or self._is_dead or self._flag_get
        return self._is_game_over

    def _get_terminated(self) -> bool:
        """nes-py 9's name for `_get_done`."""
        return self._get_done()

    def _get_truncated(self) -> bool:
        return False

    def _get_info(self) -> Info:
        return {
            "coins": self._coins,
            "flag_get": self._flag_get,
            "life": self._life,
            "score": self._score,
            "stage": self._stage,
            "status": self._player_status,
            "time": self._time,
            "world": self._world,
            "x_pos": self._x_position,
            "y_pos": self._y_position,
        }

    def _will_reset(self) -> None:
        """For a subclass."""

    def _did_reset(self) -> None:
        self._x_position_last, self._time_last = self._x_position, self._time

    def _did_step(self, done: bool) -> None:
        if done:
            return
        if self._is_dying:
            self._kill_mario()
        if not self.is_single_stage_env:
            self._skip_end_of_world()
        self._skip_occupied_states()

    def _kill_mario(self) -> None:
        self._memory[ram.PLAYER_STATE] = ram.DEAD
        self._frame_advance(0)

    def _skip_end_of_world(self) -> None:
        self._game.skip_rescue(0)

    def _skip_occupied_states(self) -> None:
        self._locked_up = not self._game.skip_scenes(0)
