"""The keyword options of the analysis API, and their validation."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import msgspec
import numpy as np

from highlightd.config_file import read_config_file
from highlightd.constraints import (
    LeadInSeconds,
    Minutes,
    PaddingSeconds,
    PositiveCount,
    ProgrammeNumber,
    Share,
    Threshold,
)
from highlightd.custom_sports import SportTables, build_custom_sport, list_sport_names
from highlightd.errors import HighlightdError
from highlightd.models import Models, load_models
from highlightd.selection import SelectionCriteria
from highlightd.settings import METHODS, AnalysisSettings


class InvalidInputError(HighlightdError, ValueError):
    """An argument, or the audio in an array, cannot be interpreted."""


class AnalysisOptions(TypedDict, total=False):
    """The options of `highlightd analyze`. None selects an option's default."""

    sport: str | None
    method: str | None
    before_s: PaddingSeconds | None
    after_s: PaddingSeconds | None
    share: Share | None
    programme: ProgrammeNumber | None
    audio_track: PositiveCount | None
    threshold: Threshold | None
    lead_in_s: LeadInSeconds | None
    every_point: bool | None
    top: PositiveCount | None
    minutes: Minutes | None
    models: str | os.PathLike[str] | None
    """A directory written by `highlightd train`."""
    config: str | os.PathLike[str] | None
    """A configuration file whose `[sports.NAME]` tables apply."""


class ResolvedOptions(NamedTuple):
    settings: AnalysisSettings
    criteria: SelectionCriteria
    models: Models


def resolve_options(options: AnalysisOptions) -> ResolvedOptions:
    """Validate `options` and load the models, which a thread must not share with another."""
    option_names = AnalysisOptions.__optional_keys__
    if unknown_names := sorted(options.keys() - option_names):
        raise TypeError(
            f"unknown option {unknown_names[0]!r}; expected any of {', '.join(sorted(option_names))}"
        )
    values: dict[str, Any] = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in options.items()
        if value is not None
    }
    models_directory, config_path = values.pop("models", None), values.pop("config", None)
    try:
        settings, criteria = (
            msgspec.convert(values, AnalysisSettings),
            msgspec.convert(values, SelectionCriteria),
        )
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"invalid option: {str(error).replace('`$.', '`')}") from None
    tables = read_config_file(Path(config_path), SportTables).sports if config_path else {}
    sport = _validate_choice("sport", settings.sport, list_sport_names(tables))
    method = _validate_choice("method", settings.method, list(METHODS))
    settings = replace(settings, sport=sport, method=method, custom_sport=build_custom_sport(sport, tables))
    return ResolvedOptions(
        settings, criteria, load_models(Path(models_directory) if models_directory else None)
    )


def _validate_choice(name: str, value: str, choices: list[str]) -> str:
    if value.lower() not in choices:
        raise InvalidInputError(f"{name} {value!r} is not one of {', '.join(choices)}")
    return value.lower()
