"""The phone page's controls, in Chromium."""

import re
import signal
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from benchmarks.harness.browser import PHONE_CONTEXT_OPTIONS
from benchmarks.harness.daemon import wait_until
from benchmarks.harness.kodi import RealKodi
from highlightd.selection import filter_by_score
from tests.support.page import serve_ui
from tests.support.playback_fixtures import get_highlight_starts_s
from tests.web.conftest import TITLE

COMMAND_LIFETIME_S = 3


def wait_for_position(player, position_s, tolerance_s=0.6):
    wait_until(
        lambda: player.get_position_s() == pytest.approx(position_s, abs=tolerance_s),
        f"the player to reach {position_s}",
    )


def tap(page, name):
    page.get_by_role("button", name=name).tap()


def open_page(page, url):
    page.goto(url)
    expect(page.locator("h1")).to_have_text(TITLE)


def test_keys_drive_mpv_and_responses_contain_no_spoilers(page, service_url, match, mpv):
    responses = []
    page.on("requestfinished", lambda request: responses.append(request.response()))
    open_page(page, service_url)
    first_s, second_s, _ = get_highlight_starts_s(match)
    for name, position_s in [
        ("Next highlight", first_s),
        ("Next highlight", second_s),
        ("Previous highlight", first_s),
        ("Back", second_s),
    ]:
        tap(page, name)
        wait_for_position(mpv, position_s)
    expect(page.locator("#detail")).to_contain_text("Paused")
    for name, is_paused in [("Resume", False), ("Pause", True)]:
        tap(page, name)
        wait_until(lambda: mpv.get_property("pause") is is_paused)  # noqa: B023

    assert all(response.url.startswith(service_url) for response in responses)
    response_text = "".join(response.text() for response in list(responses) if "/api/" in response.url)
    assert "Next highlight" in response_text
    assert not re.search(r'marker|curve|duration|position|digest_s|"rating":\d', response_text)


def test_graph_and_corrections(page, service_url, daemon, match, mpv):
    open_page(page, service_url)
    tap(page, "Show highlights")
    markers = page.locator("#markers button")
    expect(page.locator("#summary")).to_have_text(re.compile(r"The digest lasts \d:\d\d"))
    expect(markers).to_have_count(3)
    assert page.locator("#curve").bounding_box()["height"] > 40
    goals = filter_by_score(match.markers)
    markers.last.tap()
    wait_for_position(mpv, goals[2].start)
    pin = page.locator("#pins circle").nth(1).bounding_box()
    page.touchscreen.tap(pin["x"] + 10, pin["y"] + 40)
    wait_for_position(mpv, goals[1].start)

    mpv.seek(goals[1].peak)
    tap(page, "Not a highlight")
    expect(markers).to_have_count(2)
    tap(page, "Undo")
    expect(markers).to_have_count(3)
    mpv.seek(1)
    tap(page, "Mark this")
    expect(markers).to_have_count(4)
    tap(page, "Undo")
    expect(markers).to_have_count(3)
    assert daemon.client.get_corrections(match.recording.id) == []


def test_digest_reports_its_end_and_that_nothing_is_ahead(page, service_url, match, mpv):
    open_page(page, service_url)
    digest, notice = page.get_by_role("button", name="Digest"), page.locator("#notice")
    last_goal = filter_by_score(match.markers)[-1]
    mpv.seek(last_goal.start)
    digest.tap()
    expect(digest).to_have_attribute("aria-pressed", "true")
    mpv.seek(last_goal.end - 1)
    mpv.set_paused(False)
    expect(notice).to_have_text("End of digest")
    mpv.set_paused(True)
    digest.tap()
    expect(notice).to_have_text("No more highlights")
    expect(digest).to_have_attribute("aria-pressed", "false")


def test_chosen_player_is_controlled_with_its_own_settings(page, service_url, daemon, match, mpv, kodi):
    open_page(page, service_url)
    page.get_by_label("Player").select_option("lounge")
    page.reload()
    tap(page, "Next highlight")
    wait_for_position(kodi, get_highlight_starts_s(match)[0])
    assert mpv.get_position_s() < 1

    slider, label = page.get_by_label("Sensitivity"), page.locator("#sensitivity-value")
    with page.expect_response("**/adjust"):
        slider.fill("70")
    page.get_by_label("Player").select_option("study")
    expect(label).to_have_text("50%")
    page.get_by_label("Player").select_option("lounge")
    expect(label).to_have_text("70%")

    box = slider.bounding_box()
    thumb_x, y = box["x"] + 0.68 * box["width"], box["y"] + box["height"] / 2
    page.mouse.move(thumb_x, y)
    page.mouse.down()
    page.mouse.move(box["x"], y)
    expect(label).to_have_text("0%")
    page.mouse.move(thumb_x, y)
    page.mouse.up()
    for _ in range(2):
        daemon.run_cli("press", "fewer", "--player", "lounge", check=True)
    expect(slider).to_have_value("50")


def test_taps_during_a_stall_give_a_notice_and_no_late_jump(page, service_url, daemon, kodi):
    open_page(page, service_url)
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        for _ in range(3):
            tap(page, "Next highlight")
        expect(page.locator("#notice")).to_contain_text("Waiting")
        time.sleep(COMMAND_LIFETIME_S)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    expect(page.locator("#notice")).to_contain_text("Not done")
    assert kodi.get_position_s() == 0


def test_token_is_stored_only_if_the_server_accepts_it(page, daemon, kodi, tmp_path):
    with serve_ui(daemon, *kodi.flags, "--token-file", tmp_path / "token") as link:
        base_url, _, token = link.partition("#")
        page.goto(base_url)
        expect(page.locator("h1")).to_have_text("This phone has no access")
        page.get_by_label("Access token").fill(token)
        tap(page, "Connect")
        expect(page.locator("h1")).to_have_text(TITLE)
        page.evaluate("localStorage.clear()")
        for url in (link, link[:-3]):
            page.goto("about:blank")
            open_page(page, url)
            assert page.url == base_url
        expect(page.locator("#notice")).to_contain_text("incomplete")
    expect(page.locator("h1")).to_have_text("No connection")


def test_another_site_cannot_control_the_player(page, service_url, kodi, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        outcomes = page.evaluate(
            """(url) => Promise.all(["no-cors", "cors"].map((mode) => fetch(url, {
                 method: "POST", mode, headers: {"Content-Type": "application/json"}, body: '{"action": "next"}',
               }).then((response) => response.ok, () => false)))""",
            f"{service_url}api/remote/press",
        )
        site.shutdown()
    assert (outcomes, kodi.get_position_s()) == ([False, False], 0)


def test_controls_have_distinct_names_and_fit_a_finger(page, service_url, mpv):
    open_page(page, service_url)
    tap(page, "Show highlights")
    expect(page.locator("#markers button")).to_have_count(3)
    expect(page.get_by_role("listitem")).to_have_count(20)
    controls = page.locator("button:visible, select:visible, input:visible").evaluate_all(
        """(elements) => elements.map((element) => [
             element.ariaLabel ?? element.labels[0]?.innerText ?? element.innerText,
             Math.min(element.offsetWidth, element.offsetHeight),
           ])"""
    )
    assert len(dict(controls)) == len(controls)
    assert [name for name, size in controls if size < 44 or not name] == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE_CONTEXT_OPTIONS["viewport"]["width"]


@pytest.mark.soak
def test_page_drives_real_kodi(page, daemon, match):
    with RealKodi() as kodi, serve_ui(daemon, *kodi.flags) as url:
        page.goto(url)
        expect(page.locator("h1")).to_have_text("Nothing is playing")
        page.get_by_label("Search").fill("United")
        tap(page, f"Play {TITLE}")
        expect(page.locator("h1")).to_have_text(TITLE)
        tap(page, "Pause")
        expect(page.locator("#detail")).to_contain_text("Paused")
        kodi.seek(0)
        tap(page, "Next highlight")
        first_s = get_highlight_starts_s(match)[0]
        wait_for_position(kodi, first_s, tolerance_s=1.5)
        tap(page, "Resume")
        wait_until(lambda: kodi.get_position_s() > first_s + 2, "Kodi to play on")
