import json
from pathlib import Path

import imageio.v3 as imageio
import pytest

from mario.base.errors import MarioError
from mario.commands.level import LevelOptions, write_level
from mario.levels.generator import generate


def test_a_real_stage_is_written_as_text(run_mario):
    result = run_mario("level", "1-1", "--out", "new/1-1.txt", "--json")
    assert json.loads(result.stdout.splitlines()[-1]) == {"file": "new/1-1.txt", "columns": 211}
    rows = Path("new/1-1.txt").read_text().splitlines()
    assert len(rows) == 16
    assert rows[10][16:25] == "Q---S?SQS"
    assert (rows[13][2], rows[13][22], rows[12][198], rows[15][68:72]) == ("M", "g", "F", "X--X")


def test_a_generated_level_and_its_text_are_drawn_whole():
    write_level(LevelOptions("gen:7", Path("7.txt")))
    for target in ("gen:7", "7.txt"):
        write_level(LevelOptions(target, Path("7.PNG")))
        picture = imageio.imread("7.PNG")
        assert picture.shape == (208, 16 * generate(7).width, 3)
        assert picture[-1, -16:].any()


@pytest.mark.parametrize(
    ("target", "out", "message"),
    [
        ("1-1", "a.jpg", "Choose from: .png, .txt"),
        ("gen:0..3", "a.png", "one stage or level"),
        ("game", "a.png", "one stage or level"),
        ("mine.txt", "./mine.txt", "would overwrite"),
    ],
)
def test_a_bad_request_writes_nothing(target, out, message):
    Path("mine.txt").write_text("XXXX")
    with pytest.raises(MarioError, match=message):
        write_level(LevelOptions(target, Path(out)))
    assert [path.read_text() for path in Path().iterdir()] == ["XXXX"]
