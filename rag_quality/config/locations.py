"""Tells a URL from a path."""

import os
import re


def is_url(location: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+:]*://", location))


def variable_holding(url: str) -> str | None:
    """The environment variable by which a URL can be named without showing its password."""
    return next((name for name, value in sorted(os.environ.items()) if value == url and name != "_"), None)
