"""Results in words."""

from collections import Counter

from mario.evaluation import EvalResult
from mario.report.console import duration
from mario.training import TrainResult

MOST_EPISODES_LISTED = 20


def describe_training(result: TrainResult) -> str:
    if result.solved and result.steps == result.start_step:
        return (
            f"Already solved at step {result.steps:,}: {result.checkpoint}. "
            "Train on with --until never or --until 0.9, or start again with --fresh."
        )
    outcome = "Solved" if result.solved else "Not solved when the budget ran out"
    return (
        f"{outcome}: {result.steps:,} steps, {duration(result.seconds)}, "
        f"{result.steps_per_second:,.0f} steps/s. Saved in {result.checkpoint}."
    )


def describe_evaluation(result: EvalResult) -> str:
    count, lines = len(result.episodes), []
    if count <= MOST_EPISODES_LISTED:
        lines += [
            f"Episode {number}: {episode.end} at x {episode.x} of {episode.stage}, "
            f"{episode.steps} steps, score {episode.score:.0f}"
            for number, episode in enumerate(result.episodes, 1)
        ]
    ends = Counter(episode.end for episode in result.episodes)
    failures = "".join(f", {end} {ends[end]}" for end in sorted(ends) if end != "clear")
    lines.append(
        f"Cleared {ends['clear']} of {count} ({result.clear_rate:.0%}){failures}. "
        f"Mean score {result.mean_score:.0f}."
    )
    if count > 1 and result.distinct == 1:
        lines.append(
            f"All {count} episodes are one trajectory. "
            "For a rate that means something, use --protocol delayed or sticky."
        )
    elif count > 1:
        lines.append(f"They are {result.distinct} distinct trajectories.")
    if result.video:
        lines.append(f"Video: {result.video}")
    return "\n".join(lines)
