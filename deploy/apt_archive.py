"""Download and unpack Debian packages of any architecture, without root and without changing the system."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from deploy.build_support import run_command
from highlightd.errors import HighlightdError

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


@dataclass(frozen=True)
class UnpackedPackage:
    name: str
    version: str
    root: Path


def find_mirror() -> str:
    """Return the URI of the Debian mirror that this machine's apt uses."""
    mirrors = run_command("apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise HighlightdError("apt lists no Debian mirror; run `sudo apt-get update` on Debian 12")
    return mirrors[0]


class AptArchive:
    """One suite of the Debian archive, with a private apt state in `state_directory`."""

    def __init__(self, suite: str, architecture: str, state_directory: Path) -> None:
        (state_directory / "lists/partial").mkdir(parents=True)
        (state_directory / "status").touch()
        sources = state_directory / "sources.list"
        sources.write_text(f"deb [signed-by={KEYRING}] {find_mirror()} {suite} main\n")
        settings = {
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "Dir::Etc::sourcelist": sources,
            "Dir::Etc::sourceparts": "-",
            "Dir::State::lists": state_directory / "lists",
            "Dir::State::status": state_directory / "status",
            "Dir::Cache": state_directory,
            "Acquire::Languages": "none",
        }
        self._apt = ["apt-get", *(f"--option={key}={value}" for key, value in settings.items())]
        run_command(*self._apt, "update", "--error-on=any")

    def resolve_dependencies(self, names: Iterable[str]) -> list[str]:
        """Return `names` and every package that they depend on."""
        plan = run_command(*self._apt, "install", "--simulate", "--no-install-recommends", *names)
        return [line.split()[1] for line in plan.splitlines() if line.startswith("Inst ")]

    def unpack_packages(self, names: Iterable[str], directory: Path) -> dict[str, UnpackedPackage]:
        """Unpack each package into `directory`/NAME."""
        directory.mkdir(parents=True, exist_ok=True)
        packages = {}
        with tempfile.TemporaryDirectory() as downloads:
            run_command(*self._apt, "download", *names, cwd=downloads)
            for file in sorted(Path(downloads).iterdir()):
                name, version = run_command(
                    "dpkg-deb", "--show", "--showformat=${Package} ${Version}", file
                ).split()
                run_command("dpkg-deb", "--extract", file, directory / name)
                packages[name] = UnpackedPackage(name, version, directory / name)
        return packages
