"""What `--vary` says: the values that a setting takes, or a range to search."""

import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from mario.base.errors import MarioError

Values = dict[str, str]  # one value for each varied key, as `--set` takes it

NUMBER = r"[-+]?(?:\d+\.\d+|\.\d+|\d+)(?:[eE][-+]?\d{1,3})?"
RANGE = re.compile(rf"({NUMBER})\s*\.\.\s*({NUMBER})", re.ASCII)
# A value ends at a comma that is outside quotes and brackets.
TOKEN = re.compile(r""""[^"]*"|'[^']*'|.""", re.DOTALL)
LONGEST_NAME = 120  # bytes of a folder's name


@dataclass(frozen=True)
class Variation:
    key: str
    values: tuple[str, ...]  # of a range, its two ends
    is_range: bool = False


def parse(texts: Sequence[str]) -> list[Variation]:
    variations = [*map(_variation, texts)]
    keys = [each.key for each in variations]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise MarioError(f"--vary names {twice[0]} twice. List all its values in one, with commas.")
    return variations


def assignments(values: Values) -> tuple[str, ...]:
    return tuple(f"{key}={value}" for key, value in values.items())


def folder_name(values: Values) -> str:
    """A name that every file system takes. If that alters it, a checksum keeps it unique."""
    name = ",".join(assignments(dict(sorted(values.items())))) or "default"
    safe = re.sub(r"[^A-Za-z0-9_=,+.-]", "_", name)[:LONGEST_NAME].strip(".")
    return name if safe == name else f"{safe}-{zlib.crc32(name.encode(errors='replace')):08x}"


def _variation(text: str) -> Variation:
    key, _, written = (part.strip() for part in text.partition("="))
    key, values = key.replace("-", "_"), _split(written)
    if not (key and all(values)):
        raise MarioError(
            "--vary takes KEY=A,B or KEY=LOW..HIGH, such as ppo.clip=0.1,0.2, with no space after "
            f"a comma unless it is all in quotes. It was given {text!r}."
        )
    if found := RANGE.fullmatch(written):
        if not -math.inf < float(found[1]) < float(found[2]) < math.inf:
            raise MarioError(f"--vary {text}: a range goes from a lower number to a higher one.")
        return Variation(key, found.groups(), is_range=True)
    if len(set(values)) < len(values) or any(re.fullmatch(r"0\d+", value) for value in values):
        raise MarioError(
            f"--vary {text} reads as the values {' and '.join(values)}. Give each value once, and "
            "write numbers without commas, as in 0.1 or 100k."
        )
    return Variation(key, tuple(values))


def _split(written: str) -> list[str]:
    values, depth = [""], 0
    for token in TOKEN.findall(written):
        depth += (token in "[{") - (token in "]}")
        if token == "," and depth == 0:
            values.append("")
        else:
            values[-1] += token
    return [value.strip() for value in values]
