"""The model card: what a policy is, how well it did, and how to measure that again."""

import json
import re
import shlex
from pathlib import Path

from mario.agent.checkpoint import Checkpoint
from mario.agent.hub import POLICY
from mario.base.console import duration
from mario.commands.permissions import import_flags
from mario.envs.make import joint_name
from mario.envs.nes.task import names_a_rom
from mario.evaluation.results import EvalResult

CURVE, VIDEO = "curve.png", "replay.mp4"  # the Hub plays a video of that name on the page


def model_card(
    stored: Checkpoint, repository: str, results: dict[str, EvalResult], files: list[str]
) -> str:
    """`results` are by protocol, and `files` are the names of those that go with the card."""
    settings, counters = stored.settings, stored.counters
    in_mario = next(iter(results.values())).episodes[0].stage is not None
    tags = ["reinforcement-learning", "mario-rl", settings.algo]
    header = {"library_name": "mario-rl", "pipeline_tag": tags[0], "tags": tags}
    searched = stored.counters.search_steps
    rows = [
        f"| {protocol} | {len(result.episodes)} | {result.distinct} | {result.mean_score:.1f} |"
        + (f" {result.clear_rate:.0%} |" if in_mario else "")
        for protocol, result in results.items()
    ]
    address, allowing = f"hf://{repository}", import_flags(settings)
    repeats = [
        _command(
            "eval", address, "--protocol", protocol, "--episodes", len(result.episodes), *allowing
        )
        for protocol, result in results.items()
    ]
    played = joint_name(settings.stages) if settings.stages else settings.target
    is_mario = in_mario and not names_a_rom(played)
    lines = [
        "---",
        *(f"{key}: {json.dumps(value)}" for key, value in header.items()),  # JSON is YAML too
        "---",
        "",
        f"# A policy for {'Super Mario Bros. ' * is_mario}{_as_text(played)}",
        "",
        f"Trained by mario-rl ({_as_text(counters.method)}) for {counters.steps:,} steps"
        + (f", after {searched:,} of search," if searched else "")
        + f" in {duration(counters.seconds)}. `{POLICY}` holds its weights and all its settings.",
        "",
        "## Results",
        "",
        "Greedy episodes from the true start, on seeds that training never saw.",
        "",
        "| protocol | episodes | distinct | mean score |" + " cleared |" * in_mario,
        "|---|---|---|---|" + "---|" * in_mario,
        *rows,
        "",
        *([f"![The learning curve]({CURVE})", ""] if CURVE in files else []),
        "## Repeating them",
        "",
        *repeats,
        "",
        "The first of these trains it on. The second shows its settings, and any record of the",
        "commands that made it.",
        "",
        _command("train", "--resume", address, *allowing),
        _command("info", address),
        "",
        *(["The game is Nintendo's. No ROM is part of this repository.", ""] if is_mario else []),
    ]
    return "\n".join(lines)


def _command(*words: object) -> str:
    """As a line of code in Markdown."""
    return "    " + " ".join(shlex.join(["mario", *map(str, words)]).split())


def is_model_card(path: Path) -> bool:
    """Whether the file begins as those from `model_card` do."""
    beginning = [b"---", b"library_name:", b'"mario-rl"']
    return path.is_file() and path.read_bytes().split()[:3] == beginning


def _as_text(words: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&#|!~])", r"\\\1", " ".join(words.split()))
