"""Results in words."""

from collections import Counter

from mario.evaluation import EvalResult
from mario.report.console import duration
from mario.training import TrainResult

MOST_EPISODES_LISTED = 20


def describe_training(result: TrainResult) -> str:
    if result.checkpoint is None:
        return (
            f"The environment and an update work, at about {result.steps_per_second:,.0f} steps/s. "
            f"The budget would take {duration(result.projected_seconds or 0)}, evaluation aside. "
            "Nothing was written."
        )
    if result.solved and result.steps == result.start_step:
        return (
            f"Already solved at step {result.steps:,}: {result.checkpoint}. "
            "Train on with --until never or a higher goal, or start again with --fresh."
        )
    outcome = "Solved" if result.solved else "The budget ran out"
    return (
        f"{outcome}: {result.steps:,} steps, {duration(result.seconds)}, "
        f"{result.steps_per_second:,.0f} steps/s. Saved in {result.checkpoint}."
    )


def describe_evaluation(result: EvalResult) -> str:
    count, in_mario, lines = len(result.episodes), result.episodes[0].stage is not None, []
    for number, episode in enumerate(result.episodes if count <= MOST_EPISODES_LISTED else (), 1):
        place = f"{episode.end} at x {episode.x} of {episode.stage}, " if in_mario else ""
        lines.append(f"Episode {number}: {place}{episode.steps} steps, score {episode.score:g}")
    if in_mario:
        ends = Counter(episode.end for episode in result.episodes)
        failures = "".join(f", {end} {ends[end]}" for end in sorted(ends) if end != "clear")
        lines.append(f"Cleared {ends['clear']} of {count} ({result.clear_rate:.0%}){failures}.")
    lines.append(f"Mean score {result.mean_score:g}.")
    if count > 1 and result.distinct == 1:
        advice = " For a rate that means something, use --protocol delayed or sticky."
        lines.append(f"All {count} episodes are one trajectory.{advice if in_mario else ''}")
    elif count > 1:
        lines.append(f"They are {result.distinct} distinct trajectories.")
    if result.video:
        lines.append(f"Video: {result.video}")
    return "\n".join(lines)
