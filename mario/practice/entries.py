"""How a life in a stage begins.

In a game the policy still has its last frames and actions then: those of the stage before's pole or
axe, or of a death. It acts on them, so it has to practise with the very ones that it will have.
"""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from mario.envs.smb.game import End
from mario.envs.smb.vector import Info
from mario.practice.starts import Snapshot

HALFWAY_SHARE = 0.15
CARRIED_SHARE = 0.75  # the others have no past, as when one stage is played alone
ARRIVAL_SHARE = 0.75  # of the pasts at the true start; the others are of a death
PASTS_KEPT = 32


def _pasts() -> deque[Info]:
    return deque(maxlen=PASTS_KEPT)


@dataclass
class Entries:
    beginnings: list[Snapshot] = field(default_factory=list)  # from the true start
    halfway: list[Snapshot] = field(default_factory=list)  # from where a late death leads
    # The final observations of the latest episodes that ended so.
    clears: deque[Info] = field(default_factory=_pasts)
    deaths: deque[Info] = field(default_factory=_pasts)
    arrivals: deque[Info] = field(default_factory=_pasts)  # the stage before's clears

    def remember(self, end: End, observation: Info) -> None:
        if end in (End.CLEAR, End.DEATH):
            (self.clears if end is End.CLEAR else self.deaths).append(observation)

    def draw(self, generator: np.random.Generator, as_in_a_game: bool) -> tuple[Snapshot, bool]:
        """A state, and whether it is from halfway."""
        halfway = carried = arriving = False
        if as_in_a_game:
            shares = HALFWAY_SHARE, CARRIED_SHARE, ARRIVAL_SHARE
            halfway, carried, arriving = (generator.random(3) < shares).tolist()
        states = self.halfway if halfway else self.beginnings
        state = states[generator.integers(len(states))]
        pasts = self.arrivals if arriving and self.arrivals and not halfway else self.deaths
        if carried and pasts:
            state = _after(pasts[generator.integers(len(pasts))], state)
        return state, halfway


def _after(past: Info, state: Snapshot) -> Snapshot:
    """A game's step goes on through the scenes, so the new frame takes the final one's place."""
    pixels = np.concatenate([past["pixels"][..., :-1], state.observation["pixels"][..., -1:]], -1)
    carried = {"pixels": pixels, "previous_action": past["previous_action"]}
    return state._replace(observation=state.observation | carried)
