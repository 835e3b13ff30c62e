import pytest

from benchmarks.harness.daemon import wait_until

TOKEN = "0123456789abcdefghij"
SHARE_URL = "smb://nas/recordings"
CONTEXT_MENU_WINDOW_ID = 10106
TIMEOUT_S = 30


def wait_for_position(player, expected_s, tolerance_s=0.6):
    wait_until(
        lambda: player.get_position_s() == pytest.approx(expected_s, abs=tolerance_s),
        lambda: f"position {expected_s}, but it is {player.get_position_s()}",
        TIMEOUT_S,
    )


def wait_for_notice(player, substring):
    """Wait until the latest notice contains `substring`."""
    wait_until(
        lambda: substring in "".join(player.notices[-1:]),
        lambda: f"the notice {substring!r} in {player.notices}",
        TIMEOUT_S,
    )


def wait_for_player(http, name, expected_state):
    """Wait until the phone page lists the player `name` in `expected_state`."""

    def get_states():
        return {player["name"]: player["state"] for player in http.get("/api/remote/players").json}

    wait_until(
        lambda: get_states().get(name) == expected_state, lambda: f"{name} in {get_states()}", TIMEOUT_S
    )


def send_command(http, name, **fields):
    """Send a command of the phone page, and return its notice."""
    response = http.post(f"/api/remote/{name}", fields)
    assert response.status == 200, response
    return response.json["notice"]


def select_menu_entry(kodi, label):
    """Open the add-on's menu in real Kodi and select `label`, using only the remote's buttons."""

    def get_focused_label():
        return kodi.call("GUI.GetProperties", properties=["currentcontrol"])["currentcontrol"]["label"]

    kodi.press_key("red")
    wait_until(lambda: kodi.get_window_id() == CONTEXT_MENU_WINDOW_ID, "the menu to open", TIMEOUT_S)
    for _ in range(20):
        if (focused_label := wait_until(get_focused_label)) == label:
            break
        kodi.press_key("down")
        wait_until(lambda previous=focused_label: get_focused_label() != previous, "the focus to move")
    assert focused_label == label
    kodi.press_key("select")
    wait_until(lambda: kodi.get_window_id() != CONTEXT_MENU_WINDOW_ID, "the menu to close", TIMEOUT_S)
