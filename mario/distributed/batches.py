"""A pushed batch: made from experience by a worker, checked and turned back by the learner."""

from dataclasses import dataclass

import numpy as np
import torch
from gymnasium import Space, spaces

from mario.algorithms.experience import Experience
from mario.algorithms.interface import FinishedEpisode
from mario.distributed.wire import Arrays, Refusal

MOST_STEPS = 65_536
LARGEST_NUMBER = 1e9  # whose square a float32 still holds


@dataclass(frozen=True)
class Field:
    """What an array must be: one of `shape` for each step, with values from `low` to `high`."""

    dtype: str = "float32"
    shape: tuple[int, ...] = ()
    low: float = -LARGEST_NUMBER
    high: float = LARGEST_NUMBER


_SCORED = {"episode_scores": Field(), "episode_steps": Field("int64", low=1)}
_PLACED = {"episode_x": Field("int64", low=0), "episode_cleared": Field("int64", low=0, high=1)}
EPISODE_FIELDS = {"score": _SCORED, "clear": _SCORED | _PLACED}  # by the task's goal


@dataclass(frozen=True)
class PushedBatch:
    version: int  # of the weights that played it
    experience: Experience
    episodes: list[FinishedEpisode]


class Layout:
    """The arrays that a batch of one target has."""

    def __init__(self, observations: Space, actions: Space, goal: str) -> None:
        assert isinstance(observations, spaces.Dict)
        self._seen, self._actions = list(observations.spaces), actions
        self.steps = {name: _field(space) for name, space in observations.items()}
        self.steps |= {"actions": _field(actions), "log_probs": Field()}
        self.steps |= {"returns": Field(), "advantages": Field()}
        self.episodes = EPISODE_FIELDS[goal]

    def pack(self, batch: PushedBatch) -> Arrays:
        flat, episodes = batch.experience.map(lambda t: t.flatten(0, 1).numpy()), batch.episodes
        arrays = {**flat.observations, "actions": flat.actions, "log_probs": flat.log_probs}
        arrays |= {"returns": flat.targets, "advantages": flat.advantages}
        rows = [
            (each.reward, each.steps, each.info.get("x_pos"), each.info.get("end") == "clear")
            for each in episodes
        ]
        ended = {
            name: np.array([row[column] for row in rows], field.dtype)
            for column, (name, field) in enumerate(self.episodes.items())
        }
        return {"version": np.array(batch.version), **arrays, **ended}  # type: ignore[dict-item]

    def unpack(self, arrays: Arrays) -> PushedBatch:
        """Raises a Refusal for anything but a sound batch."""
        known = ["version", *self.steps, *self.episodes]
        if unknown := sorted(arrays.keys() - set(known)):
            raise Refusal(422, f"{unknown[0][:40]!r} is unknown. A batch has {', '.join(known)}.")
        if (
            "version" not in arrays
            or arrays["version"].shape
            or arrays["version"].dtype.kind != "i"
        ):
            raise Refusal(422, "'version' must be the integer that came with the weights.")
        steps = _checked(arrays, self.steps, least=1)
        if isinstance(self._actions, spaces.MultiDiscrete):
            _require((steps["actions"] < self._actions.nvec).all(), "actions", "in their space")
        if not isinstance(self._actions, spaces.Box):
            _require((steps["log_probs"] <= 1e-4).all(), "log_probs", "at most 0")
        parts = {name: torch.from_numpy(array)[None] for name, array in steps.items()}
        shape = parts["returns"].shape
        experience = Experience(
            {name: parts[name] for name in self._seen},
            torch.zeros(*shape, 0),
            torch.zeros(shape, dtype=torch.bool),
            *(parts[name] for name in ("actions", "log_probs", "advantages", "returns")),
        )
        return PushedBatch(int(arrays["version"]), experience, self._episodes_in(arrays))

    def _episodes_in(self, arrays: Arrays) -> list[FinishedEpisode]:
        if not arrays.keys() & self.episodes.keys():
            return []
        columns = (column.tolist() for column in _checked(arrays, self.episodes, least=0).values())
        return [
            FinishedEpisode(
                score,
                steps,
                {"x_pos": how[0], "end": "clear" if how[1] else "death"} if how else {},
            )
            for score, steps, *how in zip(*columns, strict=True)
        ]


def _field(space: Space) -> Field:
    if isinstance(space, spaces.Discrete):
        return Field("int64", (), 0, int(space.n) - 1)
    if isinstance(space, spaces.MultiDiscrete):
        return Field("int64", space.shape, 0, int(space.nvec.max()) - 1)
    if space.dtype == np.uint8:
        return Field("uint8", space.shape or (), 0, 255)
    return Field(shape=space.shape or ())  # a Gaussian's action may lie beyond the bounds


def _checked(arrays: Arrays, fields: dict[str, Field], least: int) -> Arrays:
    """Those arrays, in their own types. All must have the same number of rows."""
    checked, rows = {}, None
    for name, field in fields.items():
        _require(name in arrays, name, "there")
        array = arrays[name]
        _require(array.ndim > 0 and len(array) >= least, name, f"a list of {least} or more rows")
        if len(array) > MOST_STEPS:
            raise Refusal(413, f"A batch may hold {MOST_STEPS:,} steps, not {len(array):,}.")
        rows = len(array) if rows is None else rows
        shape = (rows, *field.shape)
        _require(array.shape == shape, name, f"of shape {list(shape)}, not {list(array.shape)}")
        if rows:
            kinds, words = ("iuf", "numbers") if field.dtype == "float32" else ("iub", "integers")
            _require(array.dtype.kind in kinds, name, words)
            _require(np.isfinite(array).all(), name, "finite")
            inside = field.low <= array.min().item() and array.max().item() <= field.high
            _require(inside, name, f"from {field.low:g} to {field.high:g}")
        checked[name] = array.astype(field.dtype)
    return checked


def _require(condition: object, name: str, wanted: str) -> None:
    if not condition:
        raise Refusal(422, f"{name!r} must be {wanted}.")
