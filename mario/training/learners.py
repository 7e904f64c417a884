"""Learners: the processes that a run may use."""

import sys

import torch

from mario.algorithms.distillation import Distillation
from mario.algorithms.ppo import PPO
from mario.algorithms.settings import PPOSettings
from mario.evaluation.episodes import Entrant, Evaluator
from mario.models.policy import Policy

CAN_SHARE_GRADIENTS = sys.platform != "win32"


class Learners:
    """This process alone. `distributed/` has the subclass whose workers share gradients."""

    size = 1  # the run's workers. A recipe with processes of its own starts so many

    def ppo(
        self,
        policy: Policy,
        settings: PPOSettings,
        generator: torch.Generator,
        distillation: Distillation | None = None,
    ) -> PPO:
        return PPO(policy, settings, generator, distillation)

    def evaluator(self, *agents: Entrant) -> Evaluator:
        return Evaluator(*agents)
