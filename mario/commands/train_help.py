"""`mario train --help`: the flags in groups, and examples. tyro could only list them."""

import argparse
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from mario.base.meanings import meanings

GROUPS = {
    "what to train": "target game one_network held_out seed",
    "when to stop": "until until_score steps minutes",
    "how to train": "guide algo preset recurrent route teachers num_envs set config",
    "the run's files": "out resume fresh save_every film json dry_run",
    "the machine": "device workers cluster emulator rom",
    "your own parts": "reward wrapper encoder loss callback recipe allow_import",
    "uploading": "push private push_every wandb",
}
EXAMPLES = """examples:
  mario train                             clear 1-1, by PPO alone
  mario train 2-3 --until 0.9             clear 2-3 nine times in ten, with noisy buttons
  mario train 1-1 --seed 1 --out runs/1   another run, beside the first
  mario train CartPole-v1 --set ppo.gamma=0.98
  mario train 1-1,2-1,3-1 --one-network --guide none --held-out 4-1,5-1"""


def train_help(options: type) -> str:
    """`options` is the dataclass of the flags, whose fields' docstrings say what they mean."""
    parser = argparse.ArgumentParser(
        "mario train",
        usage="%(prog)s [TARGET] [OPTIONS]",
        description=options.__doc__,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    hints, texts = get_type_hints(options, include_extras=True), meanings(options)
    for title, names in GROUPS.items():
        group = parser.add_argument_group(title)
        for name in names.split():
            flag = name if name == "target" else f"--{name.replace('_', '-')}"
            text = texts[name].replace("%", "%%")
            if hints[name] is bool:
                group.add_argument(flag, action="store_true", help=text)
            else:
                group.add_argument(flag, metavar=_metavar(hints[name]) or "N", help=text)
    return parser.format_help()


def _metavar(hint: Any) -> str | None:
    if get_origin(hint) is Literal:
        return "|".join(get_args(hint))
    notes = hint.__metadata__ if get_origin(hint) is Annotated else ()
    named = [getattr(note, "metavar", None) for note in notes]
    return next(
        filter(None, [*named, *map(_metavar, get_args(hint))]), "PATH" if hint is Path else None
    )
