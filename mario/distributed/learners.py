"""A run's learners, where there are several: they share PPO's gradients and checks' episodes."""

import torch

from mario.algorithms.distillation import Distillation
from mario.algorithms.ppo import PPO
from mario.algorithms.settings import PPOSettings
from mario.base.errors import MarioError
from mario.distributed.data_parallel import DataParallelPPO, Workers
from mario.distributed.shared_evaluator import SharedEvaluator
from mario.evaluation.episodes import Entrant, Evaluator
from mario.models.policy import Policy
from mario.training.learners import CAN_SHARE_GRADIENTS, Learners


class SharingLearners(Learners):
    """No worker is started until a recipe asks for PPO."""

    def __init__(self, size: int, others: Workers) -> None:
        self.size, self._others = size, others

    def ppo(
        self,
        policy: Policy,
        settings: PPOSettings,
        generator: torch.Generator,
        distillation: Distillation | None = None,
    ) -> PPO:
        if not CAN_SHARE_GRADIENTS:
            raise MarioError(
                "On Windows, PPO learns in one process, whose threads use every core. Leave out "
                "--workers and --cluster, or train under WSL."
            )
        self._others.pool.start()  # while rank 0 makes ready, and searches
        return DataParallelPPO(self._others, policy, settings, generator, distillation)

    def evaluator(self, *agents: Entrant) -> Evaluator:
        return SharedEvaluator(self._others, *agents)
