"""Build self-contained Debian packages of highlightd."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from deploy.architectures import ARCHITECTURES
from deploy.build_support import PROJECT
from deploy.package import build_package
from highlightd.errors import HighlightdError


def _check_build_tools(names: list[str]) -> None:
    if unknown := set(names) - set(ARCHITECTURES):
        raise HighlightdError(f"{', '.join(unknown)}: choose from {', '.join(ARCHITECTURES)}")
    compilers = [f"{ARCHITECTURES[name].platform}-gcc" for name in names]
    if missing := [each for each in ("apt-get", "patchelf", *compilers) if not shutil.which(each)]:
        raise HighlightdError(f"the build needs {', '.join(missing)}; see docs/install.md")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m deploy", description=__doc__)
    parser.add_argument(
        "architectures", nargs="*", default=list(ARCHITECTURES), help="default: amd64 arm64 armhf"
    )
    parser.add_argument("--output", type=Path, default=PROJECT / "dist", help="default: dist")
    arguments = parser.parse_args()
    try:
        _check_build_tools(arguments.architectures)
        arguments.output.mkdir(parents=True, exist_ok=True)
        for name in arguments.architectures:
            print(f"Building for {name}...", file=sys.stderr)
            with tempfile.TemporaryDirectory() as build_directory:
                print(build_package(ARCHITECTURES[name], arguments.output, Path(build_directory)))
    except (HighlightdError, OSError) as error:
        sys.exit(f"cannot build the package: {error}")


if __name__ == "__main__":
    main()
