"""On real Ray clusters, all on loopback."""

import json
import os
import signal
import socket
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import ray
from two_nodes import two_nodes

import mario
from mario.agent import checkpoint
from mario.commands.sweep import sweep
from mario.commands.sweep_options import SweepOptions
from mario.commands.train import train
from mario.commands.train_all import train_all
from mario.commands.train_options import TrainOptions
from mario.distributed.ray_pool import RayPool
from mario.distributed.ray_runtime import connected
from mario.distributed.workers import WorkerLost
from mario.training.metrics import read_rows


@pytest.fixture(scope="module")
def cluster():
    with two_nodes() as address:
        yield address


def descendants(name):
    found = []
    for process in psutil.Process().children(recursive=True):
        try:
            found += [process] * any(name in word for word in process.cmdline())
        except psutil.Error:
            continue
    return found


def updates(metrics):
    return sum("kl" in row for row in read_rows(metrics)) if metrics.exists() else 0


def test_a_killed_worker_is_replaced_and_the_run_goes_on(cluster, start_mario, wait_for):
    flags = "--cluster", cluster, "--until", "never", "--steps", 20_000, "--num-envs", 16
    process = start_mario("train", "--guide", "search", *flags, "--json")
    wait_for(lambda: updates(Path("checkpoints/mario_1_1.jsonl")), process)
    (worker,) = descendants("ray::Learner")
    assert "--head" not in worker.parent().cmdline()  # it is on the other node
    os.kill(worker.pid, signal.SIGKILL)
    out, err = process.communicate(timeout=300)
    assert "A worker was lost" in err
    assert err.count("2 workers share gradients") == 2
    assert json.loads(out)["steps"] >= 20_000
    assert mario.evaluate(no_video=True).clear_rate == 1


def test_one_worker_serves_every_lesson_and_leaves_with_the_run(cluster, start_mario, wait_for):
    wait_for(lambda: not descendants("ray::Learner"))
    Path("two.toml").write_text(2 * '[[curriculum]]\ntarget = "CartPole-v1"\nsteps = 4096\n')
    process = start_mario("train", "--config", "two.toml", "--cluster", cluster, "--workers", 3)
    seen = set()
    while process.poll() is None:
        seen |= {worker.pid for worker in descendants("ray::Learner")}
        time.sleep(0.05)
    assert "on to lesson 2" in process.communicate()[1]
    assert (process.returncode, len(seen)) == (0, 2)
    wait_for(lambda: not descendants("ray::Learner"))


def test_workers_meet_at_a_node_whose_address_is_ipv6(cluster, monkeypatch):
    """Ray takes every loopback address for 127.0.0.1, so the node's is put in by hand."""
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    monkeypatch.setattr(ray.util, "get_node_ip_address", lambda: "::1")
    with connected(cluster, 2), ExitStack() as stack:
        stack.callback((pool := RayPool(2)).stop)
        pool.start()
        assert pool.connect("cpu") == ["cpu", "cpu"]


def test_a_worker_that_ray_ends_for_want_of_memory_counts_as_lost(monkeypatch):
    """Ray's answer is put in by hand, since a test can't use up the machine's memory."""

    def short_of_memory(*arguments, **options):
        raise ray.exceptions.OutOfMemoryError("killed")

    monkeypatch.setattr(ray, "get", short_of_memory)
    with pytest.raises(WorkerLost, match="memory"):
        RayPool(2).results(1)


def test_all_spreads_stages_and_their_files_come_back(cluster):
    options = TrainOptions("all", guide="search", cluster=cluster)
    assert train_all(options, train, ("1-1", "1-4")).solved
    assert checkpoint.read(Path("checkpoints/mario_1_4_clear.pt")).settings.target == "1-4"
    assert list(read_rows(Path("checkpoints/mario_1_1.jsonl")))[-1]["clear_rate"] == 1
    assert list(Path("checkpoints/tensorboard/mario_1_4").iterdir())


def test_a_sweeps_runs_come_back_from_the_cluster_and_carry_on_there(cluster):
    flags = {"target": "CartPole-v1", "seeds": (4,), "cluster": cluster, "out": "runs"}
    for steps in (512, 1024):
        assert not sweep(SweepOptions.whole(flags | {"steps": steps})).failed
    stored = checkpoint.read(Path("runs/default/seed-4/cartpole_v1.pt"))
    assert [(each.start_step, each.stop_step) for each in stored.history] == [(0, 512), (512, 1024)]
    assert updates(Path("runs/default/seed-4/cartpole_v1.jsonl")) == 2
