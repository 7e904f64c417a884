"""A comparison as text: a Markdown table, CSV, and JSON's plain data."""

import csv
import io
import re
from typing import Any

from mario.experiments.comparison import NOISE, TOO_FEW, WORSE, Comparison, Standing


def as_data(standing: Standing) -> dict[str, Any]:
    return {
        "name": standing.name,
        "runs": len(standing.results),
        "solved": standing.solved,
        "score": standing.score,
        "interval": list(standing.interval),
        "verdict": standing.verdict,
        "p": standing.p,
        "seeds": [result.member.seed for result in standing.results],
        "scores": standing.scores,
    }


def as_csv(comparison: Comparison) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["name", "runs", "solved", "measure", "score", "low", "high", "verdict", "p"])
    for each in comparison.standings:
        name = re.sub(r"^(?=[=+@\s-])", "'", each.name)  # or a spreadsheet would see a formula
        figures = [len(each.results), each.solved, comparison.measure, each.score, *each.interval]
        writer.writerow([name, *figures, each.verdict, each.p])
    return text.getvalue()


def as_markdown(comparison: Comparison) -> str:
    """Its columns line up, so that it also reads well in a terminal."""
    rows = [["group", "runs", "solved", comparison.measure, "95% interval", "verdict"]]
    for each in comparison.standings:
        low, high = each.interval
        interval = "-" if low is None or high is None else f"{_number(low)} to {_number(high)}"
        verdict = each.verdict if each.p is None else f"{each.verdict} (p = {each.p:.2g})"
        name = re.sub(r"([\\|`*<\[&])", r"\\\1", " ".join(each.name.split()))
        counts = [str(len(each.results)), str(each.solved)]
        rows.append([name, *counts, _number(each.score), interval, verdict])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
    return "\n".join([*lines, "", *_remarks(comparison)]) + "\n"


def _remarks(comparison: Comparison) -> list[str]:
    results, lines = comparison.results, ["Scores are interquartile means over seeds."]
    missed = {result.steps for result in results if not result.stopped_at_goal}
    if comparison.by == "steps" and missed:
        longest = max(result.steps for result in results)
        lines.append(f"A run that missed its goal counts as {longest:,} steps, and needed more.")
    elif missed and min(missed) < 0.9 * max(missed):
        lines.append(f"The runs had unlike budgets, from {min(missed):,} to {max(missed):,} steps.")
    verdicts = {each.verdict for each in comparison.standings}
    if TOO_FEW in verdicts:
        lines.append("So few runs can't show a difference, however large. Add seeds.")
    elif NOISE in verdicts:
        lines.append("A difference within the noise may be the seeds' luck. More seeds would tell.")
    elif WORSE in verdicts:
        lines.append("The best group's lead is beyond the noise.")
    return lines


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
