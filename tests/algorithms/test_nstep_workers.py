import os
import signal
import subprocess
from pathlib import Path

import pytest

import mario
from mario import MarioError
from mario.agent import checkpoint

LATEST, METRICS = Path("checkpoints/cartpole_v1.pt"), Path("checkpoints/cartpole_v1.jsonl")


def living_in_group(group):
    table = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True).stdout
    rows = map(str.split, table.splitlines())
    return sum(int(pgid) == group and not state.startswith("Z") for pgid, state in rows)


@pytest.mark.parametrize("stop", ["ctrl-c", "kill -9"])
def test_no_process_is_left_behind(start_mario, wait_for, stop):
    command = "train", "CartPole-v1", "--algo", "q", "--workers", 2, "--until", "never"
    process = start_mario(*command, start_new_session=True)
    wait_for(lambda: METRICS.exists() and METRICS.stat().st_size, process)
    assert living_in_group(process.pid) >= 3
    if stop == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        assert "Traceback" not in process.communicate(timeout=120)[1]
        assert checkpoint.read(LATEST).counters.steps > 0
    else:
        process.kill()
    wait_for(lambda: living_in_group(process.pid) == 0)


def test_a_dead_worker_is_reported():
    Path("crash.toml").write_text(f"env.arguments.crash_in_child_of = {os.getpid()}")
    with pytest.raises(MarioError, match=r"Worker \d \(process \d+\) died with exit code 3"):
        mario.train("users_tasks:Rooms-v0", algo="sarsa", config="crash.toml")
