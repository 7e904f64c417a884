"""With the real client, offline. Nothing here reaches W&B's servers."""

import json
import struct
from pathlib import Path

import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

import mario
from mario.training.metrics import figures_of, read_rows

BLOCK, FILE_HEADER, CHUNK_HEADER = 32_768, 7, struct.Struct("<IHB")
WHOLE, LAST = 1, 4  # the kinds of chunk that end a record


def records(path):
    """The records of an offline run, whose file has the format of LevelDB's log."""
    data, place, record = path.read_bytes(), FILE_HEADER, b""
    while place + CHUNK_HEADER.size <= len(data):
        _, size, kind = CHUNK_HEADER.unpack_from(data, place)
        place += CHUNK_HEADER.size + size
        record += data[place - size : place]
        if kind in (WHOLE, LAST):
            yield Record.FromString(record)
            record = b""
        if -place % BLOCK < CHUNK_HEADER.size:
            place += -place % BLOCK


def as_dict(items):
    return {each.key or each.nested_key[0]: json.loads(each.value_json) for each in items}


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "home"))
    yield
    wandb.teardown()


def test_every_row_is_logged_and_a_resumed_run_keeps_its_id_but_a_fresh_one_does_not(offline):
    logs = []
    for flags in ({"steps": 512}, {"steps": 1024}, {"steps": 512, "fresh": True}):
        mario.train("CartPole-v1", wandb="trial", out="runs", **flags)
        logs.append(list(records(next(Path("runs/wandb/latest-run").glob("*.wandb")))))
    first, resumed, fresh = (next(each.run for each in log if each.HasField("run")) for log in logs)
    assert first.run_id == resumed.run_id != fresh.run_id
    assert (fresh.project, as_dict(fresh.config.update)["ppo"]["gamma"]) == ("trial", 0.99)
    logged = [as_dict(each.history.item) for each in logs[-1] if each.HasField("history")]
    rows = [figures_of(row) | {"step": 512} for row in read_rows(Path("runs/cartpole_v1.jsonl"))]
    assert "update/entropy" in rows[0]
    assert rows == [{key: each[key] for key in each if key[0] != "_"} for each in logged]


def test_a_bad_project_is_refused_before_training(offline):
    with pytest.raises(mario.MarioError, match="WANDB_ENTITY"):
        mario.train("CartPole-v1", wandb="team/project")
    assert not Path("checkpoints").exists()
