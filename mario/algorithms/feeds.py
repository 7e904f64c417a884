"""Feeds: environments that put their observations where a GPU can fetch them.

A feed in a process of its own runs its rules and wrappers on a core of its own, as well as its
emulators. Only a few bytes a step go down the line: the arrays lie in memory that both sides map.
"""

import mmap
import sys
import tempfile
from contextlib import ExitStack, closing
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from mario.algorithms.games import Curriculum, Games, Outcomes
from mario.algorithms.interface import EnvMaker
from mario.base import seeds
from mario.base.children import Child
from mario.base.cores import keeping_to, usable_cores
from mario.base.sketches import EXAMPLES

Layout = dict[str, tuple[tuple[int, ...], str]]  # each array's shape and type
# The arrays that are no part of the observation. EXAMPLE begins the names of an eye's examples.
FIRST, ACTIONS, EXAMPLE = "first", "actions", "example's "
IN_MEMORY = Path("/dev/shm")  # CUDA can't pin a file that is on a Linux disk
ALIGNMENT = 64


def _offsets(layout: Layout) -> list[int]:
    """Of each array, and of their end."""
    sizes = (int(np.prod(shape)) * np.dtype(kind).itemsize for shape, kind in layout.values())
    return [0, *accumulate(size + -size % ALIGNMENT for size in sizes)]


def _arrays(layout: Layout, memory: np.ndarray) -> dict[str, np.ndarray]:
    return {
        key: np.ndarray(shape, kind, memory, offset)
        for (key, (shape, kind)), offset in zip(layout.items(), _offsets(layout), strict=False)
    }


def _mapped(file: Path) -> np.ndarray:
    """The same memory in every process. Windows can't delete a mapped file, so it uses the name."""
    if sys.platform == "win32":
        return np.frombuffer(mmap.mmap(-1, file.stat().st_size, file.as_posix()), np.uint8)
    return np.memmap(file, np.uint8, "r+")


class Feed:
    """In this process, where a step is over by the time that `step` returns."""

    def __init__(self, make_env: EnvMaker, num_envs: int, seed: int) -> None:
        self._games = Games(make_env(num_envs), seed)
        self._place(mmap.mmap(-1, _offsets(self.layout())[-1]))

    def layout(self) -> Layout:
        actions = np.asarray(self._games.env.action_space.sample())
        actions = actions.astype(np.float32 if actions.dtype.kind == "f" else np.int64)  # a head's
        space = self._games.env.metadata.get(EXAMPLES)
        arrays = self._shown(space.sample() if space else {}) | {ACTIONS: actions}
        return {key: (array.shape, array.dtype.str) for key, array in arrays.items()}

    def move_to(self, file: Path) -> None:
        self._place(_mapped(file))

    def step(self) -> None:
        """Take the actions that are in the arrays, and leave the next observations there."""
        self._games.step(self.arrays[ACTIONS].copy())
        self._publish()

    def outcomes(self) -> Outcomes:
        outcomes = self._games.outcomes()
        return outcomes._replace(episodes=[each.plain() for each in outcomes.episodes])

    def untold_failures(self) -> np.ndarray | None:
        env = self._games.env
        return env.untold_failures() if isinstance(env, Curriculum) else None

    def hear_of_failures(self, total: np.ndarray, members: int) -> None:
        assert isinstance(self._games.env, Curriculum)
        self._games.env.hear_of_failures(total, members)

    def close(self) -> None:
        self._games.env.close()

    def _place(self, buffer: Any) -> None:
        self.memory = np.frombuffer(buffer, np.uint8)
        self.arrays = _arrays(self.layout(), self.memory)
        self._publish()

    def _shown(self, examples: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        named = {EXAMPLE + key: part for key, part in examples.items()}
        return self._games.observation | {FIRST: self._games.first} | named

    def _publish(self) -> None:
        for key, array in self._shown(self._games.examples).items():
            self.arrays[key][:] = array


class RemoteFeed:
    """A Feed in a process of its own. `step` returns at once, and the child answers it later."""

    def __init__(self, child: Child, file: Path) -> None:
        self.child = child
        layout = child.ask("layout")
        file.write_bytes(bytes(_offsets(layout)[-1]))  # so that a lack of room is an OSError
        self.memory: np.ndarray = _mapped(file)
        self.arrays = _arrays(layout, self.memory)
        child.ask("move_to", file)

    def step(self) -> None:
        self.child.send("step")

    def outcomes(self) -> Outcomes:
        return self.child.ask("outcomes")

    def close(self) -> None:
        self.child.close()


def start_feeds(make_env: EnvMaker, sizes: list[int], seed: int) -> list[RemoteFeed]:
    """One feed of each size. They make their environments side by side, and share out the cores."""
    cores = max(usable_cores() // len(sizes), 1)
    room = IN_MEMORY if IN_MEMORY.is_dir() else None
    with (
        ExitStack() as on_failure,
        tempfile.TemporaryDirectory(dir=room, ignore_cleanup_errors=True) as folder,
    ):
        children = [on_failure.enter_context(closing(Child())) for _ in sizes]
        for number, (child, size) in enumerate(zip(children, sizes, strict=True)):
            child.build(
                _feed_on, cores, make_env, size, seeds.derive(seeds.Use.FEEDS, seed, number)
            )
        for child in children:
            child.receive()
        feeds = [RemoteFeed(child, Path(folder, str(i))) for i, child in enumerate(children)]
        on_failure.pop_all()
    return feeds


def pool_failures(feeds: list[RemoteFeed]) -> None:
    """If their environments are a `Curriculum`."""

    def ask_all(method: str, *arguments: Any) -> list[Any]:
        for feed in feeds:
            feed.child.send(method, *arguments)
        return [feed.child.receive() for feed in feeds]

    if feeds and (counts := ask_all("untold_failures"))[0] is not None:
        ask_all("hear_of_failures", sum(counts), len(feeds))


def _feed_on(cores: int, make_env: EnvMaker, num_envs: int, seed: int) -> Feed:
    with keeping_to(cores):
        return Feed(make_env, num_envs, seed)
