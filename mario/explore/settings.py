"""The settings of guided training."""

from dataclasses import dataclass

from mario.limits import Count, Share, Size, Weight


@dataclass(frozen=True)
class PracticeSettings:
    routes: Size = 7  # to start along: one alone may get past a place only by luck
    true_starts: Share = 0.125  # of the emulators; the others start along the routes
    finish: Share = 0.1  # the end of each annealing, in which all episodes are from the true start
    drill_steps: Count = 32  # after which an episode from along a route makes way for another
    own_states: Share = 0.5  # of those starts are ones that the policy reached; the rest, routes'
    focus: Weight = 1.0  # starts are drawn by their failure rate to this power
    pixel_reward: Weight = 0.005  # for each pixel of new ground; a death costs 1
    flag_reward: Weight = 2.0
