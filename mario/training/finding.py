"""Finding the policy that plays a target: a run's, or else one of those that are shipped."""

from dataclasses import replace
from pathlib import Path

from mario.agent import checkpoint
from mario.agent.agent import Agent
from mario.agent.checkpoint import Checkpoint
from mario.agent.per_stage import PerStageAgent
from mario.base.console import say
from mario.base.errors import MarioError
from mario.envs.make import find_task, find_tasks
from mario.envs.smb.targets import STAGES
from mario.envs.task import Emulation
from mario.training.run_files import RunFiles

PACKAGE = Path(__file__).parents[1]
SHIPPED_FOLDERS = (PACKAGE / "shipped", PACKAGE.parent / "checkpoints" / "shipped")  # wheel, clone


def find_checkpoint(out: Path, target: str) -> Path:
    own = RunFiles(out, find_tasks(target))
    shipped = [folder / own.latest.name for folder in SHIPPED_FOLDERS]
    for path in (own.clear, own.latest, *shipped):
        if path.exists():
            return path
    raise MarioError(
        f"There is no checkpoint for {own.target} in {out}, and none is shipped. "
        f"Get one with `make train STAGE={own.target}` or `mario train {own.target}`."
    )


def per_stage_agent(folder: Path, emulation: Emulation, device: str) -> PerStageAgent:
    paths = {stage: find_checkpoint(folder, stage) for stage in STAGES}
    if lacking := [stage for stage, path in paths.items() if path.parent != folder]:
        which = "every stage" if len(lacking) == len(STAGES) else ", ".join(lacking)
        say(f"{folder} has no run of its own for {which}, so the shipped policies play those.")
    stored = {stage: aimed(checkpoint.read(path), stage) for stage, path in paths.items()}
    return PerStageAgent({s: Agent.restore(c, emulation, device) for s, c in stored.items()})


def aimed(stored: Checkpoint, target: str | None) -> Checkpoint:
    """A curriculum's name only finds its run, which plays the lesson that it had reached."""
    if target is None or "," in target or find_task(target).name == stored.settings.target:
        return stored
    settings = replace(stored.settings, target=find_task(target).name)
    return Checkpoint(settings, stored.weights, source=stored.source)
