"""Write docs/settings.md from the settings' dataclasses: `python -m docs.write_settings`."""

from collections.abc import Iterator
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any

from mario.base.meanings import meanings
from mario.config import file
from mario.config.classic import CLASSIC
from mario.config.settings import Lesson, Settings
from mario.config.tables import DERIVED
from mario.envs.smb.targets import STAGES
from mario.recipes import along_routes, dqn, generated, guided, many_levels, one_network, plain
from mario.recipes.choice import RECIPES

PAGE = Path(__file__).with_name("settings.md")

INTRODUCTION = """\
# Settings

<!-- Written by `python -m docs.write_settings`. Edit the settings' docstrings, not this file. -->

Change any of these with `--set ppo.gamma=0.98` or in a
[settings file](training.md#change-a-setting). A setting's *default* is its value where the run's
[preset](#presets) gives no other, and `"none"` means no value. `mario info CHECKPOINT` prints the
values that a run really had."""

ABOUT_THE_RUN = """\
All but the last of these have flags of their own. The command [chooses](recipes.md) the recipe and
the guide if you give none."""

ABOUT_PRESETS = """\
## Presets

A new run starts from the column that its [recipe](recipes.md) and its target choose. An empty cell
is the default, and a setting that no column changes is left out. `--preset classic` is the setup
that many public Mario trainers share, kept as a baseline and for their weight files.

The `--guide none` values were tuned for the time to a first clear of 1-1, on seeds 100 to 105. The
`--guide search` ones were tuned for the `sticky` clear rate of 1-1, 2-2, 5-3, 6-2, 6-4, 8-1 and
8-4. The continuous ones were tuned on Pendulum, so a task with a longer horizon wants a higher
`ppo.gamma`. Atari's were tuned on Breakout, with seed 0, and are for its usual pictures of 84x84;
at another size it takes those of other pixels, and clips rewards to 1. With several workers, PPO's
settings are [scaled](workers.md#the-batch) from these."""

PRESETS: dict[str, dict[str, Settings]] = {
    "One stage of Mario": {
        "`--guide none`": plain.FAST_MARIO,
        "`--guide auto`": guided.AUTO_MARIO,
        "`--guide search`": guided.GUIDED_MARIO,
        "`--preset classic`": CLASSIC,
    },
    "Many stages or levels": {
        "a set": many_levels.MANY_LEVELS,
        "`all --one-network`": along_routes.along_routes(STAGES),
        "that, with `--teachers`": one_network.one_network(STAGES),
        "`generated`": generated.GENERATED,
        "that, on CUDA": generated.GENERATED_ON_CUDA,
    },
    "Other tasks": {
        "Atari": plain.FAST_ATARI,
        "that, on CUDA": plain.ATARI_ON_CUDA,
        "other pixels": plain.FAST_PIXELS,
        "vectors": plain.FAST_VECTOR,
        "vectors, continuous actions": plain.FAST_CONTINUOUS,
    },
    "`--algo dqn`": {
        "Mario": dqn.DQN_MARIO,
        "Atari": dqn.DQN_ATARI,
        "other pixels": dqn.DQN_PIXELS,
        "vectors": dqn.DQN_VECTOR,
    },
}


def page() -> str:
    parts = [INTRODUCTION, "## The run", ABOUT_THE_RUN, _reference(Settings, "")]
    for name, (kind, users) in _tables().items():
        whose = "every recipe" if len(users) == len(RECIPES) else ", ".join(users)
        parts += [f"## `{name}`", f"Used by {whose}.", _reference(kind, f"{name}.")]
    lessons = "Each `[[curriculum]]` table is [a lesson](training.md#train-on-a-curriculum)."
    parts += ["## `curriculum`", lessons, _reference(Lesson, ""), ABOUT_PRESETS]
    for title, presets in PRESETS.items():
        parts += [f"### {title}", _differences(presets)]
    return "\n\n".join(parts) + "\n"


def _tables() -> dict[str, tuple[type, list[str]]]:
    """Each table's dataclass, and the recipes that have it."""
    found: dict[str, tuple[type, list[str]]] = {}
    for recipe in reversed(RECIPES):
        for name, table in vars(recipe.settings_type()).items():
            if is_dataclass(table):
                found.setdefault(name, (type(table), []))[1].append(f"`{recipe.name}`")
    return found


def _reference(kind: type, prefix: str) -> str:
    defaults, meaning = kind(), meanings(kind)
    rows = [
        [f"`{prefix}{each.name}`", _value(getattr(defaults, each.name)), meaning[each.name]]
        for each in fields(kind)
        if not is_dataclass(getattr(defaults, each.name))
        and not (kind is Settings and each.name in DERIVED)
    ]
    return _table(["setting", "default", "meaning"], rows)


def _differences(presets: dict[str, Settings]) -> str:
    columns = [dict(_changes(preset)) for preset in presets.values()]
    names = sorted({name for column in columns for name in column}, key=lambda n: ("." in n, n))
    rows = [[f"`{name}`", *(column.get(name, "") for column in columns)] for name in names]
    return _table(["setting", *presets], rows)


def _changes(preset: Settings) -> Iterator[tuple[str, str]]:
    defaults = dict(file.flattened(asdict(type(preset)())))
    for name, value in file.flattened(asdict(preset)):
        if value != defaults[name] and name not in (*DERIVED, "preset", "guide"):
            yield name, _value(value)


def _value(value: Any) -> str:
    is_long = isinstance(value, int) and value >= 10_000
    return f"`{value:_}`" if is_long else f"`{file.literal(value)}`"


def _table(heads: list[str], rows: list[list[str]]) -> str:
    heading, *body = (f"| {' | '.join(row)} |" for row in (heads, *rows))
    return "\n".join([heading, "|---" * len(heads) + "|", *body])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
