"""`mario info`: what made a checkpoint. It plays nothing, and imports no module that one names."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import Positional, arg

from mario.agent.hub import localised
from mario.base.console import duration
from mario.commands.options import Options
from mario.config import file
from mario.envs.make import joint_name
from mario.training import history

if TYPE_CHECKING:
    from mario.agent.checkpoint import Checkpoint


@dataclass(frozen=True)
class InfoOptions(Options):
    checkpoint: Positional[Annotated[Path, arg(metavar="CHECKPOINT")]]
    """A .pt file, or hf://USER/REPO."""
    toml: bool = False
    """Print a settings file with which `mario train --config` repeats the run."""


@dataclass(frozen=True)
class Info:
    stored: "Checkpoint"

    def as_json(self) -> dict[str, Any]:
        """A file from before version 5 has no commands, and so no release, workers or device."""
        stored, settings, counters = self.stored, self.stored.settings, self.stored.counters
        last = asdict(stored.history[-1]) if stored.history else {}
        lessons = dict.fromkeys(str(lesson.target) for lesson in settings.curriculum)
        return {
            "target": joint_name(settings.stages or list(lessons)),
            "recipe": settings.recipe,
            "method": counters.method,
            "seed": settings.seed,
            "steps": counters.steps,
            "all_steps": counters.steps + counters.search_steps + counters.teacher_steps,
            "record": stored.record and asdict(stored.record),
            **{key: last.get(key) for key in ("release", "workers", "device")},
            "commands": [*map(history.line, stored.history)],
            "settings": stored.all_settings(),
        }

    def describe(self) -> str:
        stored, facts = self.stored, self.as_json()
        lines = [
            f"{stored.source} plays {facts['target']}, and was trained by the {facts['recipe']} "
            f"recipe ({facts['method']}) with seed {facts['seed']}.",
            f"It took {facts['steps']:,} steps in {duration(stored.counters.seconds)}, or "
            f"{facts['all_steps']:,} steps with search and teachers.",
        ]
        if record := stored.record:
            lines.append(f"Its {record.measure.replace('_', ' ')} was last measured as {record}.")
        lines.append("\nCommands:")
        if not stored.history or stored.history[0].start_step:
            lines.append("  (The release that began the run recorded none.)")
        for each in stored.history:
            lines.append(
                f"  {history.line(each)}\n    steps {each.start_step:,} to {each.stop_step:,}; "
                f"release {each.release}, seed {each.seed}, workers {each.workers}, {each.device}"
            )
        settings = (f"  {line}" for line in file.lines(facts["settings"]))
        return "\n".join([*lines, "\nSettings:", *settings])


def info(options: InfoOptions) -> Info:
    from mario.agent import checkpoint

    return Info(checkpoint.read(localised(options.checkpoint)))
