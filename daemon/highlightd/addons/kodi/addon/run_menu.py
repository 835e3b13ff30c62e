"""The entry point of the menu. It is a script of its own, because a dialog would block the service."""

import sys

from lib.menu import run_menu

run_menu(sys.argv[1:])
