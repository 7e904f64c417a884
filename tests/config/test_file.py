import json
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import mario
from mario import MarioError, cli
from mario.agent import checkpoint
from mario.commands.train_options import TrainOptions
from mario.config import file
from mario.config.settings import PPORunSettings
from mario.recipes.choice import choose

TEXT = """# réglages
target = "CartPole-v1"
steps = 16
num-envs = 4
seed = 7
out = "runs"

[ppo]
gamma = 0.5
clip = 1
"""


def options(data):
    Path("a.toml").write_bytes(data if isinstance(data, bytes) else data.encode())
    return TrainOptions.commands(config="a.toml")[0]


def settings_of(result):
    return checkpoint.read(Path(result.checkpoint)).settings_as(PPORunSettings)


def test_flags_win_over_the_file_even_at_their_defaults(monkeypatch, capsys):
    options(TEXT)
    command = "mario train --config a.toml --seed=0 --out checkpoints --json"
    monkeypatch.setattr(sys, "argv", command.split())
    cli.main()
    result = json.loads(capsys.readouterr().out)
    assert (result["checkpoint"], result["steps"]) == ("checkpoints/cartpole_v1.pt", 16)
    settings = checkpoint.read(Path(result["checkpoint"])).settings_as(PPORunSettings)
    assert (settings.seed, settings.num_envs, settings.ppo.gamma, settings.ppo.clip) == (
        0,
        4,
        0.5,
        1,
    )
    assert settings.network.separate_critic  # the rest is the preset's


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    assert options(TEXT.replace("\n", "\r\n").encode(encoding)) == options(TEXT)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stpes = 1", "'stpes'. The nearest valid one is 'steps'"),
        (
            "[ppo]\nlearning_rat = 1",
            "'ppo.learning_rat'. The nearest valid one is 'ppo.learning_rate'",
        ),
        ("gamma = 0.9", "nearest valid one is 'ppo.gamma'"),
        ("[netwrok]", "nearest valid one is 'network'"),
        ("[[curriculum]]\nuntil_scor = 1", "nearest valid one is 'curriculum.until_score'"),
        ("[ppo]\ngamma = 2", "<= 1.0 - at `gamma`"),
        ("[ppo]\nclip = nan", "at `clip`"),
        ("[ppo]\nepochs = 0", ">= 1 - at `epochs`"),
        ("[network]\nconvolutions = []", "length >= 1 - at `convolutions`"),
        ("steps = 'many'", "steps takes a whole number"),
        ("algo = 'sac'", "bad value for algo"),
        ("out = 3", "bad value for out"),
        ("ppo = 3", "bad value for ppo"),
        ("env.arguments.day = 2020-01-01", "can't hold the date"),
        ("steps = ", "not valid TOML.*line 1|not valid TOML.*end of document"),
        ("# é".encode("latin-1"), "not UTF-8"),
        pytest.param("#" * 2**21, "too large", id="huge"),
    ],
)
def test_a_bad_file_is_refused_with_its_fault(text, message):
    with pytest.raises(MarioError, match=rf"^a\.toml.*({message})"):
        mario.train(config=options(text).config, steps=0)
    assert not list(Path().rglob("*.pt"))


def test_a_resumed_run_takes_new_learning_settings_but_not_another_network():
    options(TEXT)
    mario.train(config="a.toml")
    options(TEXT.replace("0.5", "0.6"))
    assert settings_of(mario.train(config="a.toml", steps=32)).ppo.gamma == 0.6
    options(TEXT + "[network]\nhidden = 8")
    with pytest.raises(MarioError, match="trained with hidden 64, and can't carry on with 8"):
        mario.train(config="a.toml")


def test_counts_and_rates_may_be_written_as_on_the_command_line():
    read = options('steps = 1e6\nsave_every = "100k"\nuntil = "90%"\n[ppo]\nanneal_steps = 5e5')
    assert (read.steps, read.save_every, read.until) == (10**6, 10**5, "90%")
    assert repr(choose(read.request(), None).settings().ppo.anneal_steps) == "500000"


def test_set_wins_over_the_file_and_reads_values_as_people_type_them(monkeypatch):
    options(TEXT)
    changes = "ppo.gamma=.98 ppo.anneal-steps=100k network.normalise=False ppo.optimizer=shampoo "
    changes += "ppo.critic_learning_rate=none network.convolutions=[[8,4,4]] num_envs=2"
    flags = [word for change in changes.split() for word in ("--set", change)]
    monkeypatch.setattr(sys, "argv", ["mario", "train", "--config", "a.toml", *flags])
    cli.main()
    settings = checkpoint.read(Path("runs/cartpole_v1.pt")).settings_as(PPORunSettings)
    ppo, network = settings.ppo, settings.network
    assert (ppo.gamma, ppo.clip, ppo.anneal_steps, ppo.critic_learning_rate) == (0.98, 1, 1e5, None)
    assert (network.normalise, network.convolutions) == (False, ((8, 4, 4),))
    assert (ppo.optimizer, settings.num_envs) == ("shampoo", 2)


def test_python_gives_settings_dotted_or_nested():
    given = {"ppo.gamma": np.float64(0.9), "ppo": {"clip": 0.1}, "default_steps": 16}
    result = mario.train("CartPole-v1", settings=given)
    assert (settings_of(result).ppo.gamma, settings_of(result).ppo.clip) == (0.9, 0.1)
    assert result.steps == 16


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"set": ["ppo.gamma"]}, "--set takes KEY=VALUE"),
        ({"set": ["ppo.gama=0.9"]}, "--set: unknown key 'ppo.gama'.*'ppo.gamma'"),
        ({"set": ["ppo.gamma=0,9"]}, "bad value for ppo.*at `gamma`"),
        ({"set": ["lesson=3"]}, "unknown key 'lesson'"),
        ({"settings": "ppo.gamma=0.9"}, "settings takes a dict"),
        ({"stpes": 5}, "no option 'stpes'. The nearest is 'steps'"),
    ],
)
def test_a_bad_setting_or_keyword_is_refused_by_name(flags, message):
    with pytest.raises(MarioError, match=message):
        mario.train("CartPole-v1", **flags)


def test_another_recipes_table_is_passed_over_aloud(capsys):
    mario.train("CartPole-v1", steps=0, settings={"practice.routes": 2})
    assert "plain recipe has no practice settings" in capsys.readouterr().err


def test_what_is_written_as_toml_reads_back_the_same():
    arguments = {"a b.c": 'é "\\\n', "big": 1e300, "list": [{"x": [1, -0.5]}, True]}
    document = {"target": "1-1", "env": {"arguments": arguments}}
    assert file.nested(tomllib.loads("\n".join(file.lines(document)))) == document
