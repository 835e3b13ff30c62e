from tests.support.simulated_discovery import system

__all__ = ["system"]
