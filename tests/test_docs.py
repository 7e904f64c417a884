"""The manual is true: its tutorial runs, its commands parse and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import tyro
from markdown_it import MarkdownIt

from benchmarks import figures
from docs import write_settings
from mario import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """The headings, as GitHub names them."""
    parts = tokens(page)
    titles = [parts[i + 1].content for i, part in enumerate(parts) if part.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    inline = [child for part in tokens(page) for child in part.children or ()]
    found = [part.attrs.get("href") or part.attrs.get("src") for part in inline]
    return [link for link in found if link and "://" not in link]


def commands(page):
    """The words of each line of its indented blocks."""
    blocks = [part.content for part in tokens(page) if part.type == "code_block"]
    lines = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
    return [words for words in lines if words]


def code(page, language):
    return [part.content for part in tokens(page) if part.info == language]


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_every_page_and_picture_is_linked_and_every_page_that_the_source_names_exists():
    in_readme = {(ROOT / link.partition("#")[0]) for link in links(ROOT / "README.md")}
    assert set(PAGES[1:]) <= in_readme
    linked = {Path(link).name for page in PAGES for link in links(page)}
    assert {path.name for path in ROOT.glob("docs/*") if path.suffix in (".png", ".gif")} <= linked
    for folder in ("mario", "benchmarks", "examples", "tests"):
        for source in (ROOT / folder).rglob("*.py"):
            for name in re.findall(r"docs/[\w-]+\.md", source.read_text(encoding="utf-8")):
                assert (ROOT / name).exists(), source


@each_page
def test_every_command_parses(page, monkeypatch):
    monkeypatch.chdir(ROOT)  # where the shipped teachers are
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for words in commands(page):
        if words[0] == "mario":
            flags = words[2 : words.index(">") if ">" in words else None]
            tyro.cli(cli.COMMANDS[words[1]], args=flags, config=(tyro.conf.FlagCreatePairsOff,))
        elif words[0] == "make":
            assert next(word for word in words[1:] if word[0] != "-") in targets
        elif "-m" in words:
            module = words[words.index("-m") + 1]
            assert (ROOT / module.replace(".", "/")).with_suffix(".py").exists()


def test_the_settings_reference_is_current():
    written = write_settings.PAGE.read_text(encoding="utf-8")
    assert written == write_settings.page(), "Run: python -m docs.write_settings"


def test_the_page_of_figures_is_current():
    written = figures.PAGE.read_text(encoding="utf-8")
    assert written == figures.page(), "Run: python -m benchmarks.figures page"
    assert {path.stem for path in figures.RESULTS.iterdir()} <= figures.FIGURES.keys()


def test_a_figure_is_stored_with_its_command_and_hardware_and_a_failure_is_not(monkeypatch):
    monkeypatch.setattr(figures, "RESULTS", Path())
    monkeypatch.setattr(figures, "PAGE", page := Path("page.md"))
    figures.run("search", command := "python -c \"print('| 7 |')\"")
    assert f"    {command}\n\nOn {figures.hardware()}:\n\n| 7 |\n" in page.read_text()
    with pytest.raises(SystemExit, match="nothing was stored"):
        figures.run("search", "python -c \"print('| 8 |'); exit(1)\"")
    assert "| 7 |" in page.read_text()
    Path("output").write_text('On a laptop\n\n| 9 |\n\n{"figure": 9}\n')
    figures.store("search", Path("output"), "an H100")
    assert "benchmarks.routes\n\nOn an H100:\n\n| 9 |\n\n## " in page.read_text()


def test_the_tutorial_gives_what_it_says(run_mario):
    """`make` would install and build again, so its targets run as the commands that they call."""
    said = []
    for words in commands(ROOT / "docs" / "tutorial.md"):
        if words[0] != "source":
            assert words[0] in ("make", "mario")
            done = run_mario(*words[1:])
            assert done.returncode == 0, done.stderr
            said.append(done.stderr + done.stdout)
    first, _, brittle, robust, again, info, elsewhere = said

    def rate(text):
        return int(re.search(r"Cleared (\d+) of 100", text)[1])

    assert "Solved by PPO alone" in first
    assert "Search joins in" in robust
    assert "Solved by PPO along a route" in robust
    assert rate(again) > max(rate(brittle), 75)
    assert "mario train 1-1 --until 0.9" in info
    assert "Cleared 0 of 1" in elsewhere
    assert all(Path(name).exists() for name in ("videos/mario_1_1.mp4", "1-1.png"))
    assert Path("checkpoints/mario_1_1.png").exists()


def test_the_recipe_in_the_manual_trains(run_mario):
    page = ROOT / "docs" / "extending.md"
    Path("curious.py").write_text(code(page, "python")[-1])
    done = run_mario(*commands(page)[-1][1:], "--steps", 4096)
    assert (done.returncode, done.stdout.count("entropy")) == (0, 2), done.stderr
