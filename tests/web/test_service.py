import socket
import stat
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from benchmarks.harness.daemon import DaemonProcess
from benchmarks.harness.http_client import HttpClient
from highlightd.errors import HighlightdError
from highlightd.web.checks import find_http_problems
from highlightd.web.link import LINK_FILE_NAME, build_link, read_link
from highlightd.web.settings import HttpSettings


def test_link_gives_the_token_of_the_service_until_http_is_removed(tmp_path):
    daemon = DaemonProcess(tmp_path, config='[http]\nport = 0\ntoken_file = "token"')
    with daemon:
        token = daemon.run_cli("link", "--token").stdout.strip()
        assert token == (tmp_path / "token").read_text().strip()
        assert stat.S_IMODE((daemon.runtime_dir / LINK_FILE_NAME).stat().st_mode) == 0o640
        with HttpClient(read_link(daemon.runtime_dir)) as http:
            assert http.get("/api/status").status == 401
            assert http.open_response("GET", "/api/stream", Authorization=f"Bearer {token}").status == 200
            assert daemon.stop() == 0
        assert token not in daemon.log
        assert "Traceback" not in daemon.log
        daemon.config_file.write_text("")
        daemon.start()
        with pytest.raises(HighlightdError, match=r"add the table \[http\]"):
            read_link(daemon.runtime_dir)


def test_link_on_loopback_has_no_token(daemon, service_url):
    assert daemon.run_cli("link").stdout == f"{service_url}\n"
    result = daemon.run_cli("link", "--token")
    assert (result.returncode, result.stdout, "has no token" in result.stderr) == (1, "", True)


def test_link_brackets_an_ipv6_address():
    assert build_link("::1", 80, "abc") == "http://[::1]:80/#abc"


def test_daemon_without_http_imports_no_server():
    script = "import sys, highlightd.service.supervisor; print({'bottle', 'waitress'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_check_reports_a_port_in_use_except_by_the_running_service(daemon, service_url):
    def find_problems(port):
        directories = {"runtime_dir": daemon.runtime_dir, "state_dir": daemon.state_dir}
        return list(find_http_problems(HttpSettings(port=port), **directories))

    assert find_problems(urlsplit(service_url).port) == []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        message = f"cannot listen for HTTP on '127.0.0.1', port {port}: Address already in use"
        assert find_problems(port) == [message]
        assert daemon.run_cli("ui", "--port", str(port)).stderr == f"highlightd: {message}\n"


@pytest.mark.parametrize(("name", "cause"), [("short", "16 to 200"), ("short/token", "cannot be created")])
def test_check_reports_an_unusable_token_file(tmp_path, name, cause):
    (tmp_path / "short").write_text("short")
    settings = HttpSettings(port=0, token_file=str(tmp_path / name))
    (problem,) = find_http_problems(settings, runtime_dir=tmp_path, state_dir=tmp_path)
    assert cause in problem
