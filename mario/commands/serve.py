"""`mario serve`: the usual runner, fed over HTTP."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, fields

from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.extras import require_extra
from mario.base.hosting import hosted, is_loopback, listen
from mario.commands.options import RunOptions, WithToken
from mario.commands.train import TrainOptions, TrainResult, train
from mario.training.run_files import RunFiles


@dataclass(frozen=True)
class ServeOptions(RunOptions, WithToken):
    host: str = "127.0.0.1"
    """Any address but a loopback one needs a token."""
    port: int = 8000
    """0 takes any that is free."""
    max_lag: int = 8
    """A batch from weights more than this many updates old is stale."""

    def training(self) -> TrainOptions:
        shared = {each.name: getattr(self, each.name) for each in fields(RunOptions)}
        return TrainOptions(**shared, guide="none", algo="ppo", workers=1)


def serve(options: ServeOptions) -> TrainResult:
    require_extra("server", "mario serve")
    from mario.distributed.http_learner import HttpLearner, finished
    from mario.distributed.routes import application
    from mario.distributed.wire import LOOKOUT_SECONDS
    from mario.training.guides import Unguided
    from mario.training.state import RunState

    if options.secret is None and not is_loopback(options.host):
        raise MarioError(
            f"{options.host} is not a loopback address, so it needs --token or MARIO_TOKEN."
        )
    learners: list[HttpLearner] = []
    with ExitStack() as stack:
        listener = stack.enter_context(listen(options.host, options.port))

        def make_guide(run: RunState, new_ppo: object) -> Unguided:
            if run.settings.network.recurrent or len(run.settings.curriculum) > 1:
                raise MarioError("mario serve takes one target, and a policy with no memory.")
            learner = HttpLearner(run, RunFiles(options.out, [run.agent.task]), options.max_lag)
            learners.append(learner)
            address = stack.enter_context(hosted(application(learner, options.secret), listener))
            say(f"Listening on {address}. Feed it with: mario work {address}")
            return Unguided(learner, learner.optimizer, learner.close)

        result = train(options.training(), make_guide)
        learners[0].turn_away(finished())
        time.sleep(3 * LOOKOUT_SECONDS)  # for workers to hear that training has finished
    return result
