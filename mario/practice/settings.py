"""The settings of guided training."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from msgspec import Meta

from mario.base.limits import Count, Share, Size, Weight


@dataclass(frozen=True)
class PracticeSettings:
    imitate: bool = True
    """Clone the first route's actions before any practice."""
    routes: Size = 7
    """Routes to start episodes along, since one alone may get past a place only by luck."""
    true_starts: Share = 0.125
    """The share of emulators that play whole episodes from the true start; the rest play drills."""
    finish: Share = 0.1
    """The last share of each annealing, in which all episodes begin at the true start."""
    drill_steps: Count = 32
    """Steps after which a drill makes way for another."""
    rewinds: Annotated[int, Meta(ge=0)] = 8
    """Times that a whole episode is rewound and goes on after failing."""
    retries: Share = 0.5
    """The share of drills that begin just before the place where a whole episode failed."""
    own_states: Share = 0.5
    """The share of the other drills that begin where the policy has been, and not on a route."""
    focus: Weight = 1.0
    """Starts are drawn in proportion to their failure rate to this power."""
    pixel_reward: Weight = 0.005
    """The reward for each pixel of new ground along the route, where a death costs 1."""
    flag_reward: Weight = 2.0
    """The reward for clearing the stage."""
    coin_reward: Weight = 0.0
    """The reward for a coin under `varied` and `hard`, since in a game a hundred are a life."""
    stall_cost: Weight = 0.0
    """The cost of an episode that ends by getting no further."""
    bold_steps: Count = 1_024_000
    """Steps on a stage after which progress pays less and a stall costs as much as a death: full
    pay teaches fastest, but makes a risk of death worth a few steps saved."""
    careful_pay: Share = 0.3
    """The share of the pay for progress and for the flag that is left after `bold_steps`."""

    def at(self, step: int, finishing: bool) -> Self:
        """As they stand at a step of the run."""
        now = replace(self, true_starts=1, rewinds=0) if finishing else self
        if step < self.bold_steps:
            return now
        pixel, flag = self.careful_pay * self.pixel_reward, self.careful_pay * self.flag_reward
        return replace(now, pixel_reward=pixel, flag_reward=flag, stall_cost=1)
