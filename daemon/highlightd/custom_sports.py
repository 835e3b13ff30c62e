"""The configuration tables `[sports.NAME]`, which add a sport or change a built-in one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct, structs

from highlightd.config_file import lowercase_fields
from highlightd.constraints import PaddingSeconds
from highlightd.settings import SPORTS, Sport

type SportName = Annotated[str, Meta(pattern=r"(?i)^(?!skip\Z)[a-z0-9][a-z0-9_-]{0,39}\Z")]


class SportConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """Adds the sport NAME, or changes a built-in one. `--sport`, rules and announcements accept NAME.

    An unset key keeps the value of `base`; [the detection page](detection.md#sports) lists those values.
    """

    base: str | None = None
    """The built-in sport to start from. If unset: NAME if that is built in, and otherwise `generic`."""
    lead_s: PaddingSeconds | None = None
    """Seconds from a marker's start to its reaction, when no ball hit locates the play."""
    merge_gap_s: PaddingSeconds | None = None
    """A pause shorter than this does not end a reaction."""
    max_gap_s: PaddingSeconds | None = None
    """That pause may grow with the reaction's duration, up to this value."""
    bias: Annotated[float, Meta(ge=-5, le=5)] | None = None
    """Added to the log odds of a highlight. A higher value gives more markers."""

    def __post_init__(self) -> None:
        lowercase_fields(self, "base")
        if self.base is not None and self.base not in SPORTS:
            raise ValueError(f"base {self.base!r} is not one of {', '.join(SPORTS)}")


class SportTables(Struct, frozen=True):
    """The part of the configuration file that a command needs to analyse a recording itself."""

    sports: dict[SportName, SportConfig] = {}

    def __post_init__(self) -> None:
        lowercase_fields(self, "sports")


def build_custom_sport(name: str, tables: Mapping[str, SportConfig]) -> Sport | None:
    """Return the parameters that `tables` give the sport `name`, or None if they do not mention it."""
    if name not in tables:
        return None
    changes = {key: value for key, value in structs.asdict(tables[name]).items() if value is not None}
    return replace(SPORTS[changes.pop("base", name if name in SPORTS else "generic")], **changes)


def list_sport_names(tables: Mapping[str, SportConfig]) -> list[str]:
    return list(dict.fromkeys([*SPORTS, *tables]))
