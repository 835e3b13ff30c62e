"""Build the add-on's zip from the files in `addon/`."""

import io
import zipfile
from html import escape
from pathlib import Path
from string import Template

from highlightd import __version__

ADDON_ID = "service.highlightd"
SOURCE_DIRECTORY = Path(__file__).with_name("addon")
SOURCE_SUFFIXES = (".py", ".xml", ".po", ".png")
DEFAULT_ADDRESS = "127.0.0.1"


def build_addon_zip(*, address: str = DEFAULT_ADDRESS, token: str = "") -> bytes:
    """Return the zip that Kodi installs. `address` and `token` become the defaults of those settings."""
    substitutions = {"version": __version__, "address": escape(address), "token": escape(token)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(SOURCE_DIRECTORY.rglob("*")):
            if path.suffix in SOURCE_SUFFIXES:
                data = path.read_bytes()
                if path.suffix == ".xml":
                    data = Template(data.decode()).substitute(substitutions).encode()
                archive.writestr(f"{ADDON_ID}/{path.relative_to(SOURCE_DIRECTORY)}", data)
    return buffer.getvalue()
