"""How a life in a stage begins.

In a game, the step in which Mario takes a pole or dies goes on through the scenes, and its last
frames are played in the next life. The policy then still has the frames and actions from before. It
acts on them, so it has to practise with the very ones that it will have.
"""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from mario.envs.protocols import PROTOCOLS
from mario.envs.smb.game import End
from mario.envs.smb.vector import Info, MarioVectorEnv
from mario.practice.demonstrations import Demonstrations
from mario.practice.starts import Snapshot

CARRIED_SHARE = 0.5  # the others have no past and any power, as when one stage is played alone
HALFWAY_SHARE = 0.15  # of the carried ones
ARRIVAL_SHARE = 0.75  # of the pasts at the true start; the others are of a death
PASTS_KEPT = 32
NO_BUTTONS = 0  # in every action set


class Carrier:
    """One emulator, which plays the part of a game's step that falls in the next life."""

    def __init__(self, shown: Demonstrations) -> None:
        self.env, self._skip = shown.make_env(1, protocol="varied", skip=1), shown.settings.skip

    def carry(self, past: Info, start: Snapshot, generator: np.random.Generator) -> Snapshot:
        """`past` is an episode's final observation. The new frame takes its last one's place."""
        mario = self.env.unwrapped
        assert isinstance(mario, MarioVectorEnv)
        mario.restore(0, start.moment)
        mario.game.idle(0, generator.choice(PROTOCOLS["varied"].delays))
        left_over = [past["previous_action"].flat[0]] * generator.integers(self._skip)
        for action in [NO_BUTTONS, *left_over]:
            observation, *_ = self.env.step(np.array([action]))
        state = Snapshot.of(mario, observation, 0, start.place)
        for key in state.observation.keys() & {"pixels", "teacher_pixels"}:
            state.observation[key][..., :-1] = past[key][..., :-1]
        state.observation["previous_action"] = past["previous_action"]
        return state


def _pasts() -> deque[Info]:
    return deque(maxlen=PASTS_KEPT)


@dataclass
class Entries:
    beginnings: list[Snapshot] = field(default_factory=list)  # of the stage alone
    # Small Mario before any delay, at the true start and where a late death leads.
    lives: tuple[Snapshot, ...] = ()
    # The final observations of the latest episodes that ended so.
    clears: deque[Info] = field(default_factory=_pasts)
    deaths: deque[Info] = field(default_factory=_pasts)
    arrivals: deque[Info] = field(default_factory=_pasts)  # the stage before's clears

    def remember(self, end: End, observation: Info) -> None:
        if end in (End.CLEAR, End.DEATH):
            (self.clears if end is End.CLEAR else self.deaths).append(observation)

    def draw(
        self, generator: np.random.Generator, carrier: Carrier | None
    ) -> tuple[Snapshot, bool]:
        """A state, and whether it is from halfway."""
        if carrier:
            shares = CARRIED_SHARE, HALFWAY_SHARE, ARRIVAL_SHARE
            carried, halfway, arriving = (generator.random(3) < shares).tolist()
            pasts = self.arrivals if arriving and self.arrivals and not halfway else self.deaths
            if carried and pasts:
                past = pasts[generator.integers(len(pasts))]
                return carrier.carry(past, self.lives[halfway], generator), halfway
        return self.beginnings[generator.integers(len(self.beginnings))], False
