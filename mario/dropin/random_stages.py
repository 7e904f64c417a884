"""What the two environments of random stages share. Each draws as its own release does."""

from collections.abc import Callable, Sequence
from typing import Any

from mario.base.errors import MarioError
from mario.envs.smb.targets import STAGES, Target
from mario.envs.smb.vector import Info


class RandomStages:
    """Each episode is of a stage drawn from `stages`, or from all 32.

    `reset(options={"stages": [...]})` chooses for one episode alone.
    """

    np_random: Any

    def __init__(
        self,
        rom_mode: str = "vanilla",
        stages: Sequence[str] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.stages = _checked(stages)
        super().__init__(rom_mode, target=(1, 1), render_mode=render_mode)  # type: ignore[call-arg]

    def _draw(self, options: Info | None, between: Callable[[int, int], Any]) -> Target:
        """`between` draws a whole number from its first argument up to, but not, its second."""
        if stages := _checked((options or {}).get("stages", self.stages)):
            return Target.parse(self.np_random.choice(stages))
        return Target(int(between(1, 9)), int(between(1, 5)))


def _checked(stages: Sequence[str] | None) -> list[str] | None:
    if stages is not None and (isinstance(stages, str) or any(s not in STAGES for s in stages)):
        raise MarioError(
            f"stages is a list of names from 1-1 to 8-4, such as ['1-4', '2-4'], not {stages!r}."
        )
    return None if stages is None else list(stages)
