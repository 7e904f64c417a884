"""Gathering experience with a GPU, which every core feeds."""

from collections.abc import Sequence
from multiprocessing.connection import wait

import numpy as np
import torch

from mario.algorithms.actor import Actor
from mario.algorithms.feeds import Feed, RemoteFeed, pool_failures, start_feeds
from mario.algorithms.interface import EnvMaker
from mario.algorithms.rollout import Rollout, side_by_side
from mario.base.cores import usable_cores, usable_memory
from mario.models.policy import Policy
from mario.models.threads import threads_for

# With smaller feeds or more, the one process that acts can't keep up with them all.
FEWEST_ENVS, MOST_FEEDS = 8, 16


class FedCollector:
    """Each feed keeps its own pace through a rollout, so the GPU acts for one as others emulate."""

    def __init__(
        self,
        make_env: EnvMaker,
        policy: Policy,
        num_envs: int,
        seed: int,
        generator: torch.Generator,
        batch_bytes: int = 0,
    ) -> None:
        """Each feed takes `batch_bytes`, and they are kept to half of the memory."""
        self.num_envs, self._policy, self._generator = num_envs, policy, generator
        room = usable_memory() // 2 // max(batch_bytes, 1)
        count = max(min(usable_cores(), num_envs // FEWEST_ENVS, MOST_FEEDS, room), 1)
        self._sizes = [len(share) for share in np.array_split(range(num_envs), count)]
        self._feeds: Sequence[Feed | RemoteFeed] = (
            start_feeds(make_env, self._sizes, seed)
            if count > 1
            else [Feed(make_env, num_envs, seed)]
        )
        self._actors: list[Actor] = []

    def collect(self, steps: int, greedy: float = 0) -> Rollout:
        """The first `greedy` share of each feed's environments take their likeliest actions."""
        with torch.no_grad(), threads_for(self._policy, self.num_envs):
            return self._collect(steps, greedy)

    def close(self) -> None:
        for part in (*self._actors, *self._feeds):
            part.close()

    def _collect(self, steps: int, greedy: float) -> Rollout:
        if not self._actors or self._actors[0].room < steps:
            self._make_actors(steps)
        drawn = self._policy.head.noise((steps, self.num_envs), self._generator)
        shares = drawn.to(self._policy.device).split(self._sizes, 1)
        for actor, noise in zip(self._actors, shares, strict=True):
            noise[:, : int(greedy * noise.shape[1])] = 0
            actor.begin(noise)
        rollout = side_by_side(self._play(steps))
        pool_failures([feed for feed in self._feeds if isinstance(feed, RemoteFeed)])
        return rollout

    def _play(self, steps: int) -> list[Rollout]:
        """Each feed's rollout."""
        feeds, actors, rollouts = self._feeds, self._actors, dict[int, Rollout]()
        taken, ready = [0] * len(feeds), list(range(len(feeds)))
        while True:
            for number in ready:
                actors[number].start()
            for number in ready:
                actors[number].wait()
                if taken[number] < steps:
                    feeds[number].step()
                    taken[number] += 1
                else:
                    rollouts[number] = actors[number].finish(feeds[number].outcomes())
            playing = [number for number in range(len(feeds)) if number not in rollouts]
            if not playing:
                return [rollouts[number] for number in range(len(feeds))]
            ready = self._having_stepped(playing)

    def _having_stepped(self, numbers: list[int]) -> list[int]:
        """Wait until some of these feeds have taken their step, and return those."""
        children = {
            number: feed.child
            for number in numbers
            if isinstance(feed := self._feeds[number], RemoteFeed)
        }
        if not children:
            return numbers
        answered = wait([child.line for child in children.values()])
        ready = [number for number, child in children.items() if child.line in answered]
        for number in ready:
            children[number].receive()
        return ready

    def _make_actors(self, steps: int) -> None:
        states = [actor.state for actor in self._actors]
        states = states or [self._policy.initial_state(size) for size in self._sizes]
        while self._actors:
            self._actors.pop().close()
        for feed, state in zip(self._feeds, states, strict=True):
            self._actors.append(Actor(self._policy, feed, steps, state))
