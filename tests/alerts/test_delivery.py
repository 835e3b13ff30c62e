"""One attempt to post an alert, and the validation of the URL."""

import socket

import msgspec
import pytest

from highlightd.alerts.delivery import DeliveryError, post_alert
from highlightd.alerts.settings import AlertSettings
from highlightd.alerts.tracker import HighlightAlert
from tests.alerts.receiver import SECRET, run_receiver

ALERT = HighlightAlert("7-1", 7, 1, "/tv/a.ts", 'Köln "live"\r\nX: y', "One", "soccer", 10.0, 28.0, 0.6, 2.0)


def test_alert_is_posted_as_json_with_basic_authentication():
    with run_receiver() as receiver:
        post_alert(receiver.url.replace("//", "//user:p%40ss@") + "?room=küche%201", ALERT, 20)
    ((path, headers),) = receiver.requests
    assert path == f"/api/webhook/{SECRET}?room=k%C3%BCche%201"
    assert (headers["Content-Type"], headers["Authorization"]) == ("application/json", "Basic dXNlcjpwQHNz")
    assert receiver.alerts == [msgspec.to_builtins(ALERT)]


@pytest.mark.parametrize(
    ("status", "is_retryable"), [(503, True), (429, True), (404, False), (307, False), (None, False)]
)
def test_only_an_alert_that_was_certainly_not_accepted_is_retryable(status, is_retryable):
    with run_receiver(status) as receiver, pytest.raises(DeliveryError) as caught:
        post_alert(receiver.url, ALERT, 20 if status else 0.2)
    assert caught.value.is_retryable == is_retryable
    assert SECRET not in str(caught.value)


def test_refused_connection_is_retryable():
    with socket.socket() as unlistened_socket:
        unlistened_socket.bind(("127.0.0.1", 0))
        with pytest.raises(DeliveryError, match="cannot connect: Connection refused") as caught:
            post_alert(f"http://127.0.0.1:{unlistened_socket.getsockname()[1]}/", ALERT, 20)
    assert caught.value.is_retryable


def test_https_is_never_downgraded():
    with run_receiver() as receiver, pytest.raises(DeliveryError, match="cannot connect"):
        post_alert(receiver.url.replace("http:", "https:"), ALERT, 2)
    assert receiver.alerts == []


@pytest.mark.parametrize(
    "prefix", ["", "ftp://host", "http://", "http://host:port", "http://a b", "http://[", "http://a/\n"]
)
def test_invalid_url_is_refused_without_showing_it(prefix):
    with pytest.raises(msgspec.ValidationError, match="`webhook` is invalid") as caught:
        msgspec.convert({"webhook": f"{prefix}/{SECRET}"}, AlertSettings)
    assert SECRET not in str(caught.value)
