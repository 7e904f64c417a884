from pathlib import Path

import pytest

from mario import MarioError
from mario.base.text import read_text
from mario.search import route

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("text", ["", "é\n", "# réglages\n\nseed = 1\n"])
def test_every_editors_file_reads_the_same(text, ending, encoding):
    Path("a.txt").write_text(text, encoding, newline=ending)
    assert read_text(Path("a.txt")) == text


@pytest.mark.parametrize(
    ("data", "message"),
    [(None, "can't be opened"), (b"caf\xe9", "is not UTF-8"), (b"#" * 2**21, "is too large")],
    ids=["missing", "latin-1", "huge"],
)
def test_a_refusal_names_the_file_and_the_cause(data, message):
    if data is not None:
        Path("a.txt").write_bytes(data)
    with pytest.raises(MarioError, match=rf"^a\.txt {message}"):
        read_text(Path("a.txt"))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_route_saved_on_windows_is_the_same_route(fixtures, encoding):
    clean = fixtures / "version_1" / "mario_1_1_route.json"
    Path("route.json").write_text(clean.read_text(), encoding, newline="\r\n")
    assert route.read(Path("route.json")) == route.read(clean)
