"""The commands on generated levels, on files, and on sets of them."""

from contextlib import closing
from pathlib import Path

import pytest

import mario
from mario.commands.search import SearchOptions, search
from mario.envs.task import Emulation
from mario.evaluation.episodes import Evaluator
from mario.recipes import finding


def draw(path, gap=2):
    ground = "X" * 14 + "-" * gap + "X" * 14
    Path(path).write_text("\n".join(["-" * len(ground)] * 12 + [ground] * 2))


def test_levels_share_one_batch_and_each_episode_is_as_it_would_be_alone():
    agents = finding.entrants(finding.shipped_network(), "gen:1000..1002", Emulation(), "cpu")
    with closing(Evaluator(*agents)) as evaluator:
        result = evaluator.evaluate("hard", episodes=2, seed=10)
        assert [env.num_envs for env in evaluator._envs.values()] == [6]
    assert list(result.stage_rates) == ["gen:1000", "gen:1001", "gen:1002"]
    with closing(Evaluator(agents[1])) as evaluator:
        assert evaluator.evaluate("hard", episodes=2, seed=12).episodes == result.episodes[2:4]


def test_eval_plays_each_target_of_a_list_whatever_the_checkpoint_was_trained_on():
    Path("levels").mkdir()
    draw("levels/easy.txt", gap=0)
    draw("levels/wide.txt", gap=30)
    policy = finding.first_run("1-1", *finding.SHIPPED_FOLDERS)
    result = mario.evaluate(policy, target="levels,lost:levels/wide.txt", no_video=True)
    rates = {"levels/easy.txt": 1, "levels/wide.txt": 0, "lost:levels/wide.txt": 0}
    assert {each["stage"]: each["clear_rate"] for each in result.as_json()["stages"]} == rates
    assert "levels/easy.txt      100%" in result.describe()


def test_a_drawn_level_is_searched_learned_and_found_again():
    draw("my level.txt")
    route = search(SearchOptions("./my level.txt")).route
    result = mario.train("my level.txt", route=route)
    assert result.solved
    played = mario.evaluate(target="my level.txt", video="clear.gif", strip="strip.png")
    assert (played.checkpoint, played.clear_rate) == (result.checkpoint, 1)
    assert played.episodes[0].stage == "my level.txt"
    with pytest.raises(mario.MarioError, match=r"a route through my level\.txt, not gen:7"):
        mario.train("gen:7", route=route)


def test_search_goes_through_a_set_and_names_what_it_could_not_clear():
    draw("narrow.txt")
    draw("wide.txt", gap=30)
    result = search(SearchOptions("narrow.txt,wide.txt", out=Path("routes"), minutes=0.02))
    assert [each["solved"] for each in result.as_json()["stages"]] == [True, False]
    assert result.describe().endswith("1 of 2. There is none yet for wide.txt.")
    assert [path.name for path in Path("routes").iterdir()] == ["mario_narrow_txt_route.json"]
