"""Read the TOML configuration file, or the part of it that one struct describes."""

import tomllib
from pathlib import Path

import msgspec

from highlightd.errors import HighlightdError

MAX_CONFIG_BYTES = 1 << 20


def lowercase_fields(struct: msgspec.Struct, *names: str) -> None:
    """In `__post_init__`: convert the named string fields, and the keys of table fields, to lower case."""
    for name in names:
        if isinstance(value := getattr(struct, name), dict):
            msgspec.structs.force_setattr(struct, name, {key.lower(): item for key, item in value.items()})
        elif value is not None:
            msgspec.structs.force_setattr(struct, name, value.lower())


def read_config_file[Schema](path: Path, schema: type[Schema]) -> Schema:
    """Raise HighlightdError, naming the file and the key, if the file is unreadable or does not match `schema`."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise ValueError("the file is too large; expected at most 1 MB")
        return msgspec.convert(tomllib.loads(data.decode("utf-8-sig")), schema)
    except OSError as error:
        raise HighlightdError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise HighlightdError(f"{path} is not UTF-8, which TOML requires; save it as UTF-8") from error
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise HighlightdError(f"{path}: {str(error).replace('`$.', '`')}") from error
