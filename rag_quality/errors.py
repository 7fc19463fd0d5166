"""The errors that a user can put right. The command line prints them in a line and exits 2."""

import re
from collections.abc import Iterable


class RagQualityError(Exception):
    """Base of every expected failure."""


class UsageError(RagQualityError):
    """An option or argument makes no sense."""


class ConfigError(RagQualityError):
    """The config file, or a rule in it, is wrong."""


class SourceError(RagQualityError):
    """Traces could not be read."""


class MappingError(SourceError):
    """It is not known which column holds a field that a turn must have."""


class UnusableValue(SourceError):
    """SQL failed on something in a source's rows."""


class StoreError(RagQualityError):
    """The store could not be opened or written."""


def nearest_hint(word: str, choices: Iterable[str]) -> str:
    """A sentence ending that points from a wrong name to the closest valid one."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    closest = get_close_matches(word.casefold(), by_folded, n=1, cutoff=0)
    return f"; the nearest is '{by_folded[closest[0]]}'" if closest else ""


def without_passwords(message: str, known: Iterable[str] = ()) -> str:
    """For a message that may quote what the user typed. The `known` passwords go wherever they stand."""
    for password in known:
        message = message.replace(password, "***")
    return re.sub(r"(://[^:/\s]*:)\S*(?=@)|(password=)[^&\s]+", r"\1\2***", message)


def path_without_passwords(path: str) -> str:
    """A path may be a mistyped database address, so more goes from it than could go from a sentence."""
    return without_passwords(re.sub(r"(?<=password=)\S+|(?<=:)[^:]+(?=@)", "***", path))


def first_line(error: BaseException) -> str:
    """Libraries append query text and stack context that would bury the cause."""
    return str(error).strip().partition("\n")[0]
