"""Numbers as people type them, and as we print them."""

import re
from decimal import Decimal

from mario.base.errors import MarioError

SCALES = {"": 1, "k": 10**3, "m": 10**6}
COUNT = re.compile(
    r"(?P<digits>[-+]?(\d{1,3}(,\d{3})+|\d+(_\d+)*)(?P<fraction>\.\d+)?)"
    r"(?P<exponent>e\+?\d{1,2})? ?(?P<scale>[km]?)",
    re.IGNORECASE | re.ASCII,
)


def parse_count(name: str, value: object) -> int:
    """A whole number, which may be written as 100000, 100,000, 100_000, 100k, 0.1M or 1e5."""
    if found := COUNT.fullmatch(str(value).strip()[:100]):
        written = found["digits"].replace(",", "") + (found["exponent"] or "")
        number = Decimal(written) * SCALES[found["scale"].lower()]
        # In much of the world, 100.000 is a hundred thousand.
        ambiguous = len(found["fraction"] or "") == 4 and not (found["exponent"] or found["scale"])
        if number == int(number) and not ambiguous:
            return int(number)
    raise MarioError(f"{name} takes a whole number, such as 100000, 100k or 1e5, not {value!r}.")
