"""The benchmarks' way of sharing the machine, on real processes."""

import sys

import psutil
import pytest

from benchmarks.turns import Contender, Outcome, in_turns

# A worker in a session of its own, as training's are, that notes the time as often as it can.
TICKS = """
import json, time
ticks = [time.sleep(0.005) or time.monotonic() for _ in range(150)]
print(json.dumps({"ticks": ticks}))
"""
WITH_WORKER = f"""
import subprocess, sys
subprocess.run([sys.executable, "-c", {TICKS!r}], start_new_session=True, check=True)
"""


def test_a_contender_and_its_workers_stand_still_in_the_others_turns():
    one, other = in_turns(*[Contender([["-c", WITH_WORKER]], turn=0.2)] * 2)
    for own, rival in ((one, other), (other, one)):
        ticks = own.results[0]["ticks"]
        strays = [tick for tick in ticks if any(a < tick < b for a, b in rival.turns)]
        assert len(own.turns) > 2
        assert len(strays) <= len(own.turns)  # a signal may arrive a moment late


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps a process to its cores")
def test_a_contender_on_one_core_has_each_of_them_in_turn():
    looks = "[time.sleep(0.01) or [*os.sched_getaffinity(0)] for _ in range(100)]"
    script = f"import json, os, time; print(json.dumps({{'cores': {looks}}}))"
    allowed = psutil.Process().cpu_affinity()
    (outcome,) = in_turns(Contender([["-c", script]], turn=0.1, cores=1))
    seen = {core for (core,) in outcome.results[0]["cores"]}
    assert len(seen) >= min(len(allowed), 2)
    assert psutil.Process().cpu_affinity() == allowed


def test_only_its_own_turns_within_the_timed_span_are_charged():
    results = [{"steps": 60, "between": [1, 11], "peak_mb": 5}] * 2
    outcome = Outcome(results, [(0, 2), (4, 8), (10, 13), (20, 21)])
    assert outcome.seconds() == 10
    assert outcome.speed() == {"steps_per_second": 20, "peak_mb": 10}


def test_a_failure_is_shown_and_ends_the_others():
    before = set(psutil.Process().children())
    sleeper = Contender([["-c", "import time; time.sleep(600)"]], turn=0.1)
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        in_turns(sleeper, Contender([["-c", "1 / 0"]]))
    assert set(psutil.Process().children()) <= before
