import pytest
import torch

from mario.agent import checkpoint
from mario.agent.agent import Agent
from mario.algorithms.imitation import Imitation
from mario.algorithms.interface import FinishedEpisode, Update
from mario.config.presets import GUIDED_MARIO
from mario.practice.demonstrations import Demonstrations
from mario.training.cloning import AuxiliaryCloning, examples


@pytest.mark.parametrize(
    ("hard_section", "strength", "learns"), [(5, 0.35, True), (-1, 0.35, False), (5, 0, False)]
)
def test_a_routes_actions_are_made_likely_only_where_a_section_is_hard(
    hard_section, strength, learns, shipped
):
    agent = Agent(GUIDED_MARIO, device="cpu")
    route = checkpoint.read(shipped).guidance.route
    demonstrations = Demonstrations(agent.task, agent.settings.env, agent.emulation, [route])
    _, starts = demonstrations.cells_and_starts(agent.settings.practice)
    imitation = Imitation(agent.policy, torch.Generator().manual_seed(0))

    def chances():
        states = starts.sections[4].on_route + starts.sections[5].on_route
        observations, actions = examples(states, imitation)
        return agent.policy.logits(observations).softmax(-1).gather(1, actions[:, None])

    before, cloning = chances(), AuxiliaryCloning(imitation, starts.sections, strength)
    episode = FinishedEpisode(0, 1, {"hard_section": hard_section})
    for _ in range(20):
        cloning.follow_up(Update(1, [episode], {"learning_rate": 2e-3}))
    assert before.max() < 0.2
    assert chances().min() > 0.45 if learns else torch.equal(chances(), before)
