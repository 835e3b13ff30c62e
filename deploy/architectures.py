"""The architectures that have a package, and the source of each one's libraries."""

from dataclasses import dataclass, field

TARGET_SUITE = "bookworm"
"""Debian 12, on which the packages install."""
RUNTIME_SUITE = "forky"
"""The suite that supplies Python 3.14, which Debian 12 lacks, and the C library that it needs."""


@dataclass(frozen=True)
class Architecture:
    name: str
    """Debian's name."""
    platform: str
    """The GNU triplet."""
    wheel_machine: str
    debian_replacements: dict[str, str] = field(default_factory=dict)
    """For each pinned library that has no wheel: the package of RUNTIME_SUITE that replaces it."""
    dlopen_libraries: tuple[str, ...] = ()
    """Shared libraries that are loaded by name, so that no ELF header lists them."""


ARCHITECTURES = {
    "amd64": Architecture("amd64", "x86_64-linux-gnu", "x86_64"),
    "arm64": Architecture("arm64", "aarch64-linux-gnu", "aarch64"),
    "armhf": Architecture(
        "armhf",
        "arm-linux-gnueabihf",
        "armv7l",
        debian_replacements={
            "ai-edge-litert": "libtensorflow-lite2.14.1",
            "cffi": "python3-cffi-backend",
            "msgpack": "python3-msgpack",
            "msgspec": "python3-msgspec",
            "numpy": "python3-numpy",
            "pyzmq": "python3-zmq",
            "soxr": "python3-soxr",
        },
        dlopen_libraries=("libtensorflow-lite.so.2.14.1",),
    ),
}
