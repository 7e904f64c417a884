"""`mario serve`: the usual runner, fed over HTTP."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, fields
from typing import Any

from mario.base.console import say
from mario.base.errors import MarioError
from mario.base.extras import require_extra
from mario.base.hosting import hosted, is_loopback, listen
from mario.commands.options import RunOptions, WithToken
from mario.commands.train_options import TrainOptions
from mario.commands.train_result import TrainResult
from mario.config.settings import PPORunSettings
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
        return TrainOptions(**shared)


def serve(options: ServeOptions) -> TrainResult:
    require_extra("server", "mario serve")
    from mario.commands.train import train
    from mario.distributed.http_learner import HttpLearner, finished
    from mario.distributed.routes import application
    from mario.distributed.wire import LOOKOUT_SECONDS
    from mario.recipes.plain import Plain
    from mario.training.phases import Phases
    from mario.training.run import Run

    if options.secret is None and not is_loopback(options.host):
        raise MarioError(
            f"{options.host} is not a loopback address, so it needs --token or MARIO_TOKEN."
        )
    learners: list[HttpLearner] = []
    with ExitStack() as stack:
        listener = stack.enter_context(listen(options.host, options.port))

        class Served(Plain):
            """Plain PPO, whose experience comes from workers."""

            command, takes_own_loss = "serve", False

            def check(self, settings: PPORunSettings) -> None:
                if settings.network.recurrent or len(settings.curriculum) > 1:
                    raise MarioError("mario serve takes one target, and a policy with no memory.")

            def phases(self, run: Run[PPORunSettings, Any]) -> Phases:
                learner = HttpLearner(run, RunFiles(options.out, [run.agent.task]), options.max_lag)
                learners.append(learner)
                served = hosted(application(learner, options.secret), listener)
                address = stack.enter_context(served)
                say(f"Listening on {address}. Feed it with: mario work {address}")
                return Phases(learner)

        result = train(options.training(), Served)
        learners[0].turn_away(finished())
        time.sleep(3 * LOOKOUT_SECONDS)  # for workers to hear that training has finished
    return result
