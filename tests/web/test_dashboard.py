"""In a real browser, against a live run."""

import json
import os
import shutil
from itertools import pairwise
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import mario
from mario.agent import checkpoint
from mario.web import panels
from mario.web.runs import POINTS, Runs

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


def line(step, **figures):
    return json.dumps({"version": 1, "kind": "update", "step": step} | figures) + "\n"


@pytest.fixture
def page():
    if BROWSER is None:
        pytest.skip("no Chromium was found")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(
            executable_path=BROWSER, args=[*OFFLINE, only_loopback]
        )
        expect.set_options(timeout=90_000)
        yield browser.new_page(viewport={"width": 1400, "height": 1400})
        browser.close()


def test_a_half_written_line_waits_and_a_resume_drops_what_it_dropped():
    path, runs = Path("a.jsonl"), Runs(Path())
    path.write_text(line(1, kl=1) + "junk\n[]\n" + line(2, kl="x") + line(3, kl=3)[:20])
    assert runs.refresh()[0].curve("kl") == [(1, 1)]
    with path.open("a") as metrics:
        metrics.write(line(3, kl=3)[20:])
    assert runs.refresh()[0].curve("kl") == [(1, 1), (3, 3)]
    path.write_text(line(1, kl=1) + "".join(line(step, kl=0) for step in range(2, 9)))
    assert runs.refresh()[0].curve("kl") == [(1, 1), *((step, 0) for step in range(2, 9))]


@pytest.mark.parametrize(
    ("target", "has_picture"),
    [("gen:7", True), ("lost:1-1", True), ("gone.txt", False), ("generated", False)],
)
def test_a_runs_ends_are_drawn_on_its_level_if_it_has_one(target, has_picture):
    check = line(2, kind="evaluation", target=target)
    Path("a.jsonl").write_text(line(1, ends=[300]) + check)
    drawn = panels.ends(Runs(Path()).refresh()[0])
    assert ("near x" in drawn, "<image" in drawn) == (True, has_picture)


def test_a_long_run_is_averaged_into_few_points():
    Path("a.jsonl").write_text("".join(line(step, kl=2 * step) for step in range(10_000)))
    curve = Runs(Path()).refresh()[0].curve("kl")
    assert POINTS / 2 <= len(curve) <= POINTS
    assert all(value == 2 * step for step, value in curve)


def test_the_page_follows_runs_as_they_come_and_leaves_them_alone(
    page, start_mario, address_of, wait_for
):
    dashboard = start_mario("dashboard", "--port", 0, "--no-browser")
    address, asked, errors = address_of(dashboard), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)
    runs = page.locator("#runs")
    expect(runs).to_contain_text("No runs in checkpoints yet")
    expect(page.locator(".stages > *")).to_have_count(32)
    assert not Path("checkpoints").exists()

    training = start_mario("train", "--guide", "search", "--until", "never", "--num-envs", 16)
    expect(runs).to_contain_text("practise")
    expect(runs).to_contain_text("at most")
    expect(page.locator(".stages .cleared")).to_contain_text("1-1")
    steps = runs.locator("td").nth(3)
    expect(steps).not_to_have_text(steps.inner_text())
    for plot in ("#mean_x", "#kl", "#ends"):
        expect(page.locator(f"{plot} svg").first).to_be_visible()
    with page.expect_download() as download:
        page.get_by_text("Download mario_1_1_clear.pt").click()
    assert checkpoint.read(download.value.path()).settings.target == "1-1"
    mario.evaluate()
    expect(page.locator("video")).to_be_visible()
    video = httpx.get(f"{address}/{page.locator('video').get_attribute('src')}")
    assert video.content == Path("videos/mario_1_1.mp4").read_bytes()

    marked_up = Path("checkpoints/<b>x</b>.jsonl")
    marked_up.parent.mkdir()
    marked_up.write_text(line(5, kl=0.1, phase="<i>y</i>") + line(6)[:20])
    with Path("checkpoints/long.jsonl").open("w") as long:
        long.writelines(
            f'{{"kind": "update", "step": {n}, "kl": 0.01}}\n' for n in range(1, 10**6 + 1)
        )
    expect(runs).to_contain_text("1,000,000")
    expect(runs).to_contain_text("<b>x</b>")
    expect(page.locator("#kl .legend span")).to_have_count(3)
    expect(page.locator("#kl")).to_contain_text("<b>x</b>")
    page.get_by_label("Runs to compare").click()
    page.get_by_role("option", name="<b>x</b>").click()
    expect(page.locator("#mean_x")).to_be_hidden()
    assert page.locator("b:text-is('x'), i:text-is('y')").count() == 0

    assert not errors
    assert [url for url in asked if not url.startswith((address, "data:", "blob:"))] == []
    assert not httpx.get(f"{address}/config").json()["analytics_enabled"]
    assert httpx.get(address, headers={"Host": "rebound.example"}).status_code == 403
    dashboard.kill()
    metrics = Path("checkpoints/mario_1_1.jsonl")
    size = metrics.stat().st_size
    wait_for(lambda: metrics.stat().st_size > size, training)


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


def boxes(page, selector):
    found = page.locator(selector).evaluate_all(BOXES)
    assert found
    return found


def test_finished_runs_read_well_wide_narrow_and_dark(page, start_mario, address_of):
    mario.train("1-4", guide="search")
    mario.train("1-1", guide="none", steps=8192)
    rates = {"stages": {"1-1": 1.0, "8-3": 0.25}, "protocol": "varied", "kind": "evaluation"}
    games = {"lost_in": {"8-3": 9}, "clear_rate": 0.1, "protocol": "varied", "kind": "evaluation"}
    Path("checkpoints/mario_all.jsonl").write_text(
        line(10**6, kl=0.5) + line(10**6, **rates) + line(10**6, **games)
    )
    Path("checkpoints/mario_all.outcome").write_text("interrupted\n")
    Path("checkpoints/crashed_with_a_rather_long_name.jsonl").write_text(line(9, kl=0.1))
    os.utime("checkpoints/crashed_with_a_rather_long_name.jsonl", (0, 0))
    page.goto(address_of(start_mario("dashboard", "--port", 0, "--no-browser")))

    expect(page.locator("#runs td:nth-child(2)")).to_have_text(
        ["interrupted", "out of budget", "solved", "stopped"]
    )
    expect(page.locator("h1")).to_have_text("Training runs")
    expect(page.locator("#stages")).to_contain_text("8-325%9 lost")
    expect(page.locator("#kl .legend span")).to_have_count(3)
    (chart,) = boxes(page, "#kl")
    assert all(box["right"] <= chart["right"] for box in boxes(page, "#kl .legend span"))
    expect(page.locator("#kl .x").last).to_contain_text("M")
    colour = page.locator("#mean_x polyline").get_attribute("stroke")

    page.get_by_role("link", name="mario_1_1", exact=True).click()
    expect(page.locator("#kl .legend span")).to_have_text(["mario_1_1"])
    expect(page.locator("#kl .x").last).to_contain_text("k")
    assert page.locator("#kl polyline").get_attribute("stroke") == colour
    level = page.locator("#ends image").first.get_attribute("href")
    assert page.request.get(page.url.partition("?")[0] + level).body().startswith(b"\x89PNG")
    labels = boxes(page, "#ends svg:first-child text")
    assert all(left["right"] < right["left"] for left, right in pairwise(labels))
    page.locator(".stages a", has_text="1-4").click()
    expect(page.locator("#media")).to_contain_text("mario_1_4_clear.pt")

    page.set_viewport_size({"width": 360, "height": 800})
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.reload()
        expect(page.locator("#media")).to_contain_text("mario_1_4")
        assert page.get_by_text("By default the latest").evaluate(CONTRAST) >= 4.5
    assert all(box["height"] < 20 for box in boxes(page, ".stages b"))
    assert all(0 < box["right"] <= 360 for box in boxes(page, "#runs td:nth-child(3)"))
