"""The configuration table [http]."""

import ipaddress
from pathlib import Path
from typing import Annotated

import msgspec

from highlightd.constraints import MAX_PORT, NonEmptyString

DEFAULT_ADDRESS = "127.0.0.1"
DEFAULT_PORT = 8737
DEFAULT_TOKEN_FILE_NAME = "ui-token"

type ListenPort = Annotated[int, msgspec.Meta(ge=0, le=MAX_PORT)]


def is_loopback(host: str) -> bool:
    """Return True for a loopback IP address or `localhost`, without a DNS lookup."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class HttpSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The [HTTP interface](http.md) and the [phone page](phone.md). The table enables them, even if empty."""

    address: NonEmptyString = DEFAULT_ADDRESS
    """The address to listen on; `0.0.0.0` accepts other devices. Beyond loopback every request needs the
    token, which `highlightd link` prints."""
    port: ListenPort = DEFAULT_PORT
    """The TCP port; 0 selects a free one."""
    token_file: NonEmptyString | None = None
    """A file that holds the token, which is then required even on loopback. It is created if missing.
    If unset, the token for an address beyond loopback is `ui-token` in the state directory."""

    def get_token_path(self, state_dir: Path) -> Path | None:
        """Return the path of the token's file, or None if no token is required."""
        if self.token_file is not None:
            return Path(self.token_file)
        return None if is_loopback(self.address) else state_dir / DEFAULT_TOKEN_FILE_NAME
