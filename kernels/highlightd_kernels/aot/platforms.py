"""The target platforms, and the processor variants in each platform's module."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Processor:
    """One code variant, selected at import time."""

    name: str
    llvm_cpu: str
    llvm_features: str = ""
    condition: str = "1"
    """A C expression, true on a machine that can run this code."""


@dataclass(frozen=True)
class Platform:
    """An LLVM target triple and its processor variants."""

    triple: str
    processors: tuple[Processor, ...]
    """Fastest first. The last runs on every machine that the other libraries run on."""


PLATFORMS = {
    "x86_64-linux-gnu": Platform(
        "x86_64-unknown-linux-gnu",
        (Processor("x86-64-v3", "x86-64-v3", condition="has_x86_64_v3()"), Processor("x86-64", "x86-64")),
    ),
    # The A53's optional extensions are disabled: a Raspberry Pi, for example, lacks the cryptography extension.
    "aarch64-linux-gnu": Platform(
        "aarch64-unknown-linux-gnu",
        (Processor("cortex-a53", "cortex-a53", "-aes,-sha2,-crc,+fix-cortex-a53-835769"),),
    ),
    "arm-linux-gnueabihf": Platform(
        "armv7-unknown-linux-gnueabihf",
        (Processor("armv7-neon", "generic", "+neon,+vfp3"),),
    ),
}
