"""`mario serve`: the usual training loop, fed over HTTP."""

import time
from contextlib import ExitStack

from mario.agent import spaces_of
from mario.envs.make import find_task
from mario.errors import MarioError
from mario.learning import Job
from mario.options import ServeOptions
from mario.remote.batches import Layout
from mario.remote.exchange import Exchange, finished
from mario.remote.hosting import hosted, is_loopback, listen
from mario.remote.routes import application
from mario.remote.wire import LOOKOUT_SECONDS
from mario.report.console import say
from mario.run import RunFiles
from mario.training import TrainResult, train

FAREWELL_SECONDS = 3 * LOOKOUT_SECONDS  # for workers to hear that training has finished


def serve(options: ServeOptions) -> TrainResult:
    token, training = options.secret, options.training()
    if token is None and not is_loopback(options.host):
        raise MarioError(
            f"{options.host} is not a loopback address, so it needs --token or MARIO_TOKEN."
        )
    exchanges: list[Exchange] = []
    with ExitStack() as stack:
        listener = stack.enter_context(listen(options.host, options.port))

        def venue(job: Job) -> Exchange:
            settings, task = job.settings, find_task(job.settings.target)
            if settings.network.recurrent or len(settings.curriculum) > 1:
                raise MarioError("mario serve takes one target, and a policy with no memory.")
            layout = Layout(*spaces_of(settings, training.emulation), task.has_flag)
            files = RunFiles(options.out, [task])
            exchanges.append(Exchange(job, files, layout, job.step, options.max_lag))
            address = stack.enter_context(hosted(application(exchanges[0], token), listener))
            say(f"Listening on {address}. Feed it with: mario work {address}")
            return exchanges[0]

        result = train(training, venue)
        exchanges[0].turn_away(finished())
        time.sleep(FAREWELL_SECONDS)
    return result
