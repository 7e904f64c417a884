"""Results in words."""

from collections import Counter

from mario.campaign import CampaignResult
from mario.evaluation import EvalResult
from mario.report.console import duration
from mario.training import TrainResult

MOST_EPISODES_LISTED = 20
IMITATION_ONLY = 50_000  # steps: a guided run as short as that has had no practice to speak of


def describe_training(result: TrainResult) -> str:
    if isinstance(result, CampaignResult):
        return _describe_campaign(result)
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
    effort = f"{result.steps:,} steps"
    if result.search_steps:
        effort += f" and {result.search_steps:,} of search, {duration(result.seconds)}"
    else:
        effort += f", {duration(result.seconds)}, {result.steps_per_second:,.0f} steps/s"
    advice = ""
    if result.solved and result.steps < IMITATION_ONLY and result.search_steps:
        advice = (
            "\nSo far it knows one way through. For a player that copes with noise: --until 0.9"
        )
    return f"{outcome}: {effort}. Saved in {result.checkpoint}.{advice}"


def _describe_campaign(result: CampaignResult) -> str:
    lines = ["stage  cleared  sticky       steps  search steps    time"]
    for each in result.stages:
        rate = f"{each.sticky_rate:.0%}" if each.sticky_rate else "-"
        lines.append(
            f"{each.stage:<5}  {'yes' if each.cleared else 'no':<7}  {rate:>6}  {each.steps:>10,}  "
            f"{each.search_steps:>12,}  {duration(each.seconds):>6}"
        )
    cleared, ending = sum(each.cleared for each in result.stages), ""
    if not result.solved:
        ending = " The budget ran out: run it again to carry on."
    lines.append(f"{cleared} of {len(result.stages)} are cleared, in {result.checkpoint}.{ending}")
    return "\n".join(lines)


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
