"""Guided PPO, on one stage: `--guide search`, and `--guide auto`, where search waits for need."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mario.agent.checkpoint import Checkpoint
from mario.algorithms.settings import PPOSettings
from mario.base.console import say
from mario.base.errors import MarioError
from mario.config.settings import EvaluationSettings, GuideName, Settings, recast
from mario.envs.make import is_searchable
from mario.envs.nes.task import NesTask
from mario.practice.settings import PracticeSettings
from mario.recipes.cloning import MOST_ROUTES
from mario.recipes.fine_tuning import fine_tuning, has_practised, is_generalist, polishing
from mario.recipes.guidance import Guidance, GuidedSettings
from mario.recipes.guided_phases import AlongARoute, GuidedRun, SearchOnNeed
from mario.recipes.plain import FAST_MARIO, plain_preset
from mario.recipes.ppo_recipe import PPORecipe, ppo_alone
from mario.search.route import Route
from mario.search.route import read as read_route
from mario.training.phases import Phases
from mario.training.recipe import practising_as_judged
from mario.training.request import Request

GUIDED_MARIO = GuidedSettings(
    guide="search",
    num_envs=128,
    env=replace(FAST_MARIO.env, protocol="sticky", actions="pipes", past_actions=12),
    network=replace(FAST_MARIO.network, layer_norm=True),
    ppo=PPOSettings(
        rollout_steps=32,
        epochs=2,
        minibatch=512,
        learning_rate=2e-3,
        gamma=0.97,
        gae_lambda=0.85,
        value_weight=2,
        entropy_weight=0.03,
        greedy=0.25,
        anneal_steps=512_000,
        anneal_to=0.03,
        anneal_again=True,
    ),
    evaluation=EvaluationSettings(every=4096, stretch=True),
)

# It learns as FAST_MARIO does, with GUIDED_MARIO's network, so that search can join in later.
AUTO_MARIO = recast(
    FAST_MARIO,
    GuidedSettings,
    guide="auto",
    env=replace(GUIDED_MARIO.env, protocol="fixed"),
    network=GUIDED_MARIO.network,
    ppo=replace(FAST_MARIO.ppo, greedy=0.25),
)


def with_search(settings: GuidedSettings) -> GuidedSettings:
    """An `auto` run's settings once search joins in. What its user changed stays as it is."""

    def switched(now: Any, auto: Any, guided: Any) -> Any:
        if not hasattr(now, "__dataclass_fields__"):
            return guided if now == auto else now
        parts = {name: [getattr(each, name) for each in (now, auto, guided)] for name in vars(auto)}
        return replace(now, **{name: switched(*three) for name, three in parts.items()})

    changed = (
        switched(settings, AUTO_MARIO, GUIDED_MARIO) if settings.preset == "fast" else settings
    )
    return replace(changed, guide="search", network=settings.network)


def _guide(request: Request, start: Checkpoint | None) -> GuideName:
    """The guide that is asked for. By default that is the resumed run's, or else `auto`."""
    if start is None:
        return request.guide or ("none" if request.preset == "classic" else "auto")
    had = start.settings.guide
    if had == "teachers" or is_generalist(start):
        had = "search"
    # Search that has joined an `auto` run stays, though the same command is given again.
    if request.guide is None or (request.guide, had) == ("auto", "search"):
        return had
    return request.guide


def _lacking(request: Request, start: Checkpoint | None) -> list[str]:
    """What search needs, and this run does not have."""
    earlier = start.settings if start else Settings()
    needs = {
        "one stage of Mario, or a game whose file names its progress": (
            len(request.curriculum) == 1 and is_searchable(request.task)
        ),
        "--algo ppo": (request.algo or earlier.algo) == "ppo",
        "a policy without --recurrent": not (request.recurrent or earlier.network.recurrent),
    }
    return [need for need, met in needs.items() if not met]


class Guided(PPORecipe[GuidedSettings, Guidance]):
    name, settings_type, state_type = "guided", GuidedSettings, Guidance

    @classmethod
    def claims(cls, request: Request, start: Checkpoint | None) -> bool:
        can_serve = _guide(request, start) != "none" and not _lacking(request, start)
        return request.guide == "search" or can_serve

    def preset(self) -> GuidedSettings:
        guide = _guide(self.request, None)
        settings = GUIDED_MARIO if guide == "search" else AUTO_MARIO
        if self.request.preset == "classic":
            settings = recast(plain_preset(self.request), GuidedSettings, guide=guide)
        if isinstance(task := self.request.task, NesTask):
            settings = replace(settings, env=task.fitted(settings.env))
        if route := self._route:
            actions = (route.in_action_set(settings.env.actions) or route).action_set
            env = replace(settings.env, actions=actions, skip=route.skip)
            settings = replace(settings, env=env)
        return recast(self._with_given_route(settings), self.settings_type)

    def resumed(self, start: Checkpoint) -> GuidedSettings:
        guide = _guide(self.request, start)
        if has_practised(start, self.request.task.name):
            settings = recast(polishing(start), self.settings_type)
        elif start.settings.recipe != self.name and is_generalist(start):
            practice = PracticeSettings(imitate=False)  # which would undo much of what it knows
            settings = recast(fine_tuning(start), self.settings_type, practice=practice)
        else:
            settings = super().resumed(start)
        if (settings.guide, guide) == ("auto", "search"):
            settings = with_search(settings)
        return self._with_given_route(replace(settings, guide=guide))

    def adjusted(self, settings: GuidedSettings) -> GuidedSettings:
        """While a first clear is still the aim, practice has no noise."""
        search_will_join = settings.guide == "auto" and self._can_search
        return settings if search_will_join else practising_as_judged(settings, self.request)

    def check(self, settings: GuidedSettings) -> None:
        if lacking := _lacking(self.request, self.start):
            raise MarioError(f"--guide search needs {lacking[0]}. Use --guide none.")
        if self.request.guide == "search" and not self._can_search:
            raise MarioError("--guide search needs the save states of --emulator native.")
        super().check(settings)

    def span(self, settings: GuidedSettings) -> Callable[[int], range]:
        """Most of an `auto` run comes after search has joined in."""
        later = self.as_requested(with_search(settings)) if settings.guide == "auto" else settings
        return later.ppo.span

    def phases(self, run: GuidedRun) -> Phases:
        if route := self._route:
            _take_route(run, route)
        if not self._can_search:
            say("Search needs the native emulator's save states, so for now this is PPO alone.")
            return Phases(ppo_alone(run))
        if run.settings.guide == "search":
            return AlongARoute(run)
        return SearchOnNeed(run, self.as_requested(with_search(run.settings)))

    def rehearsal(self, run: GuidedRun) -> Phases:
        return Phases(ppo_alone(run))

    def method(self, run: GuidedRun, algorithm: str) -> str:
        if algorithm == "imitation":
            return algorithm
        if run.counters.method == "ppo" and run.settings.guide == "search" and run.state.route:
            return "search+ppo"
        return super().method(run, algorithm)

    @cached_property
    def _route(self) -> Route | None:
        """The user's, to learn from in place of any that search would find."""
        path, rom = self.request.route, self.request.emulation.rom
        return read_route(path, Path(rom) if rom else None) if path else None

    @property
    def _can_search(self) -> bool:
        return self.request.emulation.emulator == "native"

    def _with_given_route(self, settings: GuidedSettings) -> GuidedSettings:
        if self._route is None:
            return settings
        return replace(settings, practice=replace(settings.practice, routes=1))


def _take_route(run: GuidedRun, route: Route) -> None:
    """Learn from this route and no other, unless the run is doing so already."""
    env, fitted = run.settings.env, route.in_action_set(run.settings.env.actions)
    if fitted is None or route.skip != env.skip:
        raise MarioError(
            f"The route needs the {route.action_set} actions and a skip of {route.skip}, and "
            f"this run has {env.actions} and {env.skip}. Start anew with --fresh or --out."
        )
    if run.state.route != list(fitted.actions):
        run.state = Guidance(route=list(fitted.actions), routes=MOST_ROUTES)
        run.state.phase = "imitate" if run.settings.practice.imitate else "widen"
