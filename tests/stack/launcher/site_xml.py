"""Hadoop's configuration format, for settings that are too varied for a template."""

from collections.abc import Mapping
from xml.sax.saxutils import escape


def properties(settings: Mapping[str, str]) -> str:
    """Lines to go inside a template's <configuration>."""
    return "\n  ".join(
        f"<property><name>{name}</name><value>{escape(value)}</value></property>" for name, value in settings.items()
    )
