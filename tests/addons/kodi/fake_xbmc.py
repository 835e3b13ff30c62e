"""Runs the add-on from its zip in a thread, against fakes of Kodi's Python modules."""

import json
import logging
import queue
import runpy
import sys
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch
from xml.etree import ElementTree

from benchmarks.harness.daemon import wait_until
from highlightd.addons.kodi.package import ADDON_ID
from tests.support.kodi import FakeKodi
from tests.support.kodi_schema import validate_request

WINDOW_WIDTH, WINDOW_HEIGHT = 1920, 1080


class FakeImage:
    def __init__(self, x, y, width, height, texture_path, colorDiffuse):
        self.x, self.width, self.is_visible = x, width, True

    def setPosition(self, x, y):
        self.x = x

    def setWidth(self, width):
        self.width = width

    def setVisible(self, is_visible):
        self.is_visible = is_visible


class FakeAddonHost(FakeKodi):
    """Like Kodi, it delivers callbacks only inside `waitForAbort`. `menu_choice` maps labels to an index."""

    def __init__(self, addon_directory, profile_directory):
        super().__init__()
        self._addon_directory, self.profile_directory = addon_directory, profile_directory
        self._callbacks, self._abort_requested = queue.SimpleQueue(), threading.Event()
        self.images, self.menu_choice = [], None
        settings = ElementTree.parse(addon_directory / "resources" / "settings.xml").iter("setting")
        self._settings = {setting.get("id"): setting.findtext("default") for setting in settings}

    @contextmanager
    def run_addon(self):
        thread = threading.Thread(target=self._run_script, args=("run_service.py",))
        modules = self._build_modules()
        with patch.object(sys, "path", [str(self._addon_directory), *sys.path]):
            sys.modules |= modules
            thread.start()
            try:
                wait_until(
                    lambda: list(self.profile_directory.glob(f"keymaps/*{ADDON_ID}.xml")), "the key map"
                )
                yield self
            finally:
                self._abort_requested.set()
                thread.join()
                for name in [*modules, *(name for name in sys.modules if name.partition(".")[0] == "lib")]:
                    del sys.modules[name]
        assert self.schema_errors == []

    def press_key(self, button):
        (key_map_path,) = self.profile_directory.glob(f"keymaps/*{ADDON_ID}.xml")
        self._execute_builtin(ElementTree.parse(key_map_path).findtext(f"FullscreenVideo/remote/{button}"))

    def select_menu_entry(self, label):
        self.menu_choice = lambda labels: labels.index(label)
        self.press_key("red")

    def change_settings(self, **changes):
        self._settings |= changes
        self._callbacks.put(lambda monitor: monitor.onSettingsChanged())

    def _run_script(self, name):
        runpy.run_path(str(self._addon_directory / name))

    def _execute_builtin(self, command):
        match command.rstrip(")").replace("(", ",").split(","):
            case ["NotifyAll", sender, message]:
                self._callbacks.put(
                    lambda monitor: monitor.onNotification(sender, f"Other.{message}", "null")
                )
            case ["RunScript", _, *arguments]:
                with patch.object(sys, "argv", ["run_menu.py", *arguments]):
                    self._run_script("run_menu.py")
            case other:
                assert other == ["Action", "reloadkeymaps"]

    def _execute_json_rpc(self, text):
        request = json.loads(text)
        self.schema_errors += validate_request(request["method"], request["params"])
        return json.dumps({"result": self._handle_method(request["method"], request["params"])})

    def _build_modules(self):
        host = self

        class Monitor:
            def waitForAbort(self, timeout_s):
                host._abort_requested.wait(min(timeout_s, 0.02))
                while not host._callbacks.empty():
                    host._callbacks.get()(self)
                return host._abort_requested.is_set()

        class Player:
            def isPlayingVideo(self):
                return host.item is not None

            def getPlayingFile(self):
                if host.item is None:
                    raise RuntimeError("Kodi is not playing any file")
                return host.item["file"]

            def getTime(self):
                return host.get_position_s()

            def seekTime(self, time_s):
                host._pending_seek = (time.monotonic() + host.seek_delay_s, time_s)

        dialog = SimpleNamespace(
            notification=lambda heading, text, *_: self.notices.append(text),
            contextmenu=lambda labels: self.menu_choice(labels),
        )
        window = SimpleNamespace(
            getWidth=lambda: WINDOW_WIDTH,
            getHeight=lambda: WINDOW_HEIGHT,
            addControls=self.images.extend,
            removeControls=lambda images: [self.images.remove(image) for image in images],
        )
        return {
            "xbmc": SimpleNamespace(
                Monitor=Monitor,
                Player=Player,
                executebuiltin=self._execute_builtin,
                executeJSONRPC=self._execute_json_rpc,
                getInfoLabel=lambda name: f"Kodi ({self.profile_directory.name})",
                log=lambda message, level: logging.info(message),
                LOGINFO=1,
                LOGWARNING=2,
            ),
            "xbmcaddon": SimpleNamespace(
                Addon=lambda _: SimpleNamespace(getSetting=lambda name: self._settings[name])
            ),
            "xbmcgui": SimpleNamespace(
                ControlImage=FakeImage,
                Dialog=lambda: dialog,
                Window=lambda _: window,
                getCurrentWindowId=lambda: 12005,
                NOTIFICATION_WARNING="warning",
            ),
            "xbmcvfs": SimpleNamespace(
                translatePath=lambda path: path.replace("special://profile", str(self.profile_directory))
            ),
        }
