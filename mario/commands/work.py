"""`mario work`: play for a `mario serve`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, arg

from mario.base.errors import MarioError
from mario.base.extras import require_extra
from mario.commands.options import Emulating, OptionalCount, WithToken

if TYPE_CHECKING:
    from mario.distributed.http_worker import WorkResult


@dataclass(frozen=True)
class WorkOptions(Emulating, WithToken):
    url: Positional[Annotated[str, arg(metavar="URL")]]
    """Of a `mario serve`, such as http://127.0.0.1:8000."""
    steps: OptionalCount = None
    """Stop once the learner has taken this many. By default when it has finished."""
    seed: int | None = None
    """By default a random one, so that workers differ."""
    num_envs: OptionalCount = None
    """By default the learner's setting."""
    patience: float = 5
    """Minutes to keep trying a learner that does not answer."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.url.lower().startswith(("http://", "https://")):
            raise MarioError(f"The address must start with http:// or https://, not {self.url!r}.")


def work(options: WorkOptions) -> "WorkResult":
    require_extra("server", "mario work")
    from mario.distributed import http_worker

    learner = http_worker.Connection(options.url, options.secret, options.patience)
    return http_worker.work(
        learner, options.emulation, options.num_envs, options.steps, options.seed
    )
