"""Reading one of Stable Retro's integration folders. Its scenario becomes formulas."""

import math
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from mario.base.errors import MarioError, require_choice
from mario.base.text import read_text
from mario.envs.nes.description import (
    MOST_ACTIONS,
    PLAYING_ACTIONS,
    RESERVED,
    Description,
    buttons_of,
    combinations,
)
from mario.envs.nes.formulas import Variables
from mario.nes.console import Button

DATA = "data.json"
# What each operation makes of a value and a reference.
OPERATIONS = {
    "": "{0}",
    "equal": "{0} == {1}",
    "negative-equal": "{0} == -{1}",
    "not-equal": "{0} != {1}",
    "less-than": "{0} < {1}",
    "greater-than": "{0} > {1}",
    "less-or-equal": "{0} <= {1}",
    "greater-or-equal": "{0} >= {1}",
    "nonzero": "{0} != 0",
    "zero": "{0} == 0",
    "negative": "{0} < 0",
    "positive": "{0} > 0",
    "sign": "min(max({0}, -1), 1)",
}

T = TypeVar("T")


class Variable(Struct):
    address: int
    type: str
    mask: int = -1


class Data(Struct):
    info: Annotated[dict[str, Variable], Meta(max_length=1024)] = {}


class Measure(Struct):
    op: str = ""
    reference: int = 0
    measurement: Literal["absolute", "delta"] | None = None
    reward: float = 0.0  # for each unit above 0
    penalty: float = 0.0  # for each unit below


class Reward(Struct):
    variables: dict[str, Measure] = {}
    time: Measure | None = None  # of a value that is 1 on every frame
    script: str | None = None


class Done(Struct):
    variables: dict[str, Measure] = {}
    nodes: "dict[str, Done]" = {}
    condition: str = "any"
    script: str | None = None


class Scenario(Struct):
    reward: Reward | None = None
    rewards: list[Reward] = []  # one for each player
    done: Done = msgspec.field(default_factory=Done)
    actions: list[list[list[str]]] = []
    scripts: list[str] = []


class Metadata(Struct):
    default_state: str | None = None
    default_player_state: list[str] = []


def read_integration(folder: Path, state: Path | None = None) -> Description:
    """With this state to start from, or else the folder's default."""
    data, scenario = _json(folder / DATA, Data), _json(folder / "scenario.json", Scenario)
    reward = scenario.rewards[0] if scenario.rewards else scenario.reward or Reward()
    if script := reward.script or scenario.done.script:
        raise MarioError(
            f"{folder} needs Lua, which mario does not run: its scenario.json calls {script!r}"
            f"{''.join(f' of {file!r}' for file in scenario.scripts[:1])}. Write its rules as a "
            "game file."
        )
    variables, sha_file = Variables(), folder / "rom.sha"
    # A name in JSON may be any text, and one in a formula may not.
    aliases = {name: f"v{number}" for number, name in enumerate(data.info)}
    in_info = {name: f"game_{name}" if name in RESERVED else name for name in data.info}
    names = {aliases[name]: in_info[name] for name in data.info}
    try:
        for name, each in data.info.items():
            variables.formulas[in_info[name]] = variables.number(each.address, each.type, each.mask)
        paid = variables.parse(_reward(reward, aliases), names)
        done = variables.parse(_done(scenario.done, aliases), names)
        actions = _actions(scenario.actions)
    except MarioError as error:
        raise MarioError(f"{folder} can't be used as a game: {error}") from None
    return Description(
        source=folder,
        sha1s=tuple(read_text(sha_file).lower().split()) if sha_file.exists() else (),
        state=state or _default_state(folder),
        actions=actions,
        variables=variables,
        reward=paid,
        death=done,
    )


def _json(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(read_text(path), type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise MarioError(f"{path} is not as Stable Retro writes it: {error}.") from None


def _default_state(folder: Path) -> Path | None:
    path = folder / "metadata.json"
    metadata = _json(path, Metadata) if path.exists() else Metadata()
    name = next(iter(metadata.default_player_state), metadata.default_state)
    return folder / f"{name.removesuffix('.state')}.state" if name else None


def _measured(name: str, measure: Measure, aliases: dict[str, str], usual: str) -> str:
    if name not in aliases:
        raise MarioError(f"its scenario.json has a variable {name!r}, which its {DATA} lacks.")
    is_delta = (measure.measurement or usual) == "delta"
    return _operated(f"change({aliases[name]})" if is_delta else aliases[name], measure)


def _operated(value: str, measure: Measure) -> str:
    if measure.op:
        require_choice("op", measure.op, [name for name in OPERATIONS if name])
    return f"({OPERATIONS[measure.op].format(value, measure.reference)})"


def _reward(reward: Reward, aliases: dict[str, str]) -> str:
    measures = reward.variables.items()
    parts = [(_measured(name, each, aliases, "delta"), each) for name, each in measures]
    if reward.time:
        parts.append((_operated("1", reward.time), reward.time))
    terms = [f"{each.reward} * max({value}, 0)" for value, each in parts if each.reward]
    terms += [f"{each.penalty} * min({value}, 0)" for value, each in parts if each.penalty]
    return " + ".join(terms) or "0"


def _done(done: Done, aliases: dict[str, str]) -> str:
    measures, needs_all = done.variables.items(), done.condition == "all"
    tests = [f"{_measured(name, each, aliases, 'absolute')} > 0" for name, each in measures]
    tests += [f"({_done(node, aliases)})" for node in done.nodes.values()]
    return (" and " if needs_all else " or ").join(tests) or str(int(needs_all))


def _actions(written: list[list[list[str]]]) -> tuple[Button, ...]:
    """Numbered as Stable Retro's discrete actions are, which sorts them by its own bits."""

    def its_bits(buttons: int) -> int:
        return (
            buttons & ~(Button.A | Button.B).value | (buttons & 1) << 8 | (buttons & 2) >> 1
        )  # B comes first there, and A last

    if math.prod(map(len, written)) not in range(1, MOST_ACTIONS + 1):
        raise MarioError(f"its actions must make from 1 to {MOST_ACTIONS} combinations.")
    groups = [sorted({*map(buttons_of, group)}, key=its_bits) for group in written]
    groups.sort(key=lambda group: its_bits(group[-1]))
    return combinations(groups) if groups else PLAYING_ACTIONS
