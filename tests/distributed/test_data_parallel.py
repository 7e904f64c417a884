"""Real worker processes, on loopback."""

import copy
import signal
import socket
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from gymnasium import spaces

import mario
from mario.agent import checkpoint
from mario.algorithms.experience import Batch, Experience
from mario.algorithms.group import share_failures
from mario.algorithms.ppo import PPO
from mario.algorithms.recycling import recycle
from mario.algorithms.settings import PPOSettings
from mario.distributed import workers
from mario.distributed.data_parallel import Workers
from mario.distributed.local_pool import LocalPool
from mario.distributed.process_group import ProcessGroup
from mario.distributed.shared_evaluator import SharedEvaluator
from mario.evaluation.episodes import Evaluator
from mario.models.policy import Policy
from mario.models.settings import NetworkSettings
from mario.practice.settings import PracticeSettings
from mario.recipes.guidance import route_of
from mario.recipes.plain import FAST_VECTOR
from mario.training.metrics import read_rows

METRICS = Path("checkpoints/cartpole_v1.jsonl")


def workers_of(process):
    def command(child):
        try:
            return " ".join(child.cmdline())
        except psutil.NoSuchProcess:  # it has ended, whether or not it has been reaped
            return ""

    return [each for each in process.children() if "mario.base.children" in command(each)]


def steps_of_updates(path=METRICS):
    return [row["step"] for row in read_rows(path) if "kl" in row] if path.exists() else []


def on_both(pool, function, *for_each_rank):
    ours, theirs = for_each_rank
    pool.call("run", [(function, theirs)])
    return function(ours), *pool.results(60)


class TestTwoInAGroup:
    @pytest.fixture(scope="class")
    @classmethod
    def pool(cls):
        pool = LocalPool(2)
        pool.start()
        try:
            pool.connect("cpu")
            yield pool
        finally:
            pool.stop()

    @pytest.mark.parametrize("optimizer", ["adam", "shampoo"])
    def test_their_update_equals_that_of_one_with_all_their_data(self, pool, optimizer):
        torch.manual_seed(0)
        space = spaces.Dict(vector=spaces.Box(-9, 9, (40,)))
        network = NetworkSettings(hidden=32, separate_critic=True, normalise=True)
        policy = Policy(space, spaces.Discrete(3), network)
        settings = PPOSettings(epochs=3, minibatch=512, learning_rate=1e-3, optimizer=optimizer)

        def experience(shift):
            """The halves differ in mean and spread, so a statistic that is not shared shows."""
            seen, advantages, targets = (
                shift * (1 + torch.randn(16, 16, *size)) for size in ([40], [], [])
            )
            rest = torch.zeros(16, 16, 0), torch.zeros(16, 16).bool(), torch.randint(3, (16, 16))
            return Experience(
                {"vector": seen}, *rest, torch.full((16, 16), -1.1), advantages, targets
            )

        def learn(data, together=True):
            ppo = PPO(copy.deepcopy(policy), settings, torch.Generator())
            ppo.group = ProcessGroup() if together else ppo.group
            return ppo.update(Batch(data, [], {}), 0), ppo.policy.state_dict()

        first, second = experience(1), experience(3)
        (update, ours), (_, theirs) = on_both(pool, learn, first, second)
        whole, alone = learn(first.map(lambda *parts: torch.cat(parts, 1), second), False)
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
        torch.testing.assert_close(ours, alone, rtol=1e-4, atol=2e-5)
        assert (update.steps, update.statistics["value_loss"]) == (
            whole.steps,
            pytest.approx(whole.statistics["value_loss"], 1e-3),
        )
        with pytest.raises(AssertionError):
            torch.testing.assert_close(learn(first, False)[1], alone, rtol=1e-4, atol=2e-5)

    def test_they_average_tensors_of_any_layout(self, pool):
        def tensors(scale):
            base = scale * torch.arange(24.0).view(2, 3, 4)
            gapped, transposed = base.clone()[:, 1:, ::2], base.clone().permute(2, 0, 1)
            return [base, gapped, transposed, base.sum(), base.double() + scale * 1e-9]

        def averaged(scale):
            ProcessGroup().average(first := tensors(scale))
            ProcessGroup().average(second := tensors(10 * scale))  # through the same buffer
            return [*first, *second]

        for found in on_both(pool, averaged, 1, 3):
            torch.testing.assert_close(found, [*tensors(2), *tensors(20)], rtol=0, atol=1e-12)

    def test_they_recycle_the_same_units_alike(self, pool):
        space = spaces.Dict(pixels=spaces.Box(0, 255, (4, 4, 1), np.uint8))
        policy = Policy(space, spaces.Discrete(3), NetworkSettings(((4, 2, 2),), 32, blocks=1))
        before = copy.deepcopy(policy.state_dict())

        def recycled(brightest):
            """Each sees one picture, which leaves about half of the units silent."""
            pixels = torch.randint(brightest, (1, 1, 4, 4, 1), dtype=torch.uint8)
            zeros, mine = torch.zeros(1, 1), copy.deepcopy(policy)
            rest = torch.zeros(1, 1, 0), zeros.bool(), *[zeros] * 4
            recycle(mine, Experience({"pixels": pixels}, *rest), 0, ProcessGroup())
            return mine.state_dict()

        ours, theirs = on_both(pool, recycled, 50, 250)
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
        assert any(not torch.equal(ours[name], before[name]) for name in ours)

    def test_each_ones_failure_rates_move_as_if_it_had_made_all_the_attempts(self, pool, shipped):
        def fail(times, together=True):
            from mario.practice.demonstrations import Demonstrations
            from mario.practice.env import Practice

            agent, route = mario.load(shipped, "cpu"), route_of(checkpoint.read(shipped))
            shown = Demonstrations(agent.task, agent.settings.env, agent.emulation, [route])
            env = Practice([shown], 1, PracticeSettings())
            (stage,) = env._stages
            rates = [each.failure_rate for each in (stage, *stage.starts.sections[3:5])]
            for _ in range(times):
                rates[0].record(failed=True)
                rates[1].record(failed=False)
            for _ in range(2 * together):  # the second time there is nothing new
                share_failures(env, ProcessGroup())
            return [rate.value for rate in rates], stage.starts.failures.maxlen

        alone, all_kept = fail(10, together=False)
        assert alone == pytest.approx([11 / 12, 0.5 * 0.98**10, 0.5])
        for rates, kept in on_both(pool, fail, 3, 7):
            assert (rates, 2 * kept) == (pytest.approx(alone), all_kept)

    def test_they_share_an_evaluation_and_play_the_same_episodes(self, pool, shipped):
        agents = [mario.load(shipped, "cpu").on(stage) for stage in ("1-1", "1-4", "1-3")]
        shared = SharedEvaluator(Workers(pool, {}, lambda: 0, devices=["cpu"] * 2), *agents)
        played = shared.evaluate("sticky", 3, seed=5).episodes
        assert played == Evaluator(*agents).evaluate("sticky", 3, seed=5).episodes
        assert {stage for stage, *_ in shared._envs} == {"1-1", "1-4"}
        assert {type(action) for each in played for action in each.replay.actions} == {int}

    def test_they_listen_on_loopback_alone(self, pool):
        (worker,) = workers_of(psutil.Process())
        sockets = [each for each in worker.net_connections() if each.type == socket.SOCK_STREAM]
        assert {each.laddr.ip for each in sockets} in ({"127.0.0.1"}, {"::1"})


def test_one_seed_and_one_number_of_workers_give_one_result(shipped):
    steps = checkpoint.read(shipped).counters.steps + 12_000
    runs = [
        mario.train(resume=shipped, out=out, workers=2, until="never", steps=steps, device="cpu")
        for out in ("first", "second")
    ]
    first, second = (mario.load(run.checkpoint.with_name(shipped.name)) for run in runs)
    assert [run.steps - run.start_step >= 12_000 for run in runs] == [True, True]
    torch.testing.assert_close(
        first.policy.state_dict(), second.policy.state_dict(), rtol=0, atol=0
    )


def test_a_script_with_no_main_guard_learns_with_workers_and_resumes_with_another_number():
    Path("script.py").write_text(
        "import mario\nprint('began')\n"
        "print(mario.train('CartPole-v1', workers=2, until_score=150, steps=100_000).solved)"
    )
    run = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["began", "True"]
    steps = steps_of_updates()
    each = FAST_VECTOR.num_envs * FAST_VECTOR.ppo.for_workers(2, 8)[0].rollout_steps
    assert {later - earlier for earlier, later in pairwise(steps)} == {2 * each}
    alone = mario.train("CartPole-v1", until="never", steps=steps[-1] + 512)
    assert (alone.start_step, alone.steps) == (steps[-1], steps[-1] + 512)


def test_workers_share_out_the_environments_until_the_annealings_are_long():
    ppo = {"anneal_steps": 20_480, "anneal_again": True, "rollout_steps": 8, "epochs": 1}
    flags = {"workers": 2, "num_envs": 16, "until": "never", "settings": {"ppo": ppo}}
    mario.train("CartPole-v1", steps=256, **flags)
    assert steps_of_updates() == [16 * 8, 2 * 16 * 8]
    mario.train("CartPole-v1", steps=40_960, **flags | {"workers": 1, "num_envs": 256})
    mario.train("CartPole-v1", steps=steps_of_updates()[-1] + 256, **flags)
    assert np.diff(steps_of_updates())[-1] == 2 * 16 * 8


def test_a_killed_worker_is_replaced_and_ctrl_c_leaves_none(start_mario, wait_for):
    process = start_mario("train", "CartPole-v1", "--workers", 2, "--until", "never")
    wait_for(steps_of_updates, process)
    (first,) = workers_of(psutil.Process(process.pid))
    first.kill()
    before = len(steps_of_updates())
    wait_for(lambda: len(steps_of_updates()) > before + 3, process)
    (second,) = workers_of(psutil.Process(process.pid))
    process.send_signal(signal.SIGINT)
    assert "A worker was lost" in process.communicate(timeout=60)[1]
    assert (process.returncode, second.is_running()) == (130, False)
    saved = checkpoint.read(METRICS.with_suffix(".pt"))
    assert saved.counters.steps == steps_of_updates()[-1]


def test_workers_end_when_the_main_process_is_killed(start_mario, wait_for):
    process = start_mario("train", "CartPole-v1", "--workers", 2, "--until", "never")
    wait_for(steps_of_updates, process)
    (worker,) = workers_of(psutil.Process(process.pid))
    process.kill()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_a_long_message_to_a_hung_worker_is_given_up(monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 1)
    others, pool = workers_of(psutil.Process()), LocalPool(2)
    pool.start()
    try:
        (worker,) = set(workers_of(psutil.Process())) - set(others)
        worker.suspend()
        with pytest.raises(workers.WorkerLost, match="does not answer"):
            pool.call("run", [(len, bytes(10_000_000))])
    finally:
        pool.stop()


def test_a_hung_worker_is_given_up_and_losing_them_again_and_again_stops_the_run(monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 2)
    monkeypatch.setattr("mario.distributed.data_parallel.MOST_LOSSES", 1)

    def freeze(row, agent):
        for worker in workers_of(psutil.Process()) * ("kl" in row):
            worker.suspend()

    with pytest.raises(mario.MarioError, match=r"A worker was lost.*does not answer"):
        mario.train("CartPole-v1", workers=2, callback=freeze)
    assert not workers_of(psutil.Process())
    assert checkpoint.read(METRICS.with_suffix(".pt")).counters.steps <= steps_of_updates()[-1]
