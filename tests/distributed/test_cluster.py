"""On real Ray clusters, all on loopback."""

import json
import os
import signal
import time
from itertools import pairwise
from pathlib import Path

import psutil
import pytest

import mario
from mario.agent import checkpoint
from mario.commands.train import TrainOptions
from mario.commands.train_all import train_all
from mario.distributed.ray_runtime import connected, private_head
from mario.training.metrics import read_rows


@pytest.fixture(scope="module")
def cluster():
    with private_head():
        from ray.cluster_utils import Cluster

        small = {"num_cpus": 1, "object_store_memory": 200 << 20, "node_ip_address": "127.0.0.1"}
        nodes = Cluster(True, head_node_args=small | {"include_dashboard": False})
        nodes.add_node(**small)
        yield nodes
        nodes.shutdown()


def descendants(name):
    found = []
    for process in psutil.Process().children(recursive=True):
        try:
            found += [process] * any(name in word for word in process.cmdline())
        except psutil.Error:
            continue
    return found


def test_a_local_ray_listens_on_loopback_alone_and_runs_nothing_that_reports():
    with connected(None, 1):
        sockets = [each for process in descendants("ray") for each in process.net_connections()]
        hosts = {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
        assert hosts
        assert hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        assert not descendants("dashboard.py")
        (raylet,) = descendants("raylet/raylet")
        assert raylet.environ()["RAY_USAGE_STATS_ENABLED"] == "0"


def test_workers_start_a_local_ray_and_their_rollouts_are_joined():
    """It plays on past its goal, which one worker may reach before the other has started."""
    result = mario.train("CartPole-v1", workers=2, until_score=150, until="never", steps=60_000)
    steps = [row["step"] for row in read_rows(Path("checkpoints/cartpole_v1.jsonl")) if "kl" in row]
    assert result.solved
    assert max(later - earlier for earlier, later in pairwise(steps)) == 2 * 8 * 64
    assert not descendants("raylet/raylet")


def test_a_killed_worker_is_replaced_and_the_run_goes_on(cluster, start_mario, wait_for):
    flags = "--cluster", cluster.address, "--until", "never", "--steps", 30_000, "--num-envs", 16
    process, metrics = (
        start_mario("train", "--guide", "search", *flags, "--json"),
        Path("checkpoints/mario_1_1.jsonl"),
    )
    wait_for(lambda: metrics.exists() and any("kl" in row for row in read_rows(metrics)), process)
    wait_for(lambda: len(descendants("ray::RolloutWorker")) == 2, process)
    workers = descendants("ray::RolloutWorker")
    assert len({worker.ppid() for worker in workers}) == 2  # one on each node
    os.kill(workers[0].pid, signal.SIGKILL)
    out, err = process.communicate(timeout=300)
    assert "was lost. Another takes its place." in err
    assert json.loads(out)["steps"] >= 30_000
    assert mario.evaluate(no_video=True).clear_rate == 1


def test_one_worker_serves_every_lesson_and_leaves_with_the_run(cluster, start_mario, wait_for):
    wait_for(lambda: not descendants("ray::RolloutWorker"))
    Path("two.toml").write_text(2 * '[[curriculum]]\ntarget = "CartPole-v1"\nsteps = 4096\n')
    process = start_mario(
        "train", "--config", "two.toml", "--cluster", cluster.address, "--workers", 1
    )
    seen = set()
    while process.poll() is None:
        seen |= {worker.pid for worker in descendants("ray::RolloutWorker")}
        time.sleep(0.05)
    assert "on to lesson 2" in process.communicate()[1]
    assert (process.returncode, len(seen)) == (0, 1)
    wait_for(lambda: not descendants("ray::RolloutWorker"))


def test_all_spreads_stages_and_their_files_come_back(cluster):
    options = TrainOptions("all", guide="search", cluster=cluster.address)
    assert train_all(options, ("1-1", "1-4")).solved
    assert checkpoint.read(Path("checkpoints/mario_1_4_clear.pt")).settings.target == "1-4"
    assert list(read_rows(Path("checkpoints/mario_1_1.jsonl")))[-1]["clear_rate"] == 1
    assert list(Path("checkpoints/tensorboard/mario_1_4").iterdir())
