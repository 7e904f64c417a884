"""`mario compare`: a plot and a table of groups of runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from tyro.conf import Positional, UseAppendAction, arg

from mario.base.console import say
from mario.base.errors import MarioError, require_choice
from mario.base.files import replacing, require_writable, user_path
from mario.commands.options import Options

if TYPE_CHECKING:
    from mario.experiments.comparison import Comparison

PLOTS, TABLES = (".png", ".svg", ".pdf"), (".csv", ".md")


@dataclass(frozen=True)
class CompareOptions(Options):
    folders: Positional[Annotated[tuple[Path, ...], arg(metavar="DIR")]]
    """Every run in these or under them is taken. Those that differ only by seed are one group."""
    out: UseAppendAction[Annotated[tuple[Path, ...], arg(metavar="FILE")]] = ()
    """A .png, .svg or .pdf for the plot, or a .csv or .md for the table. Give it once for each. By
    default compare.png, in the first folder."""
    metric: Annotated[str | None, arg(metavar="NAME")] = None
    """What to plot and score, by its name in TensorBoard, such as update/mean_x. By default
    evaluation/mean_score."""
    by: Literal["final", "area", "steps"] | None = None
    """A run's score: the metric at its end, the metric's mean over training, or the steps to its
    goal. By default steps if most runs stopped at their goal, and else final."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.folders:
            raise MarioError("mario compare needs a folder of runs, such as a sweep's --out.")
        for path in self.out:
            require_choice("format for --out", path.suffix.lower(), (*PLOTS, *TABLES))


@dataclass(frozen=True)
class CompareResult:
    comparison: "Comparison"
    files: list[Path]

    def as_json(self) -> dict[str, Any]:
        from mario.experiments.tables import as_data

        found = self.comparison
        groups = [*map(as_data, found.standings)]
        return {"groups": groups, "metric": found.metric, "by": found.by, "files": self.files}

    def describe(self) -> str:
        from mario.experiments.tables import as_markdown

        return as_markdown(self.comparison).rstrip()


def compare(options: CompareOptions) -> CompareResult:
    from mario.experiments import comparison, figure, tables

    folders = [*map(user_path, options.folders)]
    found = comparison.compare(folders, options.metric, options.by)
    paths = [
        require_writable(user_path(path)) for path in options.out or [folders[0] / "compare.png"]
    ]
    for path in paths:
        if (suffix := path.suffix.lower()) in PLOTS:
            figure.draw(found, path)
        else:
            text = tables.as_csv(found) if suffix == ".csv" else tables.as_markdown(found)
            with replacing(path) as temporary:
                temporary.write_text(text, encoding="utf-8", errors="replace")
        say(f"Wrote {path}.")
    return CompareResult(found, paths)
