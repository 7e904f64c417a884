"""Bringing older checkpoints up to the present format.

Every value is written out, so that a later change to a default can't change what an old file means.
"""

from typing import Any

# Keys that the earliest files of version 1 lack, with the values that the release read for them.
OPTIONAL_IN_1: dict[str, Any] = {
    "settings": {
        "guide": "none",
        "env": {"past_actions": 1},
        "network": {"layer_norm": False},
        "ppo": {"greedy": 0.0, "anneal_again": False},
        "practice": {
            "routes": 7,
            "true_starts": 0.125,
            "finish": 0.1,
            "drill_steps": 32,
            "rewinds": 8,
            "retries": 0.5,
            "own_states": 0.5,
            "focus": 1.0,
            "pixel_reward": 0.005,
            "flag_reward": 2.0,
            "stall_cost": 0.0,
            "bold_steps": 1_024_000,
            "careful_pay": 0.3,
        },
    },
    "counters": {"best_rate": 0.0},
    "guidance": {
        "phase": "search",
        "route": [],
        "routes": 0,
        "imitation_turns": 0,
        "search_steps": 0,
        "other_routes": [],
        "widening_steps": 0,
    },
}
NEW_IN_2: dict[str, Any] = {
    "settings": {
        "stages": (),
        "env": {"power": None},
        "network": {"blocks": 0},
        "ppo": {"optimizer": "adam", "anneal_from": 0},
        "practice": {"imitate": True},
        "distillation": {
            "hold_steps": 4_000_000,
            "hold_weight": 10.0,
            "hold_speed": 5.0,
            "weight": 0.5,
            "final_weight": 0.15,
            "fade_steps": 28_000_000,
            "teacher_rate": 0.9,
            "teacher_steps": 25_000_000,
        },
    },
    "guidance": {"gain_x": 0, "gain_step": 0, "teacher_steps": 0, "teacher_seconds": 0.0},
    "rom": None,
}
NEW_IN_3: dict[str, Any] = {
    "settings": {
        "env": {"wrapper": None},
        "network": {"encoder": None},
        "ppo": {"bfloat16": False},
    }
}
NEW_IN_4: dict[str, Any] = {"settings": {"practice": {"coin_reward": 0.0}}}


def to_present(stored: dict[str, Any]) -> dict[str, Any]:
    version = stored["version"]
    stored = _from_version_1(stored) if version == 1 else stored
    stored = _filled(stored, NEW_IN_3) if version <= 2 else stored
    stored = _filled(stored, NEW_IN_4) if version <= 3 else stored
    return _from_version_4(stored) if version <= 4 else stored


def _from_version_4(stored: dict[str, Any]) -> dict[str, Any]:
    """Name the recipe, and give it what was its own."""
    settings, counters, guidance = (stored[part] for part in ("settings", "counters", "guidance"))
    if settings["algo"] != "ppo":
        recipe = "n-step"
    elif settings["stages"]:
        recipe = "one-network"
    else:
        recipe = "plain" if settings["guide"] == "none" else "guided"
    tables = {name: settings.pop(name) for name in ("ppo", "nstep", "practice", "distillation")}
    tables["practice"].pop("coaching", None)  # which had no effect
    tables["distillation"].pop("leave", None)
    del settings["workers"]  # which is now each command's
    settings |= {"recipe": recipe, "held_out": ()}
    settings["evaluation"] |= {
        "stretch": True,
        "protocol": "varied" if settings["stages"] else None,
    }
    for cost in ("search_steps", "teacher_steps", "teacher_seconds"):
        counters[cost] = guidance.pop(cost)
    scores = {name: counters.pop(name) for name in ("best_x", "recent_clears", "recent_scores")}
    return stored | {
        "recipe_settings": tables,
        "state": guidance if recipe == "guided" else {},
        "scoreboard": scores,
        "history": [],
    }


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    stored = _filled(_filled(stored, OPTIONAL_IN_1), NEW_IN_2)
    counters, guidance, algo = stored["counters"], stored["guidance"], stored["settings"]["algo"]
    rate = counters.pop("best_rate")
    # It counted imitation's updates with PPO's. Each route before the last was given five.
    cloned = guidance["imitation_turns"] + 5 * max(guidance["routes"] - 1, 0)
    ppo_updates = counters["updates"]
    if algo != "ppo":
        method, ppo_updates = algo, 0
    elif not cloned:
        method = "ppo"
    elif guidance["phase"] in ("practise", "finish") or stored["settings"]["guide"] == "none":
        method, ppo_updates = "search+ppo", max(ppo_updates - cloned, 0)
    else:
        method, ppo_updates = "imitation", 0
    counters |= {"ppo_updates": ppo_updates, "method": method}
    return stored | {"record": {"measure": "sticky_rate", "value": rate} if rate else None}


def _filled(stored: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """A copy, with those of the values that it lacks, at any depth."""
    tables = {key for key, value in values.items() if isinstance(value, dict)}
    return values | stored | {key: _filled(stored.get(key, {}), values[key]) for key in tables}
