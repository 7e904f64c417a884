"""What the two recipes for `--one-network` have in common."""

from typing import TypeVar

from gymnasium import spaces

from mario.base.errors import MarioError
from mario.envs.smb.targets import STAGES
from mario.recipes.guidance import GuidedSettings
from mario.recipes.ppo_recipe import PPORecipe, all_cores, ppo_alone
from mario.training.goals import Goal, StagesGoal
from mario.training.phases import Phases
from mario.training.run import Run, T

BYTES_A_STAGE = 28 * 10**6
GAMES = 16  # in each check of a network for all stages

G = TypeVar("G", bound=GuidedSettings)


def saved_states(settings: GuidedSettings) -> int:
    """The bytes that each process which practises the stages keeps."""
    return len(settings.stages) * BYTES_A_STAGE


class ManyStages(PPORecipe[G, T]):
    def check(self, settings: G) -> None:
        request = self.request
        if request.guide == "auto":
            raise MarioError("--one-network takes --guide search or none, and not auto.")
        if strangers := [stage for stage in settings.stages if stage not in STAGES]:
            raise MarioError(
                f"--one-network practises the stages from 1-1 to 8-4, not {strangers[0]}. "
                "For other levels, add --guide none."
            )
        needs = {
            "--algo ppo": settings.algo == "ppo",
            "a policy without --recurrent": not settings.network.recurrent,
            "the save states of --emulator native": request.emulation.emulator == "native",
        }
        if lacking := [need for need, met in needs.items() if not met]:
            raise MarioError(f"--one-network needs {lacking[0]}.")
        super().check(settings)

    def default_workers(self, device: str) -> int:
        return all_cores(device)

    def memory(self, settings: G, observations: spaces.Dict, workers: int) -> int:
        return super().memory(settings, observations, workers) + workers * saved_states(settings)

    def rehearsal(self, run: Run[G, T]) -> Phases:
        return Phases(ppo_alone(run))

    def goal(self, run: Run[G, T]) -> Goal:
        settings = run.settings
        annealed = run.counters.steps >= settings.ppo.span(0).stop
        games = GAMES if settings.stages == STAGES else 0
        return StagesGoal(self.request.until.rate, annealed, "varied", settings.evaluation, games)
