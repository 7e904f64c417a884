import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.agent.agent import Agent
from mario.config.settings import Settings
from mario.recipes.guidance import GuidedSettings


class WildClassic(nn.Module):
    """The classic network as other projects write it."""

    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Conv2d(4, 32, 8, 4), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU())
        self.linear = nn.Linear(20736, 512)
        self.policy_head, self.value_head = nn.Linear(512, 12), nn.Linear(512, 1)

    def forward(self, frames):
        features = self.linear(self.net(frames).flatten(1)).relu()
        return self.policy_head(features), self.value_head(features)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[:5000], "is cut short"),
        (flip_a_bit, "checksums don't match"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (lambda data: b"<html>", "not a PyTorch file"),
    ],
)
def test_a_damaged_file_is_told_apart(shipped, damage, message):
    Path("bad.pt").write_bytes(damage(shipped.read_bytes()))
    with pytest.raises(MarioError, match=rf"^bad\.pt .*{message}"):
        mario.load("bad.pt")


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        (nn.Linear(2, 2), "pickled module"),
        (Trap(), "pickled module"),
        ({"model": {"online.0.weight": torch.ones(1)}, "exploration_rate": 0.1}, "DQN"),
        (nn.Sequential(nn.Conv2d(4, 8, 3), nn.Linear(8, 7)).state_dict(), "DQN"),
        ({"actor.weight": torch.ones(1)}, "other than the classic"),
        (torch.ones(3), "holds a Tensor"),
        ({"format": "mario", "version": 99}, "version 99.*upgrade"),
        ({"format": "mario", "version": 1}, "missing or unknown part"),
    ],
)
def test_a_file_of_another_kind_is_named_and_never_run(stored, message):
    torch.save(stored, "other.pt")
    with pytest.raises(MarioError, match=message):
        mario.load("other.pt")
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    ("tensor", "message"), [(torch.ones(9), "don't fit"), (torch.tensor([torch.nan]), "NaN")]
)
def test_bad_weights_are_refused(shipped, tensor, message):
    good = checkpoint.read(shipped)
    checkpoint.write(replace(good, weights=good.weights | {"critic.bias": tensor}), Path("bad.pt"))
    with pytest.raises(MarioError, match=message):
        mario.load("bad.pt")


@pytest.mark.parametrize("zipped", [True, False])
def test_a_bare_classic_state_dict_computes_what_it_did_at_home(zipped):
    wild = WildClassic()
    torch.save(wild.state_dict(), "wild.pt", _use_new_zipfile_serialization=zipped)
    agent = mario.load("wild.pt", device="cpu")
    env = agent.make_env()
    env.reset()
    for _ in range(20):
        observation, *_ = env.step(np.array([3]))
    logits, value = wild(torch.tensor(observation["pixels"]).permute(0, 3, 1, 2) / 255)
    state = agent.policy.initial_state(1)
    distribution, our_value, _ = agent.policy.peek(observation, state)
    assert torch.allclose(distribution.logits, logits, atol=1e-6)
    assert torch.allclose(our_value, value[0], atol=1e-6)


def test_a_bare_classic_state_dict_resumes_and_plays():
    torch.save(WildClassic().state_dict(), "wild.pt")
    assert mario.evaluate("wild.pt", no_video=True).episodes[0].steps > 10
    result = mario.train(resume="wild.pt", steps=64)
    assert (result.steps, checkpoint.read(result.checkpoint).settings.preset) == (64, "classic")


def test_the_action_set_frame_size_and_skip_come_from_the_file():
    env = replace(Settings().env, actions="right", skip=7, view="rgb", resize=(30, 40), stack=2)
    agent = Agent(Settings(env=env, target="1-2", seed=5))
    checkpoint.write(checkpoint.Checkpoint(agent.settings, agent.policy.state_dict()), Path("a.pt"))
    game = agent.make_env()
    observation, _ = game.reset()
    actions, done = [], False
    while not done:
        actions.append(agent.act(observation).item())
        observation, _, terminated, truncated, info = game.step(np.array(actions[-1:]))
        done = terminated | truncated
    episode = mario.evaluate("a.pt", no_video=True).episodes[0]
    assert (episode.replay.actions, episode.x) == (actions, info["final_info"]["x_pos"])
    assert episode.stage == "1-2"


def test_version_1_opens_whole_and_resumes(fixtures):
    shutil.copytree(fixtures / "version_1", "run")
    stored = checkpoint.read(Path("run/mario_1_1.pt"))
    assert (stored.counters.steps, stored.settings.network.hidden) == (2048, 8)
    assert stored.optimizer["state"][0]["step"] > 0
    rows = Path("run/mario_1_1.jsonl").read_text()
    result = mario.train(out="run", steps=2056)
    assert (result.start_step, result.steps) == (2048, 2056)
    assert Path("run/mario_1_1.jsonl").read_text().startswith(rows)


def test_version_2_opens_whole_and_resumes(fixtures):
    shutil.copytree(fixtures / "version_2", "run")
    stored = checkpoint.read(Path("run/mario_1_1.pt"))
    assert (stored.settings.guide, stored.settings.network.blocks) == ("auto", 1)
    assert (stored.counters.ppo_updates, stored.rom[:8]) == (4, "0c4992fc")
    result = mario.train(out="run", steps=2560)
    assert (result.start_step, result.updates) == (2048, 5)


def test_version_3_opens_whole_and_resumes(fixtures):
    shutil.copytree(fixtures / "version_3", "run")
    settings = checkpoint.read(Path("run/mario_1_1.pt")).settings
    own = [*settings.env.own_parts.values(), settings.network.encoder]
    assert own == ["users_parts:leftwards", "users_parts:top_half", "users_parts:Flat"]
    result = mario.train(out="run", steps=1536, allow_import="users_parts")
    assert (result.start_step, result.updates) == (1024, 3)


def test_version_4_opens_whole_and_resumes(fixtures):
    shutil.copytree(fixtures / "version_4", "run")
    assert (
        checkpoint.read(Path("run/mario_1_1.pt")).settings_as(GuidedSettings).practice.coin_reward
        == 0.04
    )
    result = mario.train(out="run", steps=1536)
    assert (result.start_step, result.updates) == (1024, 3)


def test_version_5_opens_whole_and_resumes(fixtures):
    shutil.copytree(fixtures / "version_5", "run")
    stored = checkpoint.read(Path("run/mario_1_4.pt"))
    assert stored.settings_as(GuidedSettings).practice.coin_reward == 0.04
    assert (stored.state["phase"], stored.history[0].flags["guide"]) == ("practise", "search")
    result = mario.train("1-4", out="run", until="never", steps=stored.counters.steps + 8)
    assert result.search_steps == stored.counters.search_steps > 0
    assert checkpoint.read(Path("run/mario_1_4.pt")).history[:-1] == stored.history


def changed(path, change):
    checkpoint.write(checkpoint.read(path), Path("now.pt"))
    stored = torch.load("now.pt", weights_only=True)
    change(stored)
    torch.save(stored, "changed.pt")
    return "changed.pt"


@pytest.mark.parametrize(
    "change",
    [
        lambda stored: stored["settings"].update(odd=1),
        lambda stored: stored["settings"]["curriculum"][0].update(odd=1),
        lambda stored: stored["recipe_settings"]["ppo"].update(odd=0.5),
        lambda stored: stored["counters"].update(odd=1),
        lambda stored: stored["state"].update(odd=[]),
    ],
)
def test_a_key_from_a_later_release_is_named_and_never_ignored(shipped, change):
    with pytest.raises(MarioError, match=r"unknown part .*odd.*upgrade"):
        mario.train(resume=changed(shipped, change), steps=0)


def test_a_setting_that_a_file_lacks_was_added_later_and_gets_its_default(shipped):
    def from_before(stored):
        del stored["settings"]["network"]["blocks"], stored["recipe_settings"]["ppo"]["clip"]

    older = checkpoint.read(Path(changed(shipped, from_before)))
    assert older.settings_as(GuidedSettings) == checkpoint.read(shipped).settings_as(GuidedSettings)


def test_a_checkpoint_holds_only_what_its_recipe_and_its_task_have():
    stored = torch.load(mario.train("CartPole-v1", steps=512).checkpoint, weights_only=True)
    assert (stored["recipe_settings"].keys(), stored["state"]) == ({"ppo"}, {})
    assert stored["scoreboard"].keys() == {"recent_scores"}
    assert "best_x" not in stored["counters"]
