"""Finding the policies that play a target: a user's own, or else those that are shipped."""

from dataclasses import replace
from pathlib import Path

from mario.agent import checkpoint
from mario.agent.agent import Agent
from mario.agent.checkpoint import Checkpoint
from mario.envs.make import each_target, find_task, find_tasks
from mario.envs.smb.targets import STAGES
from mario.envs.task import Emulation
from mario.evaluation.episodes import Entrant
from mario.evaluation.per_stage import PerStageAgent
from mario.training.run_files import RunFiles

PACKAGE = Path(__file__).parents[1]
SHIPPED_FOLDERS = (PACKAGE / "shipped", PACKAGE.parent / "checkpoints" / "shipped")  # wheel, clone


def first_run(stage: str, *folders: Path) -> Path | None:
    """The stage's own policy, from the first of the folders that has one."""
    found = (RunFiles(folder, [find_task(stage)]).existing() for folder in folders)
    return next(filter(None, found), None)


def one_network_run(folder: Path, stages: str = ",".join(STAGES)) -> Path | None:
    return RunFiles(folder, find_tasks(stages), one_network=True).existing()


def shipped_network() -> Path:
    return next(filter(None, map(one_network_run, SHIPPED_FOLDERS)))


def stage_policies(folder: Path, target: str) -> dict[str, Path]:
    """For each stage of the target, the folder's own policy, or else the shipped one."""
    targets = _targets(target)
    stages = STAGES if targets == ["game"] else targets
    return {stage: first_run(stage, folder, *SHIPPED_FOLDERS) or folder for stage in stages}


def entrants(path: Path, target: str | None, emulation: Emulation, device: str) -> list[Entrant]:
    """An agent for each target that is to be played. A folder's policies play a stage each."""
    if path.is_dir():
        target = target or "all"
        agents = {
            stage: Agent.restore(_aimed(checkpoint.read(file), stage), emulation, device)
            for stage, file in stage_policies(path, target).items()
        }
        return [PerStageAgent(agents)] if _targets(target) == ["game"] else [*agents.values()]
    stored = checkpoint.read(path)
    targets = _targets(target or ",".join(stored.settings.stages) or stored.settings.target)
    agent = Agent.restore(_aimed(stored, targets[0]), emulation, device)
    return [agent.on(each) for each in targets]


def _targets(target: str) -> list[str]:
    return list(STAGES if target == "all" else dict.fromkeys(each_target(target)))


def _aimed(stored: Checkpoint, target: str) -> Checkpoint:
    return replace(stored, settings=replace(stored.settings, target=target))
