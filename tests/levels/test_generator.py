import hashlib
from collections import Counter

import numpy as np
import pytest

from benchmarks.generator import search_of
from mario.base.errors import MarioError
from mario.envs.smb.targets import Target
from mario.levels.generator import generate, outline
from mario.levels.generator.reach import Stretch
from mario.levels.generator.themes import THEMES
from mario.levels.level import ROWS, Area, Backdrop, Block, Kind, Palette, Scenery
from mario.levels.shapes import IS_SOLID
from mario.nes.rom import GAMES, load_rom


@pytest.fixture(scope="module")
def test_levels():
    return [generate(seed) for seed in range(1000)]


def digest(levels):
    sha1 = hashlib.sha1()
    for level in levels:
        looks = level.area, level.palette, level.scenery, level.backdrop
        numbers = [*looks, level.clock, level.world, *level.start, *np.ravel(level.things)]
        sha1.update(level.blocks.tobytes() + str([*map(int, numbers)]).encode())
        if level.exit_room:
            sha1.update(digest([level.exit_room]).encode())
    return sha1.hexdigest()[:16]


def test_a_seed_gives_the_level_that_it_always_has(test_levels):
    """If this fails, published rates no longer mean what they did. Undo the change."""
    assert digest(test_levels) == "2c07050aab2eb621"
    assert digest(generate(2**62 + n, n / 100) for n in range(101)) == "7e6dc1c8b216f161"


def test_a_seeds_own_difficulty_is_its_default(test_levels):
    assert digest([generate(np.int64(7), outline(7)[1])]) == digest([test_levels[7]])


def test_the_levels_have_all_that_the_game_has(test_levels):
    assert {kind for level in test_levels for kind, *_ in level.things} == set(Kind)
    blocks = set(np.concatenate([np.unique(level.blocks) for level in test_levels]).tolist())
    assert {block for block in Block if IS_SOLID[block]} <= blocks
    for name, kinds in ("area", Area), ("palette", Palette), ("scenery", Scenery):
        assert {getattr(level, name) for level in test_levels} == set(kinds)
    assert Backdrop.SEA in {level.backdrop for level in test_levels}
    assert 150 <= np.median([level.width for level in test_levels]) <= 230


def test_each_level_has_one_way_to_end(test_levels):
    ends = Block.POLE_BALL, Block.AXE, Block.SIDE_MOUTH_TOP, Block.WATER_MOUTH_TOP
    for level in test_levels:
        (end,) = level.blocks[np.isin(level.blocks, ends)]
        assert (level.exit_room is not None) == (end in ends[2:])


def test_a_harder_level_has_more_enemies_and_wider_pits():
    def hazards(difficulty):
        levels = [generate(seed, difficulty) for seed in range(1000, 1100)]
        pits = sum((~IS_SOLID[level.blocks[-1]]).sum() for level in levels)
        return np.array([sum(len(level.things) for level in levels), pits])

    assert (hazards(0) < hazards(0.5)).all()
    assert (hazards(0.5) < hazards(1)).all()


@pytest.mark.parametrize(("seed", "difficulty"), [(-1, None), (0, 1.1), (0, -1), (0, np.nan)])
def test_a_seed_or_difficulty_out_of_range_is_refused(seed, difficulty):
    with pytest.raises(MarioError, match="A level's"):
        generate(seed, difficulty)


@pytest.mark.parametrize("theme", THEMES)
def test_search_clears_the_first_test_level_of_each_theme(theme):
    seed = next(seed for seed in range(1000) if outline(seed)[0] == theme)
    for game, power in zip(GAMES, (None, "big"), strict=True):
        target, rom = Target(game=game, level=generate(seed)), load_rom(game=game)
        searches = (search_of(target, rom, power, n, 600) for n in range(5))
        assert any(search.run(50_000) for search in searches)


def test_each_theme_has_its_share():
    counts = Counter(outline(seed)[0] for seed in range(10_000))
    for name, (_, share) in THEMES.items():
        assert counts[name] / 100 == pytest.approx(share, abs=1.5)


@pytest.mark.parametrize(
    ("picture", "crosses"),
    [
        ("######-------##", True),
        ("######--------##", False),
        ("#-----#", True),
        ("#------#", False),
        ("---#- ---#- ---#- ---#- #####", True),
        ("---#- ---#- ---#- ---#- ---#- #####", False),
        ("---#- ---#- ---#- ---#- ---#- ---#- ----- ----- #####", True),
        ("---#- ---#- ---#- ---#- ---#- ---#- ----- #####", False),  # too low for big Mario
        ("-----####- --------#- --------#- --------#- ##########", True),  # he can back out
        ("--#########- ----------#- ----------#- ----------#- ############", False),
    ],
)
def test_the_model_of_reach_knows_what_big_mario_can_cross(picture, crosses):
    rows = [[Block.STAIR * (symbol == "#") for symbol in row] for row in picture.split()]
    blocks = np.zeros((ROWS, len(rows[0]) + 1), np.uint8)
    blocks[12 - len(rows) : 12, :-1] = rows
    assert bool(Stretch(blocks, np.zeros(blocks.shape, bool)).walk(0, [10])) == crosses
