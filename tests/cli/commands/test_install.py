import pytest

from benchmarks.harness.addons import wait_for_script
from benchmarks.harness.mpv import MpvProcess
from highlightd.cli.main import main


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "MPV_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.mark.parametrize("variable_name", [None, "XDG_CONFIG_HOME", "MPV_HOME"])
def test_mpv_loads_the_installed_script_and_imports_nothing_from_its_directory(
    home, monkeypatch, variable_name
):
    if variable_name:
        monkeypatch.setenv(variable_name, str(home / "it's elsewhere"))
    (home / "argparse.py").write_text("raise SystemExit")
    monkeypatch.chdir(home)
    for _ in range(2):
        assert main(["install", "mpv", "--runtime-dir", "it's absent"]) == 0
    with MpvProcess("--config=yes", "--load-scripts=yes") as mpv:
        wait_for_script(mpv)
    assert len(list(home.rglob("highlightd*"))) == 1


def test_legacy_directory_of_mpv_is_used_if_it_is_the_only_one(home):
    (home / ".mpv").mkdir()
    assert main(["install", "mpv"]) == 0
    assert [path.relative_to(home).parts[0] for path in home.rglob("*.run")] == [".mpv"]


def test_kodi_zip_is_private_only_if_it_contains_the_token(home, monkeypatch, capsys):
    monkeypatch.chdir(home)
    path = home / "service.highlightd.zip"
    assert main(["install", "kodi"]) == 0
    assert str(path) in capsys.readouterr().out
    monkeypatch.setattr("highlightd.cli.commands.install.read_link", lambda _: "http://nas:8737/#token")
    assert main(["install", "kodi", "--preconfigure"]) == 0
    assert path.stat().st_mode & 0o777 == 0o600


def test_preconfigure_without_a_daemon_writes_nothing(home, capsys):
    assert main(["install", "kodi", "--preconfigure", f"--runtime-dir={home}", f"--output-dir={home}"]) == 1
    assert "no daemon is running" in capsys.readouterr().err
    assert list(home.iterdir()) == []
