"""In a real browser. The tests share it and one server, whose folder each fills anew."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import mario
from mario.agent import checkpoint
from mario.training.heartbeat import heartbeat_beside

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
RUNS = Path("my runs")
CONTRAST = """element => {
  const light = colour => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map(v => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  let back = element;
  while (getComputedStyle(back).backgroundColor == "rgba(0, 0, 0, 0)") back = back.parentElement;
  const [ink, paper] = [getComputedStyle(element).color, getComputedStyle(back).backgroundColor];
  return Math.max(light(ink) / light(paper), light(paper) / light(ink));
}"""
BOXES = "elements => elements.map(each => each.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("dashboard")


@pytest.fixture(scope="module")
def address(home, address_of):
    command = [sys.executable, "-m", "mario", "dashboard", RUNS, "--port=0", "--no-browser"]
    with subprocess.Popen(command, cwd=home, stderr=subprocess.PIPE, text=True) as server:
        yield address_of(server)
        server.kill()
        assert "Traceback" not in server.stderr.read()


@pytest.fixture(scope="module")
def page():
    if BROWSER is None:
        pytest.skip("no Chromium was found")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(
            executable_path=BROWSER, args=[*OFFLINE, only_loopback]
        )
        expect.set_options(timeout=90_000)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def visit(page, address, home, monkeypatch):
    """Opens the page with these runs chosen. It must raise no error, and ask no other host."""
    monkeypatch.chdir(home)
    for folder in (RUNS, "videos"):
        shutil.rmtree(folder, ignore_errors=True)
    asked, errors = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.set_viewport_size({"width": 1400, "height": 1400})

    def open_page(*names):
        page.goto(f"{address}/?{urlencode({'run': names}, doseq=True)}")
        expect(page.locator("#runs p").first).to_be_visible()

    yield open_page
    page.goto("about:blank")
    assert not errors
    assert [url for url in asked if not url.startswith((address, "data:", "blob:"))] == []


def update(step, *ends, **figures):
    """An end at the flag of 1-1 is a clear."""
    episodes = {"ends": ends, "cleared": [x == 3161 for x in ends]} if ends else {}
    return {"kind": "update", "step": step, "kl": 0.01} | episodes | figures


def check(step, target, rate, protocol="fixed", **more):
    played = {"target": target, "protocol": protocol, "episodes": 1 if protocol == "fixed" else 100}
    return {"kind": "evaluation", "step": step, "clear_rate": rate, "mean_x": 700} | played | more


def write(name, *rows):
    (path := RUNS / f"{name}.jsonl").parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"version": 1} | row) + "\n" for row in rows))
    return path


def chart(page, name):
    return page.locator(f'[data-chart="{name}"]')


def each(locator, attribute):
    return locator.evaluate_all(f"all => all.map(one => one.getAttribute('{attribute}'))")


def boxes(page, selector):
    found = page.locator(selector).locator("visible=true").evaluate_all(BOXES)
    assert found
    return found


def test_the_page_follows_runs_as_they_come_and_shows_their_names_as_text(page, visit, address):
    visit()
    expect(page.locator("#runs code")).to_have_text("mario train --out 'my runs'")
    assert not RUNS.exists()
    write("long", *(update(10 * step) for step in range(1, 20_001)))
    marked_up = write("<b>x</b>", update(5, **{"<u>z</u>": 1}), check(5, "<s>w</s>.txt", 0))
    heartbeat_beside(marked_up).write_text('{"phase": "<i>y</i>"}')
    page.get_by_text("Everything else that is logged").click()
    for words in ("200,000", "<b>x</b>", "<i>y</i>"):
        expect(page.locator("#runs")).to_contain_text(words)
    expect(page.locator("#others")).to_contain_text("<u>z</u>")
    expect(chart(page, "kl, training").locator(".legend span")).to_have_text(["<b>x</b>", "long"])
    assert page.locator("b:text-is('x'), i:text-is('y'), u, s").count() == 0
    assert not httpx.get(f"{address}/config").json()["analytics_enabled"]
    assert httpx.get(address, headers={"Host": "rebound.example"}).status_code == 403


def test_a_run_shows_only_a_video_that_it_played_and_says_how_to_get_one(
    page, visit, address, fixtures
):
    def shown():
        expect(page.locator("video")).to_be_visible()
        return httpx.get(f"{address}/{page.locator('video').get_attribute('src')}").content

    shutil.copytree(fixtures / "86dc83a/one_network", RUNS)
    shutil.copytree(fixtures / "86dc83a/auto", RUNS / "a")
    mario.train("1-3", out=RUNS / "b", steps=512)
    of_another = mario.evaluate(RUNS / "a/mario_1_3.pt").video
    assert of_another == Path("videos/mario_1_3.mp4")
    visit("b/mario_1_3")
    *command, policy, flag, video = shlex.split(page.locator("#media code").inner_text())
    assert (command, flag, page.locator("video").count()) == (["mario", "eval"], "--video", 0)
    mario.evaluate(policy, video=video)
    assert shown() == Path(video).read_bytes() != of_another.read_bytes()
    with page.expect_download() as download:
        page.get_by_text("Download mario_1_3.pt").click()
    assert checkpoint.read(download.value.path()).counters.steps == 512

    of_network = mario.evaluate(RUNS / "mario_all_1_1+1_4.pt", protocol="fixed").video
    visit("mario_all_1_1+1_4")
    assert shown() == of_network.read_bytes()


def test_compared_runs_never_share_a_colour_and_keep_theirs(page, visit):
    names = [f"run {number:02}" for number in range(14)]
    for name in names:
        write(name, update(1), update(2))
    lines = chart(page, "kl, training").locator("polyline")
    visit(*names)
    colours = dict(zip(names, each(lines, "stroke"), strict=True))
    assert len(set(colours.values())) == len(names)
    visit("run 08", "run 00")
    assert each(lines, "stroke") == [colours["run 08"], colours["run 00"]]


def test_the_page_reads_well_at_every_width_light_and_dark(page, visit, fixtures):
    shutil.copytree(fixtures / "86dc83a/record", RUNS / "ppo.entropy_weight=0.01/seed-0")
    last = update(123_456_789, 300, seconds=40_000, seconds_left=40_000, steps_per_second=123_456)
    live = write("mario_1_1", last, check(last["step"], "1-1", 0.25, "sticky"))
    heartbeat_beside(live).write_text('{"search_steps": 1234567}')
    os.utime(heartbeat_beside(live), (2**32, 2**32))
    visit()
    expect(page.locator("#runs td").nth(6)).to_have_text("≤ 11h06m")
    for width in (360, 390, 719, 720, 768, 860, 960, 1200, 1400):
        page.set_viewport_size({"width": width, "height": 900})
        names = boxes(page, "#runs td:first-child")
        assert all(box["width"] > 130 and box["height"] < 100 for box in names), width
        for selector in ("#runs td", ".stages > a", ".legend span", ".panel svg"):
            assert all(box["right"] <= width for box in boxes(page, selector)), (width, selector)
        assert all(box["height"] < 20 for box in boxes(page, ".stages b"))
        labels = boxes(page, "#ends svg:first-child text")
        assert all(left["right"] < right["left"] for left, right in pairwise(labels))
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        visit()
        assert page.get_by_text("By default the latest").evaluate(CONTRAST) >= 4.5


def test_a_run_that_searches_is_shown_as_searching_until_it_falls_silent(page, visit, start_mario):
    Path("wall.txt").write_text(("-" * 12 + "X" + "-" * 12 + "\n") * 12 + "X" * 25)
    visit()
    training = start_mario("train", "wall.txt", "--guide", "search", "--out", RUNS)
    expect(page.locator("#runs td").nth(1)).to_contain_text("searching, step")
    training.kill()
    training.wait()
    expect(page.locator(".levels .begun")).to_contain_text("wall.txt")
    (metrics,) = RUNS.glob("*.jsonl")
    assert not metrics.read_text()
    os.utime(heartbeat_beside(metrics), (0, 0))
    expect(page.locator("#runs td").nth(1)).to_have_text("stopped")


def test_a_stage_that_imitation_cleared_looks_cleared(page, visit):
    mario.train("1-4", guide="search", out=RUNS)
    deaths = update(1000, 300, 300, target="1-1")
    imitated = update(1100, target="1-1", agreement=1, clear_rate=0)
    write("mario_1_1", deaths, imitated, check(1100, "1-1", 1), check(1100, "1-1", 0, "sticky"))
    visit("mario_1_4")
    expect(page.locator("#runs tr", has_text="mario_1_4")).to_contain_text(
        "solved by imitationclear"
    )
    expect(page.locator(".stages .cleared")).to_have_text(["1-1clear", "1-4clear"])
    expect(chart(page, "clear_rate, greedy, fixed")).to_be_visible()
    expect(chart(page, "clear_rate, training")).to_have_count(0)
    page.locator(".stages a", has_text="1-1").click()
    expect(page.locator("#runs tr", has_text="mario_1_1")).to_contain_text("clear0% sticky")
    expect(page.locator("#ends rect")).to_have_count(0)


def test_a_stage_stays_green_when_a_newer_seed_has_not_cleared_it(page, visit):
    os.utime(write("a/mario_1_1", check(9, "1-1", 1), check(9, "1-1", 0.9, "sticky")), (0, 0))
    write("b/mario_1_1", check(9, "1-1", 0))
    visit()
    cell = page.locator(".stages .cleared")
    expect(cell).to_have_text("1-190%1 of 2")
    assert cell.get_attribute("href") == "?run=a/mario_1_1"


def test_only_recent_ends_on_the_present_lesson_are_drawn(page, visit):
    bars = page.locator("#ends svg:first-child rect")
    early = [update(step, 300, 300) for step in range(100, 7000, 100)]
    write("good", *early, update(9000, *[3161] * 9, 1100, target="1-1"))
    visit("good")
    expect(bars).to_have_text(["9 near x 3136", "1 near x 1088"])
    assert each(bars, "class") == ["clear", "failure"]

    first = update(9000, 300, target="1-1"), check(9000, "1-1", 1)
    write("good", *first, update(9100, 700, target="1-2"))
    expect(page.locator("#ends h2")).to_have_text("Where good ends in 1-2")
    expect(bars).to_have_text(["1 near x 640"])
    # As an earlier release wrote it, with a target only in each check.
    write("good", update(9000, 300), first[1], update(9100, 900), check(9100, "1-2", 0))
    expect(bars).to_have_text(["1 near x 896"])


def test_a_typed_word_chooses_the_runs_that_it_names_and_a_reload_keeps_them(page, visit):
    for name in ("alpha", "beta 1&2", "beta 3"):
        write(name, update(1))
    visit()
    box, chips = page.get_by_label("Runs to compare"), page.locator("#chosen .token:has(span)")
    legend = chart(page, "kl, training").locator(".legend span")
    box.click()
    page.get_by_role("option", name="alpha").click()
    expect(legend).to_have_text(["alpha"])
    for typed, wanted in {"nonsense": ["alpha"], "BETA": ["alpha", "beta 1&2", "beta 3"]}.items():
        box.fill(typed)
        box.press("Enter")
        expect(chips).to_have_text(wanted)
    page.reload()
    expect(chips).to_have_text(wanted)
    expect(legend).to_have_text(wanted)
    (RUNS / "alpha.jsonl").unlink()
    expect(chips).to_have_text(wanted[1:])


def test_a_sweeps_groups_have_bands_and_cartpole_has_no_stages(page, visit):
    for clip in (0.1, 0.2):
        for seed in (0, 1):
            out, settings = RUNS / f"ppo.clip={clip}/seed-{seed}", {"ppo.clip": clip}
            mario.train("CartPole-v1", seed=seed, steps=1024, out=out, settings=settings)
    visit()
    scores = chart(page, "mean_score, training")
    assert sorted(scores.locator(".legend span").all_inner_texts()) == [
        "ppo.clip=0.1",
        "ppo.clip=0.2",
    ]
    assert each(scores.locator("polygon"), "fill") == each(scores.locator("polyline"), "stroke")
    expect(page.locator("#runs .group td:nth-child(2)")).to_have_text(["2 out of budget"] * 2)
    expect(page.locator(".stages, #ends svg")).to_have_count(0)
    charts = page.locator("[data-chart]").count()
    expect(page.locator("[data-chart] .axis")).to_have_text(["steps"] * charts)
    page.get_by_role("link", name="ppo.clip=0.1").click()
    page.get_by_role("link", name="seed 1").click()
    expect(scores.locator(".legend")).to_have_text("ppo.clip=0.1/seed-1/cartpole_v1")
    expect(scores.locator("polygon")).to_have_count(0)


def test_levels_and_the_lost_levels_are_shown_as_the_originals_stages_are(page, visit, address):
    for name, target, rate in (("lost", "lost:1-2", 1), ("level", "gen:1007", 0)):
        write(name, update(9, 300, target=target), check(9, target, rate))
        visit(name)
        picture = page.locator("#ends image").first.get_attribute("href")
        assert httpx.get(f"{address}/{picture}").content.startswith(b"\x89PNG")
    expect(page.locator("#stages h3")).to_have_text(["The Lost Levels", "Levels"])
    expect(page.locator("#stages a[href]")).to_have_text(["1-2clear", "gen:1007begun"])

    stages = check(9, "all", 0.6, "varied", stages={"1-1": 1, "8-3": 0.25})
    levels = {f"gen:{seed}": seed % 2 for seed in range(1000, 1200)} | {"lost:4-4": 0.5}
    held_out = check(9, "gen:1000..1199,lost:4-4", 0.5, "varied", stages=levels, group="held_out")
    games = check(9, "game", 0.1, "varied", lost_in={"8-3": 9})
    write("network", update(9, 300, target="all"), stages, held_out, games)
    visit("network")
    expect(page.locator("#network .stages .begun")).to_have_text(["8-325%9 lost", "4-450%"])
    expect(page.locator("#network .levels .cleared")).to_have_count(100)
    expect(chart(page, "clear_rate, greedy, varied, held out")).to_be_visible()
    expect(page.locator("#ends svg")).to_have_count(0)
