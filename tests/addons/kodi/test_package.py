import ast
import io
import re
import sys
import zipfile
from xml.etree import ElementTree

import pytest

from highlightd import __version__
from highlightd.addons.kodi.package import ADDON_ID, build_addon_zip

KODI_MODULES = {"xbmc", "xbmcaddon", "xbmcgui", "xbmcvfs"}


@pytest.fixture(scope="module")
def root():
    data = build_addon_zip(address="http://nas:1/", token="<&$token>")
    return zipfile.Path(zipfile.ZipFile(io.BytesIO(data))) / ADDON_ID


def test_manifest_has_the_version_and_names_files_that_exist(root):
    manifest = ElementTree.fromstring((root / "addon.xml").read_text())
    assert (manifest.get("id"), manifest.get("version")) == (ADDON_ID, __version__)
    names = [extension.get("library") for extension in manifest.iterfind("extension[@library]")]
    assert [(root / name).exists() for name in [*names, manifest.findtext(".//icon")]] == [True] * 3


def test_settings_have_the_given_defaults_and_their_labels_exist(root):
    text = (root / "resources/settings.xml").read_text()
    defaults = {
        each.get("id"): each.findtext("default") for each in ElementTree.fromstring(text).iter("setting")
    }
    assert defaults == {"address": "http://nas:1/", "token": "<&$token>", "player_name": ""}
    strings = (root / "resources/language/resource.language.en_gb/strings.po").read_text()
    assert set(re.findall(r"\b30\d{3}\b", text)) == set(re.findall(r"#(\d+)", strings))


def test_code_has_the_syntax_of_python_3_8_and_imports_only_what_kodi_provides(root):
    imported_names = set()
    for path in [*root.glob("*.py"), *root.glob("lib/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 8))):
            match node:
                case ast.Import(names):
                    imported_names |= {alias.name for alias in names}
                case ast.ImportFrom(module, level=0):
                    imported_names.add(module)
    assert {name.partition(".")[0] for name in imported_names} - sys.stdlib_module_names == {
        *KODI_MODULES,
        "lib",
    }
