"""The SASL levels that the Kerberised servers offer."""

import os

from launcher.errors import StackError

LEVELS = ["authentication", "integrity", "privacy"]


def offered() -> str:
    """In Hadoop's notation. With several on offer, the client picks."""
    level = os.environ.get("STACK_PROTECTION")
    if level and level not in LEVELS:
        raise StackError(f"STACK_PROTECTION is {level!r}; use one of {', '.join(LEVELS)}")
    return level or ",".join(LEVELS)


def datanode_uses_sasl() -> bool:
    setting = os.environ.get("STACK_DATANODE_SASL") or "on"
    if setting not in ("on", "off"):
        raise StackError(f"STACK_DATANODE_SASL is {setting!r}; use on or off")
    return setting == "on"
