import fcntl
import json
import os
import pty
import random
import resource
import signal
import subprocess
import sys
import termios
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.algorithms.ppo import annealing
from mario.commands.train_options import TrainOptions
from mario.config.settings import EvaluationSettings, PPORunSettings
from mario.envs.smb import rewards
from mario.training.goals import ClearGoal
from mario.training.metrics import MetricsLog, read_rows, row_of

LATEST = Path("checkpoints/mario_1_1.pt")
CLEAR = Path("checkpoints/mario_1_1_clear.pt")
METRICS = Path("checkpoints/mario_1_1.jsonl")

train = partial(mario.train, guide="none")


def updates():
    return (
        [row for row in read_rows(METRICS) if row["kind"] == "update"] if METRICS.exists() else []
    )


def test_one_seed_gives_one_result():
    first, again, other = (
        checkpoint.read(train(out=out, seed=seed, steps=2048, device="cpu").checkpoint).weights
        for out, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert not any(torch.equal(first[name], other[name]) for name in first)


def test_a_second_start_carries_everything_on():
    train(steps=2048, seed=3, num_envs=4)
    before, rows = checkpoint.read(LATEST), updates()
    with METRICS.open("a") as metrics:  # as a crash leaves it: ahead of the checkpoint, and torn
        metrics.write('{"kind": "update", "step": 2100}\n{"kind": "upd')
    result = train(steps=4096)
    after, all_rows = checkpoint.read(LATEST), updates()

    assert (result.start_step, result.steps, result.solved) == (2048, 4096, False)
    assert after.all_settings() == before.all_settings()
    assert after.optimizer["state"][0]["step"] == 2 * before.optimizer["state"][0]["step"]
    assert after.counters.episodes > before.counters.episodes
    assert all_rows[: len(rows)] == rows
    steps = [row["step"] for row in all_rows]
    assert steps == list(range(steps[0], 4097, steps[0]))
    ppo, first_new = after.settings_as(PPORunSettings).ppo, all_rows[len(rows)]
    assert first_new["learning_rate"] == ppo.learning_rate * annealing(ppo, 2048)
    assert first_new["seconds"] > before.counters.seconds
    assert {"kl", "clip_fraction", "explained_variance"} <= first_new.keys()
    events = EventAccumulator("checkpoints/tensorboard/mario_1_1").Reload()
    assert [event.step for event in events.Scalars("update/kl")] == steps
    assert Path("checkpoints/mario_1_1.png").read_bytes().startswith(b"\x89PNG")


def test_tensorboard_shows_both_of_two_starts_within_a_second(monkeypatch):
    time.sleep(1 - time.time() % 1)
    for step, pid in enumerate([999, 1000]):  # as text, the later sorts first
        monkeypatch.setattr(os, "getpid", lambda pid=pid: pid)
        log = MetricsLog(Path("run.jsonl"), Path("events"), step)
        log.write(row_of("update", step + 1, {"kl": 0.0}))
        log.close()
    events = EventAccumulator("events").Reload()
    assert [event.step for event in events.Scalars("update/kl")] == [1, 2]


def test_a_clear_stops_the_run_and_is_what_eval_then_plays(shipped):
    result = train(resume=shipped)
    assert (result.solved, result.checkpoint, result.steps) == (True, CLEAR, result.start_step)
    played = mario.evaluate(no_video=True)
    assert (played.checkpoint, played.clear_rate) == (CLEAR, 1)


def test_until_never_trains_on_past_a_clear(shipped):
    budget = checkpoint.read(shipped).counters.steps + 1024
    assert train(resume=shipped, until="never", steps=budget).steps == budget


def test_a_rate_is_practised_and_judged_under_sticky(shipped):
    start = checkpoint.read(shipped).counters.steps
    assert not train(resume=shipped, until=1, steps=start).solved
    assert checkpoint.read(LATEST).settings.env.protocol == "sticky"
    assert [row["protocol"] for row in read_rows(METRICS)] == ["fixed", "sticky", "sticky"]


@pytest.mark.parametrize(
    ("rates", "met", "promising"),
    [
        ([0], False, False),
        ([1, 0.6], False, False),
        ([1, 0.7, 0.4], False, False),  # a tie with the record is played again too
        ([1, 0.8, 0.65], False, False),  # a lucky screening counts for nothing
        ([1, 0.8, 0.95], False, True),
        ([1, 0.95, 0.85], False, True),
        ([1, 0.9, 0.9], True, True),
    ],
)
def test_a_goal_and_a_record_must_be_confirmed(rates, met, promising):
    measured, goal = iter(rates), ClearGoal(0.9, EvaluationSettings())
    verdict = goal.judge(lambda *_: SimpleNamespace(clear_rate=next(measured)), best=0.7)
    assert (verdict.met, verdict.promising) == (met, promising)
    assert not list(measured)


def test_a_given_interval_between_checks_is_kept_to():
    train(steps=4096, settings={"evaluation.every": 1024})
    checks = [row["step"] for row in read_rows(METRICS) if row["kind"] == "evaluation"]
    assert checks == [1024, 2048, 3072, 4096]


@pytest.mark.parametrize(("until", "checked"), [("never", False), ("1.0", True)])
def test_an_annealings_finish_has_extra_checks_only_until_the_goal_is_met(until, checked):
    train(guide="search", until=until, steps=16_000, settings={"practice": {"finish": 1.0}})
    checks = [row["step"] for row in read_rows(METRICS) if row["kind"] == "evaluation"]
    assert any(12_288 <= step < 16_000 for step in checks) == checked


def test_a_screening_with_no_clear_is_no_record_and_is_not_played_again():
    measured = iter([1, 0])
    goal = ClearGoal(0.9, EvaluationSettings())
    verdict = goal.judge(lambda *_: SimpleNamespace(clear_rate=next(measured)), best=None)
    assert (verdict.keepable, verdict.met, verdict.promising) == (True, False, False)


def test_a_file_whose_count_is_past_the_default_budget_still_trains(shipped):
    far = shipped.with_name("mario_8_4.pt")
    stored = checkpoint.read(far)
    assert stored.counters.steps > stored.settings.default_steps
    assert TrainOptions(resume=far).budget(10**7, 24_576_010).steps == 34_576_010
    assert TrainOptions().budget(10**7, 24_576_010).steps == 30_000_000
    result = train(resume=far, until="never", minutes=0.1, num_envs=8)
    assert result.steps > result.start_step


def test_a_sequence_length_that_must_shrink_says_so(capsys):
    train("CartPole-v1", recurrent=True, steps=0, settings={"ppo": {"rollout_steps": 24}})
    assert "Sequences will have 8 steps, not 16" in capsys.readouterr().err


def test_a_terminal_that_closes_leaves_the_run_saved(wait_for):
    command = [sys.executable, "-m", "mario", "train", "--guide", "none", "--until", "never"]
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [*command, "--save-every", "1e9"],
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        env=os.environ | {"TERM": "xterm"},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY),
    )
    try:
        wait_for(updates)
        os.close(ours)
        assert process.wait(120) != 0
    finally:
        process.kill()
    assert checkpoint.read(LATEST).counters.steps == updates()[-1]["step"] > 0


def test_minutes_end_a_run():
    result = train(minutes=0.01)
    assert not result.solved
    assert result.steps == checkpoint.read(LATEST).counters.steps < 100_000


def test_a_damaged_latest_stops_the_run_and_stays_as_it_is():
    train(steps=8)
    LATEST.write_bytes(damaged := LATEST.read_bytes()[:9000])
    with pytest.raises(MarioError, match=r"cut short.*Nothing was changed.*--fresh"):
        train(steps=16)
    assert LATEST.read_bytes() == damaged


@pytest.mark.parametrize("how", ["fresh", "resume"])
def test_a_run_that_is_replaced_is_kept(how):
    train(steps=16)
    old = LATEST.read_bytes(), METRICS.read_bytes()
    other = train(steps=8, out="other", seed=1).checkpoint
    result = train(steps=24, **{how: other if how == "resume" else True})
    kept = Path("checkpoints/replaced/mario_1_1-1")
    assert ((kept / LATEST.name).read_bytes(), (kept / METRICS.name).read_bytes()) == old
    assert result.start_step == (8 if how == "resume" else 0)
    assert [row["step"] for row in updates()] == ([8, 24] if how == "resume" else [24])


def test_another_preset_is_not_trained_over_a_run():
    train(steps=8)
    with pytest.raises(MarioError, match="trained with preset fast"):
        train(preset="classic", steps=16)


def test_a_nan_stops_the_run_and_keeps_the_last_good_checkpoint(monkeypatch):
    train(steps=64)
    monkeypatch.setitem(
        rewards.REWARDS, "new-ground", lambda game, progress, ticks: ticks * torch.nan
    )
    with pytest.raises(MarioError, match="NaN"):
        train(steps=4096, save_every=1)
    assert checkpoint.read(LATEST).counters.steps == 64


def test_a_failed_write_keeps_the_last_good_checkpoint(run_mario):
    train(steps=64)
    good = LATEST.read_bytes()

    def shrink_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(good) // 2,) * 2)

    failed = run_mario("train", "--steps", 128, preexec_fn=shrink_disk)
    assert failed.returncode == 1
    assert "could not be saved" in failed.stderr.splitlines()[-1]
    assert LATEST.read_bytes() == good
    assert not list(LATEST.parent.glob("*.partial"))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_the_metrics_is_reported_with_their_path():
    log = MetricsLog(Path("run.jsonl"), Path("events"), 0)
    with Path("/dev/full").open("w") as full:
        os.dup2(full.fileno(), log._lines.fileno())
    for act in (partial(log.write, row_of("update", 1, {})), log.close):
        with pytest.raises(MarioError, match=r"run\.jsonl can't be written: No space"):
            act()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_before_the_exit_and_a_second_run_is_refused_till_then(
    start_mario, wait_for, number
):
    process = start_mario("train", "--guide", "none", "--save-every", 10**9, "--until", "never")
    wait_for(updates, process)
    with pytest.raises(MarioError, match="Another run is already training 1-1"):
        train(fresh=True)
    process.send_signal(number)
    _, err = process.communicate(timeout=120)
    assert process.returncode == 128 + number
    assert "Traceback" not in err
    assert checkpoint.read(LATEST).counters.steps == updates()[-1]["step"] > 0
    assert train(steps=0).start_step > 0


@pytest.mark.parametrize(
    ("seconds", "save_every", "expected"),
    [(0, None, {0, 512, 1024, 1536}), (1e9, None, {0, 1536}), (0, 1024, {0, 1024, 1536})],
)
def test_saves_go_by_the_clock_unless_steps_are_given(monkeypatch, seconds, save_every, expected):
    saved, write = set(), checkpoint.write

    def note(content, path):
        saved.add(content.counters.steps)
        write(content, path)

    monkeypatch.setattr(checkpoint, "write", note)
    monkeypatch.setattr("mario.training.budget.SECONDS_BETWEEN_SAVES", seconds)
    train(steps=1536, save_every=save_every)
    assert saved == expected


def test_kill_9_never_loses_more_than_one_save_interval(start_mario, run_mario, request):
    """`--kills` sets how often. The interval is short, so that many kills land inside a save."""
    generator, interval, saved = random.Random(0), 1024, 0
    for _ in range(request.config.getoption("--kills")):
        process = start_mario(
            "train", "--guide", "none", "--save-every", interval, "--until", "never"
        )
        announcement = process.stderr.readline()
        assert f"at step {saved:,}:" in announcement or (not saved and "scratch" in announcement)
        time.sleep(generator.uniform(0, 1.5))
        process.kill()
        assert process.wait() == -signal.SIGKILL
        previous, saved = saved, checkpoint.read(LATEST).counters.steps if LATEST.exists() else 0
        assert previous <= saved >= max([0, *(row["step"] for row in updates())]) - interval
    # On a fast machine it can clear the stage by now, which would end a run that has a goal.
    last = run_mario("train", "--steps", saved + 8, "--until", "never", "--json")
    result = json.loads(last.stdout)
    assert (result["start_step"], result["steps"]) == (saved, saved + 8)
    steps = [row["step"] for row in updates()]
    assert steps == sorted(set(steps))
