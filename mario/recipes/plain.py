"""Plain PPO, on one target or on a curriculum of them."""

from contextlib import closing
from dataclasses import replace

from gymnasium import spaces

from mario.agent.checkpoint import Checkpoint
from mario.algorithms.settings import PPOSettings
from mario.base.errors import MarioError
from mario.config.classic import CLASSIC
from mario.config.settings import EvaluationSettings, PPORunSettings, Settings, recast
from mario.envs.nes.task import NesTask
from mario.envs.task import Emulation, EnvSettings
from mario.models.settings import NetworkSettings
from mario.recipes.fine_tuning import fine_tuning, is_generalist
from mario.recipes.nes import FAST_NES
from mario.recipes.ppo_recipe import PPORecipe
from mario.training.recipe import Stateless, practising_as_judged
from mario.training.request import Request

# The `fast` preset is one of these five, chosen by the target's spaces.

FAST_MARIO = PPORunSettings(
    env=EnvSettings(stack=2, view="centred"),
    # A patch of 8x8 is two of the game's blocks each way. A second layer costs more than it saves.
    network=NetworkSettings(((24, 8, 8),), hidden=128, previous_action=True),
    ppo=PPOSettings(
        rollout_steps=64,
        epochs=2,
        minibatch=128,
        learning_rate=2.5e-3,
        gamma=0.93,
        gae_lambda=0.8,
        entropy_weight=0.005,
        anneal_steps=5_000_000,
    ),
    evaluation=EvaluationSettings(every=3072, stretch=True),
)

FAST_PIXELS = PPORunSettings(
    network=NetworkSettings(((16, 4, 4), (32, 3, 2)), hidden=256, normalise=True),
    ppo=PPOSettings(
        rollout_steps=128,
        epochs=4,
        minibatch=256,
        learning_rate=6e-4,
        gamma=0.99,
        gae_lambda=0.9,
        anneal_steps=3_000_000,
    ),
    evaluation=EvaluationSettings(every=102_400, episodes=4, confirming_episodes=16),
)

ATARI_PICTURE = 84, 84  # the usual size, which this network fits
FAST_ATARI = replace(
    FAST_PIXELS,
    num_envs=16,
    # The third convolution leaves the dense layer few enough inputs for Shampoo.
    network=NetworkSettings(
        ((16, 4, 4), (32, 3, 2), (32, 4, 2)), hidden=256, layer_norm=True, normalise=True
    ),
    ppo=replace(
        FAST_PIXELS.ppo,
        rollout_steps=64,
        epochs=2,
        optimizer="shampoo",
        learning_rate=1e-3,
        reward_clip=1.0,
        terminal_lives=True,
        anneal_steps=6_000_000,
    ),
    # A greedy game that is stuck plays on for five minutes, so checks are dear.
    evaluation=replace(FAST_PIXELS.evaluation, every=256_000),
)
ATARI_ON_CUDA = replace(
    FAST_ATARI,
    num_envs=128,
    ppo=replace(FAST_ATARI.ppo, rollout_steps=32, epochs=3, minibatch=512, learning_rate=1.4e-3),
    evaluation=replace(FAST_ATARI.evaluation, every=393_216),
)

FAST_VECTOR = PPORunSettings(
    default_steps=1_000_000,
    network=NetworkSettings(hidden=64, separate_critic=True, normalise=True),
    ppo=PPOSettings(
        rollout_steps=64,
        epochs=8,
        minibatch=128,
        learning_rate=1e-3,
        critic_learning_rate=2e-3,
        gamma=0.99,
        gae_lambda=0.9,
        entropy_weight=0.003,
        anneal_steps=1_000_000,
    ),
)

FAST_CONTINUOUS = replace(
    FAST_VECTOR,
    ppo=replace(
        FAST_VECTOR.ppo,
        rollout_steps=128,
        epochs=10,
        minibatch=256,
        learning_rate=2e-3,
        critic_learning_rate=3e-3,
        gamma=0.97,
        gae_lambda=0.7,
        entropy_weight=0.1,
        anneal_steps=100_000,  # a fast start, and then a rate low enough to hold what it learned
    ),
)


def plain_preset(request: Request, atari: PPORunSettings = FAST_ATARI) -> PPORunSettings:
    task, classic = request.task, request.preset == "classic"
    if task.family == "mario":
        return CLASSIC if classic else FAST_MARIO
    if isinstance(task, NesTask):
        settings = CLASSIC if classic else FAST_MARIO if task.searchable else FAST_NES
        return replace(settings, env=task.fitted(settings.env))
    env_settings = EnvSettings(stack=4, protocol=task.protocols[0])
    with_arguments = replace(env_settings, arguments=request.env_arguments)  # which change spaces
    with closing(task.make_env(with_arguments, Emulation(), 1)) as env:
        observations, actions = env.single_observation_space, env.single_action_space
    assert isinstance(observations, spaces.Dict)
    if "pixels" not in observations.spaces:
        if classic:
            raise MarioError(f"The classic preset reads pixels, and {task.name} shows none.")
        settings = FAST_CONTINUOUS if isinstance(actions, spaces.Box) else FAST_VECTOR
        return replace(settings, env=env_settings)
    usual_size = (observations["pixels"].shape or ())[:2] == ATARI_PICTURE
    if task.family == "atari" and usual_size and not classic and request.algo in (None, "ppo"):
        return replace(atari, env=env_settings)
    settings = replace(CLASSIC, evaluation=FAST_PIXELS.evaluation) if classic else FAST_PIXELS
    clip = 1.0 if task.family == "atari" else None  # as is usual, and only for learning
    return replace(settings, env=env_settings, ppo=replace(settings.ppo, reward_clip=clip))


def reads_large_pictures(settings: Settings, request: Request) -> bool:
    """Only the networks that do gain from a GPU."""
    return settings.preset == "classic" or request.task.family == "atari"


class Plain(PPORecipe[PPORunSettings, Stateless]):
    name, settings_type = "plain", PPORunSettings

    @classmethod
    def claims(cls, request: Request, start: Checkpoint | None) -> bool:
        return True

    def preset(self) -> PPORunSettings:
        on_cuda = self.request.task.family == "atari" and self.may_take_cuda
        preset = plain_preset(self.request, ATARI_ON_CUDA if on_cuda else FAST_ATARI)
        return recast(preset, self.settings_type)

    def resumed(self, start: Checkpoint) -> PPORunSettings:
        if start.settings.recipe != self.name and is_generalist(start):
            return recast(fine_tuning(start), self.settings_type)
        return replace(super().resumed(start), algo="ppo", guide="none")

    def adjusted(self, settings: PPORunSettings) -> PPORunSettings:
        return super().adjusted(practising_as_judged(settings, self.request))

    def device(self, settings: PPORunSettings) -> str:
        large = reads_large_pictures(settings, self.request)
        return self.request.device if large else super().device(settings)
