import stat
from urllib.parse import urlsplit

import pytest

from benchmarks.harness.http_client import HttpClient
from highlightd.errors import HighlightdError
from highlightd.web.token import load_or_create_token
from tests.support.page import serve_ui

NEXT_ACTION = {"action": "next"}


def test_default_address_is_loopback_and_framing_is_forbidden(service_url, http):
    response = http.get("/")
    assert (urlsplit(service_url).hostname, urlsplit(service_url).fragment) == ("127.0.0.1", "")
    assert response.status == 200
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "rebound.example", "Sec_Fetch_Site": "same-origin"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
        ({"Content_Type": "text/plain"}, 415),
        ({"Content_Type": "text/plain; application/json"}, 415),
    ],
)
def test_request_from_another_site_is_refused_without_seeking(http, kodi, headers, status):
    assert http.post("/api/remote/press", NEXT_ACTION, **headers).status == status
    assert kodi.get_position_s() == 0


@pytest.mark.parametrize("path", ["/api/recordings", "/api/stream"])
@pytest.mark.parametrize("headers", [{"Host": "rebound.example"}, {"Origin": "http://other.example"}])
def test_another_site_cannot_read(http, path, headers):
    assert http.get(path, **headers).status == 403


@pytest.mark.parametrize("name", ["remote/press", "announce", "mark", "reject", "undo_correction", "viewer"])
@pytest.mark.parametrize("method", ["GET", "OPTIONS"])
def test_changes_need_post_and_cors_is_not_granted(http, method, name):
    response = http.send_request(method, f"/api/{name}")
    assert (response.status, response.headers["Allow"]) == (405, "POST")
    assert "Access-Control-Allow-Origin" not in response.headers


def test_ui_beyond_loopback_requires_a_private_token(daemon):
    with serve_ui(daemon, "--host", "0.0.0.0") as url, HttpClient(url) as http:
        token = urlsplit(url).fragment
        for authorization in ("", "Bearer é", f"Bearer {token[:-1]}", token):
            for path in ("/api/status", "/api/stream"):
                response = http.get(path, Authorization=authorization)
                assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        headers = {"Host": "tv.lan", "Authorization": f"bearer {token}"}
        assert http.post("/api/status", {}, Origin="http://tv.lan", **headers).status == 200
        assert http.post("/api/status", {}, Origin="http://other.example", **headers).status == 403
        proxy_headers = {"Origin": "https://tv.example", "Sec_Fetch_Site": "same-origin"}
        assert http.post("/api/status", {}, **proxy_headers, **headers).status == 200
        assert http.get("/api/openapi.json").json["security"] == [{"token": []}]
        assert http.open_response("GET", f"/api/stream?access_token={token}").status == 200
    token_path = daemon.directory / "user/highlightd/ui-token"
    assert stat.S_IMODE(token_path.stat().st_mode) == 0o600
    assert load_or_create_token(token_path) == token


def test_token_file_accepts_bom_and_crlf_but_not_a_short_token(tmp_path):
    path = tmp_path / "token"
    path.write_bytes(b"\xef\xbb\xbf" + b"a" * 16 + b"\r\n")
    assert load_or_create_token(path) == "a" * 16
    path.write_text("\n")
    with pytest.raises(HighlightdError, match="16 to 200"):
        load_or_create_token(path)
