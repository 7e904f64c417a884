"""Finding the policies that play a target: a user's own, or else those that are shipped."""

from dataclasses import replace
from pathlib import Path

from mario.agent import checkpoint
from mario.agent.agent import Agent
from mario.agent.checkpoint import Checkpoint
from mario.base.console import say
from mario.base.errors import MarioError
from mario.envs.make import each_target, find_task, find_tasks
from mario.envs.smb.sets import ENDLESS, names_levels, split
from mario.envs.smb.targets import LOST, STAGES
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


def find_checkpoint(folder: Path, target: str) -> Path:
    """The folder's run of the target, or its one network, or else the shipped policy."""
    own = RunFiles(folder, find_tasks(target))
    found = [own.existing()]
    if set(own.target.split(",")) <= set(STAGES):
        found += [one_network_run(folder, target), one_network_run(folder)]
    has_levels = any(map(names_levels, split(own.target)))
    if has_levels:
        found += [first_run(ENDLESS, folder, *SHIPPED_FOLDERS)]
    if has_levels or LOST in own.target:  # which have no shipped policies of their own
        found += [one_network_run(folder), shipped_network()]
    found += [shipped / own.latest.name for shipped in SHIPPED_FOLDERS]
    if path := next((each for each in found if each and each.exists()), None):
        return path
    raise MarioError(
        f"There is no checkpoint for {own.target} in {folder}, and none is shipped. "
        f"Get one with `make train STAGE={own.target}` or `mario train {own.target}`."
    )


def for_every_stage(folder: Path, named: bool) -> Path:
    """One network's file, or else the folder, whose policies then play a stage each.

    A folder that the user has `named` plays its stages' own policies, even beside one network.
    """
    per_stage = any(first_run(stage, folder) for stage in STAGES)
    if (own := one_network_run(folder)) and not (named and per_stage):
        return own
    return folder if per_stage else shipped_network()


def shipped_network() -> Path:
    return next(filter(None, map(one_network_run, SHIPPED_FOLDERS)))


def entrants(path: Path, target: str | None, emulation: Emulation, device: str) -> list[Entrant]:
    """An agent for each target that is to be played. A folder is for `game` or `all` alone."""
    if path.is_dir():
        agents = _per_stage_agents(path, emulation, device)
        return [*agents.values()] if target == "all" else [PerStageAgent(agents)]
    stored = checkpoint.read(path)
    if target == "all":
        targets = list(STAGES)
    elif target is None or _is_curriculum_of(stored, target):
        # A curriculum's name only finds its run, which plays the lesson that it had reached.
        targets = each_target(",".join(stored.settings.stages) or stored.settings.target)
    else:
        targets = each_target(target)
    agent = Agent.restore(_aimed(stored, targets[0]), emulation, device)
    return [agent.on(each) for each in targets]


def _is_curriculum_of(stored: Checkpoint, target: str) -> bool:
    names = {task.name for task in find_tasks(target)}
    return len(names) > 1 and names == {lesson.target for lesson in stored.settings.curriculum}


def _per_stage_agents(folder: Path, emulation: Emulation, device: str) -> dict[str, Agent]:
    paths = {stage: first_run(stage, folder, *SHIPPED_FOLDERS) or folder for stage in STAGES}
    if lacking := [stage for stage, path in paths.items() if path.parent != folder]:
        which = "every stage" if len(lacking) == len(STAGES) else ", ".join(lacking)
        say(f"{folder} has no run of its own for {which}, so the shipped policies play those.")
    stored = {stage: _aimed(checkpoint.read(path), stage) for stage, path in paths.items()}
    return {stage: Agent.restore(each, emulation, device) for stage, each in stored.items()}


def _aimed(stored: Checkpoint, target: str) -> Checkpoint:
    return replace(stored, settings=replace(stored.settings, target=target))
