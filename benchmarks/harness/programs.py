"""Finds the external programs that the harness runs."""

import shutil


class MissingProgramError(Exception):
    """A required program is not on PATH."""

    def __init__(self, name):
        super().__init__(f"the program {name} is not on PATH")
        self.name = name


def find_program(name):
    """Return the path of the executable `name`, or raise MissingProgramError."""
    if path := shutil.which(name):
        return path
    raise MissingProgramError(name)
