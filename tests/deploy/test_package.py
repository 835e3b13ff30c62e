"""What the packages hold; and the amd64 one, installed on this machine for real and removed again."""

import configparser
import grp
import json
import os
import platform
import pwd
import shutil
import subprocess
import sysconfig
import tempfile
from contextlib import ExitStack, contextmanager
from importlib.util import cache_from_source
from pathlib import Path

import pytest

from benchmarks.harness.broadcast import SimulatedRecorder
from benchmarks.harness.daemon import wait_until
from deploy.architectures import ARCHITECTURES
from deploy.build_support import DOCUMENTS, PREFIX, SITE_PACKAGES
from highlightd.paths import SYSTEM_CONFIG_PATH, SYSTEM_RUNTIME_DIR, SYSTEM_STATE_DIR
from tests.deploy import builds
from tests.support.requirements import PROJECT_DIR, require_program, skip_missing

VIEWER = "highlightd-viewer"
INSTALLED = (Path("/", PREFIX), SYSTEM_CONFIG_PATH.parent, SYSTEM_STATE_DIR, SYSTEM_RUNTIME_DIR)


@pytest.mark.parametrize(
    ("architecture", "line", "missing_feature"),
    [
        ("amd64", "flags\t\t: sse2 ssse3 sse4_1", "SSE4.2"),
        ("amd64", "flags\t\t: sse2 sse4_2", None),
        ("armhf", "Features\t: half vfpv3 vfpv3d16", "NEON"),
        ("armhf", "Features\t: half neon vfpv3", None),
        ("armhf", "Features\t: fp asimd", None),
    ],
)
def test_a_processor_too_old_for_the_libraries_is_refused(tmp_path, architecture, line, missing_feature):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/cpuinfo").write_text(f"processor\t: 0\n{line}\n")
    shell = [require_program(f"qemu-{platform.machine()}"), "-L", tmp_path, "/bin/sh"]
    command = [*shell, PROJECT_DIR / "deploy/files/preinst", "install"]
    result = subprocess.run(
        command, env={"DPKG_MAINTSCRIPT_ARCH": architecture}, capture_output=True, text=True
    )
    assert result.returncode == bool(missing_feature)
    assert f"needs {missing_feature}" in result.stderr if missing_feature else not result.stderr


@pytest.mark.soak
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_contents(get_package, architecture, tmp_path):
    package = get_package(architecture)
    builds.run_command("dpkg-deb", "--raw-extract", package, root := tmp_path / "root")
    files = [path for path in root.rglob("*") if path.is_file()]
    assert not [path for path in files if {"numba", "llvmlite"} & set(path.parts)]
    assert all(Path(cache_from_source(path)).exists() for path in files if path.suffix == ".py")
    assert not [path for path in root.rglob("*") if not path.resolve().is_relative_to(root)]
    unlicensed = {
        library.name.partition("-")[0]
        for library in (root / SITE_PACKAGES).glob("*.dist-info")
        if not [*library.rglob("LICEN[CS]E*"), *library.rglob("COPYING*")]
    }
    replacements = ARCHITECTURES[architecture].debian_replacements
    assert unlicensed <= {"highlightd", *replacements}
    for name in ("python3.14-minimal", "libc6", *replacements.values()):
        assert (root / DOCUMENTS / "licences" / name).exists()

    # The build's temporary directories were beside the package.
    build_paths = list(map(os.fsencode, (PROJECT_DIR, sysconfig.get_path("purelib"), package.parent)))
    assert not [path for path in files if any(map(path.read_bytes().__contains__, build_paths))]


@pytest.fixture
def clean_machine():
    if os.geteuid() or builds.run_command("dpkg", "--print-architecture").strip() != b"amd64":
        skip_missing("root on an amd64 Debian")
    if any(map(Path.exists, INSTALLED)) or {"highlightd", VIEWER} & {user.pw_name for user in pwd.getpwall()}:
        skip_missing("a machine on which highlightd is not installed")
    with ExitStack() as cleanup:
        for directory in (SYSTEM_STATE_DIR, SYSTEM_RUNTIME_DIR):
            cleanup.callback(shutil.rmtree, directory, ignore_errors=True)
        for command in (["userdel", "highlightd"], ["userdel", VIEWER], ["dpkg", "--purge", "highlightd"]):
            cleanup.callback(subprocess.run, command, capture_output=True)
        builds.run_command("useradd", "--no-create-home", VIEWER)
        recordings = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        recordings.chmod(0o755)
        yield recordings


def get_login_options(name):
    user = pwd.getpwnam(name)
    groups = os.getgrouplist(name, user.pw_gid)
    return {
        "user": name,
        "group": user.pw_gid,
        "extra_groups": groups,
        "cwd": "/",
        "env": {"HOME": user.pw_dir},
    }


def run_as_viewer(*arguments):
    return subprocess.run(
        ["/usr/bin/highlightd", *arguments], capture_output=True, **get_login_options(VIEWER)
    )


def query_as_viewer(*arguments):
    return json.loads(run_as_viewer(*arguments, "--json").stdout or "{}")


@contextmanager
def run_service():
    """Starts the installed unit's command as systemd would, less the sandbox."""
    unit = configparser.ConfigParser(strict=False)
    unit.read("/lib/systemd/system/highlightd.service")
    settings = unit["Service"]
    process_options = get_login_options(settings["User"]) | {"umask": int(settings["UMask"], 8)}
    process_options["extra_groups"] += [
        grp.getgrnam(name).gr_gid for name in settings["SupplementaryGroups"].split()
    ]
    for kind, parent in (("State", "/var/lib"), ("Runtime", "/run")):
        directory = Path(parent, settings[f"{kind}Directory"])
        directory.mkdir(int(settings[f"{kind}DirectoryMode"], 8), exist_ok=True)
        shutil.chown(directory, settings["User"], settings["Group"])
        process_options["env"][f"{kind.upper()}_DIRECTORY"] = str(directory)
    with subprocess.Popen(settings["ExecStart"].split(), **process_options) as daemon:
        try:
            status = ["/usr/bin/highlightd", "status"]
            wait_until(lambda: b"aot" in subprocess.run(status, capture_output=True).stdout)
            yield
        finally:
            daemon.terminate()
    assert daemon.returncode == 0


def build_newer_package(package, directory):
    builds.run_command("dpkg-deb", "--raw-extract", package, root := directory / "newer")
    control = root / "DEBIAN/control"
    control.write_text(control.read_text().replace("Version: ", "Version: 1:"))
    builds.run_command("dpkg-deb", "-Znone", "--build", root, newer := directory / "newer.deb")
    return newer


@pytest.mark.soak
def test_from_installation_to_purge(get_package, clean_machine, match, tmp_path):
    package, path = get_package("amd64"), clean_machine / "match.ts"
    builds.run_command("dpkg", "--install", package)
    builds.run_command(require_program("systemd-analyze"), "verify", "/lib/systemd/system/highlightd.service")
    configuration = f'watch = ["{clean_machine}"]\n{SYSTEM_CONFIG_PATH.read_text()}'
    SYSTEM_CONFIG_PATH.write_text(configuration)
    builds.run_command("/usr/bin/highlightd", "check", **get_login_options("highlightd"))

    with run_service():
        assert b"adduser $USER highlightd" in run_as_viewer("status").stderr
        builds.run_command("adduser", VIEWER, "highlightd")
        with SimulatedRecorder(match, path, duration_s=builds.DURATION_S, speed=3) as recorder:
            wait_until(lambda: query_as_viewer("next", path, "--at", "0").get("position") is not None)
            assert recorder.is_alive()
            recorder.join()
        assert 0 <= query_as_viewer("next", path, "--at", "0")["position"] < builds.GOALS_S[0]
        analysed = builds.run_analysis(["/usr/bin/highlightd"], path)["markers"]
        builds.assert_marks_the_goals(analysed)
        wait_until(lambda: query_as_viewer("markers", path, "--threshold=0").get("markers") == analysed)

    builds.run_command("dpkg", "--install", build_newer_package(package, tmp_path))
    assert SYSTEM_CONFIG_PATH.read_text() == configuration
    # The markers cannot have been found again in a recording that the service may not read.
    path.chmod(0o600)
    with run_service():
        assert query_as_viewer("markers", path, "--threshold=0")["markers"] == analysed

    misplaced = Path(shutil.copy(match, SYSTEM_STATE_DIR))
    builds.run_command("dpkg", "--remove", "highlightd")
    assert not Path("/", PREFIX).exists()
    assert SYSTEM_CONFIG_PATH.read_text() == configuration
    assert (SYSTEM_STATE_DIR / "store.db").exists()
    builds.run_command("dpkg", "--purge", "highlightd")
    assert not SYSTEM_CONFIG_PATH.parent.exists()
    assert list(SYSTEM_STATE_DIR.iterdir()) == [misplaced]
    assert list(clean_machine.iterdir()) == [path]
    assert path.read_bytes() == misplaced.read_bytes() == match.read_bytes()
