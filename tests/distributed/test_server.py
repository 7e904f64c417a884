"""Real `mario serve` and `mario work` processes, on loopback."""

import json
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
import zstandard

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.commands import serve as serve_command
from mario.commands.work import WorkOptions, work
from mario.distributed import wire
from mario.training.metrics import read_rows

DOCS = Path(__file__).parents[2] / "docs" / "remote.md"
LATEST = Path("checkpoints/cartpole_v1.pt")


@pytest.fixture
def serve(start_mario, address_of):
    def start(*flags, target="CartPole-v1", port=0):
        process = start_mario("serve", target, "--port", port, "--json", *flags)
        return process, httpx.Client(base_url=address_of(process), timeout=120, trust_env=False)

    return start


def weights(client):
    return client.get("/weights").content


def sound_batch(client, steps=16):
    generator = np.random.default_rng(0)
    return {
        "version": np.array(client.get("/status").json()["version"]),
        "vector": generator.normal(size=(steps, 4)).astype(np.float32),
        "actions": generator.integers(2, size=steps),
        "log_probs": np.full(steps, -0.7, np.float32),
        "returns": generator.normal(size=steps),
        "advantages": generator.normal(size=steps),
    }


def push(client, batch, media_type=wire.TENSORS):
    body = batch if isinstance(batch, bytes) else wire.encode(batch, media_type)
    return client.post("/batch", content=body, headers={"Content-Type": media_type})


def test_two_workers_solve_cartpole_across_a_kill_9_of_the_server(serve, start_mario, wait_for):
    server, client = serve("--save-every", 512)
    workers = [start_mario("work", client.base_url, "--seed", seed, "--json") for seed in (1, 2)]
    assert all("Playing" in worker.stderr.readline() or worker.poll() for worker in workers)
    wait_for(lambda: client.get("/status").json()["steps"] >= 1024, server)
    server.kill()
    server.wait()
    saved = checkpoint.read(LATEST).counters.steps
    server, _ = serve(port=client.base_url.port)
    result = json.loads(server.communicate(timeout=300)[0])
    assert result["solved"]
    assert result["start_step"] == saved > 0
    for worker in workers:
        report = json.loads(worker.communicate(timeout=60)[0].splitlines()[-1])
        assert (worker.returncode, report["finished"]) == (0, True)
    assert mario.evaluate(result["checkpoint"], no_video=True).mean_score > 400


def test_a_worker_that_plays_through_the_learners_last_moments_knows_that_it_finished(
    serve, start_mario, wait_for
):
    server, client = serve("--steps", 16, target="users_tasks:Held-v0")
    (folder := Path("worker")).mkdir()
    (folder / "hold").touch()
    flags = "--patience", 0.01, "--allow-import", "users_tasks", "--json"
    worker = start_mario("work", client.base_url, *flags, cwd=folder)
    wait_for((folder / "held").exists, worker)
    assert push(client, sound_batch(client)).status_code == 200
    server.communicate(timeout=120)
    (folder / "held").unlink()
    out, err = worker.communicate(timeout=60)
    assert worker.returncode == 0, err
    assert json.loads(out.splitlines()[-1])["finished"]


@pytest.mark.parametrize("target", ["1-1", "Pendulum-v1", "users_tasks:Mixed-v0"])
def test_a_worker_feeds_any_target_and_its_episodes_are_logged(serve, target):
    _, client = serve("--until", "never", target=target)
    options = WorkOptions(str(client.base_url), steps=2048, seed=0, allow_import="users_tasks")
    assert work(options).steps == 2048
    assert client.get("/status").json()["steps"] == 2048
    rows = list(read_rows(next(Path("checkpoints").glob("*.jsonl"))))
    assert any("mean_steps" in row and "kl" in row for row in rows) or target == "Pendulum-v1"
    assert rows[0]["kl"] < 0.2


def test_the_client_in_the_docs_teaches_the_learner_without_importing_mario(serve):
    script = re.search(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
    assert len(script.splitlines()) <= 30
    server, client = serve("--until-score", 100, "--steps", 100_000)
    checked = f"{script}\nimport sys\nassert 'mario' not in sys.modules"
    subprocess.run([sys.executable, "-c", checked, str(client.base_url)], check=True, timeout=300)
    assert json.loads(server.communicate(timeout=60)[0])["solved"]


def test_each_kind_of_bad_batch_is_told_why_and_changes_nothing(serve):
    _, client = serve("--max-lag", 1, "--until", "never")
    stale = sound_batch(client)
    assert [push(client, stale).status_code for _ in range(2)] == [200, 200]
    good, before = sound_batch(client), weights(client)
    for batch, status, reason in [
        (stale, 409, "stale"),
        (good | {"version": np.array(10**9)}, 409, "stale"),
        (good | {"vector": np.zeros((16, 5))}, 422, "of shape [16, 4], not [16, 5]"),
        (good | {"actions": np.full(16, 2)}, 422, "from 0 to 1"),
        (good | {"actions": np.full(16, 0.5)}, 422, "integers"),
        (good | {"returns": np.full(16, np.nan)}, 422, "finite"),
        (good | {"log_probs": np.full(16, -1e8)}, 422, "undone"),
        (good | {"reward": np.zeros(16)}, 422, "'reward' is unknown"),
        (sound_batch(client, 70_000), 413, "65,536 steps"),
        (zstandard.compress(bytes(wire.LARGEST_BODY + 1)), 413, "after decompression"),
        (bytes(wire.LARGEST_BODY + 1), 413, "64 MB"),
        (b"junk", 400, "zstd"),
    ]:
        reply = push(client, batch)
        assert (reply.status_code, reason in reply.json()["detail"]) == (status, True), reason
    assert weights(client) == before
    reply = push(client, good, wire.JSON)
    assert reply.json()["version"] == client.get("/status").json()["steps"] == 48
    assert np.isfinite(reply.json()["head.logits.weight"]).all()


def malformed(good, generator):
    """A body and its type. Each has at least one fault."""
    name, choose = generator.choice(list(good)), generator.choice
    array = np.atleast_1d(good[name])
    faults = [
        lambda: array[:-1],
        lambda: array[None],
        lambda: array[:0],
        lambda: array * choose([np.nan, np.inf]) + 1.0,
        lambda: array + choose([1e10, -1e39, 1e308]),
        lambda: np.full(array.shape, 2**64 - 1, np.uint64),
    ]
    way, media_type = generator.randrange(7), choose([wire.TENSORS, wire.JSON])
    body = wire.encode(good, media_type)
    if way == 0:
        with np.errstate(all="ignore"):
            body = wire.encode(good | {name: choose(faults)()}, media_type)
    elif way == 1:
        body = wire.encode({key: good[key] for key in good if key != name}, media_type)
    elif way == 2:
        body = body[: generator.randrange(len(body) - 1)]
    elif way == 3:
        body = choose([bytes, zstandard.compress])(generator.randbytes(generator.randrange(200)))
    elif way == 4:
        odd = [None, "x", {}, [[1], 2], [None] * 16, [{}] * 16, 10**40, [10**400] * 16, [True] * 15]
        lists = {key: part.tolist() for key, part in good.items()} | {name: choose(odd)}
        text = choose([json.dumps(lists)] * 6 + ["[" * 9999, '{"\\ud800": 1}', '{"a":' * 9999])
        body, media_type = text.encode(), wire.JSON
    elif way == 5:
        dtype = choose(["BF16", "F8_E4M3", "C64", "F64", "BOOL", "?"])
        tensor = {"dtype": dtype, "shape": choose([[1], [0, 2**62], [1] * 99, [-1]])}
        size = choose([0, 1, 2, 8])
        header = json.dumps({name: tensor | {"data_offsets": [0, size]}}).encode()
        body = zstandard.compress(len(header).to_bytes(8, "little") + header + bytes(size))
        media_type = wire.TENSORS
    else:
        media_type = choose(["", "text/plain", "application/x-pickle", "multipart/form-data"])
    return body, media_type


def test_a_thousand_malformed_requests_get_a_4xx_and_change_no_weight(serve):
    _, client = serve()
    good, before, generator = sound_batch(client), weights(client), random.Random(0)
    for _ in range(1000):
        body, media_type = malformed(good, generator)
        route = generator.choice(["/batch"] * 9 + ["/restore"])
        reply = client.post(route, content=body, headers={"Content-Type": media_type})
        assert 400 <= reply.status_code < 500, (body[:300], reply.text)
        assert reply.json()["detail"]
    assert weights(client) == before
    assert push(client, good).status_code == 200
    assert weights(client) != before


def test_concurrent_pushes_are_taken_one_by_one(serve):
    _, client = serve("--max-lag", 100, "--until", "never")
    batch = sound_batch(client)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: push(client, batch), range(24)))
    versions = sorted(int(wire.decode(reply.content)["version"]) for reply in replies)
    assert versions == list(range(16, 16 * 25, 16))


def test_restore_takes_a_name_in_the_runs_folder_and_keeps_what_it_replaces(
    serve, shipped, wait_for
):
    _, client = serve("--save-every", 1, "--until", "never")
    wait_for(LATEST.exists)
    first = wire.decode(weights(client))
    shutil.copy(LATEST, "checkpoints/first.pt")
    shutil.copy(LATEST, "outside.pt")
    shutil.copy(shipped, "checkpoints/other.pt")
    Path("checkpoints/empty.pt").touch()
    push(client, sound_batch(client))
    late = sound_batch(client)
    names = {"../outside.pt": 404, "*.pt": 404, "other.pt": 422, "empty.pt": 422, "first.pt": 200}
    for name, status in names.items():
        assert client.post("/restore", json={"name": name}).status_code == status
    now = wire.decode(weights(client))
    assert all(np.array_equal(now[name], first[name]) for name in first if name != "version")
    assert push(client, late).status_code == 409
    backup = Path("checkpoints/cartpole_v1_before_restore.pt")
    assert checkpoint.read(backup).counters.steps == 16

    kept = backup.read_bytes()
    assert client.post("/restore", json={"name": "first.pt"}).status_code == 200
    assert backup.read_bytes() == kept
    assert backup.with_name("cartpole_v1_before_restore_2.pt").exists()


def test_a_token_guards_every_route_and_without_one_the_host_must_be_loopback(serve):
    _, client = serve("--token", "s3cret")
    assert {client.get(route).status_code for route in ("/status", "/weights", "/settings")} == {
        401
    }
    assert {client.post(route).status_code for route in ("/batch", "/restore")} == {401}
    with pytest.raises(MarioError, match=r"401.*token"):
        work(WorkOptions(str(client.base_url), token="wrong"))
    assert work(WorkOptions(str(client.base_url), token="s3cret", steps=64)).steps == 64

    server, client = serve("--out", "open")
    assert client.get("/status", headers={"Host": "rebound.example"}).status_code == 403
    server.kill()
    server.wait()
    with pytest.raises(MarioError, match="Gave up"):
        work(WorkOptions(str(client.base_url), patience=0.01))


def test_an_idle_learner_leaves_its_checkpoint_alone(monkeypatch):
    written, write = [], checkpoint.write
    monkeypatch.setattr(checkpoint, "write", lambda *both: written.append(write(*both)))
    monkeypatch.setattr("mario.training.budget.SECONDS_BETWEEN_SAVES", 0)
    serve_command.serve(serve_command.ServeOptions("CartPole-v1", port=0, minutes=0.05))
    assert len(written) == 2  # as it starts and as it ends
