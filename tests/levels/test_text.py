from pathlib import Path

import numpy as np
import pytest

from mario.base.errors import MarioError
from mario.envs.make import find_course
from mario.envs.smb.flyover import fly_over
from mario.envs.smb.targets import Target
from mario.envs.task import Emulation
from mario.levels.generator import generate
from mario.levels.level import Area, Block, Kind, Thing
from mario.levels.shapes import IS_SOLID
from mario.levels.text import parse, read_level
from mario.levels.writing import to_text
from mario.nes.rom import load_rom
from mario.search.go_explore import Search

EXAMPLE = Path(__file__).parents[2] / "examples" / "grove.txt"
# What the game's RAM may hold for each symbol.
IN_RAM = {
    **dict(zip("X#SCUL", [{0x54}, {0x61}, {0x51}, {0x58}, {0x55}, {0x59}], strict=True)),
    **dict(zip("?@Q!12", [{0xC1}, {0xC1}, {0xC0}, {0xC0}, {0x60}, {0x5F}], strict=True)),
    **dict(zip("Do<>[]", [{0xC4}, {0xC2}, {0x12}, {0x13}, {0x14}, {0x15}], strict=True)),
    **dict(zip("Bb*", [{0x64}, {0x65, 0x66}, {0x64, 0x65, 0x66}], strict=True)),
    **{symbol: {0x12, 0x13, 0x14, 0x15, 0x61} for symbol in "tT"},
    **{symbol: {0} for symbol in "-|gEkrKRyGY"},
    "%": {0x16, 0x17, 0x18},
}


def drawn(*rows, height=16):
    """These rows at the bottom of a level."""
    return "\n".join(["-" * len(rows[0])] * (height - len(rows)) + list(rows)) + "\n"


def same(one, other):
    alike = sorted(one.things) == sorted(other.things) and one.start == other.start
    return alike and np.array_equal(one.blocks, other.blocks)


@pytest.mark.parametrize("seed", range(12))
def test_the_blocks_in_ram_are_where_a_random_text_has_them(seed):
    generator = np.random.default_rng(seed)
    height, width = (16, 14)[seed % 2], generator.integers(5, 90) if seed else 400
    grid = generator.choice(list(IN_RAM), (height, width))
    grid[generator.random(grid.shape) < (generator.uniform(0.2, 0.8) if seed else 0.85)] = "-"
    grid[:, :4], grid[-1, :4], grid[0, 0] = "-", "X", "#"
    level, _ = parse("\n".join(map("".join, grid)))
    blocks = fly_over(Target(level=level), load_rom()).level.blocks
    for (row, column), symbol in np.ndenumerate(grid[3 if height == 16 else 2 :]):
        assert blocks[row, column] in IN_RAM[symbol], (row, column, symbol)


def test_pipes_cannons_and_treetops_take_the_games_shapes():
    level, changes = parse(
        drawn("----TT--*-%%%%", "--tttt--*-----", "--tttt--*-----", "X" * 14, "X" * 14)
    )
    assert level.blocks[8:11, 2:14].tolist() == [
        [0x00, 0x00, 0x12, 0x13, 0, 0, 0x64, 0, 0x16, 0x17, 0x17, 0x18],
        [0x12, 0x13, 0x14, 0x15, 0, 0, 0x65, 0, 0x00, 0x4C, 0x4C, 0x00],
        [0x14, 0x15, 0x14, 0x15, 0, 0, 0x66, 0, 0x00, 0x4C, 0x4C, 0x00],
    ]
    assert level.things == (Thing(Kind.PIRANHA, 4, 8),)
    assert len(changes) == 1


def test_the_vglcs_form_gives_the_same_level_as_the_frameworks():
    vglc = drawn("----E------", "----<>---X-", "----[]-E-X-", "XXXXXXXXXXX", height=14)
    framework = drawn("----TT---#-", "----tt-g-#-", "XXXXXXXXXXX", "XXXXXXXXXXX")
    assert same(parse(vglc)[0], parse(framework)[0])


@pytest.mark.parametrize(
    ("row", "pole"), [("-" * 20 + "F-", 20), ("-" * 22, 30), ("-----F" + "-" * 16, 30)]
)
def test_the_pole_is_at_f_or_else_after_the_text(row, pole):
    level, _ = parse(drawn(row, "X" * 22, "X" * 22))
    assert np.argwhere(level.blocks == Block.POLE_BALL).tolist() == [[0, pole]]
    assert IS_SOLID[level.blocks[11:]].all()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.strip().encode(),
        lambda text: f"\n\n{text}\n\n".encode(),
        lambda text: text.replace("\n", " \t\n").encode(),
        lambda text: text.replace("-", " ").encode(),
        lambda text: "\n".join(line.rstrip("-") for line in text.split("\n")).encode(),
    ],
)
def test_how_a_file_was_saved_changes_nothing(tmp_path, save):
    (tmp_path / "saved.txt").write_bytes(save(EXAMPLE.read_text()))
    assert same(read_level(tmp_path / "saved.txt"), read_level(EXAMPLE))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (drawn("--Z-", "XXXX"), "row 15, column 3 has 'Z'"),
        ("\n" + drawn("-\t--", "XXXX"), r"row 16, column 2 has '\\t'"),
        (drawn("X" * 401), "row 1, column 401 is past the end"),
        (drawn("XXXX", height=17), "row 17, column 1 is below the bottom"),
        (drawn("-" * 16 + "M", "X" * 17, height=14), "row 13, column 17 has Mario's start"),
        (drawn("g" * 300, "g" * 300, "X" * 300), "row 14, column 201 has one enemy too many"),
        (drawn("-" * 16 + "X"), "nowhere to stand"),
        (" \n\n", "no level in it"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_place(tmp_path, text, message):
    (tmp_path / "bad.txt").write_text(text)
    with pytest.raises(MarioError, match=f"bad.txt: .*{message}") as error:
        read_level(tmp_path / "bad.txt")
    assert "\n" not in str(error.value)


def test_what_the_game_lacks_is_said_once(tmp_path, caplog):
    path = tmp_path / "wings.txt"
    path.write_text("S" + drawn("---G-G-Y", "XXXXXXXX")[1:])
    read_level(path)
    assert [kind for kind, *_ in read_level(path).things] == [0x0E, 0x0E, Kind.SPINY]
    (record,) = caplog.records
    assert all(part in record.getMessage() for part in ("(G)", "(Y)", "down to row 3"))


def test_a_level_that_is_written_and_read_keeps_its_ground():
    for level in map(generate, range(60)):
        text, lacking = to_text(level)
        width, again = text.index("\n"), parse(text)[0]
        kept = IS_SOLID[again.blocks[:, :width]]
        lifts = np.isin(again.blocks[:, :width], (0x16, 0x17, 0x18)) & ("lift" in str(lacking))
        assert ((kept == IS_SOLID[level.blocks[:, :width]]) | lifts).all()
        assert again.start == level.start
        assert ("water" in lacking) == (level.area is Area.WATER)


def test_search_clears_the_example():
    assert Search.of(find_course(str(EXAMPLE)), Emulation(), 0, 600, "simple").run(50_000)
