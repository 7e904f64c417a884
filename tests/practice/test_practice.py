import pickle
from dataclasses import replace

import numpy as np
import pytest

from mario.envs.make import find_task
from mario.envs.smb import ram
from mario.envs.task import Emulation
from mario.nes.console import Button
from mario.practice.demonstrations import Demonstrations
from mario.practice.env import Practice
from mario.practice.progress_reward import DETOUR, ProgressReward
from mario.practice.route_cells import JUMP, OVERSHOOT, Place, RouteCells
from mario.practice.settings import PracticeSettings
from mario.practice.starts import Snapshot, Start, Starts
from mario.recipes.guided import GUIDED_MARIO
from mario.search.go_explore import Search

SETTINGS = replace(GUIDED_MARIO.env, protocol="fixed")
RUN_RIGHT, DOWN = 3, 7


def at(x, y=0, area=1):
    return Place(area, x, hash((area, x // 32, y)))


def state(x, leg=0):
    return Snapshot(None, at(x), leg, {})


def settle(starts, hard, failures=1):
    """Every section is passed, but for one, which fails on that share of attempts."""
    for number, section in enumerate(starts.sections):
        for attempt in range(300):
            section.failure_rate.record(failed=number == hard and attempt % 10 < 10 * failures)


def walk(route_cells, places):
    """What is paid, and whether it gets lost, which ends the walk."""
    progress, paid = ProgressReward(1), 0
    progress.begin(0, route_cells, places[0])
    for place in places[1:]:
        (due,), (lost,) = progress.step(np.transpose([place]))
        paid += due
        if lost:
            break
    return paid, lost


def demonstrations(*routes):
    return Demonstrations(find_task("1-1"), SETTINGS, Emulation(), list(routes))


@pytest.fixture(scope="module")
def route():
    search = Search.of(find_task("1-1"), Emulation(), 0, 600, "pipes", shun_pipes=True)
    return list(search.run().actions)


def test_a_corridor_that_loops_back_pays_nothing_and_is_lost():
    route_cells = RouteCells([at(x) for x in range(0, 1000, 10)])
    assert walk(route_cells, [at(x) for x in range(0, 500, 10)]) == (490, False)
    wrong = [at(0), at(10), *(at(x, y=1) for x in range(20, 900, 10)), at(0)]
    assert walk(route_cells, wrong) == (10, True)


def test_another_way_to_the_route_cells_is_paid_on_arrival_and_then_joins_it():
    route_cells, other_way = (
        RouteCells([at(x) for x in range(0, 400, 10)]),
        [at(x, 1) for x in range(0, 300, 10)],
    )
    assert walk(route_cells, other_way) == (0, False)
    assert walk(route_cells, [*other_way, at(300)]) == (300, False)
    assert walk(route_cells, other_way) == (290, False)


def test_a_dead_end_does_not_join_the_route_cells_and_no_ground_is_paid_twice():
    route_cells, dead_end = (
        RouteCells([at(x) for x in range(0, 400, 10)]),
        [at(x, 1) for x in range(50, 300, 10)],
    )
    there_and_back = [at(0), at(40), *dead_end, *reversed(dead_end), at(0), at(40)]
    assert walk(route_cells, there_and_back) == walk(route_cells, there_and_back) == (40, False)


def test_a_way_back_left_is_paid_once_if_the_route_takes_it():
    way_back = [at(x, 1) for x in (100, 70, 40)]
    route_cells = RouteCells([at(0), at(100), *way_back])
    assert walk(route_cells, [at(100), *way_back, at(100), *way_back]) == (3 * DETOUR, False)


def test_only_the_routes_own_pipes_pay():
    route_cells = RouteCells([at(0), at(100), at(50, area=2)])
    assert walk(route_cells, [at(100), at(50, area=2)]) == (JUMP, False)
    assert walk(route_cells, [at(100), at(50, area=3)]) == (0, True)
    assert walk(route_cells, [at(900), at(50, area=2)]) == (0, True)


def test_a_loop_that_the_route_takes_can_not_be_farmed():
    lap = [at(x) for x in range(0, 1000, 10)]
    route_cells = RouteCells([*lap, *lap[:5], at(2000)])
    assert walk(route_cells, [*lap, *lap[:5], at(2000)]) == (990 + JUMP + 40 + JUMP, False)
    assert walk(route_cells, [*lap, at(2000)]) == (
        990 + JUMP,
        False,
    )  # the same pipe, before the loop
    paid, lost = walk(route_cells, [*lap, *lap])
    assert lost
    assert paid <= 990 + JUMP + 40 + OVERSHOOT


def test_the_same_ground_in_another_leg_is_another_section():
    starts = Starts([state(0), state(200), state(0, leg=1)], PracticeSettings())
    assert [starts.number_of(at(0), leg) for leg in (0, 1)] == [0, 2]


def test_another_route_widens_the_route_cells_only_if_it_takes_the_same_pipes():
    route_cells = RouteCells([at(0), at(100), at(50, area=2)])
    higher, other_pipe = [at(0), at(100, 1), at(50, area=2)], [at(0), at(100, 2), at(50, area=3)]
    assert (route_cells.widen(higher), route_cells.widen(other_pipe)) == ([0, 0, 1], None)
    assert (walk(route_cells, higher[:2]), walk(route_cells, other_pipe[:2])) == (
        (100, False),
        (0, False),
    )


def test_another_routes_states_join_the_sections_that_it_has_reached():
    starts = Starts([state(x) for x in (0, 100, 200)], PracticeSettings())
    starts.add([state(x) for x in (10, 110, 90, 210)])
    xs = [[each.place.x for each in section.on_route] for section in starts.sections]
    assert xs == [[0, 10], [100, 110, 90], [200, 210]]


def test_starts_gather_just_before_failures_and_include_the_way_back_left():
    way_back = range(995, 800, -10)
    xs = [*range(0, 1000, 10), *way_back, *range(800, 2000, 10)]
    starts = Starts([state(x) for x in xs], PracticeSettings())
    settle(starts, hard := starts.number_of(at(1000), 0))
    generator = np.random.default_rng(0)
    numbers, states = zip(*(starts.draw(generator) for _ in range(1000)), strict=True)
    assert np.isin(numbers, [hard - 2, hard - 1, hard]).mean() > 0.75
    assert set(numbers) >= {0, len(starts.sections) - 3}
    assert set(way_back) <= {each.place.x for each in states}


@pytest.mark.parametrize(("failures", "share"), [(0.1, 0.5), (1, 0)])
def test_half_of_the_drills_retry_a_failure_unless_the_policy_never_gets_through(failures, share):
    starts = Starts([state(x) for x in range(0, 1000, 10)], PracticeSettings())
    settle(starts, 5, failures)
    starts.failures += [[Start(4, state(401)), Start(5, state(501))]] * 20
    generator = np.random.default_rng(0)
    xs = [starts.draw(generator).state.place.x for _ in range(1000)]
    assert np.isin(xs, [401, 501]).mean() == pytest.approx(share, abs=0.05)


def test_a_whole_episode_that_fails_is_rewound_and_only_its_first_try_counts(route):
    settings = PracticeSettings(true_starts=1, rewinds=2)
    env = Practice([demonstrations(route)], 1, settings)
    env.reset(seed=0)
    drills, restarts = [], []
    while len(drills) < 12:
        *_, info = env.step([RUN_RIGHT])
        if info:
            drills.append(info["final_info"]["drill"][0])
            restarts.append(ram.x_position(env.unwrapped.game.ram[0]))
    assert drills == [False, True, True] * 4
    assert max(restarts[::3]) > 96
    assert set(restarts[2::3]) == {40}


def test_practice_grows_careful_and_finishes_with_whole_episodes_alone():
    settings = PracticeSettings(bold_steps=100, careful_pay=0.5)
    assert settings.at(99, finishing=False) == settings
    late = settings.at(100, finishing=True)
    assert (late.pixel_reward, late.flag_reward, late.stall_cost) == (0.0025, 1, 1)
    assert (late.true_starts, late.rewinds) == (1, 0)


def test_a_route_is_paid_to_the_flag_and_takes_no_pipe_that_it_need_not(route):
    settings = PracticeSettings(true_starts=1)
    env = Practice([demonstrations(route)], 1, settings)
    env.reset(seed=0)
    _, rewards, terminated, _, infos = zip(*(env.step([action]) for action in route), strict=True)
    final = infos[-1]["final_info"]
    assert DOWN not in route
    assert np.flatnonzero(terminated).tolist() == [len(route) - 1]
    assert (final["end"][0], final["drill"][0]) == ("clear", False)
    ground = (np.sum(rewards) - settings.flag_reward) / settings.pixel_reward
    assert 0.99 < ground / (final["x_pos"][0] - 40) < 1.3  # a little more for climbing in place


def test_a_start_along_the_route_carries_on_exactly_as_the_route_did(route):
    """Its frame stack and previous action too."""
    settings = PracticeSettings(true_starts=0, own_states=0, drill_steps=1)
    shown = [each.observation for each in demonstrations(route).states[0]]
    env = Practice([demonstrations(route)], 1, settings)
    (observation, _), step, begun = env.reset(seed=0), None, set()
    for _ in range(400):
        if step is None:
            same = (np.array_equal(each["pixels"], observation["pixels"][0]) for each in shown)
            begun.add(step := list(same).index(True))
        for key, part in shown[step].items():
            np.testing.assert_array_equal(observation[key][0], part)
        observation, _, _, _, info = env.step([route[step]])
        step = None if info else step + 1
    assert len(begun) > 20


def test_routes_show_side_by_side_what_they_show_alone_and_again_on_a_worker(route):
    def seen(states):
        return [(s.place, s.action, s.observation["pixels"].tobytes()) for s in states]

    routes = route[:40], route, [0] * 9
    alone = [seen(demonstrations(each).states[0]) for each in routes]
    together = demonstrations(*routes)
    assert list(map(seen, together.states)) == alone
    received = pickle.loads(pickle.dumps(together))
    assert list(map(seen, received.states)) == alone
    assert pickle.loads(pickle.dumps(together)).states is received.states  # in the next phase
    assert len(pickle.loads(pickle.dumps(demonstrations(route))).states) == 1


@pytest.mark.parametrize("stall_cost", [0, 1])
def test_a_drill_that_is_stuck_is_cut_short_and_a_death_is_not(route, stall_cost):
    settings = PracticeSettings(stall_cost=stall_cost)
    env = Practice([demonstrations(route)], 16, settings)
    env.reset(seed=0)
    seen = set()
    for _ in range(200):
        _, rewards, terminated, truncated, info = env.step(np.full(16, RUN_RIGHT))
        for i in np.flatnonzero(terminated | truncated):
            seen.add((info["final_info"]["end"][i], bool(terminated[i]), bool(rewards[i] < 0)))
    assert {("death", True, True), ("stall", False, bool(stall_cost))} <= seen
    assert not {("stall", True, True), ("death", False, False)} & seen


def test_half_of_the_emulators_have_exact_buttons_under_hard_alone(route):
    def exact_machines(protocol):
        shown = replace(demonstrations(route), settings=replace(SETTINGS, protocol=protocol))
        mario = Practice([shown], 16, PracticeSettings(true_starts=0.5)).unwrapped
        pads = np.hstack([mario._pads.press(np.full(16, step % 2)) for step in range(60)])
        return np.flatnonzero((pads == np.arange(60).repeat(4) % 2 * Button.RIGHT).all(1)).tolist()

    assert exact_machines("hard") == list(range(0, 16, 2))
    assert exact_machines("sticky") == []
