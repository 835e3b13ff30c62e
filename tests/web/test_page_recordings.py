"""The phone page's list of recordings and its problem headings, in Chromium."""

import re

from playwright.sync_api import expect

from benchmarks.harness.daemon import wait_until
from highlightd.protocol import Announcement
from tests.support.page import serve_ui
from tests.support.playback_fixtures import get_match_file, install_match
from tests.web.conftest import SEEDED_MATCH_COUNT, TITLE
from tests.web.test_page import open_page, tap

LONG_TITLE = ("Second leg of the semi-final, " * 7)[:200]


def test_every_match_is_reachable_behind_newer_films(page, service_url, match):
    page.goto(service_url)
    rows, next_page = page.locator("#recordings strong"), page.get_by_role("button", name="Next page")
    expect(rows).to_have_count(20)
    titles = rows.all_text_contents()
    for page_number in range(2, 8):
        next_page.tap()
        expect(page.locator("#page-number")).to_have_text(f"Page {page_number}")
        titles += rows.all_text_contents()
    expect(next_page).to_be_disabled()
    assert {f"match {number}" for number in range(1, SEEDED_MATCH_COUNT + 1)} <= set(titles)
    assert not any(title.startswith("Film") for title in titles)

    page.get_by_label("Search").fill("MATCH 117")
    expect(rows).to_have_text(["match 117"])
    page.get_by_label("Search").fill("no such team")
    expect(page.locator("#list-status")).to_have_text("No sport recording matches that search.")


def test_ratings_are_hidden_until_requested(page, service_url, match):
    page.goto(service_url)
    expect(page.get_by_role("listitem")).to_have_count(20)
    expect(page.locator(".rating")).to_have_count(0)
    page.get_by_label("Order").select_option("rating")
    expect(page.locator(".rating").first).to_be_visible()
    ratings = [text.count("★") for text in page.locator(".rating").all_text_contents()]
    assert ratings == [5] * 20
    tap(page, "Hide ratings")
    expect(page.locator(".rating")).to_have_count(0)
    expect(page.get_by_label("Order")).to_have_value("newest")


def test_equal_long_titles_give_distinct_rows_and_play_resumes(page, service_url, daemon, mpv):
    paths = [install_match(daemon.watch_dir / name) for name in ("leg.ts", "leg-1.ts")]
    for path in paths:
        daemon.client.send_announcement(
            Announcement(event="end", path=path, title=LONG_TITLE, start_time=1e9)
        )
        daemon.wait_until_done(path)
    open_page(page, service_url)
    keys_box = page.locator(".keys").bounding_box()
    tap(page, "Show highlights")
    page.get_by_label("Search").fill("semi-final")
    rows = page.get_by_role("listitem")
    expect(rows).to_have_text([re.compile(r"Sept? 2001.*leg(-1)?\.ts", re.DOTALL)] * 2)
    assert rows.first.bounding_box()["height"] < 110
    tap(page, re.compile(r"Play .*leg-1\.ts"))
    expect(page.locator("h1")).to_have_text(LONG_TITLE)
    assert (mpv.get_property("path"), mpv.get_property("pause")) == (str(paths[1]), False)
    expect(page.locator("#spoilers")).to_be_hidden()
    page.evaluate("scrollTo(0, 0)")
    assert page.locator(".keys").bounding_box() == keys_box


def test_play_on_a_failed_or_deleted_recording_gives_the_reason(page, service_url, daemon, match, mpv):
    path = daemon.watch_dir / "Broken.ts"
    path.write_text("not a recording")
    daemon.wait_for_recording(path, lambda markers: markers.recording.state == "failed")
    open_page(page, service_url)
    page.get_by_label("Search").fill("Broken")
    expect(page.get_by_role("listitem")).to_have_text([re.compile("Could not be analysed")])
    page.evaluate("scrollTo(0, 500)")
    tap(page, "Play Broken")
    notice = page.locator("#notice")
    expect(notice).to_contain_text("damaged")
    assert page.evaluate("scrollY") > 0
    expect(notice).to_be_in_viewport()
    tap(page, "Dismiss")

    page.route("**/recordings", lambda route: None)  # The list stays as it is, as between two refreshes.
    path.unlink()
    wait_until(lambda: not daemon.client.list_recordings(query="Broken"))
    tap(page, "Play Broken")
    expect(notice).to_contain_text("deleted")
    assert mpv.get_property("path") == str(match.recording.path)
    expect(page.locator("h1")).to_have_text(TITLE)


def test_each_problem_has_its_own_heading(page, service_url, daemon, mpv, tmp_path):
    def expect_heading(heading):
        page.evaluate(
            "document.dispatchEvent(new Event('visibilitychange'))"
        )  # Refresh before the next poll.
        expect(page.locator("h1")).to_have_text(heading)
        assert not re.search(r"[`/]|socket", page.locator("header").inner_text())

    page.goto(service_url)
    mpv.open(get_match_file())
    expect_heading("No highlights for this video")
    expect(page.get_by_role("button", name="Resume")).to_be_enabled()
    mpv.send_command("stop")
    expect_heading("Nothing is playing")
    mpv.stop()
    try:
        page.get_by_label("Player").select_option("study")
        expect_heading("The player is off")
    finally:
        mpv.start()

    with serve_ui(daemon, "--runtime-dir", tmp_path, *mpv.flags) as url:
        page.goto(url)
        expect_heading("highlightd is not running")
        expect(page.locator("#list-status")).to_contain_text("cannot be listed")
