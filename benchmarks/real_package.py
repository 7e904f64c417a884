"""The installed gym-super-mario-bros, played beside the drop-in. The tests use this too."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from typing import Any
from unittest.mock import patch

import numpy as np

import mario.dropin as ours

RELEASE = version("gym-super-mario-bros")
MAJOR = int(RELEASE.split(".")[0])
# Running right is favoured, and each action is held a while, or play would never leave the start.
WEIGHTS = np.array([1, 3, 3, 8, 10, 1, 1, 1, 1, 1, 1, 1]) / 32
MEAN_HOLD = 12  # frames


class _Widening(np.ndarray):
    """Its single bytes come out as ints. Release 7.4 counts on NumPy 1 to widen them."""

    def __getitem__(self, key: Any) -> Any:
        item = super().__getitem__(key)
        return int(item) if isinstance(item, np.integer) else item


@contextmanager
def _as_under_numpy_1() -> Iterator[None]:
    from nes_py import NESEnv
    from nes_py._rom import ROM

    ram_of, header_of = NESEnv._ram_buffer, ROM.header.fget
    with (
        patch.object(NESEnv, "_ram_buffer", lambda env: ram_of(env).view(_Widening)),
        patch.object(ROM, "header", property(lambda rom: header_of(rom).view(_Widening))),
    ):
        yield


def make_pair(name: str, **arguments: Any) -> tuple[Any, Any]:
    """Ours and theirs, with the same interface: the old gym's for release 7, else Gymnasium's."""
    import gym_super_mario_bros as theirs
    from gym_super_mario_bros.actions import COMPLEX_MOVEMENT
    from nes_py.wrappers import JoypadSpace

    module: Any
    if MAJOR > 7:
        real, module = theirs.make(name, **arguments), ours
    else:
        from mario.dropin import old_gym

        with _as_under_numpy_1():  # unwrapped, since gym 0.26's own wrappers want five values
            real, module = theirs.make(name, **arguments).unwrapped, old_gym
    mine = module.JoypadSpace(module.make(name, **arguments), module.COMPLEX_MOVEMENT)
    return mine, JoypadSpace(real, COMPLEX_MOVEMENT)


def compare(name: str, steps: int, seed: int = 0) -> tuple[Counter[str], set[int]]:
    """Counts of what happened and of what `differs`, and the pictures' rows that ever did."""
    counts, rows, generator = Counter[str](), set[int](), np.random.default_rng(seed)
    mine, real = make_pair(name)
    with closing(mine), closing(real):
        action, over = 0, True
        for _ in range(steps):
            if over:
                first = [env.reset() if MAJOR == 7 else env.reset()[0] for env in (mine, real)]
                counts["episodes"] += 1
                counts["first observation differs"] += not np.array_equal(*first)
            if generator.random() < 1 / MEAN_HOLD:
                action = int(generator.choice(len(WEIGHTS), p=WEIGHTS))
            picture, reward, *ends, info = mine.step(action)
            their_picture, their_reward, *their_ends, their_info = real.step(action)
            if MAJOR > 8:  # which has more keys
                their_info = {key: their_info[key] for key in info}
            counts["reward differs"] += reward != their_reward
            counts["end differs"] += ends != their_ends
            counts["info differs"] += info != their_info
            if unlike := _rows_that_differ(picture, their_picture):
                counts["observation differs"] += 1
                counts["most rows at once"] = max(counts["most rows at once"], len(unlike))
                rows.update(unlike)
            counts["best x"] = max(counts["best x"], info["x_pos"])
            over = any(ends) or any(their_ends)
    return counts, rows


def _rows_that_differ(picture: np.ndarray, other: np.ndarray) -> list[int]:
    # Theirs is a reversed view, which is several times quicker to read a channel at a time.
    unlike = [(picture[..., channel] != other[..., channel]).any(1) for channel in range(3)]
    return np.any(unlike, 0).nonzero()[0].tolist()
