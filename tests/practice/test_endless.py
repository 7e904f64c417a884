from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from mario.algorithms.games import Games
from mario.base.sketches import EXAMPLES
from mario.envs.make import find_task
from mario.envs.task import Emulation, EnvSettings
from mario.practice import endless
from mario.practice.endless import EndlessLevels, LevelSettings
from mario.practice.senses import Senses, Sight

SENSES = EnvSettings(stack=2, view="wide", past_actions=3, protocol="hard")
RUN, WAIT = 3, 0
USUAL = LevelSettings()


def levels(count, settings=USUAL, sketched=False, examples=0):
    senses = partial(Senses, "generated", SENSES, Emulation(threads=1), Sight(sketched, examples))
    return closing(EndlessLevels(senses, settings, count))


def play(env, steps, action=RUN, seed=0):
    games = Games(env, seed)
    for _ in range(steps):
        games.step(np.full(env.num_envs, action))
    return games.outcomes()


def test_training_never_draws_a_test_level_and_meets_both_physics(monkeypatch):
    seeds, generate = [], endless.generate
    monkeypatch.setattr(
        endless, "generate", lambda seed, hard: seeds.append(seed) or generate(seed, hard)
    )
    with levels(48) as env:
        env.reset(seed=0)
        roms = [env.unwrapped.clone_state(machine).rom for machine in range(48)]
    assert len(set(seeds)) == 48
    assert min(seeds) >= endless.SEEDS[0] == 1000
    assert 4 < min(map(roms.count, roms)) < 24


def test_a_seed_decides_all_that_happens():
    with levels(6) as env, levels(6) as other, levels(6) as third:
        first, again, different = play(env, 120), play(other, 120), play(third, 120, seed=1)
    assert np.array_equal(first.rewards, again.rewards)
    assert not np.array_equal(first.rewards, different.rewards)


def test_a_level_is_retried_so_many_times_and_only_its_first_attempt_is_reported():
    with levels(1, replace(USUAL, drills=0, tries=3, patience=2)) as env:
        outcomes = play(env, 12, WAIT)
    assert [each.info.get("end") for each in outcomes.episodes] == ["stall", None, None] * 2
    assert outcomes.rewards[outcomes.ends].tolist() == [-USUAL.failure_cost] * 6
    assert outcomes.truncations.sum() == 6


@pytest.mark.parametrize("sketched", [False, True])
def test_a_retry_begins_with_the_observation_that_was_seen_there(sketched):
    with levels(4, sketched=sketched) as env:
        observation, _ = env.reset(seed=0)
        seen, retries = set(), 0
        for _ in range(200):
            rows = [b"".join(part[i].tobytes() for part in observation.values()) for i in range(4)]
            seen.update(rows)
            observation, _, terminated, truncated, _ = env.step(np.full(4, RUN))
            for i in (terminated | truncated).nonzero()[0]:
                still = env.env.first_observations([i])
                if sketched:
                    assert (observation["sketch"][i, :-1] == still["sketch"][0, :-1]).all()
                else:
                    assert (observation["pixels"][i, ..., -1] == still["pixels"][0, ..., -1]).all()
                if not env._attempts[i].true_start:
                    assert b"".join(part[i].tobytes() for part in observation.values()) in seen
                    retries += 1
    assert retries > 8


def test_training_s_pixels_are_those_that_the_policy_is_judged_on():
    judged = find_task("generated").make_env(SENSES, Emulation(), 3, one_episode=True)
    senses = Senses("generated", SENSES, Emulation(), Sight(False, 0), 3)
    with closing(judged), closing(senses):
        theirs, ours = judged.reset(seed=4)[0], senses.reset(seed=4)[0]
        for step in range(20):
            assert all(np.array_equal(ours[key], theirs[key]) for key in theirs)
            theirs, ours = (env.step(np.full(3, 3 + step % 2))[0] for env in (judged, senses))


def test_both_forms_give_the_same_examples_and_each_is_an_observation():
    with levels(8, USUAL, True, 0.25) as sketched, levels(8, USUAL, False, 0.25) as seen:
        sketched.reset(seed=0), seen.reset(seed=0)
        for _ in range(6):
            (sketches, *_, one), (pixels, *_, other) = (
                env.step(np.arange(8) % 5) for env in (sketched, seen)
            )
    examples, both = one[EXAMPLES], sketches | pixels
    assert all(np.array_equal(examples[key], other[EXAMPLES][key]) for key in both)
    rows = [b"".join(both[key][i].tobytes() for key in both) for i in range(8)]
    assert [b"".join(examples[key][i].tobytes() for key in both) in rows for i in (0, 1)] == [1, 1]


def test_a_sketch_tells_each_machine_s_physics_after_retries_in_the_other_rom():
    with levels(8, replace(USUAL, lost_physics=0.5), sketched=True) as env:
        env.reset(seed=0)
        for _ in range(150):
            observation, *_ = env.step(np.full(8, RUN))
            paks = map(env.unwrapped.game.starts.pak, range(8))
            assert observation["status"][:, -1].tolist() == [
                pak.rom.frames_per_second == 60 for pak in paks
            ]


def test_drills_prefer_places_that_are_passed_half_of_the_time():
    with levels(2) as env:
        env.reset(seed=0)
        start = env._attempts[0].run_up
        for x, rate in enumerate([0.02, 0.5, 0.98] * 2):
            env._spots.append(endless.Spot(start, x % 3, endless.FailureRate(1, 9, rate)))
        drawn = [env._drill().passed_at for _ in range(300)]
    assert drawn.count(1) > 270


def test_inching_forward_is_a_stall():
    with levels(1, replace(USUAL, patience=30)) as env:
        games = Games(env, 0)
        for step in range(30):
            games.step(np.array([RUN if step % 5 == 0 else WAIT]))
    outcomes = games.outcomes()
    (episode,) = outcomes.episodes
    assert (outcomes.rewards[:-1] > 0).sum() > 5
    assert (outcomes.ends[-1], episode.info["end"]) == (True, "stall")
