import json
import sys
from pathlib import Path

import pytest

import mario
from mario import MarioError, cli
from mario.agent import checkpoint
from mario.commands.train import TrainOptions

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
    return TrainOptions.combine(config="a.toml")


def test_flags_win_over_the_file_even_at_their_defaults(monkeypatch, capsys):
    options(TEXT)
    command = "mario train --config a.toml --seed=0 --out checkpoints --json"
    monkeypatch.setattr(sys, "argv", command.split())
    cli.main()
    result = json.loads(capsys.readouterr().out)
    assert (result["checkpoint"], result["steps"]) == ("checkpoints/cartpole_v1.pt", 16)
    settings = checkpoint.read(Path(result["checkpoint"])).settings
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
        ("algo = 'dqn'", "bad value for algo"),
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
        options(text)


def test_a_resumed_run_takes_new_learning_settings_but_not_another_network():
    options(TEXT)
    mario.train(config="a.toml")
    options(TEXT.replace("0.5", "0.6"))
    assert checkpoint.read(mario.train(config="a.toml").checkpoint).settings.ppo.gamma == 0.6
    options(TEXT + "[network]\nhidden = 8")
    with pytest.raises(MarioError, match="trained with hidden 64, and can't carry on with 8"):
        mario.train(config="a.toml")


def test_counts_and_rates_may_be_written_as_on_the_command_line():
    read = options('steps = 1e6\nsave_every = "100k"\nuntil = "90%"\n[ppo]\nanneal_steps = 5e5')
    assert (read.steps, read.save_every, read.until) == (10**6, 10**5, "90%")
    assert repr(read.tables["ppo"]["anneal_steps"]) == "500000"
