"""Whether a number is what it looks like. The libraries are imported on use, as the hook cannot wait for them."""

import re
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise

# The first digits and the lengths that card networks issue.
ISSUED = r"(?:2[2-7]|35|4.|5.|6.).{14}|3[47].{13}|3[0689].{12}|(?:4.|62).{15,17}"


def digits_of(value: str) -> str:
    return re.sub("[^0-9]", "", value)


def passes(checks: str, value: str) -> bool:
    """Any one of the checks, which are named as in masking.toml."""
    return any(
        OWN_CHECKS[name](value) if name in OWN_CHECKS else import_module(f"stdnum.{name}").is_valid(value)
        for name in checks.split()
    )


def is_phone(value: str, region: str | None = None, *, by_length_alone: bool = False) -> bool:
    import phonenumbers

    try:
        number = phonenumbers.parse(value, region)
    except phonenumbers.NumberParseException:
        return False
    if by_length_alone:
        return phonenumbers.is_possible_number(number)
    return phonenumbers.is_valid_number(number)


def is_iban(value: str) -> bool:
    from stdnum import iban

    # A country's own check needs a list of its banks, which new ones are missing from.
    return iban.is_valid(value, check_country=False)


def is_series(value: str) -> bool:
    """Years, round figures, powers of two or even steps, side by side."""
    if not re.fullmatch("[1-9][0-9]*(?:[ -][1-9][0-9]*)+", value):
        return False
    figures = [int(figure) for figure in re.split("[ -]", value)]
    steps = {after - before for before, after in pairwise(figures)}
    return (
        all(1900 <= figure < 2100 for figure in figures)
        or all(figure % 50 == 0 or figure % 128 == 0 or figure.bit_count() == 1 for figure in figures)
        or (len(figures) > 2 and steps in ({1}, {10}, {100}))
    )


def _is_card(value: str) -> bool:
    digits = digits_of(value)
    return bool(re.fullmatch(ISSUED, digits)) and passes("luhn", digits)


def _is_resident_number(value: str) -> bool:
    """Those issued since 2020 have no check digit, so one that fails it is refused only if it is a barcode."""
    from stdnum.exceptions import ValidationError
    from stdnum.kr import rrn

    digits = digits_of(value)
    try:
        born = rrn.get_birth_date(digits)
    except ValidationError:
        return False
    is_alive = 1915 <= born.year < 2040
    if value.isdigit() and "15" <= value[:2] <= "19":  # far more often a time in milliseconds
        return is_alive and value[6] in "34" and rrn.is_valid(value)
    if value.isdigit():
        return is_alive and not value.endswith("00000") and (rrn.is_valid(value) or not passes("ean", value))
    return is_alive or not digits.startswith("99")  # which is how stand-ins start


def _is_dialled_from_abroad(value: str) -> bool:
    # The stand-in of a national number starts with two zeros as well, but is shorter.
    if len(digits_of(value)) < (13 if value[0] == "0" else 10) or (value.isdigit() and passes("ean", value)):
        return False
    return is_phone(re.sub("^(?:00|011)?", "+", value))


OWN_CHECKS: dict[str, Callable[[str], bool]] = {
    "is_card": _is_card,
    "is_resident_number": _is_resident_number,
    "is_dialled_from_abroad": _is_dialled_from_abroad,
}
