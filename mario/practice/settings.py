"""The settings of guided training."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from msgspec import Meta

from mario.base.limits import Count, Share, Size, Weight


@dataclass(frozen=True)
class PracticeSettings:
    imitate: bool = True  # the first route, before any practice
    routes: Size = 7  # to start along: one alone may get past a place only by luck
    true_starts: Share = 0.125  # of the emulators; the others play drills
    finish: Share = 0.1  # the end of each annealing, in which all episodes are from the true start
    drill_steps: Count = 32  # after which a drill makes way for another
    rewinds: Annotated[int, Meta(ge=0)] = 8  # times that a whole episode goes on after failing
    retries: Share = 0.5  # of the drills begin just before a whole episode failed
    own_states: Share = 0.5  # of the others begin where the policy has been; the rest, on a route
    focus: Weight = 1.0  # starts are drawn by their failure rate to this power
    pixel_reward: Weight = 0.005  # for each pixel of new ground; a death costs 1
    flag_reward: Weight = 2.0
    coin_reward: Weight = 0.0  # only under a varied protocol: in a game, a hundred are a life
    stall_cost: Weight = 0.0
    # Well-paid progress teaches fastest, but makes a risk of death worth a few steps saved. So
    # after these steps it is paid only a share as much, and a stall costs as much as a death.
    bold_steps: Count = 1_024_000
    careful_pay: Share = 0.3

    def at(self, step: int, finishing: bool) -> Self:
        """As they stand at a step of the run."""
        now = replace(self, true_starts=1, rewinds=0) if finishing else self
        if step < self.bold_steps:
            return now
        pixel, flag = self.careful_pay * self.pixel_reward, self.careful_pay * self.flag_reward
        return replace(now, pixel_reward=pixel, flag_reward=flag, stall_cost=1)
